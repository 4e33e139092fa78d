package openqsg.interop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.mq.MQQueueManager;
import com.ibm.mq.constants.CMQC;
import com.ibm.mq.constants.CMQCFC;
import com.ibm.mq.headers.pcf.PCFException;
import com.ibm.mq.headers.pcf.PCFMessage;
import com.ibm.mq.headers.pcf.PCFMessageAgent;
import java.nio.file.Files;
import java.util.Hashtable;
import java.util.Map;
import javax.jms.Queue;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** Clients that know only a member's name follow it to its standby, and so does its service. */
class StandbyTest extends Clients {
    private static final Group GROUP = new Group("standby", 1, Map.of());

    @Override
    Group group() {
        return GROUP;
    }

    @AfterAll
    static void stop() {
        GROUP.stop();
    }

    @Test
    void aPrivateQueueCarriesTrafficThroughASwitchoverAndADeath() throws Exception {
        String further = "\n[services]\nallow = ['/bin/sleep']\n[[standby]]\nname = 'QM1'\nlisten = '127.0.0.2:" + GROUP.port("QM1") + "'\n";
        Files.writeString(GROUP.file("standby.toml"), Files.readString(GROUP.file("data/sysplex.toml")) + further);
        GROUP.mqsc("DEFINE SERVICE(NAP) SERVTYPE(SERVER) CONTROL(QMGR) STARTCMD('/bin/sleep') STARTARG('300')");
        Queue queue = queue("QSGDISP(QMGR)");
        Process away = GROUP.standBy("QM1", "standby.toml");

        Traffic traffic = closing(new Traffic());
        traffic.addPair(table("QM1"), queue);
        traffic.carriesOn();

        GROUP.run("", "stop", "QM1", "--switchover");
        traffic.carriesOn();
        GROUP.standBy("QM1", "standby.toml");
        away.destroyForcibly().waitFor();
        traffic.carriesOn();
        traffic.drainAndBalance(GROUP, queue);
        theServiceAnswersToPcf();
    }

    private void theServiceAnswersToPcf() throws Exception {
        Map<String, Object> settings = Map.of(
                CMQC.HOST_NAME_PROPERTY, "127.0.0.1", CMQC.PORT_PROPERTY, GROUP.port("QM1"), CMQC.CHANNEL_PROPERTY, CHANNEL);
        MQQueueManager manager = new MQQueueManager("QM1", new Hashtable<>(settings));
        PCFMessageAgent agent = new PCFMessageAgent(manager);
        PCFMessage status = agent.send(onService(CMQCFC.MQCMD_INQUIRE_SERVICE_STATUS))[0];
        assertEquals(CMQC.MQSVC_STATUS_RUNNING, status.getIntParameterValue(CMQCFC.MQIACF_SERVICE_STATUS));
        assertEquals("NAP", status.getStringParameterValue(CMQC.MQCA_SERVICE_NAME).trim());
        assertEquals(CMQCFC.MQRCCF_SERVICE_RUNNING, refusal(agent, CMQCFC.MQCMD_START_SERVICE));
        agent.send(onService(CMQCFC.MQCMD_STOP_SERVICE));
        assertEquals(CMQCFC.MQRCCF_SERVICE_STOPPED, refusal(agent, CMQCFC.MQCMD_STOP_SERVICE));
        assertEquals(CMQCFC.MQRCCF_SERV_STATUS_NOT_FOUND, refusal(agent, CMQCFC.MQCMD_INQUIRE_SERVICE_STATUS));
        agent.send(onService(CMQCFC.MQCMD_START_SERVICE));
        agent.disconnect();
        manager.disconnect();
    }

    private static int refusal(PCFMessageAgent agent, int command) {
        return assertThrows(PCFException.class, () -> agent.send(onService(command))).reasonCode;
    }

    private static PCFMessage onService(int command) {
        PCFMessage request = new PCFMessage(command);
        request.addParameter(CMQC.MQCA_SERVICE_NAME, "NAP");
        return request;
    }
}
