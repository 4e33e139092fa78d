/* Its consumer is started when its member is killed. It ends once it has consumed a message through another. */
#include "check.h"

static int reconnections;

static void consume(MQHCONN hconn, PMQVOID md, PMQVOID gmo, PMQVOID buffer, MQCBC *context) {
    MQCTLO ctlo = {MQCTLO_DEFAULT};
    (void)md, (void)gmo;
    reconnections += context->Reason == MQRC_RECONNECTED;
    if (context->CallType != MQCBCT_MSG_REMOVED) return;
    OK(MQCMIT, hconn);
    if (memcmp(buffer, "last", 4) == 0) {
        OK(MQCTL, hconn, MQOP_STOP, &ctlo);
    } else {
        puts("ready");
        fflush(stdout);
    }
}

int main(void) {
    MQHCONN hconn = connect_with(MQCNO_RECONNECT);
    MQHOBJ hobj = open_queue(hconn, QUEUE);
    MQCBD cbd = {MQCBD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    MQCTLO ctlo = {MQCTLO_DEFAULT};
    put_text(hconn, hobj, MQPMO_NO_SYNCPOINT, "first");
    cbd.CallbackFunction = (MQPTR)consume;
    gmo.Options = MQGMO_SYNCPOINT;
    OK(MQCB, hconn, MQOP_REGISTER, &cbd, hobj, NULL, &gmo);
    cbd.CallbackType = MQCBT_EVENT_HANDLER;
    OK(MQCB, hconn, MQOP_REGISTER, &cbd, MQHO_NONE, NULL, NULL);
    OK(MQCTL, hconn, MQOP_START_WAIT, &ctlo);
    CHECK(reconnections == 1);
    OK(MQDISC, &hconn);
}
