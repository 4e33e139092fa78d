/* MQSUB and MQSUBRQ. */
#include "check.h"

int main(void) {
    MQHCONN hconn = connect_with(0);
    MQHOBJ managed = MQHO_NONE, durable = MQHO_NONE, provided = open_queue(hconn, QUEUE);
    MQSRO sro = {MQSRO_DEFAULT};

    subscribe(hconn, MQSO_CREATE | MQSO_MANAGED, &managed);
    subscribe(hconn, MQSO_CREATE | MQSO_MANAGED | MQSO_DURABLE, &durable);
    subscribe(hconn, MQSO_CREATE, &provided);
    publish(hconn, MQPMO_RETAIN, "first");
    CHECK(gets_text(hconn, managed, 0, "first") && gets_text(hconn, provided, 0, "first"));
    OK(MQDISC, &hconn);

    hconn = connect_with(0);
    managed = durable = MQHO_NONE;
    MQHOBJ hsub = subscribe(hconn, MQSO_RESUME | MQSO_DURABLE, &durable);
    CHECK(gets_text(hconn, durable, 0, "first"));
    OK(MQCLOSE, hconn, &hsub, MQCO_REMOVE_SUB);

    hsub = subscribe(hconn, MQSO_CREATE | MQSO_MANAGED | MQSO_PUBLICATIONS_ON_REQUEST, &managed);
    OK(MQSUBRQ, hconn, hsub, MQSR_ACTION_PUBLICATION, &sro);
    CHECK(sro.NumPubs == 1 && gets_text(hconn, managed, 0, "first"));
    OK(MQDISC, &hconn);
}
