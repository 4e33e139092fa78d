package openqsg.compare;

import java.util.List;

/**
 * What one run does. A batch is the messages in a unit of work, and the pairs take the queues in turn. If there are
 * subscribers, they take the place of the pairs' consumers, and the producers publish.
 */
record Work(
        int pairs,
        int subscribers,
        int size,
        int batch,
        boolean persistent,
        List<String> queues,
        double warmUp,
        double seconds) {
    static Work of(Settings settings) {
        return new Work(
                settings.number("pairs"),
                settings.number("subscribers"),
                settings.number("size"),
                settings.number("batch"),
                settings.flag("persistent"),
                List.of(settings.text("queues").split(",")),
                Double.parseDouble(settings.text("warm-up")),
                Double.parseDouble(settings.text("seconds")));
    }

    boolean publishes() {
        return subscribers > 0;
    }

    int consumers() {
        return publishes() ? subscribers : pairs;
    }

    /** How many times each message is consumed. */
    int copies() {
        return publishes() ? subscribers : 1;
    }

    String queueOf(int pair) {
        return queues.get(pair % queues.size());
    }
}
