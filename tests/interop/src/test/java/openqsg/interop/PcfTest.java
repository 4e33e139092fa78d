package openqsg.interop;

import static com.ibm.mq.constants.MQConstants.*;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.mq.MQMessage;
import com.ibm.mq.MQQueue;
import com.ibm.mq.MQQueueManager;
import com.ibm.mq.headers.pcf.PCFException;
import com.ibm.mq.headers.pcf.PCFMessage;
import com.ibm.mq.headers.pcf.PCFMessageAgent;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** PCF through IBM's agent, as monitoring and administration tools use it. It asks for z/OS's extended responses. */
class PcfTest extends Clients {
    private MQQueueManager manager;
    private PCFMessageAgent agent;

    @BeforeEach
    void connect() throws Exception {
        manager = manager("QM1");
        agent = new PCFMessageAgent(manager);
        agent.setWaitInterval(PATIENCE_MS / 1000);
        closing(agent::disconnect);
    }

    /** A command with these pairs of an id and a value. */
    private static PCFMessage command(int command, Object... parameters) {
        PCFMessage message = new PCFMessage(command);
        for (int at = 0; at < parameters.length; at += 2) {
            int id = (Integer) parameters[at];
            Object value = parameters[at + 1];
            if (value instanceof Integer number) {
                message.addParameter(id, number.intValue());
            } else if (value instanceof int[] numbers) {
                message.addParameter(id, numbers);
            } else if (value instanceof String[] texts) {
                message.addParameter(id, texts);
            } else if (value instanceof byte[] bytes) {
                message.addParameter(id, bytes);
            } else {
                message.addParameter(id, (String) value);
            }
        }
        return message;
    }

    private PCFMessage[] send(int command, Object... parameters) throws Exception {
        return items(command(command, parameters));
    }

    private PCFMessage[] items(PCFMessage command) throws Exception {
        return Stream.of(agent.send(command)).filter(response -> response.getType() == MQCFT_XR_ITEM).toArray(PCFMessage[]::new);
    }

    private PCFMessage one(int command, Object... parameters) throws Exception {
        PCFMessage[] responses = send(command, parameters);
        assertEquals(1, responses.length, () -> Arrays.toString(responses));
        return responses[0];
    }

    private int reason(int command, Object... parameters) {
        return assertThrows(PCFException.class, () -> send(command, parameters)).getReason();
    }

    private static String text(PCFMessage message, int id) {
        return ((String) message.getParameterValue(id)).trim();
    }

    private static List<String> texts(PCFMessage[] messages, int id) {
        return Stream.of(messages).map(message -> text(message, id)).toList();
    }

    private static List<String> list(PCFMessage message, int id) throws PCFException {
        return Stream.of(message.getStringListParameterValue(id)).map(String::trim).toList();
    }

    private void put(String queue, int count) throws Exception {
        for (int sent = 0; sent < count; sent++) {
            manager.put(queue, new MQMessage());
        }
    }

    @Test
    void theQueueManagerIsZos() throws Exception {
        assertEquals(List.of("QM1", MQPL_ZOS, 943), List.of(agent.getQManagerName().trim(), agent.getPlatform(), agent.getCommandLevel()));
        PCFMessage all = one(MQCMD_INQUIRE_Q_MGR);
        assertEquals(List.of(MQCFT_XR_ITEM, "QSG1"), List.of(all.getType(), text(all, MQCA_QSG_NAME)));
        send(MQCMD_PING_Q_MGR);
        send(MQCMD_CHANGE_Q_MGR, MQCA_Q_MGR_DESC, "by PCF");
        PCFMessage some = one(MQCMD_INQUIRE_Q_MGR, MQIACF_Q_MGR_ATTRS, new int[] {MQCA_Q_MGR_DESC, MQCA_Q_MGR_NAME});
        assertEquals("by PCF", text(some, MQCA_Q_MGR_DESC));
        assertNull(some.getParameter(MQIA_MAX_HANDLES));
    }

