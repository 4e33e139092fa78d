/*
 * Answers one request in one unit of work. To "Hello" with the property name = "Ada" it replies "Hello, Ada".
 *
 *   cc -o respond respond.c -I"$MQ_INSTALLATION_PATH/inc" -L"$MQ_INSTALLATION_PATH/lib64" -lmqm
 *   MQSERVER='DEV.APP.SVRCONN/TCP/localhost(1414)' ./respond DEV.QUEUE.1
 *
 * If the group has passwords, set MQ_USER and MQ_PASSWORD.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmqc.h>

static MQLONG completion, reason;

/* When a program ends without MQDISC, its unit of work is backed out. */
static void check(const char *call) {
    if (completion != MQCC_OK) {
        fprintf(stderr, "%s: reason %d\n", call, (int)reason);
        exit(EXIT_FAILURE);
    }
}

static MQHCONN connect_to_server(void) {
    MQCNO options = {MQCNO_DEFAULT};
    MQCSP credentials = {MQCSP_DEFAULT};
    char *user = getenv("MQ_USER"), *password = getenv("MQ_PASSWORD");
    if (user && password) {
        credentials.AuthenticationType = MQCSP_AUTH_USER_ID_AND_PWD;
        credentials.CSPUserIdPtr = user;
        credentials.CSPUserIdLength = (MQLONG)strlen(user);
        credentials.CSPPasswordPtr = password;
        credentials.CSPPasswordLength = (MQLONG)strlen(password);
        options.Version = MQCNO_VERSION_5;
        options.SecurityParmsPtr = &credentials;
    }
    MQCHAR48 any_manager = "";
    MQHCONN connection;
    MQCONNX(any_manager, &options, &connection, &completion, &reason);
    check("MQCONNX");
    return connection;
}

static MQHMSG new_properties(MQHCONN connection) {
    MQCMHO options = {MQCMHO_DEFAULT};
    MQHMSG properties;
    MQCRTMH(connection, &options, &properties, &completion, &reason);
    check("MQCRTMH");
    return properties;
}

static MQLONG get_property(MQHCONN connection, MQHMSG properties, char *name, char *value, MQLONG room) {
    MQIMPO options = {MQIMPO_DEFAULT};
    MQPD descriptor = {MQPD_DEFAULT};
    MQCHARV key = {.VSPtr = name, .VSLength = MQVS_NULL_TERMINATED, .VSCCSID = MQCCSI_APPL};
    MQLONG type = MQTYPE_STRING, length;
    options.Options = MQIMPO_CONVERT_TYPE;
    MQINQMP(connection, properties, &options, &key, &descriptor, &type, room, value, &length, &completion, &reason);
    check("MQINQMP");
    return length;
}

static void set_property(MQHCONN connection, MQHMSG properties, char *name, char *value) {
    MQSMPO options = {MQSMPO_DEFAULT};
    MQPD descriptor = {MQPD_DEFAULT};
    MQCHARV key = {.VSPtr = name, .VSLength = MQVS_NULL_TERMINATED, .VSCCSID = MQCCSI_APPL};
    MQSETMP(connection, properties, &options, &key, &descriptor, MQTYPE_STRING, MQVL_NULL_TERMINATED, value,
            &completion, &reason);
    check("MQSETMP");
}

int main(int argc, char **argv) {
    if (argc != 2 || strlen(argv[1]) > MQ_Q_NAME_LENGTH) {
        fputs("usage: respond QUEUE\n", stderr);
        return EXIT_FAILURE;
    }
    MQHCONN connection = connect_to_server();

    MQOD source = {MQOD_DEFAULT};
    MQHOBJ requests;
    memcpy(source.ObjectName, argv[1], strlen(argv[1]));
    MQOPEN(connection, &source, MQOO_INPUT_SHARED | MQOO_FAIL_IF_QUIESCING, &requests, &completion, &reason);
    check("MQOPEN");

    MQMD request = {MQMD_DEFAULT};
    MQGMO get = {MQGMO_DEFAULT};
    char greeting[1024], name[256];
    MQLONG greeting_length;
    request.CodedCharSetId = 1208; /* UTF-8 */
    get.Version = MQGMO_VERSION_4;
    get.Options = MQGMO_SYNCPOINT | MQGMO_WAIT | MQGMO_CONVERT | MQGMO_PROPERTIES_IN_HANDLE | MQGMO_FAIL_IF_QUIESCING;
    get.WaitInterval = 30000;
    get.MsgHandle = new_properties(connection);
    MQGET(connection, requests, &request, &get, sizeof greeting, greeting, &greeting_length, &completion, &reason);
    check("MQGET");
    MQLONG name_length = get_property(connection, get.MsgHandle, "name", name, sizeof name);

    MQOD destination = {MQOD_DEFAULT};
    memcpy(destination.ObjectName, request.ReplyToQ, MQ_Q_NAME_LENGTH);
    memcpy(destination.ObjectQMgrName, request.ReplyToQMgr, MQ_Q_MGR_NAME_LENGTH);

    MQMD reply = {MQMD_DEFAULT};
    reply.MsgType = MQMT_REPLY;
    reply.Persistence = request.Persistence;
    reply.CodedCharSetId = 1208;
    memcpy(reply.Format, MQFMT_STRING, MQ_FORMAT_LENGTH);
    memcpy(reply.CorrelId, request.MsgId, MQ_CORREL_ID_LENGTH);

    MQPMO put = {MQPMO_DEFAULT};
    put.Version = MQPMO_VERSION_3;
    put.Options = MQPMO_SYNCPOINT;
    put.NewMsgHandle = new_properties(connection);
    set_property(connection, put.NewMsgHandle, "responder", "C");

    char text[sizeof greeting + sizeof ", " + sizeof name];
    int length = snprintf(text, sizeof text, "%.*s, %.*s", (int)greeting_length, greeting, (int)name_length, name);
    MQPUT1(connection, &destination, &reply, &put, length, text, &completion, &reason);
    check("MQPUT1");

    MQCMIT(connection, &completion, &reason);
    check("MQCMIT");
    MQDISC(&connection, &completion, &reason);
    check("MQDISC");
    return EXIT_SUCCESS;
}
