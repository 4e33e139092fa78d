package openqsg.interop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.mq.jms.MQConnectionFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import javax.jms.*;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What an application server does for a message-driven bean: one thread browses and marks, and others get by token. */
class ConnectionConsumerTest extends Clients {
    private final BlockingQueue<String> heard = new LinkedBlockingQueue<>();

    private Connection serve(MQConnectionFactory factory, Queue queue, String selector, int mode, SessionPool.Bean bean)
            throws JMSException {
        Connection connection = closing(factory.createConnection());
        connection.createConnectionConsumer(queue, selector, new SessionPool(connection, 3, mode, bean), 2);
        connection.start();
        return connection;
    }

    private Connection serve(MQConnectionFactory factory, Queue queue, String selector) throws JMSException {
        return serve(factory, queue, selector, Session.AUTO_ACKNOWLEDGE, (session, message) -> heard.add(text(message)));
    }

    private static String[] numbers(int from, int to) {
        return IntStream.range(from, to).mapToObj("%03d"::formatted).toArray(String[]::new);
    }

    /** Asserts that the beans hear these next, in any order. */
    private void assertHeard(String... sorted) throws Exception {
        List<String> texts = new ArrayList<>();
        while (texts.size() < sorted.length) {
            texts.add(next(heard));
        }
        assertEquals(List.of(sorted), texts.stream().sorted().toList());
    }