    @Test
    void aQueueIsCreatedCopiedChangedClearedAndDeleted() throws Exception {
        Object[] create = {
            MQCA_Q_NAME, "pcf.a", MQIA_Q_TYPE, MQQT_LOCAL, MQIA_QSG_DISP, MQQSGD_SHARED, MQCA_Q_DESC, "it's ') PUT(DISABLED)",
            MQIA_MAX_Q_DEPTH, 12, MQIA_SHAREABILITY, MQQA_NOT_SHAREABLE, MQIA_DEF_PERSISTENCE, MQPER_PERSISTENT,
        };
        send(MQCMD_CREATE_Q, create);
        assertEquals(MQRCCF_OBJECT_ALREADY_EXISTS, reason(MQCMD_CREATE_Q, create));
        send(MQCMD_COPY_Q, MQCACF_FROM_Q_NAME, "pcf.a", MQCACF_TO_Q_NAME, "pcf.b", MQIA_Q_TYPE, MQQT_LOCAL);
        send(MQCMD_CHANGE_Q, MQCA_Q_NAME, "pcf.b", MQIA_Q_TYPE, MQQT_LOCAL, MQIA_INHIBIT_GET, MQQA_GET_INHIBITED);
        put("pcf.a", 2);

        PCFMessage copy = one(MQCMD_INQUIRE_Q, MQCA_Q_NAME, "pcf.b");
        for (int at = 2; at < create.length; at += 2) {
            Object value = copy.getParameterValue((Integer) create[at]);
            assertEquals(create[at + 1], value instanceof String padded ? padded.trim() : value);
        }
        assertEquals(MQQA_GET_INHIBITED, copy.getIntParameterValue(MQIA_INHIBIT_GET));
        assertEquals(MQQA_PUT_ALLOWED, copy.getIntParameterValue(MQIA_INHIBIT_PUT));
        PCFMessage names = one(MQCMD_INQUIRE_Q_NAMES, MQCA_Q_NAME, "pcf.*", MQIA_Q_TYPE, MQQT_ALL);
        assertEquals(List.of("pcf.a", "pcf.b"), list(names, MQCACF_Q_NAMES));
        assertArrayEquals(new int[] {MQQT_LOCAL, MQQT_LOCAL}, names.getIntListParameterValue(MQIACF_Q_TYPES));

        assertEquals(MQRC_Q_NOT_EMPTY, reason(MQCMD_DELETE_Q, MQCA_Q_NAME, "pcf.a"));
        send(MQCMD_CLEAR_Q, MQCA_Q_NAME, "pcf.a");
        send(MQCMD_DELETE_Q, MQCA_Q_NAME, "pcf.a");
        send(MQCMD_DELETE_Q, MQCA_Q_NAME, "pcf.b", MQIA_Q_TYPE, MQQT_LOCAL, MQIACF_PURGE, MQPO_YES);
        assertEquals(MQRC_UNKNOWN_OBJECT_NAME, reason(MQCMD_INQUIRE_Q, MQCA_Q_NAME, "pcf.a"));
        assertEquals(MQRC_UNKNOWN_OBJECT_NAME, reason(MQCMD_INQUIRE_Q, MQCA_Q_NAME, "pcf.*"));
    }

