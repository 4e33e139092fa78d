package openqsg.interop;

import static com.ibm.mq.constants.CMQC.*;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.mq.MQException;
import com.ibm.mq.MQGetMessageOptions;
import com.ibm.mq.MQMessage;
import com.ibm.mq.MQPutMessageOptions;
import com.ibm.mq.MQQueue;
import com.ibm.mq.MQQueueManager;
import com.ibm.mq.headers.MQCIH;
import com.ibm.mq.headers.MQMDE;
import com.ibm.mq.headers.MQRFH2;
import com.ibm.mq.headers.pcf.PCFMessage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Queue;
import javax.jms.Session;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Groups, reports, marks, tags and conversion: with pushed messages, and under SHARECNV(0) with plain MQGET. */
class MqiOptionsTest extends Clients {
    private static final int EVERYTHING = MQOO_INPUT_SHARED | MQOO_OUTPUT | MQOO_BROWSE | MQOO_INQUIRE;
    /** Longer than the buffer that the client tries first. */
    private static final String LONG = "é".repeat(5000);

    private static MQMessage put(MQQueue queue, String text, int flags, int options) throws Exception {
        MQMessage message = message(text);
        message.messageFlags = flags;
        MQPutMessageOptions pmo = new MQPutMessageOptions();
        pmo.options = options;
        queue.put(message, pmo);
        return message;
    }

    private static MQGetMessageOptions getting(int options) {
        MQGetMessageOptions gmo = new MQGetMessageOptions();
        gmo.options = options;
        gmo.waitInterval = PATIENCE_MS;
        return gmo;
    }

    private static String text(MQMessage message) throws Exception {
        return message.readStringOfByteLength(message.getDataLength());
    }

