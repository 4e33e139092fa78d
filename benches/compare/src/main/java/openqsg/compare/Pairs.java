package openqsg.compare;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * One run of producers and consumers, by the rules of {@code qsg bench pairs}.
 *
 * <ul>
 *   <li>A message's latency runs from before its put until its consumer's commit has returned, and it counts if that
 *       was inside the measured period.
 *   <li>Producers pause while {@link #UNITS_AHEAD} units of work a pair are unconsumed, so the rate is one that
 *       consumers sustain.
 * </ul>
 */
final class Pairs {
    private static final int UNITS_AHEAD = 16;
    private static final long WAIT_MILLIS = 100;
    /** After this long, a call has hung or a message is lost. */
    private static final long PATIENCE_SECONDS = 30;

    // Where a body has the time of its put, its producer and its number.
    private static final int PUT_AT = 0;
    private static final int PRODUCER = 8;
    private static final int NUMBER = 12;
    private static final int FILLING = 16;

    private final Work work;
    private final Meter meter;
    /** One for each copy of a message. */
    private final List<Ledger> ledgers;
    private final Semaphore room;
    /** What every body holds from {@link #FILLING} on. */
    private final byte[] model;
    private volatile boolean measuring;
    private volatile boolean producing = true;
    private volatile boolean consuming = true;

    Pairs(Work work, Meter meter) {
        this.work = work;
        this.meter = meter;
        ledgers = Stream.generate(() -> new Ledger(work.pairs())).limit(work.copies()).toList();
        room = new Semaphore(UNITS_AHEAD * work.pairs() * work.batch() * work.copies());
        model = new byte[work.size()];
        ThreadLocalRandom.current().nextBytes(model);
    }

    /** Returns the result, as JSON. */
    String run(Broker broker) throws Exception {
        List<Callable<long[]>> producers = new ArrayList<>();
        List<Callable<long[]>> consumers = new ArrayList<>();
        for (int number = 0; number < work.consumers(); number++) {
            Broker.Consumer consumer = broker.consumer(work.queueOf(number));
            Ledger ledger = ledgers.get(number % work.copies());
            consumers.add(() -> consume(consumer, ledger));
        }
        for (int pair = 0; pair < work.pairs(); pair++) {
            int id = pair;
            Broker.Producer producer = broker.producer(work.queueOf(pair));
            producers.add(() -> produce(producer, id));
        }
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            List<Future<long[]>> consumed = consumers.stream().map(threads::submit).toList();
            List<Future<long[]>> produced = producers.stream().map(threads::submit).toList();
            Period period = measure();
            producing = false;
            long[] commits = sorted(produced);
            drain();
            consuming = false;
            return json(broker, period, sorted(consumed), commits);
        } finally {
            threads.shutdownNow();
        }
    }

    private record Period(double seconds, Meter.Reading before, Meter.Reading after) {}

    private Period measure() throws InterruptedException {
        Thread.sleep((long) (work.warmUp() * 1e3));
        Meter.Reading before = meter.read();
        long started = System.nanoTime();
        measuring = true;
        Thread.sleep((long) (work.seconds() * 1e3));
        measuring = false;
        return new Period((System.nanoTime() - started) / 1e9, before, meter.read());
    }

    private void drain() throws InterruptedException {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
        while (outstanding() > 0 && System.nanoTime() - deadline < 0) {
            Thread.sleep(10);
        }
    }

    private long outstanding() {
        return ledgers.stream().mapToLong(Ledger::outstanding).sum();
    }

    /** Returns the nanoseconds that each measured unit of work took. */
    private long[] produce(Broker.Producer producer, int id) throws Exception {
        LongStream.Builder times = LongStream.builder();
        ByteBuffer body = ByteBuffer.wrap(model.clone()).putInt(PRODUCER, id);
        int number = 0;
        while (producing) {
            if (!room.tryAcquire(work.batch() * work.copies(), WAIT_MILLIS, TimeUnit.MILLISECONDS)) {
                continue;
            }
            long started = System.nanoTime();
            for (int i = 0; i < work.batch(); i++) {
                producer.put(body.putLong(PUT_AT, System.nanoTime()).putInt(NUMBER, number++).array());
            }
            producer.commit();
            if (measuring) {
                times.add(System.nanoTime() - started);
            }
            for (Ledger ledger : ledgers) {
                ledger.committed(id, number);
            }
        }
        return times.build().toArray();
    }

    /** Returns the latency of each measured message, in nanoseconds. */
    private long[] consume(Broker.Consumer consumer, Ledger ledger) throws Exception {
        LongStream.Builder times = LongStream.builder();
        long[] putAt = new long[work.batch()];
        while (true) {
            int count = 0;
            for (byte[] bytes; count < work.batch() && (bytes = consumer.get(WAIT_MILLIS)) != null; count++) {
                if (!Arrays.equals(bytes, FILLING, bytes.length, model, FILLING, model.length)) {
                    throw new IllegalStateException("a message arrived damaged");
                }
                ByteBuffer body = ByteBuffer.wrap(bytes);
                putAt[count] = body.getLong(PUT_AT);
                ledger.consumed(body.getInt(PRODUCER), body.getInt(NUMBER));
            }
            if (count == 0) {
                // Only an empty queue ends the run, so that a repeat is not left on it unseen.
                if (!consuming) {
                    return times.build().toArray();
                }
                continue;
            }
            consumer.commit();
            if (measuring) {
                long now = System.nanoTime();
                for (int i = 0; i < count; i++) {
                    times.add(now - putAt[i]);
                }
            }
            room.release(count);
        }
    }

    private static long[] sorted(List<Future<long[]>> threads) throws Exception {
        List<long[]> all = new ArrayList<>();
        for (Future<long[]> thread : threads) {
            all.add(thread.get(PATIENCE_SECONDS, TimeUnit.SECONDS));
        }
        return all.stream().flatMapToLong(LongStream::of).sorted().toArray();
    }

    private String json(Broker broker, Period period, long[] latencies, long[] commits) {
        int messages = latencies.length;
        // A server that stalls for a whole period has a rate of 0, and all its CPU goes to one message.
        int sharers = Math.max(messages, 1);
        StringBuilder server = new StringBuilder();
        double total = 0;
        for (var part : period.after().server().entrySet()) {
            double micros = (part.getValue() - period.before().server().get(part.getKey())) / sharers;
            server.append(format("'%s':%.1f,", part.getKey(), micros));
            total += micros;
        }
        return format("{'work':'pairs','size':%d,'persistent':%b,'batch':%d,'clients':%d,'members':%d,'queues':%d,",
                        work.size(), work.persistent(), work.batch(), work.pairs(), broker.members(), work.queues().size())
                + format("'messages':%d,'seconds':%.3f,'rate':%.1f,", messages, period.seconds(), messages / period.seconds())
                + format("'latency_us':%s,'commit_us':%s,", percentiles(latencies), percentiles(commits))
                + format("'server_cpu_us':{%s'total':%.1f},", server, total)
                + format("'client_cpu_us':%.1f,", (period.after().client() - period.before().client()) / sharers)
                + format("'lost':%d,'repeated':%d}", outstanding(), ledgers.stream().mapToLong(Ledger::repeated).sum());
    }

    private static String percentiles(long[] sorted) {
        return format("{'p50':%d,'p99':%d,'p999':%d,'max':%d}",
                micros(sorted, 0.5), micros(sorted, 0.99), micros(sorted, 0.999), micros(sorted, 1));
    }

    private static long micros(long[] sorted, double quantile) {
        return sorted.length == 0 ? 0 : sorted[(int) Math.ceil(quantile * sorted.length) - 1] / 1000;
    }

    private static String format(String singleQuoted, Object... values) {
        return String.format(Locale.ROOT, singleQuoted.replace('\'', '"'), values);
    }
}
