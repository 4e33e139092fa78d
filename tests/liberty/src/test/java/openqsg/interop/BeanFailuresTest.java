package openqsg.interop;

import static com.ibm.mq.constants.CMQC.*;
import static openqsg.interop.LibertyServer.SESSIONS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.mq.MQException;
import com.ibm.mq.MQGetMessageOptions;
import com.ibm.mq.MQMessage;
import com.ibm.mq.MQQueue;
import com.ibm.mq.MQQueueManager;
import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** Each message is processed exactly once, though a server or a member is killed. */
class BeanFailuresTest extends Beans {
    private Trap trapBeforeQm1() throws Exception {
        Trap trap = new Trap(group().groupPort("QM1"));
        closing(trap::close);
        return trap;
    }

    /** Every group port, with the trap's in place of QM1's. */
    private List<Integer> portsBehind(Trap trap) {
        return List.of(trap.port(), group().groupPort("QM2"), group().groupPort("QM3"));
    }

    private Requester traffic() throws Exception {
        Requester requester = new Requester(session("QM3"), requests);
        closing(requester::stop);
        return requester;
    }

    private void assertEachProcessedOnce(List<String> texts) throws Exception {
        assertEquals(texts, receiptsOnceSettled(0).stream().map(Receipt::text).toList());
    }

    /** Asserts that the logs have a branch with just these steps. */
    private void assertSomeBranch(String... steps) throws Exception {
        Collection<List<String>> branches = XaStep.loggedBy(group()).stream()
                .collect(Collectors.groupingBy(
                        step -> step.transaction() + step.branch(), Collectors.mapping(XaStep::toString, Collectors.toList())))
                .values();
        assertTrue(branches.contains(List.of(steps)), () -> "there are only " + branches.stream().distinct().toList());
    }

    /** How many requests can be got, and are marked by no bean. */
    private static int unmarked(MQQueueManager manager) throws MQException {
        MQQueue queue = manager.accessQueue("REQUESTS", MQOO_BROWSE | MQOO_CO_OP);
        MQGetMessageOptions options = new MQGetMessageOptions();
        options.options = MQGMO_BROWSE_NEXT | MQGMO_UNMARKED_BROWSE_MSG;
        int count = 0;
        try {
            for (;; count++) {
                queue.get(new MQMessage(), options);
            }
        } catch (MQException end) {
            assertEquals(MQRC_NO_MSG_AVAILABLE, end.getReason());
            return count;
        } finally {
            queue.close();
        }
    }

    @Test
    void aKilledServersMessagesGoToTheOther() throws Exception {
        // Long enough for a busy machine to see the marks. The dead server's must then run out.
        group().mqsc("ALTER QMGR MARKINT(15000) CMDSCOPE(*)");
        LibertyServer a = server("A", ports("QM1"), ports("QM2")), b = server("B", ports("QM2"), ports("QM1"));
        a.hold();
        b.hold();
        LibertyServer.start(a, b);
        MQQueueManager manager = manager("QM3");
        List<String> texts = request(20);
        eventually("every session has a message", () -> a.deliveries().size() == SESSIONS && b.deliveries().size() == SESSIONS);
        int waiting = texts.size() - 2 * SESSIONS;
        assertEquals(waiting, depth(requests));
        eventually("each server has marked one more", () -> unmarked(manager) == waiting - 2);

        a.kill();
        b.release();

        List<String> inFlight = a.deliveries().stream().map(Receipt::text).toList();
        assertEquals(
                texts.stream()
                        .map(text -> inFlight.contains(text) ? new Receipt(text, "B", 2, true) : new Receipt(text, "B", 1, false))
                        .toList(),
                receiptsOnceSettled(0));
    }

    @Test
    void aKilledServerCommitsWhatItLeftInDoubt() throws Exception {
        Trap trap = trapBeforeQm1();
        LibertyServer server = server("A", portsBehind(trap), portsBehind(trap));
        LibertyServer.start(server);
        trap.set(Trap.XA_COMMIT);
        send(session, requests, "parcel");
        trap.awaitSprung();
        server.kill();
        trap.close();
        assertEquals(2, inDoubt());

        LibertyServer.start(server);
        assertEquals(List.of(new Receipt("parcel", "A", 1, false)), receiptsOnceSettled(0));
        assertSomeBranch("QM1 prepare: PREPARED GET REQUESTS", "QM2 commit: GET REQUESTS");
        assertSomeBranch("QM1 prepare: PREPARED PUT RECEIPTS", "QM2 commit: PUT RECEIPTS");
    }

    @Test
    void aBeanCarriesOnAsMembersAreKilled() throws Exception {
        List<Integer> all = ports("QM1", "QM2", "QM3");
        LibertyServer server = server("A", all, all);
        LibertyServer.start(server);
        Requester requester = traffic();
        requester.isHeardBy(server);

        for (String member : List.of("QM1", "QM2", "QM1")) {
            group().kill(member);
            requester.isHeardBy(server);
            group().awaitServing(member);
        }
        assertEachProcessedOnce(requester.stop());
    }

    @Test
    void aKilledMembersBranchesAreCommittedThroughAnother() throws Exception {
        Trap trap = trapBeforeQm1();
        killQm1UnderTraffic(server("A", portsBehind(trap), portsBehind(trap)), trap, Trap.XA_COMMIT);
        assertSomeBranch("QM1 prepare: PREPARED GET REQUESTS", "QM2 commit: GET REQUESTS");
        assertSomeBranch("QM1 prepare: PREPARED PUT RECEIPTS", "QM2 commit: PUT RECEIPTS");
    }

    @Test
    void aKilledMembersBranchIsRolledBackThroughAnother() throws Exception {
        Trap trap = trapBeforeQm1();
        killQm1UnderTraffic(server("A", portsBehind(trap), ports("QM2")), trap, Trap.XA_PREPARE_REPLY);
        assertSomeBranch("QM1 prepare: PREPARED GET REQUESTS", "QM2 rollback: RETURNED GET REQUESTS");
    }

    /** Kills it while one transaction waits for a segment that was swallowed, and the others go on. */
    private void killQm1UnderTraffic(LibertyServer server, Trap trap, int swallowed) throws Exception {
        LibertyServer.start(server);
        Requester requester = traffic();
        requester.isHeardBy(server);
        trap.set(swallowed);
        trap.awaitSprung();
        trap.refuse();
        group().kill("QM1");

        requester.isHeardBy(server);
        assertEachProcessedOnce(requester.stop());
    }
}