    private static MQMessage get(MQQueue queue, int options) throws Exception {
        MQMessage message = new MQMessage();
        queue.get(message, getting(options));
        return message;
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void interleavedGroupsComeInLogicalOrder(int conversations) throws Exception {
        String name = defineQueue("");
        MQQueueManager putter = manager("QM1", conversations);
        MQQueue one = putter.accessQueue(name, MQOO_OUTPUT);
        MQQueue other = putter.accessQueue(name, MQOO_OUTPUT);
        byte[] id = put(one, "a1", MQMF_MSG_IN_GROUP, MQPMO_LOGICAL_ORDER).groupId;
        put(other, "b1", MQMF_MSG_IN_GROUP, MQPMO_LOGICAL_ORDER);
        put(one, LONG, MQMF_MSG_IN_GROUP, MQPMO_LOGICAL_ORDER);
        assertEquals(2, put(other, "b2", MQMF_LAST_MSG_IN_GROUP, MQPMO_LOGICAL_ORDER).messageSequenceNumber);

        MQQueueManager getter = manager("QM2", conversations);
        MQQueue queue = getter.accessQueue(name, EVERYTHING);
        int options = MQGMO_LOGICAL_ORDER | MQGMO_ALL_MSGS_AVAILABLE | MQGMO_SYNCPOINT;
        assertEquals("b1", text(get(queue, options)));
        getter.backout();
        assertEquals(List.of("b1", "b2"), List.of(text(get(queue, options)), text(get(queue, options))));
        assertReason(MQRC_NO_MSG_AVAILABLE, () -> get(queue, options));

        put(one, "a3", MQMF_LAST_MSG_IN_GROUP, MQPMO_LOGICAL_ORDER);
        put(one, "alone", MQMF_NONE, MQPMO_LOGICAL_ORDER);
        MQMessage third = new MQMessage();
        third.groupId = id;
        third.messageSequenceNumber = 3;
        MQGetMessageOptions gmo = getting(MQGMO_BROWSE_FIRST);
        gmo.matchOptions = MQMO_MATCH_GROUP_ID | MQMO_MATCH_MSG_SEQ_NUMBER | MQMO_MATCH_OFFSET;
        queue.get(third, gmo);
        assertEquals("a3", text(third));
        for (int order : new int[] {MQGMO_LOGICAL_ORDER | MQGMO_BROWSE_NEXT, options | MQGMO_WAIT}) {
            MQQueue fresh = getter.accessQueue(name, EVERYTHING);
            List<String> got = new ArrayList<>();
            for (int count = 0; count < 4; count++) {
                MQMessage message = new MQMessage();
                gmo = getting(order);
                fresh.get(message, gmo);
                got.add(gmo.groupStatus + text(message));
            }
            assertEquals(List.of("Ga1", "G" + LONG, "La3", " alone"), got);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void anIncompleteGroupIsWarnedOf(int conversations) throws Exception {
        String name = defineQueue("");
        MQQueueManager manager = manager("QM1", conversations);
        MQQueue queue = manager.accessQueue(name, EVERYTHING);
        put(queue, "first", MQMF_MSG_IN_GROUP, MQPMO_LOGICAL_ORDER);
        assertReason(MQRC_INCOMPLETE_GROUP, () -> put(queue, "alone", MQMF_NONE, MQPMO_LOGICAL_ORDER));
        MQException warning = assertThrows(MQException.class, queue::close);
        assertEquals(List.of(MQCC_WARNING, MQRC_INCOMPLETE_GROUP), List.of(warning.getCompCode(), warning.getReason()));

        manager.put(name, message("alone"));
        MQQueue input = manager.accessQueue(name, EVERYTHING);
        get(input, MQGMO_LOGICAL_ORDER);
        warning = assertThrows(MQException.class, () -> get(input, MQGMO_NO_WAIT));
        assertEquals(List.of(MQCC_WARNING, MQRC_INCOMPLETE_GROUP), List.of(warning.getCompCode(), warning.getReason()));
        assertEquals(0, input.getCurrentDepth());
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void aVersion1DescriptorComesWithAnExtension(int conversations) throws Exception {
        MQQueue queue = manager("QM1", conversations).accessQueue(defineQueue(""), EVERYTHING);
        byte[] id = put(queue, "only", MQMF_LAST_MSG_IN_GROUP, MQPMO_NONE).groupId;
        MQMessage got = new MQMessage();
        got.setVersion(MQMD_VERSION_1);
        queue.get(got, getting(MQGMO_NO_WAIT));
        assertEquals(MQFMT_MD_EXTENSION, got.format);
        MQMDE extension = new MQMDE(got);
        assertArrayEquals(id, extension.getGroupId());
        assertEquals(List.of(MQFMT_STRING, "only"), List.of(extension.getFormat(), text(got)));
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void aGetTellsOfSegments(int conversations) throws Exception {
        MQQueue queue = manager("QM1", conversations).accessQueue(defineQueue(""), EVERYTHING);
        List<String> statuses = new ArrayList<>();
        for (int flags : new int[] {MQMF_SEGMENT | MQMF_SEGMENTATION_ALLOWED, MQMF_LAST_SEGMENT}) {
            put(queue, "part", MQMF_LAST_MSG_IN_GROUP | flags, MQPMO_LOGICAL_ORDER);
            MQGetMessageOptions gmo = getting(MQGMO_LOGICAL_ORDER);
            queue.get(new MQMessage(), gmo);
            statuses.add("" + gmo.groupStatus + gmo.segmentStatus + gmo.segmentation);
        }
        assertEquals(List.of("LSA", "LL "), statuses);
    }

    @Test
    void jmsGroupPropertiesAreTheDescriptors() throws Exception {
        Queue queue = queue("");
        Session session = session("QM1");
        for (int number : new int[] {2, 1, 2, 1}) {
            Message message = session.createTextMessage("part " + number);
            message.setStringProperty("JMSXGroupID", "order 17");
            message.setIntProperty("JMSXGroupSeq", number);
            message.setBooleanProperty("JMS_IBM_Last_Msg_In_Group", number == 2);
            session.createProducer(queue).send(message);
        }
        MQQueue opened = manager("QM2").accessQueue(name(queue), EVERYTHING);
        int options = MQGMO_LOGICAL_ORDER | MQGMO_ALL_MSGS_AVAILABLE | MQGMO_NO_PROPERTIES;
        assertEquals(List.of("part 1", "part 2"), List.of(text(get(opened, options)), text(get(opened, options))));
        Message last = session("QM3").createConsumer(queue, "JMS_IBM_Last_Msg_In_Group = TRUE").receive(PATIENCE_MS);
        assertEquals("order 17 2", last.getStringProperty("JMSXGroupID") + " " + last.getIntProperty("JMSXGroupSeq"));
    }

    @Test
    void jmsAsksForReports() throws Exception {
        Queue queue = queue("");
        Session session = session("QM1");
        Message message = session.createTextMessage("order");
        message.setJMSReplyTo(queue(""));
        message.setIntProperty("JMS_IBM_Report_COA", MQRO_COA_WITH_FULL_DATA);
        message.setIntProperty("JMS_IBM_Report_COD", MQRO_COD);
        message.setIntProperty("JMS_IBM_Report_Expiration", MQRO_EXPIRATION_WITH_DATA);
        MessageConsumer reports = session("QM2").createConsumer(message.getJMSReplyTo());
        for (int lifetime : new int[] {0, 200}) {
            session.createProducer(queue).send(message, Message.DEFAULT_DELIVERY_MODE, 4, lifetime);
            Message arrival = reports.receive(PATIENCE_MS);
            assertEquals(List.of("order", MQFB_COA), List.of(text(arrival), arrival.getIntProperty("JMS_IBM_Feedback")));
            if (lifetime == 0) {
                assertEquals("order", text(session("QM3").createConsumer(queue).receive(PATIENCE_MS)));
            }
            Message end = reports.receive(PATIENCE_MS);
            assertEquals(lifetime == 0 ? MQFB_COD : MQFB_EXPIRATION, end.getIntProperty("JMS_IBM_Feedback"));
            assertEquals(message.getJMSMessageID(), end.getJMSCorrelationID());
        }
        assertNull(reports.receiveNoWait());
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void cooperatingBrowsersShareTheMessages(int conversations) throws Exception {
        group().mqsc("ALTER QMGR MARKINT(NOLIMIT) CMDSCOPE(*)");
        closing(() -> group().mqsc("ALTER QMGR MARKINT(5000) CMDSCOPE(*)"));
        String name = defineQueue("");
        MQQueue one = manager("QM1", conversations).accessQueue(name, EVERYTHING | MQOO_CO_OP);
        MQQueue other = manager("QM2", conversations).accessQueue(name, EVERYTHING | MQOO_CO_OP);
        for (String text : List.of("a", LONG, "c")) {
            one.put(message(text));
        }
        assertEquals("a", text(get(one, MQGMO_BROWSE_CO_OP)));
        assertEquals(LONG, text(get(other, MQGMO_BROWSE_CO_OP)));
        assertEquals("c", text(get(one, MQGMO_BROWSE_HANDLE)));
        assertReason(MQRC_NO_MSG_AVAILABLE, () -> get(one, MQGMO_BROWSE_CO_OP));
        assertEquals("c", text(get(other, MQGMO_BROWSE_CO_OP)));

        assertEquals("a", text(get(one, MQGMO_BROWSE_FIRST | MQGMO_LOCK)));
        assertEquals(3, other.getCurrentDepth());
        assertEquals(LONG, text(get(other, MQGMO_NO_WAIT)));
        assertEquals("a", text(get(one, MQGMO_MSG_UNDER_CURSOR)));
    }

    /** On a shared socket the client refuses this option itself. */
    @Test
    void aMarkedGetOutlastsABackout() throws Exception {
        MQQueueManager manager = manager("QM1", 0);
        MQQueue queue = manager.accessQueue(defineQueue(""), EVERYTHING);
        queue.put(message("poison"));
        get(queue, MQGMO_SYNCPOINT | MQGMO_MARK_SKIP_BACKOUT);
        manager.backout();
        manager.commit();
        assertEquals(0, queue.getCurrentDepth());
    }

    @Test
    void aTagAdmitsOneConnectionInTheGroup() throws Exception {
        byte[] tag = Arrays.copyOf("payroll".getBytes(), MQ_CONN_TAG_LENGTH);
        Map<String, Object> serialized = Map.of(CONNECT_OPTIONS_PROPERTY, MQCNO_SERIALIZE_CONN_TAG_QSG, CONNTAG_PROPERTY, tag);
        MQQueueManager holder = manager("QM1", serialized);
        assertReason(MQRC_CONN_TAG_IN_USE, () -> manager("QM2", serialized));
        holder.disconnect();
        manager("QM2", serialized);
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void textIsConvertedAndMayGrow(int conversations) throws Exception {
        MQQueue queue = manager("QM1", conversations).accessQueue(defineQueue(""), EVERYTHING);
        String text = "[Ärger] " + "é".repeat(4000);
        MQMessage sent = new MQMessage();
        sent.format = MQFMT_STRING;
        sent.characterSet = 273;
        sent.writeString(text);
        queue.put(sent);
        for (int ccsid : new int[] {37, 277, 278, 280, 284, 285, 297, 500, 819, 1047, 1140, 1148, 1149, 1200, 1208}) {
            MQMessage got = new MQMessage();
            got.characterSet = ccsid;
            queue.get(got, getting(MQGMO_BROWSE_FIRST | MQGMO_CONVERT));
            assertEquals(List.of(ccsid, text), List.of(got.characterSet, text(got)));
        }
        MQMessage untouched = get(queue, MQGMO_NO_WAIT);
        assertEquals(List.of(273, text), List.of(untouched.characterSet, text(untouched)));
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void headersAndPcfAreConverted(int conversations) throws Exception {
        MQQueue queue = manager("QM1", conversations).accessQueue(defineQueue(""), EVERYTHING);
        MQMessage bridged = new MQMessage();
        bridged.format = MQFMT_CICS;
        bridged.characterSet = 500;
        MQCIH header = new MQCIH();
        header.setFormat(MQFMT_STRING);
        header.setTransactionId("CSMI");
        header.setOutputDataLength(77);
        header.write(bridged, bridged.encoding, 500);
        bridged.writeString("PROGRAM1");
        queue.put(bridged);
        MQMessage got = converted(queue);
        header = new MQCIH(got);
        assertEquals(List.of("CSMI", 77, "PROGRAM1"), List.of(header.getTransactionId(), header.getOutputDataLength(), text(got)));

        MQMessage described = new MQMessage();
        described.format = MQFMT_RF_HEADER_2;
        described.characterSet = 500;
        MQRFH2 properties = new MQRFH2();
        properties.setFormat(MQFMT_STRING);
        properties.setCodedCharSetId(500);
        properties.setFieldValue("usr", "colour", "grün");
        properties.write(described, described.encoding, 500);
        described.writeString("café");
        queue.put(described);
        got = converted(queue);
        assertEquals(List.of("grün", "café"), List.of(new MQRFH2(got).getStringFieldValue("usr", "colour"), text(got)));

        MQMessage event = new MQMessage();
        event.characterSet = 500;
        PCFMessage pcf = new PCFMessage(13);
        pcf.addParameter(MQCA_Q_NAME, "ORDERS");
        pcf.addParameter(MQIA_CURRENT_Q_DEPTH, 5);
        pcf.write(event);
        event.format = MQFMT_EVENT;
        queue.put(event);
        pcf = new PCFMessage(converted(queue));
        assertEquals(List.of("ORDERS", 5), List.of(pcf.getStringParameterValue(MQCA_Q_NAME).trim(), pcf.getIntParameterValue(MQIA_CURRENT_Q_DEPTH)));
    }

    /** Gets in UTF-8, with integers the other way round. */
    private static MQMessage converted(MQQueue queue) throws Exception {
        MQMessage got = new MQMessage();
        got.characterSet = 1208;
        got.encoding = MQENC_INTEGER_REVERSED | MQENC_DECIMAL_REVERSED | MQENC_FLOAT_IEEE_REVERSED;
        queue.get(got, getting(MQGMO_CONVERT | MQGMO_PROPERTIES_FORCE_MQRFH2));
        assertEquals(List.of(1208, 0x222), List.of(got.characterSet, got.encoding));
        return got;
    }
}
