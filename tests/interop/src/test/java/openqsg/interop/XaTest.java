package openqsg.interop;

import static com.ibm.mq.constants.CMQC.MQRC_SYNCPOINT_NOT_AVAILABLE;
import static javax.transaction.xa.XAException.*;
import static javax.transaction.xa.XAResource.*;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.mq.jms.MQXAConnectionFactory;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import javax.jms.*;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** IBM's XAResource, with the test as the transaction manager. */
class XaTest extends Clients {
    private static final int FORMAT = 77;

    private record Id(int getFormatId, byte[] getGlobalTransactionId, byte[] getBranchQualifier) implements Xid {}

    private static Xid xid(String name) {
        return new Id(FORMAT, name.getBytes(), "branch".getBytes());
    }

    private XAConnection xaConnection(String member) throws JMSException {
        XAConnection connection = closing(aim(new MQXAConnectionFactory(), "QSG1", group().groupPort(member)).createXAConnection());
        connection.start();
        return connection;
    }

    private XASession xaSession(String member) throws JMSException {
        return xaConnection(member).createXASession();
    }

    /** Sends a text in a branch of that name, and ends the branch. */
    private static Xid sending(XASession session, Destination destination, String text) throws Exception {
        Xid xid = xid(text);
        session.getXAResource().start(xid, TMNOFLAGS);
        send(session, destination, text);
        session.getXAResource().end(xid, TMSUCCESS);
        return xid;
    }

    private static List<Xid> recover(XAResource resource) throws XAException {
        return Arrays.stream(resource.recover(TMSTARTRSCAN | TMENDRSCAN)).filter(xid -> xid.getFormatId() == FORMAT).toList();
    }

    private static void assertCode(int expected, Executable call) {
        assertEquals(expected, assertThrows(XAException.class, call).errorCode);
    }

    @Test
    void aMoveIsRolledBackOrCommittedThroughAnyMember() throws Exception {
        Queue from = queue(""), to = queue("");
        send(session("QM1"), from, "parcel");
        MessageConsumer watcher = session("QM3").createConsumer(to);
        XASession mover = xaSession("QM1");
        XAResource own = mover.getXAResource(), other = xaSession("QM2").getXAResource();
        MessageConsumer consumer = mover.createConsumer(from);
        for (int delivery = 1; delivery <= 3; delivery++) {
            Xid xid = xid("move " + delivery);
            own.start(xid, TMNOFLAGS);
            Message got = consumer.receive(PATIENCE_MS);
            assertEquals(delivery, got.getIntProperty("JMSXDeliveryCount"));
            send(mover, to, text(got) + " " + delivery);
            own.end(xid, delivery == 1 ? TMFAIL : TMSUCCESS);
            if (delivery > 1) {
                assertEquals(XA_OK, (delivery == 2 ? own : other).prepare(xid));
            }
            assertNull(watcher.receiveNoWait());
            if (delivery < 3) {
                (delivery == 1 ? own : other).rollback(xid);
            } else {
                other.commit(xid, false);
            }
        }
        assertEquals("parcel 3", text(watcher.receiveNoWait()));
        assertEquals(0, depth(from) + depth(to));
    }

    @Test
    void aPublicationAndItsReceiptAreResolvedThroughAnyMember() throws Exception {
        Topic topic = topic();
        MessageConsumer watcher = session("QM3").createConsumer(topic);
        XASession publisher = xaSession("QM1"), subscriber = xaSession("QM2");
        MessageConsumer consumer = subscriber.createSharedDurableConsumer(topic, "xa");
        XAResource other = xaSession("QM3").getXAResource();
        Xid dropped = sending(publisher, topic, "dropped"), kept = sending(publisher, topic, "published");
        assertEquals(XA_OK, publisher.getXAResource().prepare(dropped));
        assertEquals(XA_OK, publisher.getXAResource().prepare(kept));
        assertHas(watcher);
        other.rollback(dropped);
        other.commit(kept, false);
        assertHas(watcher, "published");

        for (int delivery = 1; delivery <= 2; delivery++) {
            Xid xid = xid("receipt " + delivery);
            subscriber.getXAResource().start(xid, TMNOFLAGS);
            Message got = consumer.receive(PATIENCE_MS);
            assertEquals("published", text(got));
            assertEquals(delivery, got.getIntProperty("JMSXDeliveryCount"));
            subscriber.getXAResource().end(xid, TMSUCCESS);
            assertEquals(XA_OK, subscriber.getXAResource().prepare(xid));
            if (delivery == 1) {
                other.rollback(xid);
            } else {
                other.commit(xid, false);
            }
        }
        assertHas(session("QM1").createSharedDurableConsumer(topic, "xa"));
    }

