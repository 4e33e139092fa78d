package openqsg.interop;

import static com.ibm.mq.constants.CMQC.*;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.mq.jms.MQConnectionFactory;
import com.ibm.mq.jms.MQDestination;
import com.ibm.mq.jms.MQTopic;
import com.ibm.msg.client.wmq.WMQConstants;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.jms.*;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What is published through one member reaches the non-durable subscribers of every member. */
class JmsTopicsTest extends Clients {
    @ParameterizedTest
    @ValueSource(ints = {1, 10})
    void eachSubscriberHasWhatIsPublishedWhileItIsThere(int conversations) throws Exception {
        Topic topic = topic();
        MQConnectionFactory factory = factory("QM1");
        factory.setChannel(defineChannel("SHARECNV(" + conversations + ")"));
        Session out = connect(factory).createSession();
        send(out, topic, "unheard");
        MessageConsumer near = out.createConsumer(topic), far = session("QM2").createConsumer(topic);
        send(out, topic, "one", "two");
        assertHas(near, "one", "two");
        near.close();
        send(out, topic, "three");
        assertHas(far, "one", "two", "three");
        assertHas(out.createConsumer(topic));
    }

    @Test
    void aCopyHasThePublishersHeadersAndProperties() throws Exception {
        Topic topic = topic();
        Queue replies = queue("");
        MessageConsumer consumer = session("QM2").createConsumer(topic);
        Session out = session("QM1");
        for (int mode : new int[] {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT}) {
            Message sent = out.createTextMessage("tea".repeat(100_000));
            sent.setJMSCorrelationID("order 7");
            sent.setJMSReplyTo(replies);
            sent.setIntProperty("price", 12);
            out.createProducer(null).send(topic, sent, mode, 7, 600_000);

            Message got = consumer.receive(PATIENCE_MS);
            assertEquals(text(sent), text(got));
            assertEquals(sent.getJMSMessageID(), got.getJMSMessageID());
            assertEquals("order 7", got.getJMSCorrelationID());
            assertEquals(topic.getTopicName(), ((Topic) got.getJMSDestination()).getTopicName());
            assertTrue(((Queue) got.getJMSReplyTo()).getQueueName().endsWith("/" + name(replies)));
            assertEquals(List.of(mode, 7, 12), List.of(got.getJMSDeliveryMode(), got.getJMSPriority(), got.getIntProperty("price")));
            assertEquals(sent.getJMSExpiration(), got.getJMSExpiration());
        }
    }

    @Test
    void aSelectorChoosesAmongPublications() throws Exception {
        Topic topic = topic();
        MessageConsumer red = session("QM2").createConsumer(topic, "colour = 'red'");
        MessageConsumer urgent = session("QM3").createConsumer(topic, "JMSPriority > 5 OR colour = 'green'");
        JMSProducer producer = closing(factory("QM1").createContext()).createProducer();
        producer.send(topic, "plain");
        producer.setProperty("colour", "green").send(topic, "green");
        producer.setProperty("colour", "red").send(topic, "red");
        producer.setProperty("colour", "blue").setPriority(6).send(topic, "blue");
        assertHas(red, "red");
        assertHas(urgent, "blue", "green");
    }

    @Test
    void noLocalLeavesOutTheConnectionsOwn() throws Exception {
        Topic topic = topic();
        Connection connection = connect(factory("QM1"));
        MessageConsumer consumer = connection.createSession().createConsumer(topic, null, true);
        send(connection.createSession(), topic, "own");
        send(session("QM1"), topic, "near");
        send(session("QM2"), topic, "far");
        assertEquals("near", text(consumer.receive(PATIENCE_MS)));
        assertHas(consumer, "far");
    }

    @Test
    void wildcardsMatchLevelsOrCharacters() throws Exception {
        String root = topicString();
        Session in = session("QM2"), out = session("QM1");
        MessageConsumer all = in.createConsumer(in.createTopic(root + "/#"));
        MessageConsumer teas = in.createConsumer(in.createTopic(root + "/+/tea"));
        MQTopic pattern = new MQTopic(root + "/gr*a");
        pattern.setIntProperty(WMQConstants.WMQ_WILDCARD_FORMAT, WMQConstants.WMQ_WILDCARD_CHAR_ONLY);
        MessageConsumer characters = session("QM3").createConsumer(pattern);
        for (String rest : List.of("", "/green/tea", "/black/tea", "/green/bean", "/very/green/tea")) {
            send(out, out.createTopic(root + rest), rest);
        }
        assertHas(all, "", "/green/tea", "/black/tea", "/green/bean", "/very/green/tea");
        assertHas(teas, "/green/tea", "/black/tea");
        assertHas(characters, "/green/tea");
    }

    @ParameterizedTest
    @ValueSource(strings = {"thé/茶", "🍵", "a b&<c>"})
    void aTopicStringHasAnyCharacters(String rest) throws Exception {
        assumeTrue(clientIsAtLeast(9, 2) || !rest.equals("🍵"), "older clients mishandle surrogate pairs");
        Topic topic = new MQTopic(topicString() + "/" + rest);
        MessageConsumer consumer = session("QM2").createConsumer(topic);
        Session out = session("QM1");
        send(out, topic, "opened");
        out.createProducer(null).send(topic, out.createTextMessage("unopened"));
        assertHas(consumer, "opened", "unopened");
    }

    @Test
    void aTemporaryTopicTakesRepliesFromAnotherMember() throws Exception {
        Queue requests = queue("");
        Session asking = session("QM1"), answering = session("QM2");
        TemporaryTopic replies = asking.createTemporaryTopic();
        MessageConsumer consumer = asking.createConsumer(replies);
        Message request = asking.createTextMessage("question");
        request.setJMSReplyTo(replies);
        asking.createProducer(requests).send(request);
        send(answering, answering.createConsumer(requests).receive(PATIENCE_MS).getJMSReplyTo(), "answer");
        assertHas(consumer, "answer");
        consumer.close();
        replies.delete();
    }

