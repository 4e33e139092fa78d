package openqsg.interop;

import static com.ibm.mq.constants.CMQC.*;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.mq.MQAsyncStatus;
import com.ibm.mq.MQException;
import com.ibm.mq.MQGetMessageOptions;
import com.ibm.mq.MQMessage;
import com.ibm.mq.MQPutMessageOptions;
import com.ibm.mq.MQQueue;
import com.ibm.mq.MQQueueManager;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** IBM MQ classes for Java. They get with pushed messages, or under SHARECNV(0) with plain MQGET, so most run both ways. */
class BaseClassesTest extends Clients {
    private static final int EVERYTHING = MQOO_INPUT_SHARED | MQOO_OUTPUT | MQOO_BROWSE | MQOO_INQUIRE | MQOO_SET;

    private static MQPutMessageOptions putting(int options) {
        MQPutMessageOptions pmo = new MQPutMessageOptions();
        pmo.options = options;
        return pmo;
    }

    private static MQGetMessageOptions getting(int options) {
        MQGetMessageOptions gmo = new MQGetMessageOptions();
        gmo.options = options;
        gmo.waitInterval = PATIENCE_MS;
        return gmo;
    }

    private static String get(MQQueue queue, MQMessage message, int options) throws Exception {
        queue.get(message, getting(options));
        return message.readStringOfByteLength(message.getDataLength());
    }

