package openqsg.interop;

import java.util.List;
import java.util.regex.Pattern;

/** A prepare, a commit or a rollback of a branch, as a member has logged it, with the first thing that it did. */
record XaStep(String member, String verb, String transaction, String branch, String effect) {
    private static final Pattern PRINTED =
            Pattern.compile("(QM\\d) epoch .*, (\\w+) of XID \\d+:(\\w+):(\\w+)\\n +(.*?) MsgId");

    /** Every step so far, in order. */
    static List<XaStep> loggedBy(Group group) throws Exception {
        return PRINTED.matcher(group.run("", "log", "print")).results()
                .map(step -> new XaStep(step.group(1), step.group(2), step.group(3), step.group(4), step.group(5)))
                .toList();
    }

    @Override
    public String toString() {
        return member + " " + verb + ": " + effect;
    }
}
