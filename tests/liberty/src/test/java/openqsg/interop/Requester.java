package openqsg.interop;

import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import javax.jms.JMSException;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.Session;

/** Sends numbered requests in the background, at a pace that a bean can keep up with. */
final class Requester {
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    private final AtomicInteger sent = new AtomicInteger();
    private volatile JMSException failure;

    Requester(Session session, Queue queue) throws JMSException {
        MessageProducer producer = session.createProducer(queue);
        timer.scheduleWithFixedDelay(() -> {
            try {
                producer.send(session.createTextMessage(Beans.numbered(sent.get())));
                sent.incrementAndGet();
            } catch (JMSException e) {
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
