package openqsg.interop;

import static com.ibm.mq.constants.CMQC.MQRC_NOT_AUTHORIZED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.mq.jms.MQConnectionFactory;
import com.ibm.msg.client.wmq.WMQConstants;
import java.util.Map;
import javax.jms.*;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** A group that has passwords. */
class PasswordsTest extends Clients {
    private static final String APP = "longer than twelve, with blanks";
    private static final String ADMIN = "short";
    private static final Group GROUP = new Group("passwords", 1, Map.of("MQ_APP_PASSWORD", APP, "MQ_ADMIN_PASSWORD", ADMIN));

    @Override
    Group group() {
        return GROUP;
    }

    @AfterAll
    static void stop() {
        GROUP.stop();
        assertFalse(GROUP.log().contains(APP));
    }

    /** Before 9.2.1 the client's default is its compatibility mode, which cuts a password to 12 characters. */
    @Override
    MQConnectionFactory factory(String member) throws JMSException {
        MQConnectionFactory factory = super.factory(member);
        if (!clientIsAtLeast(9, 2, 1)) {
            factory.setBooleanProperty(WMQConstants.USER_AUTHENTICATION_MQCSP, true);
        }
        return factory;
    }

    @Test
    void theRightPasswordLetsEverySessionIn() throws Exception {
        Connection connection = closing(factory("QM1").createConnection("app", APP));
        connection.start();
        Session out = connection.createSession(), in = connection.createSession();
        send(out, out.createQueue("DEV.QUEUE.1"), "signed");
        Message message = in.createConsumer(in.createQueue("DEV.QUEUE.1")).receiveNoWait();
        assertEquals("app", message.getStringProperty("JMSXUserID").trim());
    }

    @Test
    void noOtherDoesEvenOnASocketThatIsLetIn() throws Exception {
        MQConnectionFactory factory = factory("QM1");
        closing(factory.createConnection("app", APP));
        assertReason(MQRC_NOT_AUTHORIZED, factory::createConnection);
        assertReason(MQRC_NOT_AUTHORIZED, () -> factory.createConnection("app", APP + "!"));
        assertReason(MQRC_NOT_AUTHORIZED, () -> factory.createConnection("app", ""));
        assertReason(MQRC_NOT_AUTHORIZED, () -> factory.createConnection("stranger", APP));
    }

    @Test
    void theAdminChannelIsForAdminAlone() throws Exception {
        String channel = "DEV.ADMIN.SVRCONN";
        assertTrue(manager("QM1", Map.of("channel", channel, "userID", "admin", "password", ADMIN)).isConnected());
        assertReason(MQRC_NOT_AUTHORIZED, () -> manager("QM1", Map.of("channel", channel, "userID", "app", "password", APP)));
    }

    @Test
    void compatibilityModeIsCheckedToo() throws Exception {
        MQConnectionFactory factory = factory("QM1");
        factory.setBooleanProperty(WMQConstants.USER_AUTHENTICATION_MQCSP, false);
        assertReason(MQRC_NOT_AUTHORIZED, () -> factory.createConnection("admin", "wrong"));
        assertFalse(closing(factory.createConnection("admin", ADMIN)).createSession().getTransacted());
    }
}
