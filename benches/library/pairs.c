/* Puts and gets as many messages of 1 KB as its argument says, and prints the seconds of CPU that it took. */
#include <time.h>

#include "../../tests/group/library/check.h"

int main(int count, char **arguments) {
    static char body[1024];
    MQHCONN hconn = connect_with(0);
    MQHOBJ hobj = open_queue(hconn, QUEUE);
    clock_t start = clock();
    CHECK(count == 2);
    for (int left = atoi(arguments[1]); left > 0; left--) {
        MQMD sent = {MQMD_DEFAULT}, got = {MQMD_DEFAULT};
        MQPMO pmo = {MQPMO_DEFAULT};
        MQGMO gmo = {MQGMO_DEFAULT};
        MQLONG length;
        OK(MQPUT, hconn, hobj, &sent, &pmo, sizeof body, body);
        OK(MQGET, hconn, hobj, &got, &gmo, sizeof body, body, &length);
    }
    printf("%f", (double)(clock() - start) / CLOCKS_PER_SEC);
    OK(MQDISC, &hconn);
}