    @Test
    void aMonitorSeesDepthsAndFiltersByThem() throws Exception {
        group().mqsc("DEFINE QLOCAL(MON.EMPTY) DESCR('quiet one')", "DEFINE QLOCAL(MON.FULL)");
        put("MON.FULL", 3);

        // MQIACF_CUR_Q_FILE_SIZE, for which clients before 9.1.5 have no name.
        int fileSize = 1437;
        int[] wanted = {MQCA_Q_NAME, MQIA_CURRENT_Q_DEPTH, MQIACF_Q_TIME_INDICATOR, fileSize};
        PCFMessage status = one(MQCMD_INQUIRE_Q_STATUS, MQCA_Q_NAME, "MON.F*", MQIACF_Q_STATUS_ATTRS, wanted);
        assertEquals(3, status.getIntParameterValue(MQIA_CURRENT_Q_DEPTH));
        assertEquals(2, status.getIntListParameterValue(MQIACF_Q_TIME_INDICATOR).length);

        PCFMessage deep = command(MQCMD_INQUIRE_Q, MQCA_Q_NAME, "MON.*", MQIA_QSG_DISP, MQQSGD_ALL);
        deep.addFilterParameter(MQIA_CURRENT_Q_DEPTH, MQCFOP_GREATER, 2);
        assertEquals(List.of("MON.FULL"), texts(agent.send(deep), MQCA_Q_NAME));
        PCFMessage quiet = command(MQCMD_INQUIRE_Q, MQCA_Q_NAME, "MON.*");
        quiet.addFilterParameter(MQCA_Q_DESC, MQCFOP_LIKE, "quiet*");
        assertEquals(List.of("MON.EMPTY"), texts(agent.send(quiet), MQCA_Q_NAME));
    }

    @Test
    void everyTypeOfObjectIsMadeListedAndDeleted() throws Exception {
        // Create, inquire, delete, the id of the name, and then what the object needs.
        Object[][] types = {
            {MQCMD_CREATE_Q, MQCMD_INQUIRE_Q, MQCMD_DELETE_Q, MQCA_Q_NAME, MQIA_Q_TYPE, MQQT_ALIAS, MQCA_BASE_OBJECT_NAME, "X"},
            {MQCMD_CREATE_Q, MQCMD_INQUIRE_Q, MQCMD_DELETE_Q, MQCA_Q_NAME, MQIA_Q_TYPE, MQQT_REMOTE, MQCA_REMOTE_Q_NAME, "X"},
            {MQCMD_CREATE_Q, MQCMD_INQUIRE_Q, MQCMD_DELETE_Q, MQCA_Q_NAME, MQIA_Q_TYPE, MQQT_MODEL, MQIA_DEFINITION_TYPE, MQQDT_PERMANENT_DYNAMIC},
            {MQCMD_CREATE_CHANNEL, MQCMD_INQUIRE_CHANNEL, MQCMD_DELETE_CHANNEL, MQCACH_CHANNEL_NAME, MQIACH_CHANNEL_TYPE, MQCHT_SVRCONN, MQIACH_MAX_INSTANCES, 5},
            {MQCMD_CREATE_CHANNEL, MQCMD_INQUIRE_CHANNEL, MQCMD_DELETE_CHANNEL, MQCACH_CHANNEL_NAME, MQIACH_CHANNEL_TYPE, MQCHT_RECEIVER, MQIACH_BATCH_SIZE, 5},
            {MQCMD_CREATE_PROCESS, MQCMD_INQUIRE_PROCESS, MQCMD_DELETE_PROCESS, MQCA_PROCESS_NAME, MQCA_APPL_ID, "program"},
            {MQCMD_CREATE_AUTH_INFO, MQCMD_INQUIRE_AUTH_INFO, MQCMD_DELETE_AUTH_INFO, MQCA_AUTH_INFO_NAME, MQIA_AUTH_INFO_TYPE, MQAIT_IDPW_OS},
            {MQCMD_CREATE_STG_CLASS, MQCMD_INQUIRE_STG_CLASS, MQCMD_DELETE_STG_CLASS, MQCA_STORAGE_CLASS, MQIA_PAGESET_ID, 1},
            {MQCMD_CREATE_CF_STRUC, MQCMD_INQUIRE_CF_STRUC, MQCMD_DELETE_CF_STRUC, MQCA_CF_STRUC_NAME, MQCACF_CF_OFFLOAD_SIZE1, "8K"},
            {MQCMD_CREATE_LISTENER, MQCMD_INQUIRE_LISTENER, MQCMD_DELETE_LISTENER, MQCACH_LISTENER_NAME, MQIACH_XMIT_PROTOCOL_TYPE, MQXPT_TCP},
            {MQCMD_CREATE_TOPIC, MQCMD_INQUIRE_TOPIC, MQCMD_DELETE_TOPIC, MQCA_TOPIC_NAME, MQCA_TOPIC_STRING, "a/b"},
        };
        for (Object[] type : types) {
            Object[] parameters = Stream.concat(Stream.of(type[3], "BYPCF"), Stream.of(type).skip(4)).toArray();
            send((Integer) type[0], parameters);
            PCFMessage shown = one((Integer) type[1], type[3], "BYPCF");
            for (int at = 0; at < parameters.length; at += 2) {
                Object value = shown.getParameterValue((Integer) parameters[at]);
                assertEquals(parameters[at + 1], value instanceof String padded ? padded.trim() : value, shown::toString);
            }
            send((Integer) type[2], type[3], "BYPCF");
            assertEquals(MQRC_UNKNOWN_OBJECT_NAME, reason((Integer) type[1], type[3], "BYPCF"));
        }
    }

