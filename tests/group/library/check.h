/* What the C tests share. Each connects by the environment, and exits with 1 at its first failed check. */
#include <cmqc.h>
#include <cmqxc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define QUEUE "DEV.QUEUE.1"
#define TOPIC "dev/prices"

#define CHECK(holds) \
    do { \
        if (!(holds)) { \
            fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #holds); \
            exit(1); \
        } \
    } while (0)

/* Makes a call, which must end with this reason. */
#define GIVES(expected, call, ...) \
    do { \
        MQLONG code_ = -9, reason_ = -9; \
        call(__VA_ARGS__, &code_, &reason_); \
        if (reason_ != (expected) || (code_ == MQCC_OK) != (reason_ == MQRC_NONE)) { \
            fprintf(stderr, "%s:%d: %s gives %d, %d, not %s\n", __FILE__, __LINE__, #call, code_, reason_, #expected); \
            exit(1); \
        } \
    } while (0)

#define OK(call, ...) GIVES(MQRC_NONE, call, __VA_ARGS__)

static inline MQHCONN connect_with(MQLONG options) {
    MQCNO cno = {MQCNO_DEFAULT};
    MQHCONN hconn;
    cno.Options = options;
    OK(MQCONNX, "", &cno, &hconn);
    return hconn;
}

static inline MQHOBJ open_queue(MQHCONN hconn, const char *name) {
    MQOD od = {MQOD_DEFAULT};
    MQHOBJ hobj;
    strcpy(od.ObjectName, name);
    OK(MQOPEN, hconn, &od, MQOO_INPUT_SHARED | MQOO_OUTPUT | MQOO_INQUIRE | MQOO_SET, &hobj);
    return hobj;
}

static inline void put_text(MQHCONN hconn, MQHOBJ hobj, MQLONG options, char *text) {
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    memcpy(md.Format, MQFMT_STRING, sizeof md.Format);
    md.Persistence = MQPER_PERSISTENT;
    pmo.Options = options;
    OK(MQPUT, hconn, hobj, &md, &pmo, strlen(text), text);
}

/* Whether the next message, which is waited for, has this text. */
static inline int gets_text(MQHCONN hconn, MQHOBJ hobj, MQLONG options, const char *text) {
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    char buffer[256];
    MQLONG length;
    gmo.Options = options | MQGMO_WAIT | MQGMO_NO_PROPERTIES;
    gmo.WaitInterval = MQWI_UNLIMITED;
    OK(MQGET, hconn, hobj, &md, &gmo, sizeof buffer, buffer, &length);
    return (size_t)length == strlen(text) && memcmp(buffer, text, length) == 0;
}

static inline MQLONG attribute(MQHCONN hconn, MQHOBJ hobj, MQLONG selector) {
    MQLONG value;
    OK(MQINQ, hconn, hobj, 1, &selector, 1, &value, 0, NULL);
    return value;
}

static inline MQCHARV varying(char *text) {
    MQCHARV result = {MQCHARV_DEFAULT};
    result.VSPtr = text;
    result.VSLength = MQVS_NULL_TERMINATED;
    return result;
}

static inline void publish(MQHCONN hconn, MQLONG options, char *text) {
    MQOD od = {MQOD_DEFAULT};
    MQHOBJ hobj;
    od.Version = MQOD_VERSION_4;
    od.ObjectType = MQOT_TOPIC;
    od.ObjectString = varying(TOPIC);
    OK(MQOPEN, hconn, &od, MQOO_OUTPUT, &hobj);
    put_text(hconn, hobj, options, text);
    OK(MQCLOSE, hconn, &hobj, MQCO_NONE);
}

static inline MQHOBJ subscribe(MQHCONN hconn, MQLONG options, MQHOBJ *hobj) {
    MQSD sd = {MQSD_DEFAULT};
    MQHOBJ hsub;
    char resolved[32];
    sd.Options = options;
    sd.ObjectString = varying(TOPIC);
    if (options & MQSO_DURABLE) sd.SubName = varying("kept");
    sd.ResObjectString.VSPtr = resolved;
    sd.ResObjectString.VSBufSize = sizeof resolved;
    OK(MQSUB, hconn, &sd, hobj, &hsub);
    CHECK(!(options & MQSO_RESUME) || sd.Options & MQSO_MANAGED);
    CHECK(sd.ResObjectString.VSLength == strlen(TOPIC) && memcmp(resolved, TOPIC, strlen(TOPIC)) == 0);
    return hsub;
}
