package openqsg.interop;

import static com.ibm.mq.constants.CMQC.*;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.mq.MQGetMessageOptions;
import com.ibm.mq.MQMessage;
import com.ibm.mq.MQQueue;
import com.ibm.mq.headers.CCSID;
import com.ibm.mq.jms.MQConnectionFactory;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Map;
import javax.jms.*;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Character sets, judged by Java's own tables. */
class CodePagesTest extends Clients {
    private static final HexFormat HEX = HexFormat.of();
    /** The pages for which some client has no charset or another one, each with a charset that writes these texts alike. */
    private static final Map<Integer, String> STAND_INS = Map.ofEntries(Map.entry(1153, "IBM870"), Map.entry(1154, "x-IBM1025"),
            Map.entry(1155, "IBM1026"), Map.entry(1160, "IBM-Thai"), Map.entry(4971, "x-IBM875"), Map.entry(1363, "x-windows-949"),
            Map.entry(1386, "GBK"), Map.entry(1388, "x-IBM935"), Map.entry(1390, "x-IBM930"), Map.entry(1399, "x-IBM939"),
            Map.entry(943, "x-IBM943C"), Map.entry(932, "x-IBM943C"),
            Map.entry(5351, "windows-1255"), Map.entry(5352, "windows-1256"), Map.entry(5354, "windows-1258"));

    private static byte[] converted(MQQueue queue, int ccsid, int encoding, byte[] data, int wanted) throws Exception {
        MQMessage message = new MQMessage();
        message.format = MQFMT_STRING;
        message.characterSet = ccsid;
        message.encoding = encoding;
        message.write(data);
        queue.put(message);

        MQMessage got = new MQMessage();
        got.characterSet = wanted;
        MQGetMessageOptions options = new MQGetMessageOptions();
        options.options = MQGMO_CONVERT;
        queue.get(got, options);
        assertEquals(wanted, got.characterSet);
        byte[] bytes = new byte[got.getDataLength()];
        got.readFully(bytes);
        return bytes;
    }

