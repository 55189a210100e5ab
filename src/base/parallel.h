/* Loops on several threads. */
#ifndef SPS_BASE_PARALLEL_H
#define SPS_BASE_PARALLEL_H

#include <stdint.h>

#include "base/error.h"
#include "base/team.h"

/* `worker` is below the thread count, and no two tasks run on the same worker at once. */
typedef void sps_task_fn(void *context, int64_t task, int worker);
typedef void sps_block_fn(void *context, int64_t begin, int count, int worker);

/* Turns 0 into the number of cores that the process may use, and refuses counts out of range. */
sps_status sps_resolve_threads(int *threads, sps_error *err);

/* Workers claim tasks one by one, from their own share and then from the others, which suits uneven work. A single task
 * runs on the calling thread. */
void sps_parallel_for(int threads, int64_t tasks, sps_task_fn *run, void *context);

/* Cuts [0, total) into near-equal blocks of at most `largest`, as many for each thread unless that would make them
 * smaller than `smallest`. */
void sps_parallel_blocks(int threads, int64_t total, int smallest, int largest, sps_block_fn *run, void *context);

#endif
