package openqsg.interop;

import static com.ibm.mq.constants.CMQC.MQRC_Q_FULL;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.jms.*;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Asynchronous send, with a {@link CompletionListener}. */
class JmsCompletionTest extends Clients {
    private final BlockingQueue<String> outcomes = new LinkedBlockingQueue<>();
    private final CompletionListener listener = new CompletionListener() {
        @Override
        public void onCompletion(Message message) {
            outcomes.add(text(message));
        }

        @Override
        public void onException(Message message, Exception failure) {
            outcomes.add(text(message) + " failed with " + reasonOf(failure));
        }
    };

    @ParameterizedTest
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void sendsCompleteInOrder(int mode) throws Exception {
        Queue queue = queue("");
        JMSProducer producer = closing(factory("QM1").createContext()).createProducer().setAsync(listener).setDeliveryMode(mode);
        for (int n = 0; n < 20; n++) {
            producer.setDeliveryDelay(n == 19 ? 50 : 0).send(queue, "" + n);
        }
        MessageConsumer consumer = session("QM2").createConsumer(queue);
        for (int n = 0; n < 20; n++) {
            assertEquals("" + n, next(outcomes));
            assertEquals("" + n, text(consumer.receive(PATIENCE_MS)));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 50})
    void aSendThatFailsIsReported(int delay) throws Exception {
        Session session = session("QM1");
        MessageProducer producer = session.createProducer(queue("MAXDEPTH(1)"));
        producer.setDeliveryDelay(delay);
        producer.send(session.createTextMessage("one"), listener);
        assertEquals("one", next(outcomes));
        producer.send(session.createTextMessage("two"), listener);
        assertEquals("two failed with " + MQRC_Q_FULL, next(outcomes));
    }

    @Test
    void sendsBelongToTheirTransaction() throws Exception {
        Queue queue = queue("");
        Session session = session("QM1", Session.SESSION_TRANSACTED);
        MessageProducer producer = session.createProducer(queue);
        producer.send(session.createTextMessage("rolled back"), listener);
        session.rollback();
        producer.send(session.createTextMessage("committed"), listener);
        session.commit();
        MessageConsumer consumer = session("QM2").createConsumer(queue);
        assertEquals("committed", text(consumer.receiveNoWait()));
        assertNull(consumer.receiveNoWait());
        assertEquals(2, outcomes.size());
    }
}
