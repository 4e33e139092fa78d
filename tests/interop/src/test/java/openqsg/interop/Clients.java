package openqsg.interop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.mq.MQException;
import com.ibm.mq.MQMessage;
import com.ibm.mq.MQQueue;
import com.ibm.mq.MQQueueManager;
import com.ibm.mq.constants.CMQC;
import com.ibm.mq.jmqi.JmqiException;
import com.ibm.mq.jms.MQConnectionFactory;
import com.ibm.msg.client.wmq.WMQConstants;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.Hashtable;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import javax.jms.Connection;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.TextMessage;
import javax.jms.Topic;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.function.Executable;

/** What the tests share: a group, and IBM's clients connected to it, which are closed after each test. */
abstract class Clients {
    /** Long enough for a busy machine, so reaching it means that something hangs. */
    static final int PATIENCE_MS = 60_000;
    static final String CHANNEL = "DEV.APP.SVRCONN";

    private static final AtomicInteger SERIAL = new AtomicInteger();

    private final Deque<AutoCloseable> open = new ConcurrentLinkedDeque<>();

    /** Started by the first test that needs it. */
    private static final class Shared {
        static final Group GROUP = new Group("group", 3, Map.of());
    }

    Group group() {
        return Shared.GROUP;
    }

    @AfterEach
    void closeClients() throws Exception {
        while (!open.isEmpty()) {
            open.pop().close();
        }
        assertFalse(group().log().contains("panicked"), group()::log);
    }

    <T extends AutoCloseable> T closing(T resource) {
        open.push(resource);
        return resource;
    }

    /** Whether the client under test is of this version or a later one. */
    static boolean clientIsAtLeast(int... version) {
        int[] own = Arrays.stream(System.getProperty("mq.version").split("\\.")).mapToInt(Integer::parseInt).toArray();
        return Arrays.compare(own, version) >= 0;
    }

    /** Defines a new shared queue, and returns its name. */
    String defineQueue(String attributes) throws Exception {
        String name = "Q." + SERIAL.incrementAndGet();
        group().mqsc("DEFINE QLOCAL(" + name + ") " + attributes);
        return name;
    }

    /** Defines a new shared queue for JMS. */
    Queue queue(String attributes) throws Exception {
        return new com.ibm.mq.jms.MQQueue(defineQueue(attributes));
    }

    /** A topic string that no other test uses. */
    static String topicString() {
        return "tests/" + SERIAL.incrementAndGet();
    }

    /** A topic for JMS that no other test uses. */
    static Topic topic() throws JMSException {
        return new com.ibm.mq.jms.MQTopic(topicString());
    }

    /** Defines a new channel on every member, and returns its name. */
    String defineChannel(String attributes) throws Exception {
        String name = "C." + SERIAL.incrementAndGet();
        group().mqsc("DEFINE CHANNEL(" + name + ") CHLTYPE(SVRCONN) " + attributes);
        return name;
    }

    /** Connects by the group's channel table, which turns reconnection on in a client that heeds that. */
    MQConnectionFactory table(String queueManager) throws Exception {
        assumeTrue(clientIsAtLeast(9, 1, 2), "older clients read no table in JSON");
        group().run("", "ccdt", "--output", "ccdt.json");
        MQConnectionFactory factory = new MQConnectionFactory();
        factory.setTransportType(WMQConstants.WMQ_CM_CLIENT);
        factory.setCCDTURL(group().file("ccdt.json").toUri().toURL());
        factory.setQueueManager(queueManager);
        if (!clientIsAtLeast(9, 4)) {
            factory.setClientReconnectOptions(WMQConstants.WMQ_CLIENT_RECONNECT);
        }
        return factory;
    }

    /** A connection of IBM's classes for Java. */
    MQQueueManager manager(String member) throws MQException {
        return manager(member, Map.of());
    }

    MQQueueManager manager(String member, Map<String, Object> properties) throws MQException {
        Map<String, Object> all = new HashMap<>(Map.of("hostname", "127.0.0.1", "channel", CHANNEL));
        all.putAll(properties);
        all.computeIfAbsent("port", key -> group().port(member));
        MQQueueManager manager = new MQQueueManager(member, new Hashtable<>(all));
        open.push(manager::disconnect);
        return manager;
    }

