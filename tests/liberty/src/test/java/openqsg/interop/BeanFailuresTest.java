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
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/**
 * Each message is processed exactly once, though a server or a member is killed.
 *
 * <p>If a delivery is about to begin when its connection breaks, IBM's adapter 9.2.5 waits three minutes for that very
 * delivery to end before it reconnects. So a bean that must reconnect here has none about to begin, and under traffic
 * it is a second server that must carry on.
 */
class BeanFailuresTest extends Beans {
    private Trap trapBefore(String member) throws Exception {
        Trap trap = new Trap(group().groupPort(member));
        closing(trap::close);
        return trap;
    }

    /** Every group port, with the trap's in place of QM1's. */
    private List<Integer> portsBehind(Trap trap) {
        return List.of(trap.port(), group().groupPort("QM2"), group().groupPort("QM3"));
    }

    private Requester traffic() throws Exception {
        MQQueue queue = manager("QM3").accessQueue(name(requests), MQOO_INQUIRE);
        Requester requester = new Requester(session("QM3"), requests, queue::getCurrentDepth);
        closing(requester::stop);
        return requester;
    }

    private List<Receipt> assertEachProcessedOnce(List<String> texts) throws Exception {
        List<Receipt> done = receiptsOnceSettled(0);
        assertEquals(texts, done.stream().map(Receipt::text).toList());
        return done;
    }

    /** The different runs of steps that branches have in the logs. */
    private List<List<String>> loggedBranches() throws Exception {
        Collection<List<String>> branches = XaStep.loggedBy(group()).stream()
                .collect(Collectors.groupingBy(
                        step -> step.transaction() + step.branch(), Collectors.mapping(XaStep::toString, Collectors.toList())))
                .values();
        return branches.stream().distinct().toList();
    }

    /** Asserts that the logs have a branch with just these steps. */
    private void assertSomeBranch(String... steps) throws Exception {
        List<List<String>> branches = loggedBranches();
        assertTrue(branches.contains(List.of(steps)), () -> "there are only " + branches);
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
        int waiting = texts.size() - 2 * SESSIONS;
        eventually("each session has got a message, and each server has marked one more",
                () -> depth(requests) == waiting && unmarked(manager) == waiting - 2);
        eventually("the sends are in flight too", () -> a.deliveries().size() == SESSIONS && b.deliveries().size() == SESSIONS);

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
        Trap trap = trapBefore("QM1");
        LibertyServer server = server("A", portsBehind(trap), portsBehind(trap));
        LibertyServer.start(server);
        strandParcel(trap, Trap.XA_COMMIT);
        server.kill();

        LibertyServer.start(server);
        assertEquals(List.of(delivery("parcel", 1)), receiptsOnceSettled(0));
        assertSomeBranch("QM1 prepare: PREPARED GET REQUESTS", "QM2 commit: GET REQUESTS");
        assertSomeBranch("QM1 prepare: PREPARED PUT RECEIPTS", "QM2 commit: PUT RECEIPTS");
    }

    @Test
    void aBeanFollowsTheListAsMembersAreKilled() throws Exception {
        Map<String, Trap> traps = Map.of("QM1", trapBefore("QM1"), "QM2", trapBefore("QM2"));
        List<Integer> all = List.of(traps.get("QM1").port(), traps.get("QM2").port(), group().groupPort("QM3"));
        LibertyServer server = server("A", all, all);
        LibertyServer.start(server);
        List<String> texts = new ArrayList<>();

        for (String member : List.of("QM1", "QM2")) {
            server.hold();
            int before = server.deliveries().size();
            send(session, requests, member + "a", member + "b");
            eventually("both are in flight", () -> server.deliveries().size() == before + 2);
            traps.get(member).refuse();
            group().kill(member);
            server.release();
            send(session, requests, member + "c");

            texts.addAll(List.of(member + "a", member + "b", member + "c"));
            List<Receipt> done = assertEachProcessedOnce(texts);
            assertTrue(done.get(done.size() - 3).redelivered() && done.get(done.size() - 2).redelivered(), done::toString);
        }
    }

    @Test
    void aKilledMembersBranchesAreCommittedThroughAnother() throws Exception {
        Trap trap = trapBefore("QM1");
        LibertyServer.start(server("A", portsBehind(trap), portsBehind(trap)));
        strandParcel(trap, Trap.XA_COMMIT);
        group().kill("QM1");
        send(session, requests, "sequel");

        assertEquals(delivery("parcel", 1), assertEachProcessedOnce(List.of("parcel", "sequel")).get(0));
        assertSomeBranch("QM1 prepare: PREPARED GET REQUESTS", "QM2 commit: GET REQUESTS");
        assertSomeBranch("QM1 prepare: PREPARED PUT RECEIPTS", "QM2 commit: PUT RECEIPTS");
    }

    @Test
    void aKilledMembersBranchIsRolledBackThroughAnother() throws Exception {
        Trap trap = trapBefore("QM1");
        LibertyServer.start(server("A", portsBehind(trap), ports("QM2")));
        strandParcel(trap, Trap.XA_PREPARE_REPLY);
        group().kill("QM1");

        assertEquals(List.of(delivery("parcel", 2)), receiptsOnceSettled(0));
        assertSomeBranch("QM1 prepare: PREPARED GET REQUESTS", "QM2 rollback: RETURNED GET REQUESTS");
    }

    @Test
    void trafficCarriesOnThroughAMembersDeath() throws Exception {
        Trap trap = trapBefore("QM1");
        LibertyServer a = server("A", portsBehind(trap), portsBehind(trap));
        // It loses only the connections that it sends through.
        LibertyServer b = server("B", ports("QM2", "QM3", "QM1"), ports("QM1", "QM2", "QM3"));
        LibertyServer.start(a, b);
        Requester requester = traffic();
        requester.isHeardBy(a);
        requester.isHeardBy(b);
        trap.set(Trap.XA_COMMIT);
        trap.awaitSprung();
        trap.refuse();
        group().kill("QM1");

        requester.isHeardBy(b);
        assertEachProcessedOnce(requester.stop());
        // Amid traffic, the commit that the trap swallows may be that of either branch of its transaction.
        List<List<String>> branches = loggedBranches();
        assertTrue(
                branches.contains(List.of("QM1 prepare: PREPARED GET REQUESTS", "QM2 commit: GET REQUESTS"))
                        || branches.contains(List.of("QM1 prepare: PREPARED PUT RECEIPTS", "QM2 commit: PUT RECEIPTS")),
                () -> "there are only " + branches);
    }

    /** Sends a request whose transaction stops with both branches prepared, and closes the way back to QM1. */
    private void strandParcel(Trap trap, int swallowed) throws Exception {
        trap.set(swallowed);
        send(session, requests, "parcel");
        trap.awaitSprung();
        trap.refuse();
        assertEquals(2, inDoubt());
    }
}
