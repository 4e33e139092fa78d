package openqsg.interop;

import static com.ibm.mq.constants.CMQC.MQRC_JSSE_ERROR;
import static com.ibm.mq.constants.CMQC.MQRC_NOT_AUTHORIZED;
import static com.ibm.mq.constants.CMQC.MQRC_Q_MGR_NOT_AVAILABLE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.mq.jms.MQConnectionFactory;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.Map;
import java.util.Random;
import javax.jms.*;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** TLS, channel authentication and authority, as IBM's client meets them. */
class SecurityTest extends Clients {
    private static final String PASSWORD = "passw0rd";
    private static final String ANY = "*TLS12ORHIGHER";
    private static final String ONE_WAY = "SSLCAUTH(OPTIONAL) SSLCIPH";

    @TempDir
    static Path files;
    private static Group group;

    @BeforeAll
    static void start() throws Exception {
        for (String authority : new String[] {"ca", "other"}) {
            openssl("req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=%1$s -keyout %1$s.key -out %1$s.pem", authority);
        }
        for (String[] issued : new String[][] {{"server", "ca"}, {"alice", "ca"}, {"bob", "ca"}, {"second", "other"}}) {
            openssl("req -new -newkey rsa:2048 -nodes -subj /O=Example/CN=%1$s -keyout %1$s.key -out csr", issued[0]);
            openssl("x509 -req -in csr -days 2 -out %1$s.pem -CA %2$s.pem -CAkey %2$s.key -CAcreateserial", issued);
            openssl("pkcs12 -export -in %1$s.pem -inkey %1$s.key -out %1$s.p12 -passout pass:%2$s", issued[0], PASSWORD);
        }
        Path config = Files.writeString(files.resolve("sysplex.toml"), """
                [tls]
                cert = "server.pem"
                key = "server.key"
                ca = "ca.pem"
                certificate = [{ label = "second", cert = "second.pem", key = "second.key" }]
                """);
        group = new Group("security", 1, Map.of("QSG_CONFIG", config.toString(), "MQ_APP_PASSWORD", PASSWORD));
        operate("ALTER AUTHINFO(SYSTEM.DEFAULT.AUTHINFO.IDPWOS) AUTHTYPE(IDPWOS) CHCKCLNT(OPTIONAL) FAILDLAY(0)");
    }

    @AfterAll
    static void stop() {
        group.stop();
    }

    @Override
    Group group() {
        return group;
    }

    @Test
    void eachCipherSpecTakesItsOwnSuitesAlone() throws Exception {
        String gcm = "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", modern = "TLS_AES_128_GCM_SHA256";
        String[][] cases = {
            {"ANY_TLS12_OR_HIGHER", ANY, null},
            {"ANY_TLS12", "*TLS12", modern},
            {"ANY_TLS13_OR_HIGHER", "*TLS13", gcm},
            {"ECDHE_RSA_AES_256_GCM_SHA384", gcm, "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"},
            {"TLS_AES_128_GCM_SHA256", ANY, "TLS_AES_256_GCM_SHA384"},
        };
        for (String[] it : cases) {
            String channel = channel("SPEC", ONE_WAY + "(" + it[0] + ")");
            closing(secured(channel, it[1], "ca", null).createConnection("app", PASSWORD)).createSession();
            if (it[2] != null) {
                assertReason(MQRC_JSSE_ERROR, () -> secured(channel, it[2], "ca", null).createConnection("app", PASSWORD));
            }
        }
    }

    @Test
    void messagesOfAnySizeCrossTls() throws Exception {
        MQConnectionFactory factory = secured(channel("BULK", ONE_WAY + "(ANY)"), ANY, "ca", null);
        byte[] body = new byte[3_000_000];
        new Random(1).nextBytes(body);
        JMSContext context = closing(factory.createContext("app", PASSWORD));
        Queue queue = context.createQueue("DEV.QUEUE.2");
        context.createProducer().send(queue, body);
        assertArrayEquals(body, context.createConsumer(queue).receiveBody(byte[].class, PATIENCE_MS));
    }

    @Test
    void bothEndsMustWantTlsAndTheClientMustTrustTheCertificate() throws Exception {
        String channel = channel("TRUST", ONE_WAY + "(ANY)"), labelled = channel("LABEL", ONE_WAY + "(ANY) CERTLABL('second')");
        List<MQConnectionFactory> refused = List.of(
                secured(channel, null, "ca", null), secured(CHANNEL, ANY, "ca", null), secured(channel, ANY, "other", null));
        for (MQConnectionFactory factory : refused) {
            assertReason(MQRC_JSSE_ERROR, () -> factory.createConnection("app", PASSWORD));
        }
        closing(secured(labelled, ANY, "other", null).createConnection("app", PASSWORD));
    }

