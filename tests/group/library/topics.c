/* MQSUB and MQSUBRQ. */
#include "check.h"

#define TOPIC "dev/prices"

static void publish(MQHCONN hconn, MQLONG options, char *text) {
    MQOD od = {MQOD_DEFAULT};
    MQHOBJ hobj;
    od.Version = MQOD_VERSION_4;
    od.ObjectType = MQOT_TOPIC;
    od.ObjectString = varying(TOPIC);
    OK(MQOPEN, hconn, &od, MQOO_OUTPUT, &hobj);
    put_text(hconn, hobj, options, text);
    OK(MQCLOSE, hconn, &hobj, MQCO_NONE);
}

static MQHOBJ subscribe(MQHCONN hconn, MQLONG options, MQHOBJ *hobj) {
    MQSD sd = {MQSD_DEFAULT};
    MQHOBJ hsub;
    char resolved[32];
    sd.Options = options;
    sd.ObjectString = varying(TOPIC);
    if (options & MQSO_DURABLE) sd.SubName = varying("kept");
    sd.ResObjectString.VSPtr = resolved;
    sd.ResObjectString.VSBufSize = sizeof resolved;
    OK(MQSUB, hconn, &sd, hobj, &hsub);
    CHECK(sd.ResObjectString.VSLength == strlen(TOPIC) && memcmp(resolved, TOPIC, strlen(TOPIC)) == 0);
    return hsub;
}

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
    MQHOBJ hsub = subscribe(hconn, MQSO_RESUME | MQSO_MANAGED | MQSO_DURABLE, &durable);
    CHECK(gets_text(hconn, durable, 0, "first"));
    OK(MQCLOSE, hconn, &hsub, MQCO_REMOVE_SUB);

    hsub = subscribe(hconn, MQSO_CREATE | MQSO_MANAGED | MQSO_PUBLICATIONS_ON_REQUEST, &managed);
    OK(MQSUBRQ, hconn, hsub, MQSR_ACTION_PUBLICATION, &sro);
    CHECK(sro.NumPubs == 1 && gets_text(hconn, managed, 0, "first"));
    OK(MQDISC, &hconn);
}