    @Test
    void eachMemberAnswersACommandForTheWholeGroup() throws Exception {
        send(MQCMD_CREATE_NAMELIST, MQCA_NAMELIST_NAME, "PCF.LIST", MQCA_NAMES, new String[] {"one", "THREE"}, MQIA_QSG_DISP, MQQSGD_GROUP);
        PCFMessage[] copies = send(MQCMD_INQUIRE_NAMELIST, MQCA_NAMELIST_NAME, "PCF.LIST", MQCACF_COMMAND_SCOPE, "*");
        assertEquals(List.of("QM1", "QM2", "QM3"), texts(copies, MQCACF_RESPONSE_Q_MGR_NAME).stream().sorted().toList());
        assertEquals(List.of("one", "THREE"), list(copies[2], MQCA_NAMES));
        assertEquals(MQQSGD_COPY, copies[2].getIntParameterValue(MQIA_QSG_DISP));
        assertEquals("QM3", text(one(MQCMD_INQUIRE_Q_MGR, MQCACF_COMMAND_SCOPE, "QM3"), MQCA_Q_MGR_NAME));
        assertEquals(MQRCCF_COMMAND_SCOPE_ERROR, reason(MQCMD_INQUIRE_Q_MGR, MQCACF_COMMAND_SCOPE, "QM9"));
    }

    @Test
    void theGroupItsStructuresAndItsStorageAreReported() throws Exception {
        group().mqsc("DEFINE CFSTRUCT(PCFSTRUC)", "DEFINE QLOCAL(IN.PCFSTRUC) QSGDISP(SHARED) CFSTRUCT(PCFSTRUC)");
        put("IN.PCFSTRUC", 2);

        PCFMessage[] members = send(MQCMD_INQUIRE_QSG);
        assertEquals(List.of("QM1", "QM2", "QM3"), texts(members, MQCA_Q_MGR_NAME));
        assertEquals(MQQSGS_ACTIVE, members[0].getIntParameterValue(MQIACF_DB2_CONN_STATUS));
        PCFMessage summary = one(MQCMD_INQUIRE_CF_STRUC_STATUS, MQCA_CF_STRUC_NAME, "PCFSTRUC");
        assertEquals(MQCFSTATUS_ACTIVE, summary.getIntParameterValue(MQIACF_CF_STRUC_STATUS));
        assertEquals(2, summary.getIntParameterValue(MQIACF_CF_STRUC_ENTRIES_USED));
        send(MQCMD_BACKUP_CF_STRUC, MQCA_CF_STRUC_NAME, "PCFSTRUC");
        PCFMessage backup = one(MQCMD_INQUIRE_CF_STRUC_STATUS, MQCA_CF_STRUC_NAME, "PCFSTRUC", MQIACF_CF_STATUS_TYPE, MQIACF_CF_STATUS_BACKUP);
        assertEquals("QM1", text(backup, MQCA_Q_MGR_NAME));
        assertEquals(MQRCCF_CF_STRUC_ERROR, reason(MQCMD_RECOVER_CF_STRUC, MQCA_CF_STRUC_NAME, "PCFSTRUC"));
        assertEquals(List.of("IN.PCFSTRUC"), texts(send(MQCMD_INQUIRE_Q, MQCA_Q_NAME, "*", MQCA_CF_STRUC_NAME, "PCFSTRUC"), MQCA_Q_NAME));

        PCFMessage pageSet = send(MQCMD_INQUIRE_USAGE)[0];
        assertEquals(MQIACF_USAGE_PAGESET, pageSet.getIntParameterValue(MQIACF_USAGE_TYPE));
        assertTrue(pageSet.getIntParameterValue(MQIACF_USAGE_TOTAL_PAGES) > 0);
        assertEquals(MQSYSP_YES, send(MQCMD_INQUIRE_LOG)[0].getIntParameterValue(MQIACF_SYSP_DUAL_ACTIVE));
    }

