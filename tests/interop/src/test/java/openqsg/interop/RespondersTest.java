package openqsg.interop;

import static com.ibm.mq.constants.CMQC.MQRC_NOT_AUTHORIZED;
import static com.ibm.mq.constants.CMQC.MQRC_PUT_INHIBITED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import javax.jms.*;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The examples that call the MQI library, each of which answers a JMS program. QSG_MQI names the library's prefix, and
 * QSG_MQI_CLIENTS the directory in which {@code scripts/mqi-clients.sh} has installed the bindings.
 */
@Tag("mqi")
class RespondersTest extends Clients {
    private static final Path ROOT = Path.of(System.getProperty("basedir"), "../..").normalize();
    private static final String MQI = variable("QSG_MQI");
    private static final String CLIENTS = variable("QSG_MQI_CLIENTS");
    private static final String PASSWORD = "longer than twelve, with blanks";
    private static final Group GUARDED = new Group("responders", 1, Map.of("MQ_APP_PASSWORD", PASSWORD));
    /** The command that runs each responder that has been built. */
    private static final Map<String, List<String>> BUILT = new HashMap<>();

    @TempDir
    static Path directory;

    private record Outcome(int status, String output) {
        void assertSucceeded() {
            assertEquals(0, status, output);
        }

        void assertFailed(int reason) {
            assertNotEquals(0, status, output);
            assertTrue(output.contains("" + reason), output);
        }
    }

    @AfterAll
    static void stop() {
        GUARDED.stop();
    }

    static List<String> responders() {
        List<String> responders = new ArrayList<>(List.of("C", "COBOL", "Python", "Node.js"));
        if (System.getenv("QSG_TEST_FULL") != null) {
            responders.addAll(List.of("pymqi", "Go"));
        }
        return responders;
    }

    @ParameterizedTest
    @MethodSource("responders")
    void itAnswersOneRequestThroughAnotherMember(String responder) throws Exception {
        Session session = session("QM1");
        Queue requests = queue(""), replies = queue("");
        Message request = ask(session, requests, replies);
        send(session, requests, "the next");

        respond(responder, group().port("QM2"), requests, Map.of()).assertSucceeded();
        assertAnswered(session, request, responder);
        assertEquals("the next", text(session.createConsumer(requests).receive(PATIENCE_MS)));
        assertEquals(0, depth(requests));
    }

    @ParameterizedTest
    @MethodSource("responders")
    void aRequestThatCannotBeAnsweredIsBackedOut(String responder) throws Exception {
        Session session = session("QM1");
        Queue requests = queue("");
        Message request = ask(session, requests, queue("PUT(DISABLED)"));

        respond(responder, group().port("QM2"), requests, Map.of()).assertFailed(MQRC_PUT_INHIBITED);
        Message again = session.createConsumer(requests).receive(PATIENCE_MS);
        assertEquals(text(request), text(again));
        assertTrue(again.getJMSRedelivered());
    }

    @ParameterizedTest
    @MethodSource("responders")
    void itSignsInWithAPassword(String responder) throws Exception {
        int port = GUARDED.port("QM1");
        Connection connection = closing(aim(factory("QM1"), "QM1", port).createConnection("app", PASSWORD));
        connection.start();
        Session session = connection.createSession();
        Queue requests = session.createTemporaryQueue();
        Message request = ask(session, requests, session.createTemporaryQueue());

        respond(responder, port, requests, Map.of("MQ_USER", "app", "MQ_PASSWORD", "wrong")).assertFailed(MQRC_NOT_AUTHORIZED);
        respond(responder, port, requests, Map.of("MQ_USER", "app", "MQ_PASSWORD", PASSWORD)).assertSucceeded();
        assertAnswered(session, request, responder);
    }

