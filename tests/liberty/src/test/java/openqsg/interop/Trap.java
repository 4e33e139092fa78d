package openqsg.interop;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A proxy in front of a member that swallows one segment. That keeps a transaction between its two phases until the
 * test kills something, where a kill alone would leave one in doubt only by luck.
 */
final class Trap {
    /** Types of segment. */
    static final int XA_COMMIT = 0xA6, XA_PREPARE_REPLY = 0xB5;

    private static final int NOTHING = -1;
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    private final ServerSocket listener = new ServerSocket(0, 50, LOOPBACK);
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final AtomicInteger prey = new AtomicInteger(NOTHING);

    Trap(int memberPort) throws IOException {
        inBackground(() -> {
            while (!listener.isClosed()) {
                Socket client = listener.accept();
                sockets.add(client);
                inBackground(() -> join(client, memberPort));
            }
        });
    }

    int port() {
        return listener.getLocalPort();
    }

    /** Has the next segment of this type swallowed. */
    void set(int type) {
        prey.set(type);
    }

    void awaitSprung() throws Exception {
        Clients.eventually("the trap has sprung", () -> prey.get() == NOTHING);
    }

    /** Takes no more connections, so clients must go on through another member even when this one is back. */
    void refuse() throws IOException {
        listener.close();
    }

    void close() throws IOException {
        refuse();
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    private void join(Socket client, int memberPort) throws IOException {
        try (client; Socket member = new Socket(LOOPBACK, memberPort)) {
            inBackground(() -> forward(member, client));
            forward(client, member);
        }
    }

    private void forward(Socket from, Socket to) throws IOException {
        try (from; to) {
            to.setTcpNoDelay(true);
            DataInputStream input = new DataInputStream(new BufferedInputStream(from.getInputStream()));
            while (true) {
                int id = input.readInt(), length = input.readInt();
                byte[] segment = ByteBuffer.allocate(length).putInt(id).putInt(length).array();
                input.readFully(segment, 8, length - 8);
                if (!prey.compareAndSet(type(segment), NOTHING)) {
                    to.getOutputStream().write(segment);
                }
            }
        }
    }

    /** A header that is named TSHM, in ASCII or EBCDIC, has two ids before the type. */
    private static int type(byte[] segment) {
        boolean hasIds = segment[3] == 'M' || segment[3] == (byte) 0xD4;
        return Byte.toUnsignedInt(segment[hasIds ? 17 : 9]);
    }

    private interface Job {
        void run() throws IOException;
    }

    private static void inBackground(Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (IOException closed) {
                // That is how each job ends.
            }
        });
        thread.setDaemon(true);
        thread.start();
    }
}
