/* Message handles, and the properties that travel in them. */
#include "check.h"

static MQHCONN hconn;

static MQHMSG new_handle(void) {
    MQCMHO cmho = {MQCMHO_DEFAULT};
    MQHMSG hmsg;
    OK(MQCRTMH, hconn, &cmho, &hmsg);
    return hmsg;
}

static void set(MQHMSG hmsg, char *text, MQLONG type, MQLONG length, void *value) {
    MQSMPO smpo = {MQSMPO_DEFAULT};
    MQPD pd = {MQPD_DEFAULT};
    MQCHARV name = varying(text);
    OK(MQSETMP, hconn, hmsg, &smpo, &name, &pd, type, length, value);
}

static int has(MQHMSG hmsg, char *text, MQLONG options, MQLONG type, MQLONG length, const void *value) {
    MQIMPO impo = {MQIMPO_DEFAULT};
    MQPD pd = {MQPD_DEFAULT};
    MQCHARV name = varying(text);
    MQLONG found = type, found_length, code, reason;
    char buffer[64];
    impo.Options = options;
    MQINQMP(hconn, hmsg, &impo, &name, &pd, &found, sizeof buffer, buffer, &found_length, &code, &reason);
    return reason == MQRC_NONE && found == type && found_length == length && memcmp(buffer, value, length) == 0;
}

static MQINT64 big = 1LL << 40;
static MQFLOAT64 half = 0.5;
static MQBOOL yes = 1;

static void check_all(MQHMSG hmsg) {
    CHECK(has(hmsg, "colour", 0, MQTYPE_STRING, 9, "<gr\xc3\xbcn> &"));
    CHECK(has(hmsg, "big", 0, MQTYPE_INT64, 8, &big));
    CHECK(has(hmsg, "big", MQIMPO_CONVERT_TYPE, MQTYPE_STRING, 13, "1099511627776"));
    CHECK(has(hmsg, "half", 0, MQTYPE_FLOAT64, 8, &half));
    CHECK(has(hmsg, "own.folder.yes", 0, MQTYPE_BOOLEAN, 4, &yes));
    CHECK(has(hmsg, "bytes", 0, MQTYPE_BYTE_STRING, 3, "\0\1\2"));
    CHECK(has(hmsg, "nothing", 0, MQTYPE_NULL, 0, ""));
}

static int count(MQHMSG hmsg) {
    MQIMPO impo = {MQIMPO_DEFAULT};
    MQPD pd = {MQPD_DEFAULT};
    MQCHARV all = varying("%");
    MQLONG type, length, code, reason;
    char buffer[64];
    impo.Options = MQIMPO_INQ_NEXT;
    for (int found = 0;; found++) {
        type = MQTYPE_AS_SET;
        MQINQMP(hconn, hmsg, &impo, &all, &pd, &type, sizeof buffer, buffer, &length, &code, &reason);
        if (reason == MQRC_PROPERTY_NOT_AVAILABLE) return found;
        CHECK(reason == MQRC_NONE);
    }
}

int main(void) {
    hconn = connect_with(0);
    MQHOBJ hobj = open_queue(hconn, QUEUE);
    MQHMSG sent = new_handle(), got = new_handle(), parsed = new_handle();
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    MQMHBO mhbo = {MQMHBO_DEFAULT};
    MQBMHO bmho = {MQBMHO_DEFAULT};
    MQDMPO dmpo = {MQDMPO_DEFAULT};
    MQDMHO dmho = {MQDMHO_DEFAULT};
    MQCHARV all = varying("%"), colour = varying("colour");
    char body[4], header[1024];
    MQLONG length;

    set(sent, "colour", MQTYPE_STRING, MQVL_NULL_TERMINATED, "<gr\xc3\xbcn> &");
    set(sent, "big", MQTYPE_INT64, 8, &big);
    set(sent, "half", MQTYPE_FLOAT64, 8, &half);
    set(sent, "own.folder.yes", MQTYPE_BOOLEAN, 4, &yes);
    set(sent, "bytes", MQTYPE_BYTE_STRING, 3, "\0\1\2");
    set(sent, "nothing", MQTYPE_NULL, 0, NULL);
    check_all(sent);
    CHECK(count(sent) == 6);

    memcpy(md.Format, MQFMT_STRING, sizeof md.Format);
    pmo.Version = MQPMO_VERSION_3;
    pmo.NewMsgHandle = sent;
    OK(MQPUT, hconn, hobj, &md, &pmo, 4, "body");
    /* The buffer needs room only for the body. */
    gmo.Version = MQGMO_VERSION_4;
    gmo.Options = MQGMO_PROPERTIES_IN_HANDLE;
    gmo.MsgHandle = got;
    OK(MQGET, hconn, hobj, &md, &gmo, sizeof body, body, &length);
    CHECK(length == 4 && memcmp(body, "body", 4) == 0 && memcmp(md.Format, MQFMT_STRING, 8) == 0);
    check_all(got);

    GIVES(MQRC_PROPERTY_VALUE_TOO_BIG, MQMHBUF, hconn, got, &mhbo, &all, &md, 8, header, &length);
    OK(MQMHBUF, hconn, got, &mhbo, &all, &md, sizeof header, header, &length);
    CHECK(memcmp(md.Format, MQFMT_RF_HEADER_2, 8) == 0);
    OK(MQBUFMH, hconn, parsed, &bmho, &md, length, header, &length);
    check_all(parsed);

    OK(MQDLTMP, hconn, parsed, &dmpo, &colour);
    GIVES(MQRC_PROPERTY_NOT_AVAILABLE, MQDLTMP, hconn, parsed, &dmpo, &colour);
    CHECK(count(parsed) == 5);
    OK(MQDLTMH, hconn, &sent, &dmho);
    GIVES(MQRC_HMSG_ERROR, MQPUT, hconn, hobj, &md, &pmo, 4, "body");
    OK(MQDISC, &hconn);
}