    private MQQueue open(String name) throws Exception {
        return manager("QM1").accessQueue(name, MQOO_INPUT_SHARED | MQOO_OUTPUT);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            Grüße, Émile Þór \\ [1] | 37 273 277 278 280 284 285 297 500 819 850 871 1047
            Émile: 5 € | 858 923 1140 1141 1142 1143 1144 1145 1146 1147 1148 1149 1252 5348
            Ça été | 437
            Zażółć gęślą | 852 870 912 1153 1250 5346
            ąčęū šž | 775 921 1112 1257 5353
            Счёт 17 | 855 866 878 915 1025 1154 1251 5347
            Παραγγελία 17 | 737 813 869 875 1253 4971 5349
            Ağır şişe İ | 857 920 1026 1155 1254 5350
            הזמנה 17 | 424 862 916 1255 5351
            طلب 17 | 420 1089 1256 5352
            คำสั่ง 17 | 838 874 1160
            đơn 17 | 1258 5354
            注文 17 ｶﾅ かな | 930 939 954 1390 1399 5026 5035
            注文 C:\\~ ｶﾅ | 932 943
            订单 17 | 935 936 1381 1383 1386 1388 1392 5488
            訂單 17 | 937 950 964
            주문 17 | 933 949 970 1363 1364
            """)
    void textIsConvertedBothWaysAndAConnectionMayBeInItsPage(String text, String pages) throws Exception {
        Queue shared = queue("");
        MQQueue queue = open(name(shared));
        Session session = session("QM2");
        for (int ccsid : Arrays.stream(pages.split(" ")).mapToInt(Integer::parseInt).toArray()) {
            byte[] inPage = text.getBytes(STAND_INS.containsKey(ccsid) ? STAND_INS.get(ccsid) : CCSID.getCodepage(ccsid));
            byte[] utf8 = text.getBytes(StandardCharsets.UTF_8);
            assertEquals(text, new String(converted(queue, ccsid, MQENC_NATIVE, inPage, 1208), StandardCharsets.UTF_8), "" + ccsid);
            assertEquals(HEX.formatHex(inPage), HEX.formatHex(converted(queue, 1208, MQENC_NATIVE, utf8, ccsid)), "" + ccsid);
            // Older clients repeat the start of a field that goes on in characters beyond ASCII.
            if (!STAND_INS.containsKey(ccsid) && clientIsAtLeast(9, 2)) {
                assertDescriptorCrosses(ccsid, text, shared, session);
            }
        }
    }

    /** Puts a descriptor's text through a connection in {@code ccsid}, and reads it through one in another. */
    private void assertDescriptorCrosses(int ccsid, String text, Queue queue, Session other) throws Exception {
        var manager = manager("QM1", Map.of(CCSID_PROPERTY, ccsid));
        MQMessage message = new MQMessage();
        message.applicationIdData = text;
        message.characterSet = ccsid;
        var options = new com.ibm.mq.MQPutMessageOptions();
        options.options = MQPMO_SET_IDENTITY_CONTEXT;
        manager.accessQueue(name(queue), MQOO_OUTPUT | MQOO_SET_IDENTITY_CONTEXT).put(message, options);

        String name;
        try (QueueBrowser browser = other.createBrowser(queue)) {
            name = ((Message) browser.getEnumeration().nextElement()).getStringProperty("JMS_IBM_Character_Set");
        }
        String selector = "Root.MQMD.ApplIdentityData = '%s'".formatted(text);
        // Older clients have other names for these two.
        if (clientIsAtLeast(9, 4) || ccsid != 936 && ccsid != 1258) {
            selector += " AND JMS_IBM_Character_Set = '%s'".formatted(name);
        }
        try (QueueBrowser browser = other.createBrowser(queue, selector)) {
            assertTrue(browser.getEnumeration().hasMoreElements(), ccsid + ": " + selector);
        }
        MQMessage got = new MQMessage();
        manager.accessQueue(name(queue), MQOO_INPUT_SHARED).get(got);
        assertEquals(text, got.applicationIdData.strip(), "" + ccsid);
        manager.disconnect();
    }

    @ParameterizedTest
    @CsvSource({"850, 41c9cdbb42, 500, c13f3f3fc2", "1208, 41e282ac42, 819, 411a42", "819, 41ad42, 1253, 41ad42",
            "819, 41ade942, 367, 411a1a42", "1208, 41f09f988042, 939, c10efefe0fc2"})
    void aCharacterThatTheTargetLacksBecomesItsSubstitute(int from, String bytes, int to, String expected) throws Exception {
        assertEquals(expected, HEX.formatHex(converted(open(defineQueue("")), from, MQENC_NATIVE, HEX.parseHex(bytes), to)));
    }

    @ParameterizedTest
    @CsvSource({"273, fffe6300e900", "546, fffe6300e900", "273, feff006300e9", "546, feff006300e9", "273, 006300e9", "546, 6300e900"})
    void aByteOrderMarkOverrulesTheEncoding(int encoding, String bytes) throws Exception {
        assertEquals("63c3a9", HEX.formatHex(converted(open(defineQueue("")), 1200, encoding, HEX.parseHex(bytes), 1208)));
    }

    /** UTF-16 has no room in a fixed-width field, and 833 is an EBCDIC page that is not supported. */
    @ParameterizedTest
    @ValueSource(ints = {1200, 833})
    void aConnectionInAnotherPageIsRefusedForThatReason(int ccsid) throws Exception {
        MQConnectionFactory factory = factory("QM1");
        factory.setCCSID(ccsid);
        assertReason(MQRC_CHANNEL_CONFIG_ERROR, factory::createConnection);
        eventually("the log says why", () -> group().log().contains("a connection can't be in CCSID " + ccsid));
    }

    @Test
    void attributesAreInquiredAndSetInTheConnectionsPage() throws Exception {
        String name = defineQueue("DESCR('注文') BOQNAME(NEXT)");
        for (int ccsid : new int[] {939, 943, 1208}) {
            String page = CCSID.getCodepage(ccsid);
            MQQueue queue = manager("QM1", Map.of(CCSID_PROPERTY, ccsid)).accessQueue(name, MQOO_INQUIRE | MQOO_SET);
            byte[] data = Arrays.copyOf(("かな" + ccsid + " ".repeat(64)).getBytes(page), MQ_TRIGGER_DATA_LENGTH);
            queue.set(new int[] {MQCA_TRIGGER_DATA}, new int[0], data);

            byte[] texts = new byte[64 + 64 + 48];
            queue.inquire(new int[] {MQCA_Q_DESC, MQCA_TRIGGER_DATA, MQCA_BACKOUT_REQ_Q_NAME}, new int[0], texts);
            assertEquals("注文", new String(texts, 0, 64, page).strip());
            assertEquals("かな" + ccsid, new String(texts, 64, 64, page).strip());
            assertEquals("NEXT", new String(texts, 128, 48, page).strip());
        }
    }
}
