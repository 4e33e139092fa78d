package openqsg.interop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.mq.jms.MQConnectionFactory;
import com.ibm.msg.client.wmq.WMQConstants;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Collectors;
import javax.jms.*;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** Clients with automatic reconnection ride out the loss of each member in turn. */
class FailoverTest extends Clients {
    private static final Group GROUP = new Group("failover", 3, Map.of());
    private static final List<String> MEMBERS = List.of("QM1", "QM2", "QM3");

    @Override
    Group group() {
        return GROUP;
    }

    @AfterAll
    static void stop() {
        GROUP.stop();
    }

    /** Lists every group port, starting from one member's. */
    private MQConnectionFactory listFrom(int first) throws JMSException {
        MQConnectionFactory factory = aim(new MQConnectionFactory(), "QSG1", 1);
        factory.setConnectionNameList(List.of(0, 1, 2).stream()
                .map(at -> "127.0.0.1(" + GROUP.groupPort(MEMBERS.get((first + at) % 3)) + ")")
                .collect(Collectors.joining(",")));
        factory.setClientReconnectOptions(WMQConstants.WMQ_CLIENT_RECONNECT);
        return factory;
    }

    private void killAndAwait(String member) throws Exception {
        GROUP.kill(member);
        GROUP.awaitServing(member);
    }

    @Test
    void aConnectionListCarriesTrafficThroughEachMembersStopAndThenItsDeath() throws Exception {
        Queue queue = queue("");
        Traffic traffic = closing(new Traffic());
        for (int first = 0; first < MEMBERS.size(); first++) {
            traffic.addPair(listFrom(first), queue);
        }
        traffic.carriesOn();

        for (String member : MEMBERS) {
            GROUP.run("", "stop", member);
            traffic.carriesOn();
            GROUP.start(member);
        }
        for (String member : MEMBERS) {
            killAndAwait(member);
            traffic.carriesOn();
        }
        traffic.drainAndBalance(GROUP, queue);
    }

    @Test
    void aTableCarriesTrafficThroughEachMembersDeath() throws Exception {
        Queue queue = queue("");
        Traffic traffic = closing(new Traffic());
        traffic.addPair(table("QSG1"), queue);
        traffic.addPair(table("*QSG1"), queue);
        traffic.carriesOn();

        for (String member : MEMBERS) {
            killAndAwait(member);
            traffic.carriesOn();
        }
        traffic.drainAndBalance(GROUP, queue);
    }

    @Test
    void aTableReachesOneMemberByNameAndLeavesTheLengthToTheChannel() throws Exception {
        GROUP.mqsc("DEFINE QLOCAL(ONLY.QM2) QSGDISP(QMGR) CMDSCOPE(QM2)");
        Session session = connect(table("QM2")).createSession();
        Queue queue = session.createQueue("ONLY.QM2");
        String large = "x".repeat(5 << 20);
        send(session, queue, large);
        assertEquals(large, text(session.createConsumer(queue).receive(PATIENCE_MS)));
    }

    @Test
    void subscribersMoveWithTheirConnectionAndMissNothing() throws Exception {
        Topic topic = topic();
        MQConnectionFactory factory = listFrom(0);
        factory.setClientID("mover");
        Connection connection = connect(factory);
        List<MessageConsumer> consumers = List.of(
                connection.createSession().createConsumer(topic),
                connection.createSession().createDurableSubscriber(topic, "durable"),
                connection.createSession().createSharedConsumer(topic, "shared"),
                connection.createSession().createSharedDurableConsumer(topic, "both"));
        BlockingQueue<Message> heard = new LinkedBlockingQueue<>();
        connection.createSession().createConsumer(topic).setMessageListener(heard::add);
        Session own = connection.createSession();
        MessageProducer producer = own.createProducer(topic);

        for (String member : List.of("QM1", "QM2")) {
            Connection steady = connect(factory("QM3"));
            Session out = steady.createSession();
            send(out, topic, "before");
            assertEquals("before", text(next(heard)));
            // Stopping waits for the listener's acknowledgement, which the member's end could otherwise interrupt.
            connection.stop();
            connection.start();
            if (member.equals("QM1")) {
                GROUP.kill(member);
                send(out, topic, "during");
                GROUP.awaitServing(member);
            } else {
                GROUP.run("", "stop", member);
                send(out, topic, "during");
                GROUP.start(member);
            }
            steady.close();
            for (MessageConsumer consumer : consumers) {
                assertEquals("before", text(consumer.receive(PATIENCE_MS)));
                assertEquals("during", text(consumer.receive(PATIENCE_MS)));
            }
            producer.send(own.createTextMessage("after"));
            for (MessageConsumer consumer : consumers) {
                assertEquals("after", text(consumer.receive(PATIENCE_MS)));
            }
            assertEquals("during", text(next(heard)));
            assertEquals("after", text(next(heard)));
        }
        for (MessageConsumer consumer : consumers) {
            assertHas(consumer);
        }
    }

    @Test
    void aTemporaryQueueMovesWithItsConnectionAndKeepsItsMessages() throws Exception {
        Connection connection = connect(listFrom(0));
        Session session = connection.createSession();
        TemporaryQueue replies = session.createTemporaryQueue();
        MessageConsumer consumer = session.createConsumer(replies);
        String name = replies.getQueueName().replaceAll(".*/|\\?.*", "");

        for (String member : MEMBERS) {
            GROUP.run("before " + member, "put", name);
            if (member.equals("QM2")) {
                GROUP.run("", "stop", member);
                GROUP.start(member);
            } else {
                killAndAwait(member);
            }
            assertEquals("before " + member, text(consumer.receive(PATIENCE_MS)));
        }
        consumer.close();
        assertTrue(GROUP.mqsc("DISPLAY QLOCAL(*)").contains(name), "it went with a consumer");
        connection.close();
        // One that the connection had not adopted would stay for 30 s more.
        assertFalse(GROUP.mqsc("DISPLAY QLOCAL(*)").contains(name), "it outlasted its connection");
    }
}
