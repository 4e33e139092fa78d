/* Every version of the structures, each in memory of just its length, so that valgrind sees any access past it. */
#include "check.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void *of_version(const void *defaults, const size_t *lengths, size_t index) {
    MQLONG *copy = memcpy(malloc(lengths[index]), defaults, lengths[index]);
    copy[1] = index + 1;
    return copy;
}

/* The lengths are those of IBM's 64-bit Linux client. */
static const size_t MD[] = {324, 364}, OD[] = {168, 208, 344, 424}, PMO[] = {128, 160, 184}, GMO[] = {72, 80, 100, 112},
                    CNO[] = {12, 24, 152, 168, 200, 224, 256, 272};

int main(void) {
    const MQMD default_md = {MQMD_DEFAULT};
    const MQOD default_od = {MQOD_DEFAULT};
    const MQPMO default_pmo = {MQPMO_DEFAULT};
    const MQGMO default_gmo = {MQGMO_DEFAULT};
    const MQCNO default_cno = {MQCNO_DEFAULT};
    CHECK(sizeof(MQMD) == MD[1] && sizeof(MQOD) == OD[3] && sizeof(MQPMO) == PMO[2] && sizeof(MQGMO) == GMO[3]);
    CHECK(sizeof(MQCNO) == CNO[7]);

    for (size_t at = 0; at < COUNT(CNO); at++) {
        MQCNO *cno = of_version(&default_cno, CNO, at);
        MQOD *od = of_version(&default_od, OD, at % COUNT(OD));
        MQMD *sent = of_version(&default_md, MD, at % COUNT(MD)), *got = of_version(&default_md, MD, at / 4);
        MQPMO *pmo = of_version(&default_pmo, PMO, at % COUNT(PMO));
        MQGMO *gmo = of_version(&default_gmo, GMO, at % COUNT(GMO));
        char *buffer = malloc(5);
        MQHCONN hconn;
        MQHOBJ hobj;
        MQLONG length;

        OK(MQCONNX, "", cno, &hconn);
        strcpy(od->ObjectName, QUEUE);
        OK(MQOPEN, hconn, od, MQOO_OUTPUT | MQOO_INPUT_SHARED, &hobj);
        OK(MQPUT, hconn, hobj, sent, pmo, 5, "first");
        CHECK(strncmp(pmo->ResolvedQName, QUEUE " ", sizeof QUEUE) == 0);
        GIVES(MQRC_TRUNCATED_MSG_FAILED, MQGET, hconn, hobj, got, gmo, 2, buffer, &length);
        CHECK(length == 5);
        OK(MQGET, hconn, hobj, got, gmo, 5, buffer, &length);
        CHECK(memcmp(buffer, "first", 5) == 0 && memcmp(got->MsgId, sent->MsgId, sizeof got->MsgId) == 0);
        CHECK(got->Version == (MQLONG)at / 4 + 1);
        OK(MQPUT1, hconn, od, sent, pmo, 6, "second");
        CHECK(gets_text(hconn, hobj, 0, "second"));
        OK(MQCLOSE, hconn, &hobj, MQCO_NONE);
        OK(MQDISC, &hconn);
        free(cno), free(od), free(sent), free(got), free(pmo), free(gmo), free(buffer);
    }
}
