package openqsg.interop;

import static com.ibm.mq.constants.CMQC.*;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.mq.MQDistributionListItem;
import com.ibm.mq.MQQueueManager;
import com.ibm.mq.jms.MQConnectionFactory;
import java.util.Map;
import javax.jms.*;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What is not allowed, or not supported, fails with a reason that says so and harms nothing else. */
class RefusalsTest extends Clients {
    private void assertStillWorks(Session session) throws Exception {
        Queue queue = queue("");
        send(session, queue, "unharmed");
        assertEquals("unharmed", text(session.createConsumer(queue).receiveNoWait()));
    }

    @Test
    void wrongNames() throws Exception {
        assertReason(MQRC_UNKNOWN_CHANNEL_NAME, () -> manager("QM1", Map.of("channel", "NOT.DEFINED")));
        assertReason(MQRC_Q_MGR_NAME_ERROR, () -> manager("QM2", Map.of("port", group().port("QM1"))));
        Session session = session("QM1");
        assertReason(MQRC_UNKNOWN_OBJECT_NAME, () -> session.createConsumer(session.createQueue("NOT.DEFINED")));
        assertStillWorks(session);
    }

    @ParameterizedTest
    @CsvSource({"SSLCIPH(ANY_TLS12), 2397", "SCYEXIT('guard'), 2537", "MCAUSER('nobody'), 2035", "MAXINST(0), 2537"})
    void aClosedChannel(String attributes, int reason) throws Exception {
        String channel = defineChannel(attributes);
        assertReason(reason, () -> manager("QM1", Map.of("channel", channel)));
    }

    @Test
    void aFullQueue() throws Exception {
        Queue queue = queue("MAXDEPTH(1)");
        Session session = session("QM1");
        assertReason(MQRC_Q_FULL, () -> send(session, queue, "one", "two"));
        assertEquals(1, depth(queue));
    }

    /** With SHARECNV(0), JMS behaves as in version 6, and looks for a broker's queues. */
    @Test
    void topicsInMigrationMode() throws Exception {
        MQConnectionFactory factory = factory("QM1");
        factory.setChannel(defineChannel("SHARECNV(0)"));
        Session session = connect(factory).createSession(false, Session.AUTO_ACKNOWLEDGE);
        JMSException refusal = assertThrows(JMSException.class, () -> send(session, topic(), "up"));
        assertTrue(refusal.getMessage().startsWith("MQJMS1111"), refusal::toString);
        assertStillWorks(session);
    }

    @Test
    void distributionLists() throws Exception {
        MQDistributionListItem[] items = {new MQDistributionListItem(), new MQDistributionListItem()};
        for (MQDistributionListItem item : items) {
            item.queueName = defineQueue("");
        }
        MQQueueManager manager = manager("QM1");
        assertReason(MQRC_RECS_PRESENT_ERROR, () -> manager.accessDistributionList(items, MQOO_OUTPUT));
        assertEquals(943, manager.getCommandLevel());
    }
}
