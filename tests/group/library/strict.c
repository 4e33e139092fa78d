/* In a strict group, a put with no syncpoint option is in the unit of work, as on z/OS. */
#include "check.h"

int main(void) {
    MQHCONN hconn = connect_with(0);
    MQHOBJ hobj = open_queue(hconn, QUEUE);
    put_text(hconn, hobj, MQPMO_NONE, "backed out");
    OK(MQBACK, hconn);
    CHECK(attribute(hconn, hobj, MQIA_CURRENT_Q_DEPTH) == 0);
    OK(MQDISC, &hconn);
}