    private static Message ask(Session session, Queue requests, Queue replies) throws JMSException {
        Message request = session.createTextMessage("Grüße");
        request.setIntProperty("other", 1);
        request.setStringProperty("name", "Zoë & <co>");
        request.setJMSReplyTo(replies);
        try (MessageProducer producer = session.createProducer(requests)) {
            producer.setDeliveryMode(requests instanceof TemporaryQueue ? DeliveryMode.NON_PERSISTENT : DeliveryMode.PERSISTENT);
            producer.send(request);
        }
        return request;
    }

    private static void assertAnswered(Session session, Message request, String responder) throws JMSException {
        Message reply = session.createConsumer(request.getJMSReplyTo()).receive(PATIENCE_MS);
        assertEquals("Grüße, Zoë & <co>", text(reply));
        assertEquals(request.getJMSMessageID(), reply.getJMSCorrelationID());
        assertEquals(request.getJMSDeliveryMode(), reply.getJMSDeliveryMode());
        assertEquals(responder, reply.getStringProperty("responder"));
    }

    private static Outcome respond(String responder, int port, Queue requests, Map<String, String> credentials) throws Exception {
        if (!BUILT.containsKey(responder)) {
            BUILT.put(responder, build(responder));
        }
        ProcessBuilder builder = command(BUILT.get(responder).toArray(String[]::new));
        builder.command().add(requests.getQueueName().replaceAll(".*/|\\?.*", ""));
        builder.environment().put("MQSERVER", CHANNEL + "/TCP/127.0.0.1(" + port + ")");
        builder.environment().putAll(credentials);
        return run(builder);
    }

    /** Compiles a responder if it needs that, and returns the command that runs it. */
    private static List<String> build(String responder) throws Exception {
        String program = directory.resolve(responder).toString(), python = CLIENTS + "/bin/python";
        String headers = "-I" + MQI + "/inc", libraries = "-L" + MQI + "/lib64";
        ProcessBuilder compiler;
        switch (responder) {
            case "Python":
                return List.of(python, source("examples/python/respond.py"));
            case "pymqi":
                return List.of(python, source("tests/interop/src/test/python/with_pymqi.py"));
            case "Node.js":
                return List.of("node", source("examples/node/respond.js"));
            case "C":
                compiler = command("cc", "-o", program, source("examples/c/respond.c"), headers, libraries, "-lmqm");
                break;
            case "COBOL":
                compiler = command("cobc", "-x", "-fstatic-call", "-o", program, source("examples/cobol/respond.cbl"),
                        headers + "/cobcpy64", libraries, "-lmqicb");
                break;
            case "Go":
                compiler = command("go", "build", "-buildvcs=false", "-o", program).directory(ROOT.resolve("examples/go").toFile());
                compiler.environment().putAll(Map.of("CGO_CFLAGS", headers, "CGO_LDFLAGS", libraries));
                break;
            default:
                throw new IllegalArgumentException(responder);
        }
        run(compiler).assertSucceeded();
        return List.of(program);
    }

    private static ProcessBuilder command(String... words) {
        ProcessBuilder builder = new ProcessBuilder(words).directory(directory.toFile());
        builder.environment().keySet().removeIf(name -> name.startsWith("MQ"));
        builder.environment().merge("LD_LIBRARY_PATH", MQI + "/lib64", (others, ours) -> ours + ":" + others);
        builder.environment().put("NODE_PATH", CLIENTS + "/node_modules");
        return builder;
    }

    private static Outcome run(ProcessBuilder builder) throws Exception {
        Path log = Files.createTempFile(directory, "output", null);
        Process process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
        try {
            boolean ended = process.waitFor(PATIENCE_MS, TimeUnit.MILLISECONDS);
            String output = new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
            assertTrue(ended, builder.command() + " hangs: " + output);
            return new Outcome(process.exitValue(), output);
        } finally {
            process.destroyForcibly();
        }
    }

    private static String source(String path) {
        return ROOT.resolve(path).toString();
    }

    private static String variable(String name) {
        return Objects.requireNonNull(System.getenv(name), "set " + name + " as scripts/test does");
    }
}
