package openqsg.interop;

import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import javax.jms.JMSException;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.Session;

/** Sends numbered requests in the background, as fast as the beans take them. */
final class Requester {
    /** How many may wait on the queue. */
    private static final int WINDOW = 20;

    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    private final AtomicInteger sent = new AtomicInteger();
    private volatile Exception failure;

    Requester(Session session, Queue queue, Callable<Integer> depth) throws JMSException {
        MessageProducer producer = session.createProducer(queue);
        timer.scheduleWithFixedDelay(() -> {
            try {
                for (int room = WINDOW - depth.call(); room > 0; room--) {
                    producer.send(session.createTextMessage(Beans.numbered(sent.get())));
                    sent.incrementAndGet();
                }
            } catch (Exception e) {
                failure = e;
                timer.shutdown();
            }
        }, 0, 10, TimeUnit.MILLISECONDS);
    }

    /** Waits until the server's bean has had 50 requests that are not sent yet. */
    void isHeardBy(LibertyServer server) throws Exception {
        String latest = Beans.numbered(sent.get());
        Clients.eventually("the bean carries on", () -> failure != null
                || server.deliveries().stream().filter(delivery -> delivery.text().compareTo(latest) > 0).count() >= 50);
        assertNull(failure);
    }

    /** Returns the texts of all that were sent, in order. */
    List<String> stop() throws InterruptedException {
        timer.shutdown();
        assertTrue(timer.awaitTermination(Clients.PATIENCE_MS, TimeUnit.MILLISECONDS), "a send hangs");
        assertNull(failure);
        return IntStream.range(0, sent.get()).mapToObj(Beans::numbered).toList();
    }
}
