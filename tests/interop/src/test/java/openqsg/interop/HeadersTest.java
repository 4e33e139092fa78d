package openqsg.interop;

import static com.ibm.mq.constants.CMQC.*;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.mq.MQGetMessageOptions;
import com.ibm.mq.MQMessage;
import com.ibm.mq.MQPutMessageOptions;
import com.ibm.mq.MQQueue;
import com.ibm.mq.MQQueueManager;
import com.ibm.mq.headers.*;
import java.util.Map;
import javax.jms.Queue;
import javax.jms.Session;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The headers in a message's data: which a put accepts, and which properties a get returns. */
class HeadersTest extends Clients {
    private static final int USE = MQOO_INPUT_SHARED | MQOO_OUTPUT | MQOO_INQUIRE;

    private static MQMessage claiming(String format) throws Exception {
        MQMessage message = message("only text, and no header before it. ".repeat(30));
        message.format = format;
        return message;
    }

    @ParameterizedTest
    @CsvSource({"MQHRF2, 2334", "MQHRF, 2334", "MQDEAD, 2141", "MQXMIT, 2260", "MQHMDE, 2248", "MQTRIG, 2265", "MQCICS, 2142",
            "MQIMS, 2148", "MQHWIH, 2333", "MQHDIST, 2135", "MQHREF, 2220", "MQHEPCF, 2420", "MQADMIN, 2235",
            "MQEVENT, 2235", "MQPCF, 2235"})
    void aPutWithoutTheHeaderOfItsFormatIsRefused(String format, int reason) throws Exception {
        String name = defineQueue("");
        MQQueueManager manager = manager("QM1");
        MQQueue queue = manager.accessQueue(name, USE);
        assertReason(reason, () -> queue.put(claiming(format)));
        assertReason(reason, () -> manager.put(name, claiming(format)));
        assertEquals(0, queue.getCurrentDepth());
    }

    @Test
    void theHeadersThatTheClientWritesAreAccepted() throws Exception {
        MQQueue queue = manager("QM1").accessQueue(defineQueue(""), USE);
        Map<String, MQHeader> headers = Map.of(MQFMT_RF_HEADER_2, new MQRFH2(), MQFMT_RF_HEADER_1, new MQRFH(),
                MQFMT_DEAD_LETTER_HEADER, new MQDLH(), MQFMT_XMIT_Q_HEADER, new MQXQH(), MQFMT_TRIGGER, new MQTM(),
                MQFMT_CICS, new MQCIH(), MQFMT_IMS, new MQIIH(), MQFMT_WORK_INFO_HEADER, new MQWIH(),
                MQFMT_REF_MSG_HEADER, new MQRMH());
        for (var header : headers.entrySet()) {
            for (int ccsid : new int[] {500, 1208}) {
                MQMessage message = new MQMessage();
                message.format = header.getKey();
                message.characterSet = ccsid;
                header.getValue().write(message);
                message.writeString("data");
                queue.put(message);
            }
        }
        assertEquals(2 * headers.size(), queue.getCurrentDepth());
    }

    @Test
    void aStoredMessageWithAFalseHeaderGoesToTheBackoutQueue() throws Exception {
        Queue rejects = queue(""), queue = queue("BOTHRESH(1) BOQNAME(" + name(rejects) + ")");
        MQPutMessageOptions asItWas = new MQPutMessageOptions();
        asItWas.options = MQPMO_SET_ALL_CONTEXT;
        MQMessage stored = claiming(MQFMT_RF_HEADER_2);
        stored.priority = 9;
        manager("QM1").accessQueue(name(queue), MQOO_OUTPUT | MQOO_SET_ALL_CONTEXT).put(stored, asItWas);
        send(session("QM1"), queue, "next");

        Session session = session("QM2", Session.SESSION_TRANSACTED);
        assertEquals("next", text(session.createConsumer(queue).receive(PATIENCE_MS)));
        session.commit();
        assertEquals(1, depth(rejects));
    }

    @ParameterizedTest
    @CsvSource({"usr, true", "mqext, true", "mqps, false", "own, false"})
    void aCompatibleGetHasPropertiesOnlyIfJmsCouldHaveSetThem(String folder, boolean comes) throws Exception {
        MQQueue queue = manager("QM1").accessQueue(defineQueue("PROPCTL(ALL)"), USE);
        MQRFH2 header = new MQRFH2();
        header.setFormat(MQFMT_STRING);
        header.setFolderStrings(new String[] {"<%s content='properties'><k>v</k></%s>".formatted(folder, folder)});
        MQMessage message = message("");
        message.format = MQFMT_RF_HEADER_2;
        header.write(message, message.encoding, 1208);
        message.writeString("body");
        queue.put(message);

        MQMessage got = new MQMessage();
        MQGetMessageOptions options = new MQGetMessageOptions();
        options.options = MQGMO_PROPERTIES_COMPATIBILITY;
        queue.get(got, options);
        assertEquals(comes ? MQFMT_RF_HEADER_2 : MQFMT_STRING, got.format);
    }
}
