/* A null pointer, a wrong structure or a stale handle gets its reason code. */
#include "check.h"

static void message_over_the_channels_limit(MQHCONN hconn, MQHOBJ hobj) {
    MQCNO cno = {MQCNO_DEFAULT};
    MQCD cd = {MQCD_CLIENT_CONN_DEFAULT};
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    MQHCONN narrow;
    MQLONG length;
    char buffer[64];
    CHECK(sscanf(getenv("MQSERVER"), "%19[^/]/TCP/%200s", cd.ChannelName, cd.ConnectionName) == 2);
    cd.MaxMsgLength = 4;
    cno.Version = MQCNO_VERSION_2;
    cno.Options = MQCNO_HANDLE_SHARE_BLOCK;
    cno.ClientConnPtr = &cd;
    OK(MQCONNX, "", &cno, &narrow);
    put_text(hconn, hobj, 0, "too long");
    GIVES(MQRC_DATA_LENGTH_ERROR, MQGET, narrow, open_queue(narrow, QUEUE), &md, &gmo, sizeof buffer, buffer, &length);
    CHECK(gets_text(hconn, hobj, 0, "too long"));
    OK(MQDISC, &narrow);
}

int main(void) {
    MQHCONN hconn = connect_with(0), other;
    MQHOBJ hobj = open_queue(hconn, QUEUE), closed = open_queue(hconn, QUEUE), place = closed;
    MQMD md = {MQMD_DEFAULT}, later = md;
    MQOD od = {MQOD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    MQCNO cno = {MQCNO_DEFAULT};
    MQCTLO ctlo = {MQCTLO_DEFAULT};
    MQCBD cbd = {MQCBD_DEFAULT};
    MQDMHO dmho = {MQDMHO_DEFAULT};
    MQHMSG hmsg = 12345;
    MQLONG length, selector = MQIA_CURRENT_Q_DEPTH;
    char buffer[8];

    GIVES(MQRC_Q_MGR_NAME_ERROR, MQCONN, NULL, &other);
    GIVES(MQRC_Q_MGR_NAME_ERROR, MQCONN, "ANOTHER", &other);
    GIVES(MQRC_HCONN_ERROR, MQCONN, "", NULL);
    GIVES(MQRC_CNO_ERROR, MQCONNX, "", NULL, &other);
    GIVES(MQRC_ALREADY_CONNECTED, MQCONNX, "", &cno, &other);
    CHECK(other == hconn);
    cno.Options = MQCNO_HANDLE_SHARE_BLOCK | MQCNO_HANDLE_SHARE_NONE;
    GIVES(MQRC_OPTIONS_ERROR, MQCONNX, "", &cno, &other);

    GIVES(MQRC_OD_ERROR, MQOPEN, hconn, NULL, MQOO_OUTPUT, &place);
    GIVES(MQRC_OD_ERROR, MQOPEN, hconn, &md, MQOO_OUTPUT, &place);
    GIVES(MQRC_HOBJ_ERROR, MQOPEN, hconn, &od, MQOO_OUTPUT, NULL);
    OK(MQCLOSE, hconn, &place, MQCO_NONE);
    CHECK(place == MQHO_UNUSABLE_HOBJ);
    strcpy(od.ObjectName, "DEV.NO.SUCH.QUEUE");
    GIVES(MQRC_UNKNOWN_OBJECT_NAME, MQOPEN, hconn, &od, MQOO_OUTPUT, &place);

    later.Version = 3;
    GIVES(MQRC_MD_ERROR, MQPUT, hconn, hobj, &later, &pmo, 1, "x");
    GIVES(MQRC_MD_ERROR, MQPUT, hconn, hobj, NULL, &pmo, 1, "x");
    GIVES(MQRC_PMO_ERROR, MQPUT, hconn, hobj, &md, &gmo, 1, "x");
    GIVES(MQRC_BUFFER_ERROR, MQPUT, hconn, hobj, &md, &pmo, 1, NULL);
    GIVES(MQRC_BUFFER_LENGTH_ERROR, MQPUT, hconn, hobj, &md, &pmo, -1, "x");
    GIVES(MQRC_HOBJ_ERROR, MQPUT, hconn, closed, &md, &pmo, 1, "x");
    GIVES(MQRC_HOBJ_ERROR, MQGET, hconn, closed, &md, &gmo, sizeof buffer, buffer, &length);
    GIVES(MQRC_GMO_ERROR, MQGET, hconn, hobj, &md, NULL, sizeof buffer, buffer, &length);
    GIVES(MQRC_DATA_LENGTH_ERROR, MQGET, hconn, hobj, &md, &gmo, sizeof buffer, buffer, NULL);
    GIVES(MQRC_NO_MSG_AVAILABLE, MQGET, hconn, hobj, &md, &gmo, sizeof buffer, buffer, &length);
    GIVES(MQRC_SELECTOR_COUNT_ERROR, MQINQ, hconn, hobj, -1, &selector, 1, &length, 0, NULL);
    GIVES(MQRC_INT_ATTRS_ARRAY_ERROR, MQINQ, hconn, hobj, 1, &selector, 1, NULL, 0, NULL);
    GIVES(MQRC_SD_ERROR, MQSUB, hconn, NULL, &place, &place);
    GIVES(MQRC_STS_ERROR, MQSTAT, hconn, MQSTAT_TYPE_ASYNC_ERROR, NULL);
    GIVES(MQRC_CALLBACK_ROUTINE_ERROR, MQCB, hconn, MQOP_REGISTER, &cbd, hobj, &md, &gmo);
    GIVES(MQRC_OPERATION_ERROR, MQCTL, hconn, 77, &ctlo);
    GIVES(MQRC_HMSG_ERROR, MQDLTMH, hconn, &hmsg, &dmho);
    GIVES(MQRC_ENVIRONMENT_ERROR, MQBEGIN, hconn, NULL);

    /* With nowhere to report, a call is not made. */
    MQPUT(hconn, hobj, &md, &pmo, 1, "x", NULL, NULL);
    CHECK(attribute(hconn, hobj, MQIA_CURRENT_Q_DEPTH) == 0);

    message_over_the_channels_limit(hconn, hobj);
    other = hconn;
    OK(MQDISC, &hconn);
    GIVES(MQRC_HCONN_ERROR, MQCMIT, other);
    GIVES(MQRC_HCONN_ERROR, MQDISC, &other);
    GIVES(MQRC_HCONN_ERROR, MQDISC, NULL);
}
