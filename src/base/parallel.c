#include "base/parallel.h"

#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/arith.h"

/* A forked child would wait for ever on the parent's pool, so the pool is ended first. It restarts on demand. */
static void end_pool(void) {
    omp_pause_resource_all(omp_pause_soft);
}

__attribute__((constructor)) static void survive_forks(void) {
    pthread_atfork(end_pool, NULL, NULL);
}

sps_status sps_resolve_threads(int *threads, sps_error *err) {
    if (*threads < 0 || *threads > SPS_MAX_THREADS)
        return sps_invalid(err, "threads: got %d, expected 1 to %d, or 0 for all cores", *threads, SPS_MAX_THREADS);
    if (*threads == 0)
        *threads = SPS_MIN(omp_get_num_procs(), SPS_MAX_THREADS);
    return SPS_OK;
}

void sps_parallel_for(int threads, int64_t tasks, sps_task_fn *run, void *context) {
    if (threads == 1 || tasks <= 1) {
        for (int64_t task = 0; task < tasks; task++)
            run(context, task, 0);
        return;
    }
    /* Each worker starts on a share of its own, so that from layer to layer the same rows stay in the same cache. */
    struct {
        _Alignas(64) atomic_int_least64_t next;
    } shares[SPS_MAX_THREADS];
    for (int share = 0; share < threads; share++)
        atomic_init(&shares[share].next, sps_share_start(tasks, share, threads));
        /* Always the whole team, even for a few tasks: libgomp allocates whenever the team's size changes. */
#pragma omp parallel num_threads(threads)
    for (int turn = 0, worker = omp_get_thread_num(); turn < threads; turn++) {
        const int share = (worker + turn) % threads;
        const int64_t end = sps_share_start(tasks, share + 1, threads);
        atomic_int_least64_t *next = &shares[share].next;
        for (int64_t task; atomic_load_explicit(next, memory_order_relaxed) < end &&
                           (task = atomic_fetch_add_explicit(next, 1, memory_order_relaxed)) < end;)
            run(context, task, worker);
    }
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