    /** A connection on a new channel with this SHARECNV. */
    MQQueueManager manager(String member, int conversations) throws Exception {
        return manager(member, Map.of("channel", defineChannel("SHARECNV(" + conversations + ")")));
    }

    static MQMessage message(String text) throws Exception {
        MQMessage message = new MQMessage();
        message.format = CMQC.MQFMT_STRING;
        message.characterSet = 1208;
        message.writeString(text);
        return message;
    }

    /** One of a queue's integer attributes, as QM1 sees it. */
    int inquire(String queue, int selector) throws MQException {
        MQQueueManager manager = manager("QM1");
        MQQueue opened = manager.accessQueue(queue, CMQC.MQOO_INQUIRE);
        int[] value = new int[1];
        opened.inquire(new int[] {selector}, value, new byte[0]);
        manager.disconnect();
        return value[0];
    }

    static String name(Queue queue) throws JMSException {
        return queue.getQueueName().replace("queue:///", "");
    }

    int depth(Queue queue) throws Exception {
        return inquire(name(queue), CMQC.MQIA_CURRENT_Q_DEPTH);
    }

    MQConnectionFactory factory(String member) throws JMSException {
        return aim(new MQConnectionFactory(), member, group().port(member));
    }

    static <F extends MQConnectionFactory> F aim(F factory, String queueManager, int port) throws JMSException {
        factory.setTransportType(WMQConstants.WMQ_CM_CLIENT);
        factory.setConnectionNameList("127.0.0.1(" + port + ")");
        factory.setChannel(CHANNEL);
        factory.setQueueManager(queueManager);
        return factory;
    }

    /** A JMS connection that has been started. */
    Connection connect(MQConnectionFactory factory) throws JMSException {
        Connection connection = closing(factory.createConnection());
        connection.start();
        return connection;
    }

    Session session(String member, int mode) throws JMSException {
        return connect(factory(member)).createSession(mode);
    }

    Session session(String member) throws JMSException {
        return session(member, Session.AUTO_ACKNOWLEDGE);
    }

    static void send(Session session, Destination destination, String... texts) throws JMSException {
        try (MessageProducer producer = session.createProducer(destination)) {
            for (String text : texts) {
                producer.send(session.createTextMessage(text));
            }
        }
    }

    static String text(Message message) {
        assertNotNull(message, "no message came");
        try {
            return ((TextMessage) message).getText();
        } catch (JMSException e) {
            throw new AssertionError(e);
        }
    }

    /** Asserts that a consumer has just these texts waiting for it, and takes them. */
    static void assertHas(MessageConsumer consumer, String... expected) throws JMSException {
        List<String> texts = new ArrayList<>();
        for (Message message; (message = consumer.receiveNoWait()) != null; ) {
            texts.add(text(message));
        }
        assertEquals(List.of(expected), texts);
    }

    static <T> T next(BlockingQueue<T> events) throws InterruptedException {
        T event = events.poll(PATIENCE_MS, TimeUnit.MILLISECONDS);
        assertNotNull(event, "nothing happened");
        return event;
    }

    static void eventually(String what, Callable<Boolean> holds) throws Exception {
        long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(PATIENCE_MS);
        while (!holds.call()) {
            assertTrue(System.nanoTime() < deadline, "gave up waiting until " + what);
            Thread.sleep(10);
        }
    }

    /**
     * Runs a receive in another thread, and returns once it waits for the server. IBM's client can't end a receive that
     * has only just begun.
     */
    static <T> FutureTask<T> waiting(Callable<T> call) throws Exception {
        FutureTask<T> task = new FutureTask<>(call);
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        eventually("the call waits", () -> task.isDone()
                || Arrays.stream(thread.getStackTrace()).limit(1).anyMatch(frame -> frame.getMethodName().startsWith("wait")));
        return task;
    }

    /** Asserts that an action fails, and that this reason code is among the causes. */
    static void assertReason(int expected, Executable action) {
        Throwable thrown = assertThrows(Exception.class, action);
        assertEquals(expected, reasonOf(thrown), thrown::toString);
    }

    static int reasonOf(Throwable thrown) {
        for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
            if (cause instanceof MQException failure) {
                return failure.getReason();
            }
            if (cause instanceof JmqiException failure) {
                return failure.getReason();
            }
        }
        throw new AssertionError("no reason code", thrown);
    }
}
