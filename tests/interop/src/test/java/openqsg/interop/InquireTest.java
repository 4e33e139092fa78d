package openqsg.interop;

import static com.ibm.mq.constants.CMQC.*;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.mq.MQException;
import com.ibm.mq.MQQueue;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** MQINQ and MQSET, whose caller says how long each array is. */
class InquireTest extends Clients {
    private static final int[] SELECTORS = {MQCA_BACKOUT_REQ_Q_NAME, MQIA_BACKOUT_THRESHOLD, MQCA_Q_DESC, MQIA_DEF_PRIORITY};
    private static final String BACKOUT_QUEUE = "%-48s".formatted("REJECTS"), DESCRIPTION = "%-64s".formatted("orders");

    private static int inquire(MQQueue queue, int[] selectors, int[] ints, byte[] chars) {
        Arrays.fill(chars, (byte) '.');
        try {
            queue.inquire(selectors, ints, chars);
            return MQRC_NONE;
        } catch (MQException e) {
            return e.reasonCode;
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 10})
    void eachArrayMayBeTooShortExactOrTooLong(int conversations) throws Exception {
        String name = defineQueue("BOQNAME(REJECTS) BOTHRESH(4) DESCR('orders') DEFPRTY(7)");
        MQQueue queue = manager("QM1", conversations).accessQueue(name, MQOO_INQUIRE);
        for (int intRoom : new int[] {0, 1, 2, 3, 1000}) {
            for (int charRoom : new int[] {0, 47, 48, 111, 112, 113, 50_000}) {
                int[] ints = new int[intRoom];
                byte[] chars = new byte[charRoom];
                String room = intRoom + " integers and " + charRoom + " bytes";
                int reason = intRoom < 2 ? MQRC_INT_ATTR_COUNT_TOO_SMALL : charRoom < 112 ? MQRC_CHAR_ATTRS_TOO_SHORT : MQRC_NONE;
                assertEquals(reason, inquire(queue, SELECTORS, ints, chars), room);
                assertEquals(Arrays.toString(Arrays.copyOf(new int[] {4, 7}, intRoom)), Arrays.toString(ints), room);
                // Only whole strings are returned.
                String whole = charRoom < 48 ? "" : charRoom < 112 ? BACKOUT_QUEUE : BACKOUT_QUEUE + DESCRIPTION;
                assertEquals(whole + ".".repeat(charRoom - whole.length()), new String(chars, StandardCharsets.US_ASCII), room);
            }
        }
        assertEquals(MQRC_INT_ATTR_COUNT_ERROR, inquire(queue, SELECTORS, new int[10_001], new byte[112]));
        assertEquals(MQRC_SELECTOR_NOT_FOR_TYPE, inquire(queue, new int[] {MQCA_BASE_Q_NAME}, new int[1], new byte[0]));
    }

    @ParameterizedTest
    @ValueSource(ints = {930, 933, 939, 943, 950})
    void aCharacterThatTheConnectionLacksBecomesASubstitute(int ccsid) throws Exception {
        String name = defineQueue("DESCR('a订b')");
        MQQueue queue = manager("QM1", Map.of(CCSID_PROPERTY, ccsid)).accessQueue(name, MQOO_INQUIRE);
        assertEquals("a?b", queue.getDescription().strip().replaceAll("\\p{Cntrl}", "?"));
    }

    @Test
    void aSetIgnoresSpareValues() throws Exception {
        MQQueue queue = manager("QM1").accessQueue(defineQueue(""), MQOO_INQUIRE | MQOO_SET);
        byte[] chars = "%-64sspare".formatted("data").getBytes(StandardCharsets.US_ASCII);
        queue.set(new int[] {MQCA_TRIGGER_DATA, MQIA_TRIGGER_DEPTH}, new int[] {5, 6, 7}, chars);
        assertEquals("data 5", queue.getTriggerData().strip() + " " + queue.getTriggerDepth());
    }
}
