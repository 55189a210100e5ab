#include "base/parallel.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/arith.h"

sps_status sps_resolve_threads(int *threads, sps_error *err) {
    if (*threads < 0 || *threads > SPS_MAX_THREADS)
        return sps_invalid(err, "threads: got %d, expected 1 to %d, or 0 for all cores", *threads, SPS_MAX_THREADS);
    cpu_set_t allowed; /* too small only on a machine of over a thousand cores */
    if (*threads == 0)
        *threads = sched_getaffinity(0, sizeof allowed, &allowed) ? SPS_MAX_THREADS
                                                                  : SPS_MIN(CPU_COUNT(&allowed), SPS_MAX_THREADS);
    return SPS_OK;
}

/* Each worker starts on a share of its own, so that from layer to layer the same rows stay in the same cache. */
typedef struct {
    int threads;
    int64_t tasks;
    sps_task_fn *run;
    void *context;
    struct {
        _Alignas(64) atomic_int_least64_t next;
    } shares[SPS_MAX_THREADS];
} task_job;

static void take_tasks(void *context, int worker) {
    task_job *job = context;
    for (int turn = 0; turn < job->threads; turn++) {
        const int share = (worker + turn) % job->threads;
        const int64_t end = sps_share_start(job->tasks, share + 1, job->threads);
        atomic_int_least64_t *next = &job->shares[share].next;
        for (int64_t task; atomic_load_explicit(next, memory_order_relaxed) < end &&
                           (task = atomic_fetch_add_explicit(next, 1, memory_order_relaxed)) < end;)
            job->run(job->context, task, worker);
    }
}

void sps_parallel_for(int threads, int64_t tasks, sps_task_fn *run, void *context) {
    if (threads == 1 || tasks <= 1) {
        for (int64_t task = 0; task < tasks; task++)
            run(context, task, 0);
        return;
    }
    task_job job; /* not cleared: most of its shares are not used */
    job.threads = (int)SPS_MIN(threads, tasks);
    job.tasks = tasks;
    job.run = run;
    job.context = context;
    for (int share = 0; share < job.threads; share++)
        atomic_init(&job.shares[share].next, sps_share_start(tasks, share, job.threads));
    sps_team_run(threads, job.threads, take_tasks, &job);
}

typedef struct {
    int64_t total, blocks;
    sps_block_fn *run;
    void *context;
} block_job;

static void run_block(void *context, int64_t block, int worker) {
    const block_job *job = context;
    const int64_t begin = sps_share_start(job->total, block, job->blocks);
    job->run(job->context, begin, (int)(sps_share_start(job->total, block + 1, job->blocks) - begin), worker);
}

void sps_parallel_blocks(int threads, int64_t total, int smallest, int largest, sps_block_fn *run, void *context) {
    const int64_t fewest = SPS_CEIL_DIV(total, largest);
    const int64_t balanced = SPS_MIN(SPS_ROUND_UP(fewest, threads), total / smallest);
    block_job job = {total, SPS_MAX(fewest, balanced), run, context};
    sps_parallel_for(threads, job.blocks, run_block, &job);
}
