package openqsg.interop;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.jms.*;

/** The sessions of an application server, which a {@link ConnectionConsumer} loads with messages for its beans. */
final class SessionPool implements ServerSessionPool {
    /** What a message-driven bean and its container do with one message. */
    interface Bean {
        void onMessage(Session session, Message message) throws Exception;
    }

    private final BlockingQueue<ServerSession> idle = new LinkedBlockingQueue<>();

    SessionPool(Connection connection, int size, int mode, Bean bean) throws JMSException {
        for (int i = 0; i < size; i++) {
            Session session = connection.createSession(mode == Session.SESSION_TRANSACTED, mode);
            session.setMessageListener(message -> {
                try {
                    bean.onMessage(session, message);
                } catch (Exception e) {
                    throw new AssertionError(e);
                }
            });
            idle.add(new ServerSession() {
                @Override
                public Session getSession() {
                    return session;
                }

                @Override
                public void start() {
                    Thread worker = new Thread(() -> {
                        session.run();
                        idle.add(this);
                    });
                    worker.setDaemon(true);
                    worker.start();
                }
            });
        }
    }

    @Override
    public ServerSession getServerSession() throws JMSException {
        try {
            return idle.take();
        } catch (InterruptedException e) {
            throw new JMSException("interrupted");
        }
    }
}
