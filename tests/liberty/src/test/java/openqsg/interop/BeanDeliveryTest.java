package openqsg.interop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import javax.jms.*;
import org.junit.jupiter.api.Test;

/** What message-driven beans are given while nothing fails. */
class BeanDeliveryTest extends Beans {
    /** Its bean gets through QM1 and sends through QM2. */
    private LibertyServer acrossMembers() throws Exception {
        return server("A", ports("QM1"), ports("QM2"));
    }

    private void request(String text, String property, Object value) throws JMSException {
        Message message = session.createTextMessage(text);
        message.setObjectProperty(property, value);
        try (MessageProducer producer = session.createProducer(requests)) {
            producer.send(message);
        }
    }

    @Test
    void aGetAndASendCommitInTwoPhases() throws Exception {
        LibertyServer.start(acrossMembers());
        send(session, requests, "parcel");
        assertEquals(List.of(delivery("parcel", 1)), receiptsOnceSettled(0));

        List<XaStep> steps = XaStep.loggedBy(group());
        assertEquals(List.of("prepare", "prepare", "commit", "commit"), steps.stream().map(XaStep::verb).toList());
        assertEquals(
                Set.of("QM1 prepare: PREPARED GET REQUESTS", "QM2 prepare: PREPARED PUT RECEIPTS",
                        "QM1 commit: GET REQUESTS", "QM2 commit: PUT RECEIPTS"),
                steps.stream().map(XaStep::toString).collect(Collectors.toSet()));
        assertEquals(1, steps.stream().map(XaStep::transaction).distinct().count());
    }

    @Test
    void aRollbackUndoesTheGetAndTheSend() throws Exception {
        LibertyServer server = acrossMembers();
        LibertyServer.start(server);
        request("parcel", "rollbacks", 2);

        assertEquals(List.of(delivery("parcel", 3)), receiptsOnceSettled(0));
        assertEquals(List.of(delivery("parcel", 1), delivery("parcel", 2), delivery("parcel", 3)), server.deliveries());
    }

    @Test
    void aSelectorLeavesTheOtherMessages() throws Exception {
        LibertyServer server = acrossMembers();
        server.select("colour = 'red'");
        // Some wait for the bean, and it waits for the others.
        request("blue1", "colour", "blue");
        request("red1", "colour", "red");
        LibertyServer.start(server);
        eventually("the first is delivered", () -> !server.deliveries().isEmpty());
        send(session, requests, "plain");
        request("red2", "colour", "red");
        request("blue2", "colour", "blue");
        request("red3", "colour", "red");

        assertEquals(List.of(delivery("red1", 1), delivery("red2", 1), delivery("red3", 1)), receiptsOnceSettled(3));
        MessageConsumer consumer = session.createConsumer(requests);
        for (String text : List.of("blue1", "plain", "blue2")) {
            Message left = consumer.receiveNoWait();
            assertEquals(text, text(left));
            assertEquals(1, left.getIntProperty("JMSXDeliveryCount"));
        }
        assertNull(consumer.receiveNoWait());
    }

    @Test
    void aPoisonMessageEndsOnTheBackoutQueue() throws Exception {
        Queue backouts = queue("");
        group().mqsc("ALTER QLOCAL(REQUESTS) BOTHRESH(3) BOQNAME(" + name(backouts) + ")");
        send(session, requests, "poison");
        String id = browse(requests).get(0).getJMSMessageID();
        List<String> behind = request(10);
        LibertyServer server = acrossMembers();
        LibertyServer.start(server);

        assertEquals(behind.stream().map(text -> delivery(text, 1)).toList(), receiptsOnceSettled(0));
        assertEquals(
                List.of(delivery("poison", 1), delivery("poison", 2), delivery("poison", 3)),
                server.deliveries().stream().filter(delivery -> delivery.text().equals("poison")).toList());
        List<Message> moved = browse(backouts);
        assertEquals(List.of("poison"), moved.stream().map(Clients::text).toList());
        assertEquals(id, moved.get(0).getJMSMessageID());
    }

    @Test
    void aBeanHearsATopic() throws Exception {
        LibertyServer server = acrossMembers();
        server.subscribe(false);
        LibertyServer.start(server);
        send(session, session.createTopic("requests"), "one", "two");
        eventually("both are answered", () -> browse(receipts).size() == 2);
        assertEquals(List.of(delivery("one", 1), delivery("two", 1)), receiptsOnceSettled(0));
    }

    @Test
    void aBeanResumesItsDurableSubscriptionThroughAnotherMember() throws Exception {
        LibertyServer a = acrossMembers(), b = server("B", ports("QM2"), ports("QM1"));
        a.subscribe(true);
        b.subscribe(true);
        LibertyServer.start(a);
        a.kill();
        send(session, session.createTopic("requests"), "missed");
        LibertyServer.start(b);
        eventually("it is answered", () -> !browse(receipts).isEmpty());
        assertEquals(List.of(new Receipt("missed", "B", 1, false)), receiptsOnceSettled(0));
    }

    @Test
    void twoServersShareAQueue() throws Exception {
        LibertyServer a = acrossMembers(), b = server("B", ports("QM2"), ports("QM1"));
        // Neither can take everything before the other has begun.
        a.hold();
        b.hold();
        LibertyServer.start(a, b);
        List<String> texts = request(300);
        eventually("both are at work", () -> !a.deliveries().isEmpty() && !b.deliveries().isEmpty());
        a.release();
        b.release();

        List<Receipt> done = receiptsOnceSettled(0);
        assertEquals(texts, done.stream().map(Receipt::text).toList());
        assertEquals(Set.of("A", "B"), done.stream().map(Receipt::server).collect(Collectors.toSet()));
        assertEquals(texts.size(), a.deliveries().size() + b.deliveries().size(), "deliveries, committed or not");
    }
}
