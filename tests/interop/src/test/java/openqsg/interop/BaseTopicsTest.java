package openqsg.interop;

import static com.ibm.mq.constants.CMQC.*;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.mq.MQDestination;
import com.ibm.mq.MQMessage;
import com.ibm.mq.MQPutMessageOptions;
import com.ibm.mq.MQQueue;
import com.ibm.mq.MQTopic;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import org.junit.jupiter.api.Test;

/** MQSUB, MQSUBRQ and publishing, with IBM's classes for Java. */
class BaseTopicsTest extends Clients {
    private static final int DURABLE = MQSO_CREATE | MQSO_RESUME | MQSO_DURABLE | MQSO_MANAGED;

    private final String string = topicString();

    private MQTopic publisher(String member) throws Exception {
        return manager(member).accessTopic(string, "", MQTOPIC_OPEN_AS_PUBLICATION, MQOO_OUTPUT);
    }

    private MQTopic subscriber(String member, int options) throws Exception {
        return manager(member).accessTopic(string, "", MQTOPIC_OPEN_AS_SUBSCRIPTION, MQSO_CREATE | MQSO_MANAGED | options);
    }

    private MQTopic named(String member, int options) throws Exception {
        return manager(member).accessTopic(string, "", options, null, string);
    }

    private static MQPutMessageOptions with(int options) {
        MQPutMessageOptions put = new MQPutMessageOptions();
        put.options = options;
        return put;
    }

    private static MQMessage assertNext(String expected, MQDestination source) throws Exception {
        MQMessage message = new MQMessage();
        source.get(message);
        assertEquals(expected, message.readStringOfByteLength(message.getDataLength()));
        return message;
    }

    private static void assertEmpty(MQDestination source) {
        assertReason(MQRC_NO_MSG_AVAILABLE, () -> source.get(new MQMessage()));
    }

    @Test
    void aManagedSubscriberHasWhatIsPutThroughAnotherMember() throws Exception {
        MQTopic subscriber = subscriber("QM1", 0), publisher = publisher("QM2");
        MQMessage sent = message("opened");
        sent.setIntProperty("price", 12);
        publisher.put(sent);
        manager("QM3").put(MQOT_TOPIC, "", "", string, message("unopened"));
        MQMessage first = assertNext("opened", subscriber);
        assertEquals(12, first.getIntProperty("price"));
        assertEquals(string, first.getStringProperty("mqps.Top"));
        assertArrayEquals(first.correlationId, assertNext("unopened", subscriber).correlationId);
        assertEmpty(subscriber);

        subscriber.close();
        assertReason(MQRC_NO_SUBS_MATCHED, () -> publisher.put(message("unheard"), with(MQPMO_WARN_IF_NO_SUBS_MATCHED)));
        publisher.close();
    }

    @Test
    void aTopicObjectGivesTheStartOfTheString() throws Exception {
        String object = string.replace('/', '.').toUpperCase();
        group().mqsc("DEFINE TOPIC(" + object + ") TOPICSTR('" + string + "')");
        MQTopic subscriber = manager("QM1").accessTopic("+", object, MQTOPIC_OPEN_AS_SUBSCRIPTION, MQSO_CREATE);
        manager("QM2").accessTopic("tea", object, MQTOPIC_OPEN_AS_PUBLICATION, MQOO_OUTPUT).put(message("joined"));
        assertEquals(string + "/tea", assertNext("joined", subscriber).getStringProperty("mqps.Top"));
        assertReason(MQRC_UNKNOWN_OBJECT_NAME, () -> manager("QM1").accessTopic("tea", "NOT.DEFINED", MQTOPIC_OPEN_AS_SUBSCRIPTION, MQSO_CREATE));
    }

    @Test
    void aDurableSubscriptionIsResumedAndRemovedThroughAnotherMember() throws Exception {
        MQTopic first = named("QM1", DURABLE);
        assertReason(MQRC_SUB_ALREADY_EXISTS, () -> named("QM2", DURABLE - MQSO_RESUME));
        first.close();
        publisher("QM2").put(message("kept"));

        MQTopic resumed = named("QM3", DURABLE - MQSO_CREATE);
        assertNext("kept", resumed);
        resumed.getSubscriptionReference().setCloseOptions(MQCO_REMOVE_SUB);
        resumed.close();
        assertReason(MQRC_NO_SUBSCRIPTION, () -> named("QM1", DURABLE - MQSO_CREATE));
    }

    @Test
    void aProvidedQueueTakesThePublications() throws Exception {
        String name = defineQueue("");
        var manager = manager("QM1");
        MQQueue queue = manager.accessQueue(name, MQOO_INPUT_SHARED | MQOO_OUTPUT);
        MQTopic subscriber = manager.accessTopic(queue, string, "", MQSO_CREATE);
        MQTopic publisher = publisher("QM2");
        publisher.put(message("one"));
        publisher.put(message("two"));
        assertNext("one", subscriber);
        assertNext("two", manager("QM3").accessQueue(name, MQOO_INPUT_SHARED));
        subscriber.close();
        publisher.put(message("unheard"));
        assertEquals(0, inquire(name, MQIA_CURRENT_Q_DEPTH));
    }

    @Test
    void aRetainedPublicationComesAtOnceOrNever() throws Exception {
        publisher("QM1").put(message("retained"), with(MQPMO_RETAIN));
        assertEquals(true, assertNext("retained", subscriber("QM3", 0)).getBooleanProperty("mqps.Ret"));
        assertEmpty(subscriber("QM3", MQSO_NEW_PUBLICATIONS_ONLY));
    }

    @Test
    void aRetainedPublicationComesOnRequest() throws Exception {
        assumeTrue(clientIsAtLeast(9, 4), "older clients look for the reply's MQSRO 4 bytes further on than newer ones");
        MQTopic asking = subscriber("QM2", MQSO_PUBLICATIONS_ON_REQUEST);
        assertReason(MQRC_NO_RETAINED_MSG, () -> asking.getSubscriptionReference().requestPublicationUpdate(0));
        publisher("QM1").put(message("retained"), with(MQPMO_RETAIN));
        assertEmpty(asking);
        assertEquals(1, asking.getSubscriptionReference().requestPublicationUpdate(0));
        assertNext("retained", asking);
    }

    @Test
    void jmsAndTheClassesForJavaHearEachOther() throws Exception {
        Session session = session("QM1");
        MessageConsumer consumer = session.createConsumer(session.createTopic(string));
        MQTopic subscriber = subscriber("QM2", 0);
        send(session, session.createTopic(string), "from JMS");
        publisher("QM3").put(message("from Java"));
        assertNext("from JMS", subscriber);
        assertNext("from Java", subscriber);
        assertEquals("from JMS", text(consumer.receiveNoWait()));
        assertHas(consumer, "from Java");
    }
}
