/* MQCB and MQCTL, on the library's thread and on the caller's. */
#include <semaphore.h>

#include "check.h"

static sem_t consumed;
static char seen[64];
static int starts, stops;

/* Commits each message and notes its first byte. A full stop, or the end of a wait, stops the consumers. */
static void consume(MQHCONN hconn, PMQVOID md, PMQVOID gmo, PMQVOID buffer, MQCBC *context) {
    MQCTLO ctlo = {MQCTLO_DEFAULT};
    CHECK(context->CallbackArea == seen);
    starts += context->CallType == MQCBCT_START_CALL;
    stops += context->CallType == MQCBCT_STOP_CALL;
    if (context->CallType == MQCBCT_MSG_REMOVED) {
        CHECK(context->DataLength == 1 && ((MQMD *)md)->Persistence == MQPER_PERSISTENT && gmo != NULL);
        strncat(seen, buffer, 1);
        OK(MQCMIT, hconn);
        if (*(char *)buffer == '.') OK(MQCTL, hconn, MQOP_STOP, &ctlo);
        sem_post(&consumed);
    } else if (context->Reason == MQRC_NO_MSG_AVAILABLE) {
        strcat(seen, "-");
        OK(MQCTL, hconn, MQOP_STOP, &ctlo);
    }
}

static void listen_to(MQHCONN hconn, MQHOBJ hobj, MQLONG wait) {
    MQCBD cbd = {MQCBD_DEFAULT};
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    cbd.CallbackFunction = (MQPTR)consume;
    cbd.CallbackArea = seen;
    cbd.Options = MQCBDO_START_CALL | MQCBDO_STOP_CALL;
    gmo.Options = MQGMO_SYNCPOINT | MQGMO_WAIT;
    gmo.WaitInterval = wait;
    OK(MQCB, hconn, MQOP_REGISTER, &cbd, hobj, &md, &gmo);
}

int main(void) {
    MQHCONN hconn = connect_with(0), sender = connect_with(MQCNO_HANDLE_SHARE_BLOCK);
    MQHOBJ input = open_queue(hconn, QUEUE), output = open_queue(sender, QUEUE);
    MQCTLO ctlo = {MQCTLO_DEFAULT};
    sem_init(&consumed, 0, 0);

    put_text(sender, output, 0, "a");
    listen_to(hconn, input, MQWI_UNLIMITED);
    OK(MQCTL, hconn, MQOP_START, &ctlo);
    GIVES(MQRC_HCONN_ASYNC_ACTIVE, MQCMIT, hconn);
    sem_wait(&consumed);
    put_text(sender, output, 0, "b");
    sem_wait(&consumed);

    /* While it is suspended, the connection is the caller's, and no message is taken for the consumer. */
    OK(MQCTL, hconn, MQOP_SUSPEND, &ctlo);
    put_text(sender, output, 0, "x");
    CHECK(gets_text(hconn, input, 0, "x"));
    put_text(sender, output, 0, "c");
    OK(MQCTL, hconn, MQOP_RESUME, &ctlo);
    sem_wait(&consumed);
    OK(MQCTL, hconn, MQOP_STOP, &ctlo);
    CHECK(strcmp(seen, "abc") == 0 && starts == 1 && stops == 1);

    put_text(sender, output, 0, ".");
    put_text(sender, output, 0, "d");
    OK(MQCTL, hconn, MQOP_START_WAIT, &ctlo);
    CHECK(strcmp(seen, "abc.") == 0 && attribute(sender, output, MQIA_CURRENT_Q_DEPTH) == 1);

    listen_to(hconn, input, 50);
    OK(MQCTL, hconn, MQOP_START_WAIT, &ctlo);
    CHECK(strcmp(seen, "abc.d-") == 0 && starts == 3 && stops == 3);
    OK(MQCB, hconn, MQOP_DEREGISTER, NULL, input, NULL, NULL);
    GIVES(MQRC_CALLBACK_NOT_REGISTERED, MQCB, hconn, MQOP_DEREGISTER, NULL, input, NULL, NULL);
    OK(MQDISC, &hconn);
    OK(MQDISC, &sender);
}
