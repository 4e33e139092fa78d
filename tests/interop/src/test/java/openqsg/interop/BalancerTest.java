package openqsg.interop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.mq.jms.MQConnectionFactory;
import com.ibm.msg.client.wmq.WMQConstants;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.jms.*;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** JMS behind a real HAProxy. With round robin and SHARECNV(1), a Connection and its Sessions reach different members. */
class BalancerTest extends Clients {
    private static final Group GROUP = new Group("balancer", 3, Map.of());
    private static final List<String> MEMBERS = List.of("QM1", "QM2", "QM3");
    private static final String ONE_TO_A_SOCKET = "BALANCED";

    private static Process haproxy;
    private static int port;

    @Override
    Group group() {
        return GROUP;
    }

    @BeforeAll
    static void balance() throws Exception {
        GROUP.mqsc("DEFINE CHANNEL(" + ONE_TO_A_SOCKET + ") CHLTYPE(SVRCONN) SHARECNV(1)");
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        StringBuilder config = new StringBuilder("""
                global
                  maxconn 200
                listen qsg
                  mode tcp
                  bind 127.0.0.1:%d
                  balance roundrobin
                  retries 3
                  option redispatch 1
                  timeout connect 5s
                  timeout client 15m
                  timeout server 15m
                """.formatted(port));
        MEMBERS.forEach(name -> config.append("  server %s 127.0.0.1:%d\n".formatted(name, GROUP.groupPort(name))));
        Path file = Files.writeString(GROUP.file("haproxy.cfg"), config);
        haproxy = new ProcessBuilder("haproxy", "-db", "-f", file.toString())
                .redirectErrorStream(true).redirectOutput(Path.of("haproxy.log").toFile()).start();
        Runtime.getRuntime().addShutdownHook(new Thread(haproxy::destroyForcibly));
        eventually("HAProxy listens", () -> {
            try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
                return socket.isConnected();
            } catch (IOException notYet) {
                return false;
            }
        });
    }

    @AfterAll
    static void stop() {
        haproxy.destroyForcibly();
        GROUP.stop();
    }

    private MQConnectionFactory balanced() throws JMSException {
        assumeTrue(!clientIsAtLeast(9, 2) || clientIsAtLeast(9, 3), "9.2.0.0 never reconnects a session by itself");
        MQConnectionFactory factory = aim(new MQConnectionFactory(), "QSG1", port);
        factory.setChannel(ONE_TO_A_SOCKET);
        factory.setClientReconnectOptions(WMQConstants.WMQ_CLIENT_RECONNECT_Q_MGR);
        return factory;
    }

    @Test
    void requestsAreAnsweredOnATemporaryQueueWhicheverMemberDies() throws Exception {
        Queue requests = queue("");
        Session serving = connect(balanced()).createSession();
        MessageProducer responder = serving.createProducer(null);
        BlockingQueue<JMSException> failures = new LinkedBlockingQueue<>();
        serving.createConsumer(requests).setMessageListener(request -> {
            try {
                responder.send(request.getJMSReplyTo(), serving.createTextMessage("re: " + text(request)),
                        DeliveryMode.NON_PERSISTENT, Message.DEFAULT_PRIORITY, Message.DEFAULT_TIME_TO_LIVE);
            } catch (JMSException failure) {
                failures.add(failure);
            }
        });
        // Three sockets in a row, so on three members: the queue's maker, its listener and the requester.
        Connection connection = connect(balanced());
        Session listening = connection.createSession(), asking = connection.createSession();
        TemporaryQueue replies = listening.createTemporaryQueue();
        BlockingQueue<String> heard = new LinkedBlockingQueue<>();
        listening.createConsumer(replies).setMessageListener(reply -> heard.add(text(reply)));
        MessageProducer requester = asking.createProducer(requests);
        requester.setDeliveryMode(DeliveryMode.NON_PERSISTENT);

        for (String member : MEMBERS) {
            GROUP.kill(member);
            GROUP.awaitServing(member);
            if (!clientIsAtLeast(9, 2)) {
                // It would drop the request while it is reconnecting. An open waits until it has.
                asking.createProducer(requests).close();
            }
            Message request = asking.createTextMessage("after " + member);
            request.setJMSReplyTo(replies);
            requester.send(request);
            assertEquals("re: after " + member, next(heard));
        }
        assertEquals(List.of(), List.copyOf(failures));
    }

    @Test
    void transactedTrafficCarriesOnWhenAMemberDies() throws Exception {
        Queue queue = queue("");
        Traffic traffic = closing(new Traffic());
        for (int pair = 0; pair < MEMBERS.size(); pair++) {
            traffic.addPair(balanced(), queue);
        }
        traffic.carriesOn();
        GROUP.kill("QM2");
        traffic.carriesOn();
        GROUP.awaitServing("QM2");
        traffic.drainAndBalance(GROUP, queue);
    }
}
