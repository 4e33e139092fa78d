/* Makes no call until standard input ends, and then uses the unit of work that it left open. */
#include "check.h"

int main(void) {
    MQHCONN hconn = connect_with(0);
    MQHOBJ hobj = open_queue(hconn, QUEUE);
    put_text(hconn, hobj, MQPMO_SYNCPOINT, "held");
    puts("ready");
    fflush(stdout);
    CHECK(getchar() == EOF);
    OK(MQCMIT, hconn);
    CHECK(gets_text(hconn, hobj, 0, "held"));
    OK(MQDISC, &hconn);
}
