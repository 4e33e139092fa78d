package openqsg.interop;

import com.ibm.mq.jms.MQQueue;
import java.util.Collections;
import java.util.Comparator;
import java.util.Enumeration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.Queue;
import javax.jms.QueueBrowser;
import javax.jms.Session;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInfo;

/** What the tests of beans share. Each has a group and servers of its own, and itself connects to QM3, which none kills. */
abstract class Beans extends Clients {
    private String test;
    private Group group;
    Session session;
    /** The queues that server.xml names. */
    Queue requests, receipts;

    @Override
    Group group() {
        return group;
    }

    @BeforeEach
    void startGroup(TestInfo info) throws Exception {
        test = info.getTestMethod().orElseThrow().getName();
        group = new Group(test, 3, Map.of());
        closing(group::stop);
        group.mqsc("DEFINE QLOCAL(REQUESTS)", "DEFINE QLOCAL(RECEIPTS)");
        requests = new MQQueue("REQUESTS");
        receipts = new MQQueue("RECEIPTS");
        session = session("QM3");
    }

    List<Integer> ports(String... members) {
        return Stream.of(members).map(group::groupPort).toList();
    }

    /** A server that is yet to be started. */
    LibertyServer server(String name, List<Integer> getsThrough, List<Integer> sendsThrough) throws Exception {
        LibertyServer server = new LibertyServer(test, name, getsThrough, sendsThrough);
        closing(server::kill);
        return server;
    }

    /** Sends this many requests, and returns their texts, which are in order. */
    List<String> request(int count) throws JMSException {
        List<String> texts = IntStream.range(0, count).mapToObj(Beans::numbered).toList();
        send(session, requests, texts.toArray(String[]::new));
        return texts;
    }

    static String numbered(int number) {
        return "%06d".formatted(number);
    }

    /** The receipt of server A for a message that is delivered for the first time, or the second, and so on. */
    static Receipt delivery(String text, int count) {
        return new Receipt(text, "A", count, count > 1);
    }

    List<Message> browse(Queue queue) throws JMSException {
        try (QueueBrowser browser = session.createBrowser(queue)) {
            Enumeration<?> messages = browser.getEnumeration();
            return Collections.list(messages).stream().map(Message.class::cast).toList();
        }
    }

    /** Waits until only so many requests are left and no work is open, and returns the receipts, sorted by text. */
    List<Receipt> receiptsOnceSettled(int left) throws Exception {
        eventually("the requests are done", () -> status(requests).contains("CURDEPTH(" + left + ") UNCOM(NO)"));
        eventually("the receipts are committed", () -> status(receipts).contains("UNCOM(NO)"));
        eventually("nothing is in doubt", () -> inDoubt() == 0);
        return browse(receipts).stream()
                .map(message -> Receipt.parse(text(message)))
                .sorted(Comparator.comparing(Receipt::text))
                .toList();
    }

    private String status(Queue queue) throws Exception {
        return group.run("DISPLAY QSTATUS(" + name(queue) + ") CURDEPTH UNCOM", "mqsc", "QM3").replaceAll("\\s+", " ");
    }

    /** How many branches are prepared, and neither committed nor rolled back. */
    int inDoubt() throws Exception {
        String all = group.run("DISPLAY CONN(*) UOWSTATE", "mqsc", "QM3");
        return (int) all.lines().filter(line -> line.contains("UOWSTATE(UNRESOLVED)")).count();
    }
}
