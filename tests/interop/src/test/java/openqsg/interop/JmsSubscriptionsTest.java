package openqsg.interop;

import static com.ibm.mq.constants.CMQC.*;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.mq.jms.MQConnectionFactory;
import com.ibm.msg.client.wmq.WMQConstants;
import javax.jms.*;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A named subscription is the group's: it is the same one through every member. */
class JmsSubscriptionsTest extends Clients {
    private final String client = topicString();
    private Connection identified;

    /** A session with this test's client id. IBM's client lets one connection have it, so the last one is closed. */
    private Session identifiedSession(MQConnectionFactory factory) throws JMSException {
        if (identified != null) {
            identified.close();
        }
        factory.setClientID(client);
        identified = connect(factory);
        return identified.createSession();
    }

    private Session identifiedSession(String member) throws JMSException {
        return identifiedSession(factory(member));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aDurableSubscriptionIsMadeFilledResumedAndRemovedThroughDifferentMembers(boolean byGroupPort) throws Exception {
        Topic topic = topic();
        MQConnectionFactory first = byGroupPort ? aim(new MQConnectionFactory(), "QSG1", group().groupPort("QM1")) : factory("QM1");
        identifiedSession(first).createDurableSubscriber(topic, "a:name");
        Session out = session("QM2");
        send(out, topic, "one", "two");
        try (MessageConsumer resumed = identifiedSession("QM3").createDurableSubscriber(topic, "a:name")) {
            assertHas(resumed, "one", "two");
        }
        send(out, topic, "discarded");
        identifiedSession("QM2").unsubscribe("a:name");
        Session third = identifiedSession("QM3");
        assertThrows(InvalidDestinationException.class, () -> third.unsubscribe("a:name"));
        send(out, topic, "unheard");
        assertHas(third.createDurableSubscriber(topic, "a:name"));
    }

    @Test
    void aDurableSubscriptionHasOneSubscriberInTheGroup() throws Exception {
        Topic topic = topic();
        Session first = identifiedSession("QM1"), second = identified.createSession();
        MessageConsumer consumer = first.createDurableSubscriber(topic, "only");
        int resume = MQSO_RESUME | MQSO_DURABLE | MQSO_MANAGED;
        assertReason(MQRC_SUBSCRIPTION_IN_USE, () -> manager("QM2").accessTopic("", "", resume, null, "JMS:QM2:" + client + ":only"));
        assertReason(MQRC_SUBSCRIPTION_IN_USE, () -> second.createDurableSubscriber(topic, "only"));
        assertReason(MQRC_SUBSCRIPTION_IN_USE, () -> second.unsubscribe("only"));
        send(first, topic, "kept");
        consumer.close();
        assertHas(second.createDurableSubscriber(topic, "only"), "kept");
    }

    @Test
    void anotherTopicOrSelectorStartsADurableSubscriptionAfresh() throws Exception {
        Topic old = topic(), topic = topic();
        Session out = session("QM3");
        identifiedSession("QM1").createDurableSubscriber(old, "changing").close();
        send(out, old, "discarded");
        try (MessageConsumer consumer = identifiedSession("QM2").createDurableSubscriber(topic, "changing")) {
            send(out, old, "unheard");
            send(out, topic, "heard");
            assertHas(consumer, "heard");
        }
        send(out, topic, "discarded");
        try (MessageConsumer consumer = identifiedSession("QM1").createDurableSubscriber(topic, "changing", "JMSPriority > 5", false)) {
            send(out, topic, "unheard");
            out.createProducer(topic).send(out.createTextMessage("urgent"), DeliveryMode.PERSISTENT, 9, 0);
            assertHas(consumer, "urgent");
        }
    }

    @Test
    void noLocalLeavesOutWhatHasTheSameClientId() throws Exception {
        Topic topic = topic();
        Session own = identifiedSession("QM1");
        own.createDurableSubscriber(topic, "others", null, true).close();
        send(own, topic, "own");
        send(session("QM2"), topic, "another's");
        assertHas(identifiedSession("QM3").createDurableSubscriber(topic, "others", null, true), "another's");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theConsumersOfASharedSubscriptionHaveEachPublicationOnceBetweenThem(boolean durable) throws Exception {
        Topic topic = topic();
        Session out = session("QM2");
        MessageConsumer first = share("QM1", topic, durable), second = share("QM3", topic, durable);
        send(out, topic, "one", "two", "three");
        assertEquals("one", text(first.receiveNoWait()));
        assertEquals("two", text(second.receiveNoWait()));
        first.close();
        send(out, topic, "four");
        assertHas(second, "three", "four");

        send(out, topic, "left");
        second.close();
        send(out, topic, "later");
        try (MessageConsumer third = share("QM2", topic, durable)) {
            assertHas(third, durable ? new String[] {"left", "later"} : new String[0]);
        }
        if (durable) {
            send(out, topic, "discarded");
            out.unsubscribe(client);
            assertHas(share("QM1", topic, true));
        }
    }

    private MessageConsumer share(String member, Topic topic, boolean durable) throws JMSException {
        Session session = session(member);
        return durable ? session.createSharedDurableConsumer(topic, client) : session.createSharedConsumer(topic, client);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aSharedSubscriptionKeepsItsTopicWhileItHasAConsumer(boolean durable) throws Exception {
        Topic topic = topic(), other = topic();
        MessageConsumer consumer = share("QM1", topic, durable);
        assertThrows(JMSException.class, () -> share("QM2", other, durable));
        Session out = session("QM3");
        assertThrows(JMSException.class, () -> out.unsubscribe(client));
        send(out, topic, "unharmed");
        assertHas(consumer, "unharmed");

        consumer.close();
        MessageConsumer moved = share("QM2", other, durable);
        send(out, other, "moved");
        assertHas(moved, "moved");
    }

    @Test
    void aSharedAndAnUnsharedSubscriptionCannotHaveOneName() throws Exception {
        Topic topic = topic();
        Session first = identifiedSession("QM1");
        first.createDurableSubscriber(topic, "unshared").close();
        first.createSharedDurableConsumer(topic, "shared").close();
        Session second = identifiedSession("QM2");
        assertThrows(JMSException.class, () -> second.createSharedDurableConsumer(topic, "unshared"));
        assertThrows(JMSException.class, () -> second.createDurableSubscriber(topic, "shared"));
    }

    @Test
    void clonesShareADurableSubscription() throws Exception {
        Topic topic = topic();
        MQConnectionFactory factory = factory("QM1");
        factory.setIntProperty(WMQConstants.WMQ_CLONE_SUPPORT, WMQConstants.WMQ_CLONE_ENABLED);
        MessageConsumer first = identifiedSession(factory).createDurableSubscriber(topic, "clones");
        MessageConsumer second = identified.createSession().createDurableSubscriber(topic, "clones");
        send(session("QM3"), topic, "one", "two");
        assertEquals("one", text(second.receiveNoWait()));
        assertHas(first, "two");
    }
}
