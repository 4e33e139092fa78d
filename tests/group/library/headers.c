/* Includes every header, and prints the name of a reason code. */
#include <cmqbc.h>
#include <cmqc.h>
#include <cmqcfc.h>
#include <cmqstrc.h>
#include <cmqxc.h>
#include <stdio.h>

int main(void) {
    printf("%s", MQRC_STR(2033));
}
