package openqsg.interop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** An Open Liberty server that runs the bean. Its console and its logs stay in {@code target/TEST/servers/NAME}. */
final class LibertyServer {
    /** How many messages the bean works on at once. */
    static final int SESSIONS = 3;

    private static final String RECEIPT = "receipt ";

    private final Path directory;
    private final ProcessBuilder command;
    private volatile Process process;

    /** The bean gets through the first of one list of group ports that answers, and sends through that of another. */
    LibertyServer(String test, String name, List<Integer> getsThrough, List<Integer> sendsThrough) throws IOException {
        Path user = Path.of(test).toAbsolutePath();
        directory = user.resolve("servers").resolve(name);
        install();
        command = new ProcessBuilder(System.getProperty("liberty.home") + "/bin/server", "run", name)
                .redirectErrorStream(true)
                .redirectOutput(directory.resolve("console.log").toFile());
        command.environment().keySet().removeIf(key -> key.matches("MQ.*|WLP_.*|LOG_DIR"));
        command.environment().putAll(Map.of(
                "JAVA_HOME", System.getProperty("java.home"),
                "JVM_ARGS", "-Xmx256m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
                "WLP_USER_DIR", user.toString(),
                "RELAY_ADAPTER", System.getProperty("liberty.adapter"),
                "RELAY_SERVER", name,
                "RELAY_HOLD", directory.resolve("hold").toString(),
                "RELAY_SESSIONS", "" + SESSIONS,
                "RELAY_SELECTOR", "",
                "RELAY_GETS_THROUGH", connectionNames(getsThrough),
                "RELAY_SENDS_THROUGH", connectionNames(sendsThrough)));
        command.environment().putAll(Map.of("RELAY_SOURCE", "Queue", "RELAY_DURABILITY", "NonDurable", "RELAY_CLIENT_ID", ""));
        Runtime.getRuntime().addShutdownHook(new Thread(this::kill));
    }

    private void install() throws IOException {
        // An earlier run's transaction log would be recovered.
        if (Files.exists(directory)) {
            try (Stream<Path> paths = Files.walk(directory)) {
                paths.sorted(Comparator.reverseOrder()).forEach(path -> path.toFile().delete());
            }
        }
        Path application = Files.createDirectories(directory.resolve("apps")).resolve("relay.jar");
        assertEquals(0, ToolProvider.findFirst("jar").orElseThrow().run(
                System.out, System.err, "cf", application.toString(), "-C", System.getProperty("liberty.application"), "."));
        try (InputStream configuration = getClass().getResourceAsStream("/server.xml")) {
            Files.copy(configuration, directory.resolve("server.xml"));
        }
        Files.writeString(directory.resolve("bootstrap.properties"), "command.port=-1\n");
    }

    private static String connectionNames(List<Integer> ports) {
        return ports.stream().map(port -> "127.0.0.1(" + port + ")").collect(Collectors.joining(","));
    }

    /** Gives the bean a selector, from the next start. */
    void select(String selector) {
        command.environment().put("RELAY_SELECTOR", selector);
    }

    /** Has the bean subscribe to the topic {@code requests} in place of reading the queue, from the next start. */
    void subscribe(boolean durable) {
        command.environment().putAll(Map.of("RELAY_SOURCE", "Topic", "RELAY_DURABILITY", durable ? "Durable" : "NonDurable"));
        command.environment().put("RELAY_CLIENT_ID", durable ? "relay" : "");
    }

    /** Starts servers side by side, and returns once each one's bean is active. */
    static void start(LibertyServer... servers) throws Exception {
        for (LibertyServer server : servers) {
            server.process = server.command.start();
        }
        for (LibertyServer server : servers) {
            Clients.eventually("Liberty is ready", () -> server.console().contains("CWWKF0011I") || !server.process.isAlive());
            String messages = Files.readString(server.directory.resolve("logs/messages.log"));
            assertTrue(messages.contains("J2CA8801I"), "the bean was not activated:\n" + messages);
        }
    }

    /** Has each delivery stop with its get and its send uncommitted, until {@link #release}. */
    void hold() throws IOException {
        Files.createFile(directory.resolve("hold"));
    }

    void release() throws IOException {
        Files.delete(directory.resolve("hold"));
    }

    /** Every delivery since the last start, committed or not. */
    List<Receipt> deliveries() throws IOException {
        String console = console();
        return console.substring(0, console.lastIndexOf('\n') + 1).lines()
                .filter(line -> line.startsWith(RECEIPT))
                .map(line -> Receipt.parse(line.substring(RECEIPT.length())))
                .toList();
    }

    String console() throws IOException {
        return Files.readString(directory.resolve("console.log"));
    }

    /** Kills the server with SIGKILL, and returns once it is dead. Liberty's script has become the JVM, by exec. */
    void kill() {
        if (process != null) {
            process.destroyForcibly().onExit().join();
        }
    }
}