    @Test
    void aDelayedPublicationIsHiddenUntilItIsDue() throws Exception {
        Topic topic = topic();
        MessageConsumer consumer = session("QM2").createConsumer(topic);
        JMSProducer producer = closing(factory("QM1").createContext()).createProducer();
        producer.setDeliveryDelay(86_400_000).send(topic, "tomorrow");
        producer.setDeliveryDelay(300).send(topic, "soon");
        Message got = consumer.receive(PATIENCE_MS);
        assertTrue(System.currentTimeMillis() >= got.getJMSDeliveryTime());
        assertEquals("soon", text(got));
        assertHas(consumer);
    }

    @Test
    void publishingAndReceivingObeyTheirTransactions() throws Exception {
        Topic topic = topic();
        Session out = session("QM1", Session.SESSION_TRANSACTED), in = session("QM2", Session.SESSION_TRANSACTED);
        MessageConsumer consumer = in.createConsumer(topic), watcher = session("QM3").createConsumer(topic);
        send(out, topic, "dropped");
        out.rollback();
        send(out, topic, "kept");
        assertHas(watcher);
        out.commit();
        assertHas(watcher, "kept");

        assertHas(consumer, "kept");
        in.rollback();
        assertEquals(2, consumer.receive(PATIENCE_MS).getIntProperty("JMSXDeliveryCount"));
        in.commit();
        assertHas(consumer);

        send(out, topic, "last");
        out.commit();
        assertHas(consumer, "last");
        consumer.close();
        in.commit();
    }

    @Test
    void aPoisonPublicationGoesToTheBackoutQueueOfItsModel() throws Exception {
        String string = topicString(), object = string.replace('/', '.').toUpperCase();
        Queue backouts = queue("");
        group().mqsc(
                "DEFINE QMODEL(" + object + ") DEFTYPE(PERMDYN) BOTHRESH(2) BOQNAME(" + name(backouts) + ")",
                "DEFINE TOPIC(" + object + ") TOPICSTR('" + string + "') MNDURMDL(" + object + ")");
        Session in = session("QM2", Session.SESSION_TRANSACTED);
        MessageConsumer consumer = in.createConsumer(new MQTopic(string));
        send(session("QM1"), new MQTopic(string), "poison", "wholesome");
        for (int delivery = 1; delivery <= 2; delivery++) {
            assertEquals("poison", text(consumer.receive(PATIENCE_MS)));
            in.rollback();
        }
        assertEquals("wholesome", text(consumer.receive(PATIENCE_MS)));
        in.commit();
        assertHas(session("QM3").createConsumer(backouts), "poison");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aListenerHearsPublicationsInOrder(boolean streams) throws Exception {
        MQDestination topic = new MQTopic(topicString());
        if (streams) {
            topic.setPersistence(WMQConstants.WMQ_PER_NON);
            topic.setReadAheadAllowed(WMQConstants.WMQ_READ_AHEAD_ALLOWED_ENABLED);
            topic.setPutAsyncAllowed(WMQConstants.WMQ_PUT_ASYNC_ALLOWED_ENABLED);
        }
        BlockingQueue<Message> heard = new LinkedBlockingQueue<>();
        session("QM2").createConsumer(topic).setMessageListener(heard::add);
        Session out = session("QM1");
        MessageProducer producer = out.createProducer(topic);
        for (int number = 0; number < 100; number++) {
            producer.send(out.createTextMessage("" + number));
        }
        for (int number = 0; number < 100; number++) {
            assertEquals("" + number, text(next(heard)));
        }
    }

    @Test
    void aLateSubscriberHasTheLastRetainedPublication() throws Exception {
        Topic topic = topic();
        MessageConsumer early = session("QM3").createConsumer(topic);
        JMSContext context = closing(factory("QM1").createContext());
        context.createProducer().setProperty("JMS_IBM_Retain", 1).send(topic, "old").send(topic, "new");
        context.createProducer().send(topic, "passing");
        assertHas(early, "old", "new", "passing");

        MessageConsumer late = session("QM2").createConsumer(topic);
        Message retained = late.receiveNoWait();
        assertEquals("new", text(retained));
        assertEquals(1, retained.getIntProperty("JMS_IBM_Retain"));
        context.createProducer().send(topic, "live");
        assertFalse(late.receiveNoWait().propertyExists("JMS_IBM_Retain"));
    }

    @Test
    void anAliasQueuePublishesAndATopicObjectInhibits() throws Exception {
        String string = topicString(), object = string.replace('/', '.').toUpperCase();
        group().mqsc(
                "DEFINE TOPIC(" + object + ") TOPICSTR('" + string + "') DURSUB(NO)",
                "DEFINE QALIAS(" + object + ") TARGTYPE(TOPIC) TARGET(" + object + ")");
        Topic topic = new MQTopic(string);
        Session in = session("QM2"), out = session("QM1");
        MessageConsumer consumer = in.createConsumer(topic);
        send(out, out.createQueue(object), "aliased");
        assertHas(consumer, "aliased");

        assertReason(MQRC_DURABILITY_NOT_ALLOWED, () -> in.createSharedDurableConsumer(topic, "refused"));
        group().mqsc("ALTER TOPIC(" + object + ") PUB(DISABLED) SUB(DISABLED)");
        assertReason(MQRC_PUT_INHIBITED, () -> send(out, topic, "refused"));
        assertReason(MQRC_SUB_INHIBITED, () -> in.createConsumer(topic));
    }
}