    /** Asserts that the beans hear just these, in any order, and that the queue is left with {@code depth} messages. */
    private void assertHeard(Queue queue, int depth, String... sorted) throws Exception {
        assertHeard(sorted);
        eventually("all are acknowledged", () -> depth(queue) == depth);
        assertNull(heard.peek());
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 10})
    void itHearsTheBacklogAndWhatComesLater(int conversations) throws Exception {
        Queue queue = queue("");
        Session out = session("QM2");
        send(out, queue, numbers(0, 100));
        MQConnectionFactory factory = factory("QM1");
        factory.setChannel(defineChannel("SHARECNV(" + conversations + ")"));
        serve(factory, queue, null);
        send(out, queue, numbers(100, 200));
        assertHeard(queue, 0, numbers(0, 200));
    }

    private SessionPool listeners(Connection connection) throws JMSException {
        return new SessionPool(connection, 3, Session.AUTO_ACKNOWLEDGE, (session, message) -> heard.add(text(message)));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 10})
    void itHearsATopic(int conversations) throws Exception {
        Topic topic = topic();
        MQConnectionFactory factory = factory("QM1");
        factory.setChannel(defineChannel("SHARECNV(" + conversations + ")"));
        Connection connection = closing(factory.createConnection());
        connection.createConnectionConsumer(topic, null, listeners(connection), 2);
        connection.start();
        send(session("QM2"), topic, numbers(0, 50));
        assertHeard(numbers(0, 50));
    }

    @Test
    void itHearsTheBacklogOfADurableSubscriptionThroughAnotherMember() throws Exception {
        Topic topic = topic();
        Session out = session("QM2");
        for (String member : List.of("QM1", "QM3")) {
            Connection connection = closing(factory(member).createConnection());
            connection.setClientID("container");
            connection.createDurableConnectionConsumer(topic, "bean", null, listeners(connection), 2);
            if (member.equals("QM3")) {
                connection.start();
                send(out, topic, numbers(20, 40));
                assertHeard(numbers(0, 40));
            } else {
                connection.close();
                send(out, topic, numbers(0, 20));
            }
        }
    }

    @Test
    void twoContainersShareASubscription() throws Exception {
        Topic topic = topic();
        for (String member : List.of("QM1", "QM3")) {
            Connection connection = closing(factory(member).createConnection());
            connection.createSharedDurableConnectionConsumer(topic, "beans", null, listeners(connection), 2);
            connection.start();
        }
        send(session("QM2"), topic, numbers(0, 100));
        assertHeard(numbers(0, 100));
    }

    @Test
    void itHearsEmptyLargeAndNonPersistentMessages() throws Exception {
        Queue queue = queue("");
        serve(factory("QM1"), queue, null);
        Session out = session("QM2");
        String large = "z".repeat(1_000_001);
        send(out, queue, "", large);
        out.createProducer(queue).send(out.createTextMessage("passing"), DeliveryMode.NON_PERSISTENT, 9, 0);
        assertHeard(queue, 0, "", "passing", large);
    }

    @Test
    void eachSelectorTakesOnlyItsOwn() throws Exception {
        Queue queue = queue("");
        serve(factory("QM1"), queue, "colour = 'red'");
        serve(factory("QM2"), queue, "colour = 'blue'");
        JMSProducer producer = closing(factory("QM3").createContext()).createProducer();
        for (String colour : List.of("green", "red", "blue", "green", "red")) {
            producer.setProperty("colour", colour).send(queue, colour);
        }
        assertHeard(queue, 2, "blue", "red", "red");
    }

    @Test
    void serversOnTwoMembersShareAQueueAndHearEachMessageOnce() throws Exception {
        Queue queue = queue("");
        CountDownLatch bothAtWork = new CountDownLatch(2);
        for (String member : List.of("QM1", "QM2")) {
            CountDownLatch first = new CountDownLatch(1);
            serve(factory(member), queue, null, Session.SESSION_TRANSACTED, (session, message) -> {
                synchronized (first) {
                    if (first.getCount() > 0) {
                        first.countDown();
                        bothAtWork.countDown();
                    }
                }
                bothAtWork.await();
                session.commit();
                heard.add(text(message));
            });
        }
        send(session("QM3"), queue, numbers(0, 200));
        assertHeard(queue, 0, numbers(0, 200));
    }

    @Test
    void aPoisonMessageGoesToTheBackoutQueue() throws Exception {
        Queue rejects = queue(""), queue = queue("BOTHRESH(3) BOQNAME(" + name(rejects) + ")");
        serve(factory("QM1"), queue, null, Session.SESSION_TRANSACTED, (session, message) -> {
            heard.add(text(message) + message.getIntProperty("JMSXDeliveryCount"));
            if (text(message).equals("poison")) {
                session.rollback();
            } else {
                session.commit();
            }
        });
        Session other = session("QM2");
        send(other, queue, "poison", "sound");
        assertEquals("poison", text(other.createConsumer(rejects).receive(PATIENCE_MS)));
        assertHeard(queue, 0, "poison1", "poison2", "poison3", "sound1");
    }

    @Test
    void whatADeadServerHadMarkedGoesToAnother() throws Exception {
        Queue queue = queue("");
        send(session("QM3"), queue, numbers(0, 10));
        CountDownLatch stuck = new CountDownLatch(1), done = new CountDownLatch(1);
        MQConnectionFactory doomed = factory("QM1");
        doomed.setChannel(defineChannel(""));
        Connection connection = doomed.createConnection();
        closing(done::countDown);
        ServerSessionPool empty = () -> {
            stuck.countDown();
            try {
                done.await();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
            throw new JMSException("the server has no session");
        };
        connection.createConnectionConsumer(queue, null, empty, 5);
        connection.start();
        stuck.await();

        // With a second cooperating handle open, the marks outlast the first and have to lapse.
        serve(factory("QM2"), queue, null);
        group().mqsc("STOP CHANNEL(" + doomed.getChannel() + ") MODE(FORCE)");
        assertHeard(queue, 0, numbers(0, 10));
    }

    @Test
    void aStoppedConnectionLeavesMessagesForOthers() throws Exception {
        Queue queue = queue("");
        Connection connection = serve(factory("QM1"), queue, null);
        Session other = session("QM2");
        send(other, queue, "while started");
        assertHeard(queue, 0, "while started");

        connection.stop();
        send(other, queue, "for another", "for later");
        assertEquals("for another", text(other.createConsumer(queue).receiveNoWait()));
        assertTrue(heard.isEmpty());
        connection.start();
        assertHeard(queue, 0, "for later");
    }
}
