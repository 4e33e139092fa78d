package openqsg.interop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.jms.*;
import org.junit.jupiter.api.Test;

/** Selectors, judged against messages as IBM's client really writes and reads them. */
class JmsSelectorsTest extends Clients {
    private static boolean selects(Session session, Queue queue, String selector) throws JMSException {
        try (QueueBrowser browser = session.createBrowser(queue, selector)) {
            return browser.getEnumeration().hasMoreElements();
        }
    }

    private static void sendNumbered(Session session, Queue queue, int count) throws JMSException {
        try (MessageProducer producer = session.createProducer(queue)) {
            for (int n = 0; n < count; n++) {
                Message message = session.createTextMessage("" + n);
                message.setIntProperty("n", n);
                producer.send(message);
            }
        }
    }

    private static String literal(Object value) {
        return value instanceof String text ? "'" + text.replace("'", "''") + "'" : value + (value instanceof Float ? "f" : "");
    }

    @Test
    void everyFieldAndPropertyHasTheValueThatTheReceiverReads() throws Exception {
        Queue queue = queue("");
        Session session = session("QM1");
        Message sent = session.createTextMessage("all of them");
        // Older clients can't read back a property that has such a character.
        String face = clientIsAtLeast(9, 2) ? "😀" : "";
        Object[] values = {true, false, (byte) -1, (short) 300, 70_000, Long.MIN_VALUE, 1.1f, -2.5e-300, "", " it's <grün> & " + face + "\t\n"};
        for (int i = 0; i < values.length; i++) {
            sent.setObjectProperty("p" + i, values[i]);
        }
        sent.setStringProperty("$größe_1", "odd");
        sent.setStringProperty("none", null);
        sent.setStringProperty("JMSXGroupID", "batch");
        sent.setIntProperty("JMSXGroupSeq", 2);
        sent.setBooleanProperty("JMS_IBM_Last_Msg_In_Group", true);
        sent.setJMSType("order");
        sent.setJMSCorrelationID("abc");
        sent.setJMSReplyTo(queue);
        session.createProducer(queue).send(sent, DeliveryMode.NON_PERSISTENT, 7, 600_000);

        Message read = (Message) session.createBrowser(queue).getEnumeration().nextElement();
        List<String> conditions = new ArrayList<>(List.of("JMSDeliveryMode = 'NON_PERSISTENT'", "JMSPriority = 7",
                "JMSType = 'order'", "JMSCorrelationID LIKE 'a_c'", "JMSMessageID IN ('" + read.getJMSMessageID() + "')",
                "JMSTimestamp = " + read.getJMSTimestamp(), "JMSExpiration = " + read.getJMSExpiration(),
                "NOT JMSRedelivered", "JMSReplyTo = '" + read.getJMSReplyTo() + "'", "Root.MQMD.Priority = 7"));
        for (Enumeration<?> names = read.getPropertyNames(); names.hasMoreElements(); ) {
            String name = (String) names.nextElement();
            Object value = read.getObjectProperty(name);
            // From version 10 the client has this property, and keeps selection by it to itself.
            if (!name.equals("JMS_IBM_MsgToken")) {
                conditions.add(name + (value == null ? " IS NULL" : " = " + literal(value)));
            }
        }
        Session other = session("QM2");
        List<String> wrong = new ArrayList<>();
        for (String condition : conditions) {
            if (!selects(other, queue, condition) || selects(other, queue, "NOT (" + condition + ")")) {
                wrong.add(condition);
            }
        }
        assertEquals(List.of(), wrong);
    }

    @Test
    void aCorrelationIdOfAnyFormIsSelected() throws Exception {
        Queue queue = queue("");
        Session session = session("QM1");
        String stem = "a string that is longer than 24 bytes ";
        List<String> ids = List.of("abc", "ab", "grün €", stem + 1, stem + 2, "ID:" + "0A".repeat(24), "ID:0b0c", "é".repeat(11) + "x€");
        for (String id : ids) {
            Message message = session.createTextMessage(id);
            message.setJMSCorrelationID(id);
            session.createProducer(queue).send(message);
        }
        for (String id : ids) {
            for (String selector : List.of("JMSCorrelationID = '%s'", "JMSPriority = 4 AND JMSCorrelationID = '%s'", "FALSE OR JMSCorrelationID = '%s'")) {
                Enumeration<?> found = session.createBrowser(queue, selector.formatted(id)).getEnumeration();
                assertEquals(List.of(id), Collections.list(found).stream().map(it -> text((Message) it)).toList(), selector);
            }
        }
    }

