package openqsg.interop;

/** What the bean says of one delivery: the message's text, the server, JMSXDeliveryCount and JMSRedelivered. */
record Receipt(String text, String server, int count, boolean redelivered) {
    static Receipt parse(String line) {
        String[] words = line.split(" ");
        return new Receipt(words[0], words[1], Integer.parseInt(words[2]), Boolean.parseBoolean(words[3]));
    }
}
