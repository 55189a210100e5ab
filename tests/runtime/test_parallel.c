/* Loops on a team of threads, with more threads than cores, and with pauses in which the helpers fall asleep. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/parallel.h"
#include "support/testing.h"

enum { MOST_TASKS = 40, MOST_THREADS = 9, CALLERS = 3 };

typedef struct {
    int threads, round;
    int runs[MOST_TASKS]; /* not atomic: the loop must order them */
    int busy[MOST_THREADS];
    atomic_int faults, helped;
} tally;

static void count_inner(void *context, int64_t task, int worker) {
    (void)task, (void)worker;
    ++*(atomic_int *)context;
}

static void count_task(void *context, int64_t task, int worker) {
    tally *own = context;
    atomic_int inner = 0;
    own->faults += worker >= own->threads || own->busy[worker]++ != 0;
    own->helped += worker > 0;
    sps_parallel_for(2, 3, count_inner, &inner);
    if (own->round % 50 == 0 && task == 1)
        usleep(1000);
    own->runs[task] += inner == 3;
    own->busy[worker]--;
}

static void *run_rounds(void *context) {
    tally *own = context;
    for (own->round = 0; own->round < 2000; own->round++) {
        const int tasks = own->round * 7 % MOST_TASKS;
        own->threads = 1 + own->round % MOST_THREADS;
        memset(own->runs, 0, sizeof own->runs);
        sps_parallel_for(own->threads, tasks, count_task, own);
        for (int task = 0; task < MOST_TASKS; task++)
            own->faults += own->runs[task] != (task < tasks);
        if (own->round % 200 == 0)
            usleep(4000);
    }
    return NULL;
}

TEST(each_task_runs_once_on_a_worker_of_its_own) {
    static tally tallies[CALLERS];
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&callers[i], NULL, run_rounds, &tallies[i]), 0);
    for (int i = 0; i < CALLERS; i++) {
        assert_int_equal(pthread_join(callers[i], NULL), 0);
        assert_int_equal(tallies[i].faults, 0);
        assert_true(tallies[i].helped > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(each_task_runs_once_on_a_worker_of_its_own)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