    @Test
    void aTestOfStringsPassesOverEveryOtherType() throws Exception {
        Queue queue = queue("");
        JMSContext context = closing(factory("QM1").createContext());
        for (Object colour : new Object[] {true, (byte) 1, (short) 1, 1, 1L, 1f, 1d, null, "blue"}) {
            context.createProducer().setProperty("colour", colour).send(queue, "" + colour);
        }
        for (String selector : List.of("colour NOT IN ('red', 'green')", "colour NOT LIKE 'r%'", "colour <> 'red'")) {
            Enumeration<?> found = context.createBrowser(queue, selector).getEnumeration();
            assertEquals(List.of("blue"), Collections.list(found).stream().map(it -> text((Message) it)).toList(), selector);
        }
    }

    @Test
    void aBadSelectorIsRefusedWhenItsConsumerIsMade() throws Exception {
        Queue queue = queue("");
        Session session = session("QM1");
        for (String selector : List.of("colour == 'red'", "TRUE > 0", "(".repeat(5000), "a = '" + "b".repeat(20_000) + "'")) {
            assertThrows(InvalidSelectorException.class, () -> session.createConsumer(queue, selector));
            assertThrows(InvalidSelectorException.class, () -> session.createBrowser(queue, selector));
        }
        JMSContext context = closing(factory("QM2").createContext());
        assertThrows(InvalidSelectorRuntimeException.class, () -> context.createConsumer(queue, "size >"));
        eventually("the log says why", () -> group().log().contains("expected a number, not a condition, at character 1"));
        send(session, queue, "any");
        assertFalse(selects(session, queue, "1 = 2"));
        assertTrue(selects(session, queue, " "));
    }

    @Test
    void consumersBrowsersAndListenersTakeOnlyTheirOwn() throws Exception {
        Queue queue = queue("");
        BlockingQueue<String> heard = new LinkedBlockingQueue<>();
        session("QM3").createConsumer(queue, "n BETWEEN 10 AND 12").setMessageListener(message -> heard.add(text(message)));
        JMSConsumer last = closing(factory("QM2").createContext()).createConsumer(queue, "n = 99");
        var waiting = waiting(() -> last.receiveBody(String.class, PATIENCE_MS));
        Session session = session("QM1");
        sendNumbered(session, queue, 100);

        assertEquals(List.of("10", "11", "12", "99"), List.of(next(heard), next(heard), next(heard), waiting.get()));
        Enumeration<?> round = session.createBrowser(queue, "n / 40 * 40 = n").getEnumeration();
        assertEquals(List.of("0", "40", "80"), Collections.list(round).stream().map(it -> text((Message) it)).toList());
        MessageConsumer consumer = session.createConsumer(queue, "n > 96");
        assertEquals(List.of("97", "98"), List.of(text(consumer.receiveNoWait()), text(consumer.receiveNoWait())));
        assertNull(consumer.receiveNoWait());
        assertEquals(94, depth(queue));
    }

    @Test
    void largeBodiesAndLargePropertiesAreSelected() throws Exception {
        Queue queue = queue("");
        Session session = session("QM1");
        int[][] sizes = {{10, 20_000}, {1_000_000, 10}, {1_000_000, 200_000}};
        for (int n = 0; n < sizes.length; n++) {
            Message message = session.createTextMessage("b".repeat(sizes[n][0]));
            message.setStringProperty("padding", "p".repeat(sizes[n][1]) + n);
            session.createProducer(queue).send(message);
        }
        for (int n = sizes.length - 1; n >= 0; n--) {
            MessageConsumer consumer = session("QM2").createConsumer(queue, "padding LIKE '%p" + n + "'");
            assertEquals(sizes[n][0], text(consumer.receiveNoWait()).length());
            assertNull(consumer.receiveNoWait());
        }
    }
}