    @Test
    void handlesConnectionsChannelsAndStatisticsAreReported() throws Exception {
        String name = defineQueue("");
        MQQueue queue = manager.accessQueue(name, MQOO_OUTPUT | MQOO_INPUT_SHARED);
        queue.put(new MQMessage());

        PCFMessage handle = one(MQCMD_INQUIRE_Q_STATUS, MQCA_Q_NAME, name, MQIACF_Q_STATUS_TYPE, MQIACF_Q_HANDLE);
        assertEquals(MQQSO_SHARED, handle.getIntParameterValue(MQIACF_OPEN_INPUT_TYPE));
        assertEquals(CHANNEL, text(handle, MQCACH_CHANNEL_NAME));
        PCFMessage channel = send(MQCMD_INQUIRE_CHANNEL_STATUS, MQCACH_CHANNEL_NAME, CHANNEL)[0];
        assertEquals(MQCHS_RUNNING, channel.getIntParameterValue(MQIACH_CHANNEL_STATUS));
        assertEquals(MQRCCF_CHL_STATUS_NOT_FOUND, reason(MQCMD_INQUIRE_CHANNEL_STATUS, MQCACH_CHANNEL_NAME, "IDLE.*"));

        PCFMessage holders = command(MQCMD_INQUIRE_CONNECTION, MQBACF_GENERIC_CONNECTION_ID, new byte[0], MQIACF_CONN_INFO_TYPE, MQIACF_CONN_INFO_HANDLE);
        holders.addFilterParameter(MQCACF_OBJECT_NAME, MQCFOP_EQUAL, name);
        PCFMessage holder = items(holders)[0];
        assertEquals(MQOO_OUTPUT, holder.getIntParameterValue(MQIACF_OPEN_OPTIONS) & MQOO_OUTPUT);
        byte[] id = holder.getBytesParameterValue(MQBACF_CONNECTION_ID);
        assertEquals(CHANNEL, text(one(MQCMD_INQUIRE_CONNECTION, MQBACF_CONNECTION_ID, id), MQCACH_CHANNEL_NAME));

        assertEquals(1, one(MQCMD_RESET_Q_STATS, MQCA_Q_NAME, name).getIntParameterValue(MQIA_MSG_ENQ_COUNT));
        assertEquals(0, one(MQCMD_RESET_Q_STATS, MQCA_Q_NAME, name).getIntParameterValue(MQIA_MSG_ENQ_COUNT));
        assertTrue(one(MQCMD_INQUIRE_Q_MGR_STATUS).getIntParameterValue(MQIACF_CONNECTION_COUNT) > 0);
    }