    private static String get(MQQueue queue, int options) throws Exception {
        return get(queue, new MQMessage(), options);
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void aMessageCrossesMembersWithItsDescriptor(int conversations) throws Exception {
        String name = defineQueue("");
        MQMessage sent = message("naïve €");
        sent.priority = 7;
        sent.persistence = MQPER_PERSISTENT;
        sent.messageType = MQMT_REQUEST;
        sent.replyToQueueName = "REPLIES";
        sent.correlationId = Arrays.copyOf("order 17".getBytes(), 24);
        manager("QM1", conversations).put(name, sent);

        MQQueue queue = manager("QM2", conversations).accessQueue(name, MQOO_INPUT_AS_Q_DEF);
        MQMessage got = new MQMessage();
        assertEquals("naïve €", get(queue, got, MQGMO_NO_WAIT));
        assertArrayEquals(sent.messageId, got.messageId);
        assertArrayEquals(sent.correlationId, got.correlationId);
        assertEquals(7, got.priority);
        assertEquals(MQPER_PERSISTENT, got.persistence);
        assertEquals(MQMT_REQUEST, got.messageType);
        assertEquals("REPLIES", got.replyToQueueName.trim());
        assertEquals(MQAT_JAVA, got.putApplicationType);
        assertEquals(sent.putDateTime, got.putDateTime);
        assertReason(MQRC_NO_MSG_AVAILABLE, () -> get(queue, MQGMO_NO_WAIT));
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void aWaitingGetIsWokenFromAnotherMemberOrTimesOut(int conversations) throws Exception {
        String name = defineQueue("");
        MQQueue queue = manager("QM3", conversations).accessQueue(name, MQOO_INPUT_SHARED);
        MQGetMessageOptions briefly = getting(MQGMO_WAIT);
        briefly.waitInterval = 50;
        assertReason(MQRC_NO_MSG_AVAILABLE, () -> queue.get(new MQMessage(), briefly));

        FutureTask<String> getter = new FutureTask<>(() -> get(queue, MQGMO_WAIT));
        new Thread(getter).start();
        manager("QM1").put(name, message("wake up"));
        assertEquals("wake up", getter.get());
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void getsMatchBrowseAndTruncate(int conversations) throws Exception {
        MQQueue queue = manager("QM1", conversations).accessQueue(defineQueue(""), EVERYTHING);
        String large = "x".repeat(50_001);
        MQMessage last = message("last");
        for (MQMessage message : new MQMessage[] {message("first"), message(large), message("third"), last}) {
            queue.put(message);
        }
        assertEquals("first", get(queue, MQGMO_BROWSE_FIRST));
        assertEquals(large, get(queue, MQGMO_BROWSE_NEXT));
        assertEquals("third", get(queue, MQGMO_BROWSE_NEXT));
        assertEquals("third", get(queue, MQGMO_MSG_UNDER_CURSOR));

        MQMessage byId = new MQMessage();
        byId.messageId = last.messageId;
        assertEquals("last", get(queue, byId, MQGMO_NO_WAIT));

        assertReason(MQRC_TRUNCATED_MSG_FAILED, () -> queue.get(new MQMessage(), getting(MQGMO_NO_WAIT), 2));
        assertEquals(2, queue.getCurrentDepth());
        MQMessage cut = new MQMessage();
        assertReason(MQRC_TRUNCATED_MSG_ACCEPTED, () -> queue.get(cut, getting(MQGMO_ACCEPT_TRUNCATED_MSG), 2));
        assertEquals("first".length(), cut.getTotalMessageLength());
        assertEquals("fi", cut.readStringOfByteLength(2));
        assertEquals(large, get(queue, MQGMO_NO_WAIT));
    }

    /** On a shared socket the client asks for the whole message, and keeps it for the handle's next get. */
    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void aConvertingGetWithAShortBufferCanBeMadeAgain(int conversations) throws Exception {
        MQQueue queue = manager("QM1", conversations).accessQueue(defineQueue(""), EVERYTHING);
        queue.put(message("hello"));
        assertReason(MQRC_TRUNCATED_MSG_FAILED, () -> queue.get(new MQMessage(), getting(MQGMO_CONVERT), 3));
        assertEquals(conversations == 0 ? 1 : 0, queue.getCurrentDepth());
        assertEquals("hello", get(queue, MQGMO_CONVERT));
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void aLockedMessageIsHiddenUntilItIsUnlocked(int conversations) throws Exception {
        String name = defineQueue("");
        MQQueue queue = manager("QM1", conversations).accessQueue(name, EVERYTHING);
        MQQueue other = manager("QM2").accessQueue(name, EVERYTHING);
        queue.put(message("mine"));
        assertEquals("mine", get(queue, MQGMO_BROWSE_FIRST | MQGMO_LOCK));
        assertReason(MQRC_NO_MSG_AVAILABLE, () -> get(other, MQGMO_NO_WAIT));
        queue.get(new MQMessage(), getting(MQGMO_UNLOCK));
        assertEquals("mine", get(other, MQGMO_NO_WAIT));
        assertReason(MQRC_NO_MSG_AVAILABLE, () -> get(queue, MQGMO_NO_WAIT));
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void aUnitOfWorkIsCommittedOrBackedOut(int conversations) throws Exception {
        MQQueueManager manager = manager("QM1", conversations);
        MQQueue queue = manager.accessQueue(defineQueue(""), EVERYTHING);
        queue.put(message("dropped"), putting(MQPMO_SYNCPOINT));
        manager.backout();
        queue.put(message("kept"), putting(MQPMO_SYNCPOINT));
        manager.commit();

        assertEquals("kept", get(queue, MQGMO_SYNCPOINT));
        manager.backout();
        MQMessage again = new MQMessage();
        assertEquals("kept", get(queue, again, MQGMO_SYNCPOINT));
        assertEquals(1, again.backoutCount);
        manager.commit();
        assertEquals(0, queue.getCurrentDepth());
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void textIsConvertedOnRequest(int conversations) throws Exception {
        MQQueue queue = manager("QM1", conversations).accessQueue(defineQueue(""), EVERYTHING);
        queue.put(message("Größe"));
        MQMessage ebcdic = new MQMessage();
        ebcdic.characterSet = 273;
        queue.get(ebcdic, getting(MQGMO_CONVERT));
        byte[] bytes = new byte[ebcdic.getDataLength()];
        ebcdic.readFully(bytes);
        assertEquals(273, ebcdic.characterSet);
        assertArrayEquals("Größe".getBytes("IBM273"), bytes);
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void theChannelLimitsTheLengthOfAMessage(int conversations) throws Exception {
        String name = defineQueue(""), channel = defineChannel("MAXMSGL(10000) SHARECNV(" + conversations + ")");
        MQQueue queue = manager("QM1", Map.of("channel", channel)).accessQueue(name, EVERYTHING);
        assertReason(MQRC_DATA_LENGTH_ERROR, () -> queue.put(message("x".repeat(10_001))));
        manager("QM2").put(name, message("x".repeat(10_001)));
        assertReason(MQRC_MSG_TOO_BIG_FOR_CHANNEL, () -> get(queue, MQGMO_NO_WAIT));
        assertEquals(1, queue.getCurrentDepth());
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void heartbeatsKeepALongWaitAlive(int conversations) throws Exception {
        String channel = defineChannel("HBINT(1) SHARECNV(" + conversations + ")");
        MQQueue queue = manager("QM1", Map.of("channel", channel)).accessQueue(defineQueue(""), EVERYTHING);
        MQGetMessageOptions pastTheTimeOuts = getting(MQGMO_WAIT);
        pastTheTimeOuts.waitInterval = 3500;
        assertReason(MQRC_NO_MSG_AVAILABLE, () -> queue.get(new MQMessage(), pastTheTimeOuts));
        assertEquals(0, queue.getCurrentDepth());
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void theFailureOfAnAsynchronousPutIsReportedLater(int conversations) throws Exception {
        MQQueueManager manager = manager("QM1", conversations);
        String name = defineQueue("MAXDEPTH(2)");
        MQQueue queue = manager.accessQueue(name, EVERYTHING);
        for (int i = 0; i < 3; i++) {
            queue.put(message("" + i), putting(MQPMO_ASYNC_RESPONSE | MQPMO_NO_SYNCPOINT));
        }
        MQAsyncStatus status = manager.getAsyncStatus();
        assertEquals(MQRC_Q_FULL, status.reasonCode);
        assertEquals(name, status.objectName.trim());
        assertEquals(2, status.putSuccessCount);
        assertEquals(1, status.putFailureCount);
        assertEquals(0, manager.getAsyncStatus().putFailureCount);
    }

    @ParameterizedTest
    @ValueSource(ints = {819, 1208, 37, 500, 1047, 437})
    void aClientMayUseItsOwnCharacterSet(int ccsid) throws Exception {
        String name = defineQueue("DESCR('café')");
        MQQueue queue = manager("QM1", Map.of("CCSID", ccsid, "channel", defineChannel(""))).accessQueue(name, EVERYTHING);
        queue.put(message("hello"));
        assertEquals("hello", get(queue, MQGMO_NO_WAIT));
        byte[] chars = new byte[MQ_Q_DESC_LENGTH + MQ_Q_NAME_LENGTH];
        queue.inquire(new int[] {MQCA_Q_DESC, MQCA_Q_NAME}, new int[0], chars);
        String charset = ccsid == 1208 ? "UTF-8" : "cp" + String.format("%03d", ccsid);
        assertEquals(name, new String(chars, MQ_Q_DESC_LENGTH, MQ_Q_NAME_LENGTH, charset).stripTrailing());
    }

    @Test
    void attributesAreInquiredAndSet() throws Exception {
        MQQueueManager manager = manager("QM2");
        assertEquals(943, manager.getCommandLevel());
        assertEquals("QM2", manager.getAttributeString(MQCA_Q_MGR_NAME, MQ_Q_MGR_NAME_LENGTH).trim());

        String name = defineQueue("MAXDEPTH(12) DESCR('for orders')");
        MQQueue queue = manager.accessQueue(name, EVERYTHING);
        assertEquals(12, queue.getMaximumDepth());
        assertEquals("for orders", queue.getDescription().trim());
        queue.setInhibitPut(MQQA_PUT_INHIBITED);
        assertReason(MQRC_PUT_INHIBITED, () -> manager("QM3").put(name, message("no")));
        queue.setInhibitGet(MQQA_GET_INHIBITED);
        assertReason(MQRC_GET_INHIBITED, () -> get(queue, MQGMO_WAIT));
        assertReason(MQRC_GET_INHIBITED, () -> get(queue, MQGMO_NO_WAIT));
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 0})
    void aFailedGetIsAFailureAndLeavesTheHandleUsable(int conversations) throws Exception {
        MQQueue queue = manager("QM1", conversations).accessQueue(defineQueue(""), EVERYTHING);
        queue.put(message("untouched"));
        Map<Integer, Integer> reasons = Map.of(
                MQGMO_MSG_UNDER_CURSOR, MQRC_NO_MSG_UNDER_CURSOR,
                MQGMO_LOCK | MQGMO_WAIT, MQRC_OPTIONS_ERROR,
                MQGMO_BROWSE_FIRST | MQGMO_MARK_BROWSE_CO_OP, MQRC_OPTIONS_ERROR);
        reasons.forEach((options, reason) -> {
            MQException failure = assertThrows(MQException.class, () -> get(queue, options));
            assertEquals(List.of(MQCC_FAILED, reason), List.of(failure.getCompCode(), failure.getReason()));
        });
        assertEquals("untouched", get(queue, MQGMO_NO_WAIT));
    }

    @Test
    void aModelMakesADynamicQueue() throws Exception {
        MQQueue queue = manager("QM1").accessQueue("SYSTEM.DEFAULT.MODEL.QUEUE", EVERYTHING, null, "MINE.*", null);
        assertTrue(queue.getName().matches("MINE\\.\\w+ *"), queue.getName());
        queue.put(message("own"));
        assertEquals("own", get(queue, MQGMO_NO_WAIT));
    }

    @Test
    void exclusiveInputHoldsAcrossMembers() throws Exception {
        String name = defineQueue("");
        MQQueue held = manager("QM1").accessQueue(name, MQOO_INPUT_EXCLUSIVE);
        MQQueueManager other = manager("QM2");
        assertReason(MQRC_OBJECT_IN_USE, () -> other.accessQueue(name, MQOO_INPUT_SHARED));
        held.close();
        assertTrue(other.accessQueue(name, MQOO_INPUT_SHARED).isOpen());
    }

    @Test
    void propertiesTravelWithAMessageUnlessTheyAreDeclined() throws Exception {
        MQQueue queue = manager("QM1").accessQueue(defineQueue(""), EVERYTHING);
        MQMessage sent = message("body"), got = new MQMessage();
        sent.setStringProperty("colour", "green");
        queue.put(sent);
        assertEquals("body", get(queue, got, MQGMO_BROWSE_FIRST | MQGMO_PROPERTIES_IN_HANDLE));
        assertEquals("green", got.getStringProperty("colour"));
        assertEquals("body", get(queue, MQGMO_NO_PROPERTIES));
    }
}
