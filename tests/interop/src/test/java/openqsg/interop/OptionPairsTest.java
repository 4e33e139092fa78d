package openqsg.interop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.mq.jms.MQConnectionFactory;
import com.ibm.msg.client.wmq.WMQConstants;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.jms.*;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Every pair of the client's options, since each changes which flows it sends and which it waits for.
 * {@code -Doptions.together=3} tries every three.
 */
class OptionPairsTest extends Clients {
    private enum Option {
        ASYNC_PUT, COMPLETION_LISTENER, DELAY, NON_PERSISTENT, READ_AHEAD, SELECTOR, LISTENER, CONNECTION_CONSUMER,
        TRANSACTED, CLIENT_ACKNOWLEDGE, SHARECNV_0, SHARECNV_1, RECONNECT
    }

    /** With none of a set, a test receives in its own thread, acknowledges automatically, and has SHARECNV(10). */
    private static final List<Set<Option>> ALTERNATIVES = List.of(
            Set.of(Option.LISTENER, Option.CONNECTION_CONSUMER),
            Set.of(Option.TRANSACTED, Option.CLIENT_ACKNOWLEDGE),
            Set.of(Option.SHARECNV_0, Option.SHARECNV_1));
    private static final List<String> TEXTS = List.of("a", "b".repeat(70_000), "c");

    private final BlockingQueue<String> heard = new LinkedBlockingQueue<>(), completed = new LinkedBlockingQueue<>();
    private Set<Option> options;

    static Stream<Set<Option>> combinations() {
        Option[] all = Option.values();
        return IntStream.range(0, 1 << all.length)
                .filter(bits -> Integer.bitCount(bits) == Integer.getInteger("options.together", 2))
                .mapToObj(bits -> {
                    Set<Option> chosen = EnumSet.allOf(Option.class);
                    chosen.removeIf(option -> (bits >> option.ordinal() & 1) == 0);
                    return chosen;
                })
                .filter(chosen -> ALTERNATIVES.stream().noneMatch(chosen::containsAll));
    }

    private boolean has(Option option) {
        return options.contains(option);
    }

    @ParameterizedTest
    @MethodSource("combinations")
    @Timeout(60)
    void messagesGetThrough(Set<Option> chosen) throws Exception {
        options = chosen;
        String channel = defineChannel("SHARECNV(" + (has(Option.SHARECNV_0) ? 0 : has(Option.SHARECNV_1) ? 1 : 10) + ")");
        Queue plain = queue("");
        Session out = connect("QM1", channel).createSession(has(Option.TRANSACTED), mode());
        Queue queue = out.createQueue("queue:///%s?putAsyncAllowed=%d&readAheadAllowed=%d"
                .formatted(name(plain), has(Option.ASYNC_PUT) ? 1 : 0, has(Option.READ_AHEAD) ? 1 : 0));
        MessageProducer producer = out.createProducer(queue);
        if (has(Option.SHARECNV_0) && !Collections.disjoint(options, Set.of(Option.DELAY, Option.COMPLETION_LISTENER))) {
            // Without shared conversations the client has no JMS 2.0.
            assertEquals("JMSCC5008", assertThrows(JMSException.class, () -> send(out, producer, "a", true)).getErrorCode());
            return;
        }
        Callable<String> next = consume(connect("QM2", channel), queue);
        // Nor does it reconnect.
        if (has(Option.RECONNECT) && !has(Option.SHARECNV_0)) {
            group().mqsc("STOP CHANNEL(" + channel + ") MODE(FORCE) STATUS(INACTIVE)");
            // This returns once the session is connected again.
            out.createProducer(queue).close();
        }

        if (has(Option.SELECTOR)) {
            send(out, producer, "unwanted", false);
        }
        for (String text : TEXTS) {
            send(out, producer, text, true);
        }
        if (has(Option.TRANSACTED)) {
            out.commit();
        }
        List<String> texts = new ArrayList<>();
        while (texts.size() < TEXTS.size()) {
            texts.add(next.call());
        }
        assertEquals(TEXTS, texts);
        eventually("all are acknowledged", () -> depth(plain) == (has(Option.SELECTOR) ? 1 : 0));
        assertNull(heard.peek());
    }

    private Connection connect(String member, String channel) throws JMSException {
        MQConnectionFactory factory = factory(member);
        factory.setChannel(channel);
        if (has(Option.RECONNECT)) {
            factory.setClientReconnectOptions(WMQConstants.WMQ_CLIENT_RECONNECT);
        }
        return connect(factory);
    }

    private int mode() {
        return has(Option.TRANSACTED) ? Session.SESSION_TRANSACTED
                : has(Option.CLIENT_ACKNOWLEDGE) ? Session.CLIENT_ACKNOWLEDGE : Session.AUTO_ACKNOWLEDGE;
    }

    private void send(Session session, MessageProducer producer, String text, boolean wanted) throws Exception {
        producer.setDeliveryMode(has(Option.NON_PERSISTENT) ? DeliveryMode.NON_PERSISTENT : DeliveryMode.PERSISTENT);
        if (has(Option.DELAY)) {
            producer.setDeliveryDelay(20);
        }
        Message message = session.createTextMessage(text);
        message.setBooleanProperty("wanted", wanted);
        if (!has(Option.COMPLETION_LISTENER)) {
            producer.send(message);
            return;
        }
        producer.send(message, new CompletionListener() {
            @Override
            public void onCompletion(Message sent) {
                completed.add(text(sent));
            }

            @Override
            public void onException(Message sent, Exception failure) {
                completed.add(failure.toString());
            }
        });
        assertEquals(text, next(completed));
    }

    /** Starts to consume, and returns the way to wait for the next text. */
    private Callable<String> consume(Connection connection, Queue queue) throws JMSException {
        String selector = has(Option.SELECTOR) ? "wanted" : null;
        if (has(Option.CONNECTION_CONSUMER)) {
            SessionPool pool = new SessionPool(connection, 1, mode(), (session, message) -> heard.add(settle(session, message)));
            connection.createConnectionConsumer(queue, selector, pool, 1);
            return () -> next(heard);
        }
        Session session = connection.createSession(has(Option.TRANSACTED), mode());
        MessageConsumer consumer = session.createConsumer(queue, selector);
        if (has(Option.LISTENER)) {
            consumer.setMessageListener(message -> heard.add(settle(session, message)));
            return () -> next(heard);
        }
        return () -> settle(session, consumer.receive(PATIENCE_MS));
    }

    /** Commits or acknowledges a message, and returns its text. */
    private String settle(Session session, Message message) {
        String text = text(message);
        try {
            if (has(Option.TRANSACTED)) {
                session.commit();
            } else {
                message.acknowledge();
            }
            return text;
        } catch (JMSException e) {
            return e.toString();
        }
    }
}
