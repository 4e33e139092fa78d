/* Units of work, asynchronous puts, attributes and large messages. */
#include "check.h"

static void large_message(MQHCONN hconn, MQHOBJ hobj) {
    enum { LENGTH = 1 << 20 };
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    MQBYTE *sent = malloc(LENGTH), *got = malloc(LENGTH);
    MQLONG length;
    for (int at = 0; at < LENGTH; at++) sent[at] = at % 251;
    OK(MQPUT, hconn, hobj, &md, &pmo, LENGTH, sent);
    OK(MQGET, hconn, hobj, &md, &gmo, LENGTH, got, &length);
    CHECK(length == LENGTH && memcmp(sent, got, LENGTH) == 0);
    free(sent), free(got);
}

static void no_id_can_be_trimmed(MQHCONN hconn, MQHOBJ hobj) {
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    pmo.Options = MQPMO_SYNCPOINT | MQPMO_NEW_MSG_ID;
    for (int count = 0; count < 600; count++) {
        OK(MQPUT, hconn, hobj, &md, &pmo, 0, NULL);
        CHECK(md.MsgId[23] != 0 && md.MsgId[23] != ' ');
    }
    OK(MQBACK, hconn);
}

int main(void) {
    MQHCONN hconn = connect_with(0);
    MQHOBJ hobj = open_queue(hconn, QUEUE);
    MQSTS sts = {MQSTS_DEFAULT};
    MQLONG selector = MQIA_INHIBIT_PUT, inhibited = MQQA_PUT_INHIBITED, name_selector = MQCA_Q_NAME;
    MQCHAR48 name;

    put_text(hconn, hobj, MQPMO_SYNCPOINT, "backed out");
    OK(MQBACK, hconn);
    put_text(hconn, hobj, MQPMO_SYNCPOINT, "committed");
    OK(MQCMIT, hconn);
    CHECK(gets_text(hconn, hobj, MQGMO_SYNCPOINT, "committed"));
    OK(MQBACK, hconn);
    CHECK(gets_text(hconn, hobj, MQGMO_SYNCPOINT, "committed"));
    OK(MQDISC, &hconn);
    hconn = connect_with(0);
    hobj = open_queue(hconn, QUEUE);
    CHECK(attribute(hconn, hobj, MQIA_CURRENT_Q_DEPTH) == 0);
    OK(MQINQ, hconn, hobj, 1, &name_selector, 0, NULL, sizeof name, name);
    CHECK(strncmp(name, QUEUE " ", sizeof QUEUE) == 0);
    large_message(hconn, hobj);
    no_id_can_be_trimmed(hconn, hobj);

    put_text(hconn, hobj, MQPMO_SYNCPOINT | MQPMO_ASYNC_RESPONSE, "one");
    put_text(hconn, hobj, MQPMO_SYNCPOINT | MQPMO_ASYNC_RESPONSE, "two");
    OK(MQCMIT, hconn);
    OK(MQSTAT, hconn, MQSTAT_TYPE_ASYNC_ERROR, &sts);
    CHECK(sts.PutSuccessCount == 2 && sts.PutFailureCount == 0);
    CHECK(gets_text(hconn, hobj, 0, "one") && gets_text(hconn, hobj, 0, "two"));

    OK(MQSET, hconn, hobj, 1, &selector, 1, &inhibited, 0, NULL);
    put_text(hconn, hobj, MQPMO_SYNCPOINT | MQPMO_ASYNC_RESPONSE, "refused");
    GIVES(MQRC_BACKED_OUT, MQCMIT, hconn);
    OK(MQSTAT, hconn, MQSTAT_TYPE_ASYNC_ERROR, &sts);
    CHECK(sts.PutFailureCount == 1 && sts.Reason == MQRC_PUT_INHIBITED);
    OK(MQDISC, &hconn);
}