    @Test
    void rulesOfAccessAreSetAndRead() throws Exception {
        send(MQCMD_SET_CHLAUTH_REC, MQCACH_CHANNEL_NAME, "PCF.ONLY", MQIACF_CHLAUTH_TYPE, MQCAUT_BLOCKUSER,
                MQCACH_MCA_USER_ID_LIST, new String[] {"eve", "mallory"}, MQIACF_ACTION, MQACT_REPLACE);
        PCFMessage rule = one(MQCMD_INQUIRE_CHLAUTH_RECS, MQCACH_CHANNEL_NAME, "PCF.*");
        assertEquals(MQCAUT_BLOCKUSER, rule.getIntParameterValue(MQIACF_CHLAUTH_TYPE));
        assertEquals(List.of("eve", "mallory"), list(rule, MQCACH_MCA_USER_ID_LIST));

        send(MQCMD_SET_AUTH_REC, MQCACF_AUTH_PROFILE_NAME, "PCF.**", MQIACF_OBJECT_TYPE, MQOT_Q,
                MQCACF_PRINCIPAL_ENTITY_NAMES, new String[] {"bob"}, MQIACF_AUTH_ADD_AUTHS, new int[] {MQAUTH_BROWSE, MQAUTH_OUTPUT});
        PCFMessage record = one(MQCMD_INQUIRE_AUTH_RECS, MQIACF_AUTH_OPTIONS, MQAUTHOPT_NAME_ALL_MATCHING | MQAUTHOPT_ENTITY_EXPLICIT,
                MQCACF_AUTH_PROFILE_NAME, "PCF.X", MQIACF_OBJECT_TYPE, MQOT_Q, MQCACF_ENTITY_NAME, "bob", MQIACF_ENTITY_TYPE, MQZAET_PRINCIPAL);
        assertEquals("PCF.**", text(record, MQCACF_AUTH_PROFILE_NAME));
        assertArrayEquals(new int[] {MQAUTH_BROWSE, MQAUTH_OUTPUT}, record.getIntListParameterValue(MQIACF_AUTHORIZATION_LIST));
    }

    @Test
    void escapeRunsMqsc() throws Exception {
        PCFMessage[] lines = send(MQCMD_ESCAPE, MQIACF_ESCAPE_TYPE, MQET_MQSC, MQCACF_ESCAPE_TEXT, "DISPLAY QMGR QSGNAME");
        assertTrue(text(lines[1], MQCACF_ESCAPE_TEXT).endsWith("QSGNAME(QSG1)"), lines[1]::toString);
        assertEquals(MQRC_UNKNOWN_OBJECT_NAME, reason(MQCMD_ESCAPE, MQIACF_ESCAPE_TYPE, MQET_MQSC, MQCACF_ESCAPE_TEXT, "CLEAR QLOCAL(ABSENT)"));
    }

    @Test
    void aBadCommandIsToldWhy() throws Exception {
        assertEquals(MQRCCF_CFH_COMMAND_ERROR, reason(9999));
        assertEquals(MQRCCF_PARM_MISSING, reason(MQCMD_INQUIRE_Q));
        assertEquals(MQRCCF_CFIN_PARM_ID_ERROR, reason(MQCMD_INQUIRE_Q, MQCA_Q_NAME, "*", MQIACH_BATCH_SIZE, 1));
        assertEquals(MQRCCF_CFST_DUPLICATE_PARM, reason(MQCMD_INQUIRE_Q, MQCA_Q_NAME, "*", MQCA_Q_NAME, "*"));
        assertEquals(MQRCCF_Q_TYPE_ERROR, reason(MQCMD_CREATE_Q, MQCA_Q_NAME, "BAD", MQIA_Q_TYPE, 99));
        assertEquals(MQRCCF_PARM_VALUE_ERROR, reason(MQCMD_CREATE_Q, MQCA_Q_NAME, "BAD", MQIA_Q_TYPE, MQQT_LOCAL, MQIA_DEF_PRIORITY, 10));
        assertEquals(MQRCCF_PARM_VALUE_ERROR, reason(MQCMD_CREATE_Q, MQCA_Q_NAME, "BAD", MQIA_Q_TYPE, MQQT_LOCAL, MQIA_INHIBIT_PUT, 7));
    }
}
