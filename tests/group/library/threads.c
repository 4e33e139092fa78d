/* Handles among threads, and across a fork. */
#include <dirent.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { THREADS = 4, EACH = 20 };

static MQHCONN own, shared;
static MQHOBJ queue;

static void *put_some(void *unused) {
    GIVES(MQRC_HCONN_ERROR, MQCMIT, own);
    for (int at = 0; at < EACH; at++) put_text(shared, queue, MQPMO_SYNCPOINT, "work");
    return unused;
}

static int thread_count(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (struct dirent *task; (task = readdir(tasks));) count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

int main(void) {
    pthread_t threads[THREADS];
    int status;
    own = connect_with(MQCNO_HANDLE_SHARE_NONE);
    shared = connect_with(MQCNO_HANDLE_SHARE_BLOCK);
    queue = open_queue(shared, QUEUE);
    CHECK(thread_count() == 1);

    for (int at = 0; at < THREADS; at++) pthread_create(&threads[at], NULL, put_some, NULL);
    for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);

    /* The child has none of the parent's connections, and can't disturb its unit of work. */
    if (fork() == 0) {
        GIVES(MQRC_HCONN_ERROR, MQBACK, shared);
        MQHCONN hconn = connect_with(0);
        put_text(hconn, open_queue(hconn, "DEV.QUEUE.2"), 0, "from the child");
        OK(MQDISC, &hconn);
        /* At an exit, valgrind would count the parent's buffers as lost. */
        return execlp("true", "true", NULL);
    }
    CHECK(wait(&status) > 0 && status == 0);
    OK(MQCMIT, shared);
    CHECK(attribute(shared, queue, MQIA_CURRENT_Q_DEPTH) == THREADS * EACH);
    CHECK(gets_text(own, open_queue(own, "DEV.QUEUE.2"), 0, "from the child"));
    OK(MQDISC, &own);
    OK(MQDISC, &shared);
}