    @Test
    void aCertificateStandsInForAPassword() throws Exception {
        for (String version : new String[] {"*TLS12", "*TLS13"}) {
            String channel = channel("MUTUAL", "SSLCIPH(ANY) MCAUSER('*NOACCESS')");
            operate("SET CHLAUTH(MUTUAL) TYPE(SSLPEERMAP) SSLPEER('CN=alice,O=Example') MCAUSER('app') ACTION(REPLACE)");
            Session session = connect(secured(channel, version, "ca", "alice")).createSession();
            Queue queue = session.createQueue("DEV.QUEUE.1");
            send(session, queue, "signed");
            assertEquals("app", session.createConsumer(queue).receiveNoWait().getStringProperty("JMSXUserID").trim());

            assertReason(MQRC_NOT_AUTHORIZED, secured(channel, version, "ca", "bob")::createConnection);
            assertReason(MQRC_Q_MGR_NOT_AVAILABLE, secured(channel, version, "ca", null)::createConnection);
            assertThrows(JMSException.class, secured(channel, version, "ca", "second")::createConnection);
            channel("MUTUAL", "SSLCIPH(ANY) SSLPEER('CN=bob')");
            assertReason(MQRC_JSSE_ERROR, secured(channel, version, "ca", "alice")::createConnection);
        }
    }

    @Test
    void aRuleRefusesAndTheLogSaysWhich() throws Exception {
        MQConnectionFactory factory = secured(channel("BARRED", ""), null, "ca", null);
        operate("SET CHLAUTH(BARRED) TYPE(USERMAP) CLNTUSER('app') USERSRC(NOACCESS)");
        assertThrows(JMSSecurityException.class, () -> factory.createConnection("app", PASSWORD));
        assertTrue(group.log().contains("CHLAUTH('BARRED') TYPE(USERMAP) CLNTUSER('app') blocks it"), group::log);
    }

    @Test
    void appHasTheDevQueuesAndTemporaryOnesAndNoOthers() throws Exception {
        operate("DEFINE QLOCAL(PAYROLL)");
        Connection connection = closing(factory("QM1").createConnection("app", PASSWORD));
        connection.start();
        Session session = connection.createSession(), server = connection.createSession();
        Queue replies = session.createTemporaryQueue(), payroll = session.createQueue("PAYROLL");
        send(server, replies, "answer");
        assertEquals("answer", text(session.createConsumer(replies).receive(PATIENCE_MS)));

        assertReason(MQRC_NOT_AUTHORIZED, () -> send(session, payroll, "raise"));
        operate("SET AUTHREC PROFILE(PAYROLL) OBJTYPE(QUEUE) PRINCIPAL('app') AUTHADD(PUT)");
        send(session, payroll, "raise");
        assertReason(MQRC_NOT_AUTHORIZED, () -> session.createConsumer(payroll));
    }

    @Test
    void appHasTheDevTopicsAndNoOthers() throws Exception {
        operate("DEFINE TOPIC(SALARIES) TOPICSTR('salaries')");
        Connection connection = closing(factory("QM1").createConnection("app", PASSWORD));
        connection.start();
        Session session = connection.createSession();
        Topic own = session.createTopic("dev/"), salaries = session.createTopic("salaries/2027");
        MessageConsumer consumer = session.createSharedDurableConsumer(own, "own");
        send(session, own, "allowed");
        assertHas(consumer, "allowed");

        assertReason(MQRC_NOT_AUTHORIZED, () -> send(session, salaries, "raise"));
        operate("SET AUTHREC PROFILE(SALARIES) OBJTYPE(TOPIC) PRINCIPAL('app') AUTHADD(PUB)");
        send(session, salaries, "raise");
        assertReason(MQRC_NOT_AUTHORIZED, () -> session.createConsumer(salaries));
        assertReason(MQRC_NOT_AUTHORIZED, () -> session.createConsumer(session.createTopic("#")));
    }

    private static void operate(String command) throws Exception {
        group.run(command, "mqsc", "--operator");
    }

    private static String channel(String name, String attributes) throws Exception {
        operate("DEFINE CHANNEL(" + name + ") CHLTYPE(SVRCONN) REPLACE " + attributes);
        return name;
    }

    /** A factory that offers {@code suite}, if any, trusts one authority, and presents {@code identity}, if any. */
    private MQConnectionFactory secured(String channel, String suite, String authority, String identity) throws Exception {
        KeyStore trusted = KeyStore.getInstance("PKCS12"), own = KeyStore.getInstance("PKCS12");
        trusted.load(null, null);
        try (InputStream pem = Files.newInputStream(files.resolve(authority + ".pem"));
                InputStream keys = identity == null ? null : Files.newInputStream(files.resolve(identity + ".p12"))) {
            trusted.setCertificateEntry(authority, CertificateFactory.getInstance("X.509").generateCertificate(pem));
            own.load(keys, PASSWORD.toCharArray());
        }
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(trusted);
        KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
        keys.init(own, PASSWORD.toCharArray());
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);

        MQConnectionFactory factory = factory("QM1");
        factory.setChannel(channel);
        if (suite != null) {
            assumeTrue(clientIsAtLeast(9, 3), "on Java 17 older clients fail at the end of their own handshake");
            factory.setSSLCipherSuite(suite);
            factory.setSSLSocketFactory(context.getSocketFactory());
        }
        return factory;
    }

    private static void openssl(String arguments, String... values) throws Exception {
        String[] command = ("openssl " + arguments.formatted((Object[]) values)).split(" ");
        Process process = new ProcessBuilder(command).directory(files.toFile()).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes());
        assertEquals(0, process.waitFor(), output);
    }
}
