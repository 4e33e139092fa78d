package openqsg.interop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.jms.*;
import org.junit.jupiter.api.Test;

/** Delivery delay and time to live. */
class JmsTimingTest extends Clients {
    private static final long DAY_MS = 86_400_000;

    private static void sendDelayed(Session session, Queue queue, long delay, String text) throws JMSException {
        try (MessageProducer producer = session.createProducer(queue)) {
            producer.setDeliveryDelay(delay);
            producer.send(session.createTextMessage(text));
        }
    }

    private static String due(Message message) throws JMSException {
        long now = System.currentTimeMillis();
        String text = text(message);
        assertTrue(now >= message.getJMSDeliveryTime() && message.getJMSDeliveryTime() > message.getJMSTimestamp(), message::toString);
        return text;
    }

    @Test
    void aDelayedMessageIsHiddenUntilItIsDueAndHoldsUpNoOther() throws Exception {
        Queue queue = queue("");
        Session session = session("QM1");
        sendDelayed(session, queue, 11 * DAY_MS, "much later");
        Session other = session("QM2");
        assertFalse(other.createBrowser(queue).getEnumeration().hasMoreElements());
        send(session, queue, "now");
        MessageConsumer consumer = other.createConsumer(queue);
        assertEquals("now", text(consumer.receiveNoWait()));

        String large = "soon".repeat(100_000);
        sendDelayed(session, queue, 300, large);
        assertEquals(large, due(consumer.receive(PATIENCE_MS)));
        assertNull(consumer.receiveNoWait());
        consumer.close();

        assertEquals(1, depth(queue));
        other.close();
        group().mqsc("CLEAR QLOCAL(" + name(queue) + ")");
        assertEquals(0, depth(queue));
    }

    @Test
    void aListenerWithASelectorHearsItWhenItIsDue() throws Exception {
        Queue queue = session("QM2").createTemporaryQueue();
        JMSContext context = closing(factory("QM1").createContext());
        Queue shared = queue("");
        BlockingQueue<Message> heard = new LinkedBlockingQueue<>();
        session("QM3").createConsumer(shared, "JMSDeliveryTime > JMSTimestamp").setMessageListener(heard::add);
        context.createProducer().setDeliveryMode(DeliveryMode.NON_PERSISTENT).setDeliveryDelay(DAY_MS).send(queue, "never");
        context.createProducer().setDeliveryDelay(300).send(shared, "delayed").setDeliveryDelay(0).send(shared, "plain");
        assertEquals("delayed", due(next(heard)));
    }

    @Test
    void aDelayedSendObeysItsUnitOfWork() throws Exception {
        Queue queue = queue("");
        Session session = session("QM1", Session.SESSION_TRANSACTED);
        MessageConsumer consumer = session("QM2").createConsumer(queue);
        sendDelayed(session, queue, 1, "rolled back");
        assertNull(consumer.receive(100));
        session.rollback();
        sendDelayed(session, queue, 200, "committed");
        session.commit();
        assertEquals("committed", due(consumer.receive(PATIENCE_MS)));
        assertEquals(0, depth(queue));
    }

    @Test
    void aDelayedSendThatMayBeAsynchronousReturnsItsOutcome() throws Exception {
        Session session = session("QM1");
        Queue queue = session.createQueue("queue:///" + defineQueue("MAXDEPTH(1)") + "?putAsyncAllowed=1");
        sendDelayed(session, queue, 50, "fits");
        assertReason(com.ibm.mq.constants.CMQC.MQRC_Q_FULL, () -> sendDelayed(session, queue, 50, "does not"));
        assertEquals("fits", due(session("QM2").createConsumer(queue).receive(PATIENCE_MS)));
    }

    @Test
    void aDelaySurvivesTheLossOfRedisAndOfTheMember() throws Exception {
        Group group = new Group("delay", 1, Map.of());
        closing(group::stop);
        group.mqsc("DEFINE QLOCAL(LATER)");
        Queue queue = new com.ibm.mq.jms.MQQueue("LATER");
        var factory = aim(new com.ibm.mq.jms.MQConnectionFactory(), "QM1", group.port("QM1"));
        try (Connection connection = factory.createConnection()) {
            Session session = connection.createSession();
            sendDelayed(session, queue, DAY_MS, "tomorrow");
            sendDelayed(session, queue, 2000, "soon");
        }
        group.killRedis();
        group.kill("QM1");
        group.awaitServing("QM1");
        MessageConsumer consumer = connect(factory).createSession().createConsumer(queue);
        assertEquals("soon", due(consumer.receive(PATIENCE_MS)));
        assertNull(consumer.receiveNoWait());
        assertTrue(group.mqsc("DISPLAY QLOCAL(LATER) CURDEPTH").contains("CURDEPTH(1)"));
    }

    @Test
    void aMessageGoesWhenItsTimeToLiveEnds() throws Exception {
        Queue queue = queue("");
        JMSContext context = closing(factory("QM1").createContext());
        context.createProducer().setTimeToLive(100).send(queue, "brief").setTimeToLive(DAY_MS).send(queue, "lasting");
        eventually("it has expired", () -> depth(queue) == 1);
        Message message = session("QM2").createConsumer(queue).receiveNoWait();
        assertEquals("lasting", text(message));
        assertEquals(message.getJMSTimestamp() + DAY_MS, message.getJMSExpiration());
    }
}
