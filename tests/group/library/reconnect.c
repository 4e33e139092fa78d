/* Its member is killed while it has a unit of work open, and standard input then ends. */
#include "check.h"

static int reconnections;

static void hear(MQHCONN hconn, PMQVOID md, PMQVOID gmo, PMQVOID buffer, MQCBC *context) {
    (void)hconn, (void)md, (void)gmo, (void)buffer;
    reconnections += context->Reason == MQRC_RECONNECTED;
}

int main(void) {
    MQHCONN hconn = connect_with(MQCNO_RECONNECT), plain = connect_with(MQCNO_HANDLE_SHARE_BLOCK);
    MQHOBJ hobj = open_queue(hconn, QUEUE), durable = MQHO_NONE, passing = MQHO_NONE;
    subscribe(hconn, MQSO_CREATE | MQSO_MANAGED | MQSO_NEW_PUBLICATIONS_ONLY | MQSO_DURABLE, &durable);
    subscribe(hconn, MQSO_CREATE | MQSO_MANAGED | MQSO_NEW_PUBLICATIONS_ONLY, &passing);
    MQCBD cbd = {MQCBD_DEFAULT};
    cbd.CallbackType = MQCBT_EVENT_HANDLER;
    cbd.CallbackFunction = (MQPTR)hear;
    OK(MQCB, hconn, MQOP_REGISTER, &cbd, MQHO_NONE, NULL, NULL);
    put_text(hconn, hobj, MQPMO_NO_SYNCPOINT, "request");
    CHECK(gets_text(hconn, hobj, MQGMO_SYNCPOINT, "request"));
    puts("ready");
    fflush(stdout);
    CHECK(getchar() == EOF);

    GIVES(MQRC_CONNECTION_BROKEN, MQBACK, plain);
    CHECK(attribute(hconn, hobj, MQIA_Q_TYPE) == MQQT_LOCAL && reconnections == 1);
    GIVES(MQRC_BACKED_OUT, MQCMIT, hconn);
    CHECK(gets_text(hconn, hobj, MQGMO_SYNCPOINT, "request"));
    OK(MQCMIT, hconn);
    CHECK(attribute(hconn, hobj, MQIA_CURRENT_Q_DEPTH) == 0);
    publish(hconn, MQPMO_NO_SYNCPOINT, "after");
    CHECK(gets_text(hconn, durable, 0, "after") && gets_text(hconn, passing, 0, "after"));
    OK(MQDISC, &hconn);
}