    @Test
    void eachCallReturnsItsCode() throws Exception {
        Queue queue = queue("");
        XASession session = xaSession("QM1");
        XAResource resource = session.getXAResource();
        Xid outer = xid("outer");
        assertCode(XAER_NOTA, () -> resource.commit(outer, false));
        resource.start(outer, TMNOFLAGS);
        send(session, queue, "first");
        resource.end(outer, TMSUSPEND);
        assertCode(XAER_DUPID, () -> xaSession("QM2").getXAResource().start(outer, TMNOFLAGS));
        resource.commit(sending(session, queue, "inner"), true);
        resource.start(outer, TMRESUME);
        resource.end(outer, TMSUCCESS);
        resource.start(outer, TMJOIN);
        send(session, queue, "last");
        resource.end(outer, TMSUCCESS);
        assertCode(XAER_PROTO, () -> resource.commit(outer, false));
        assertEquals(XA_OK, resource.prepare(outer));
        resource.commit(outer, false);

        resource.start(outer, TMNOFLAGS);
        resource.end(outer, TMSUCCESS);
        assertEquals(XAResource.XA_RDONLY, resource.prepare(outer));
        MessageConsumer consumer = session("QM2").createConsumer(queue);
        for (String expected : List.of("first", "inner", "last")) {
            assertEquals(expected, text(consumer.receiveNoWait()));
        }
    }

    @Test
    void workOutsideATransactionIsRefused() throws Exception {
        Queue queue = queue("");
        XASession session = xaSession("QM1");
        assertReason(MQRC_SYNCPOINT_NOT_AVAILABLE, () -> send(session, queue, "outside"));
        session.getXAResource().commit(sending(session, queue, "inside"), true);
        assertReason(MQRC_SYNCPOINT_NOT_AVAILABLE, () -> session.createConsumer(queue).receive(PATIENCE_MS));
        assertEquals(1, depth(queue));
    }

    @Test
    void recoveryListsMoreThanOnePage() throws Exception {
        Queue queue = queue("");
        XAConnection connection = xaConnection("QM1");
        XASession session = connection.createXASession();
        List<String> names = IntStream.range(10, 55).mapToObj(number -> "x".repeat(number)).toList();
        for (String name : names) {
            session.getXAResource().prepare(sending(session, queue, name));
        }
        connection.close();
        XAResource other = xaSession("QM3").getXAResource();
        List<Xid> found = recover(other);
        assertEquals(names, found.stream().map(xid -> new String(xid.getGlobalTransactionId())).sorted().toList());
        for (Xid xid : found) {
            other.commit(xid, false);
        }
        assertEquals(List.of(), recover(other));
        assertEquals(names.size(), depth(queue));
    }

    @Test
    void aPoisonMessageMovesToTheBackoutQueue() throws Exception {
        Queue backout = queue(""), queue = queue("BOTHRESH(1) BOQNAME(" + name(backout) + ")");
        send(session("QM1"), queue, "poison", "wholesome");
        XASession session = xaSession("QM2");
        XAResource resource = session.getXAResource();
        MessageConsumer consumer = session.createConsumer(queue);
        for (String expected : List.of("poison", "wholesome")) {
            Xid xid = xid(expected);
            resource.start(xid, TMNOFLAGS);
            assertEquals(expected, text(consumer.receive(PATIENCE_MS)));
            resource.end(xid, TMSUCCESS);
            resource.prepare(xid);
            if (expected.equals("poison")) {
                resource.rollback(xid);
            } else {
                resource.commit(xid, false);
            }
        }
        assertEquals("poison", text(session("QM3").createConsumer(backout).receive(PATIENCE_MS)));
    }

    @Test
    void aFailedAsynchronousPutFailsTheBranch() throws Exception {
        Queue queue = queue("MAXDEPTH(1)");
        XASession session = xaSession("QM1");
        XAResource resource = session.getXAResource();
        Xid xid = xid("asynchronous");
        resource.start(xid, TMNOFLAGS);
        send(session, session.createQueue("queue:///" + name(queue) + "?putAsyncAllowed=1"), "fits", "does not");
        assertCode(XA_RBROLLBACK, () -> resource.end(xid, TMSUCCESS));
        resource.rollback(xid);
        assertEquals(0, depth(queue));
    }

    @Test
    void anOperatorsDecisionIsReportedUntilItIsForgotten() throws Exception {
        Queue queue = queue("");
        XASession session = xaSession("QM2");
        XAResource resource = session.getXAResource();
        Xid xid = sending(session, queue, "heuristic");
        resource.prepare(xid);
        assertTrue(group().mqsc("DISPLAY CONN(*) ALL WHERE(UOWSTATE EQ UNRESOLVED)").contains("686575726973746963"));
        group().mqsc("RESOLVE INDOUBT(QM2CHIN) ACTION(COMMIT) NID(*)");
        assertEquals("heuristic", text(session("QM1").createConsumer(queue).receiveNoWait()));
        assertCode(XA_HEURCOM, () -> resource.rollback(xid));
        assertEquals(1, recover(resource).size());
        resource.forget(xid);
        assertEquals(List.of(), recover(resource));
    }
}
