/* Prints the name of the member that it reaches, or the reason why not.
 *
 * Arguments: a queue manager's name; then perhaps a user and a password; then perhaps a channel and its address. */
#include "check.h"

int main(int count, char **arguments) {
    MQCNO cno = {MQCNO_DEFAULT};
    MQCSP csp = {MQCSP_DEFAULT};
    MQCD cd = {MQCD_CLIENT_CONN_DEFAULT};
    MQOD od = {MQOD_DEFAULT};
    MQHCONN hconn;
    MQHOBJ hobj;
    MQLONG code, reason, selector = MQCA_Q_MGR_NAME;
    char name[MQ_Q_MGR_NAME_LENGTH + 1] = "";

    cno.Version = MQCNO_VERSION_5;
    if (count > 3) {
        csp.AuthenticationType = MQCSP_AUTH_USER_ID_AND_PWD;
        csp.CSPUserIdLength = strlen(csp.CSPUserIdPtr = arguments[2]);
        csp.CSPPasswordLength = strlen(csp.CSPPasswordPtr = arguments[3]);
        cno.SecurityParmsPtr = &csp;
    }
    if (count > 5) {
        strcpy(cd.ChannelName, arguments[4]);
        strcpy(cd.ConnectionName, arguments[5]);
        cno.ClientConnPtr = &cd;
    }
    MQCONNX(arguments[1], &cno, &hconn, &code, &reason);
    if (code == MQCC_FAILED) {
        printf("%d", reason);
        return 0;
    }
    od.ObjectType = MQOT_Q_MGR;
    OK(MQOPEN, hconn, &od, MQOO_INQUIRE, &hobj);
    OK(MQINQ, hconn, hobj, 1, &selector, 0, NULL, MQ_Q_MGR_NAME_LENGTH, name);
    printf("%s", strtok(name, " "));
    OK(MQDISC, &hconn);
}
