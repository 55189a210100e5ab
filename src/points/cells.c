#include "points/cells.h"

#include <string.h>

#include "base/sort.h"

enum { BLOCK = 1 << 15 };

typedef struct {
    const int32_t *cells;
    ptrdiff_t axes;
    sps_sorted sorted, spare; /* the order holds one sample's points */
    int32_t low[SPS_MAX_AXES];
    int bits[SPS_MAX_AXES];
    int first_axis, end_axis; /* those in the keys */
} sorter;

static inline void measure(sorter *job, int axes, int count) {
    int32_t low[SPS_MAX_AXES], high[SPS_MAX_AXES];
    for (int axis = 0; axis < axes; axis++)
        low[axis] = high[axis] = job->cells[job->sorted.order[0] * job->axes + axis];
    for (int i = 1; i < count; i++) {
        const int32_t *cell = job->cells + (ptrdiff_t)job->sorted.order[i] * axes;
        for (int axis = 0; axis < axes; axis++) {
            low[axis] = SPS_MIN(cell[axis], low[axis]);
            high[axis] = SPS_MAX(cell[axis], high[axis]);
        }
    }
    for (int axis = 0; axis < axes; axis++) {
        job->low[axis] = low[axis];
        job->bits[axis] =
            high[axis] > low[axis] ? 64 - __builtin_clzll((uint64_t)((int64_t)high[axis] - low[axis])) : 0;
    }
}

static inline uint64_t key_of(const sorter *job, int64_t item, int first_axis, int end_axis) {
    const int32_t *cell = job->cells + job->sorted.order[item] * job->axes;
    uint64_t key = 0;
    for (int axis = end_axis - 1; axis >= first_axis; axis--)
        key = key << job->bits[axis] | (uint64_t)((int64_t)cell[axis] - job->low[axis]);
    return key;
}

SPS_WIDE_VECTORS static void make_keys(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const sorter job = *(const sorter *)context;
    const bool is_usual = job.first_axis == 0 && job.end_axis == 3;
    for (int64_t i = first; i < first + count; i++)
        job.sorted.keys[i] = is_usual ? key_of(&job, i, 0, 3) : key_of(&job, i, job.first_axis, job.end_axis);
}

/* Sorts by as many further axes as fit one key. Far outliers take several rounds. */
static void sort_by_next_axes(sorter *job, int count, int threads) {
    int bits = 0;
    for (job->first_axis = job->end_axis; job->end_axis < job->axes && bits + job->bits[job->end_axis] <= 55;)
        bits += job->bits[job->end_axis++];
    sps_parallel_blocks(threads, count, BLOCK, BLOCK, make_keys, job);
    sps_sort_pairs(job->sorted, job->spare, count, bits, threads);
}

static void group_sample(sorter *job, sps_cell_groups *groups, int first, int count, int threads) {
    const int32_t *points = job->sorted.order = groups->points + first;
    int rounds = 0, cells = groups->count;
    if (job->axes == 3)
        measure(job, 3, count);
    else
        measure(job, (int)job->axes, count);
    for (job->end_axis = 0; job->end_axis < job->axes; rounds++)
        sort_by_next_axes(job, count, threads);
    groups->starts[cells++] = first;
    for (int i = 1; i < count; i++) {
        groups->starts[cells] = first + i;
        cells += rounds == 1 ? job->sorted.keys[i] != job->sorted.keys[i - 1]
                             : memcmp(job->cells + points[i] * job->axes, job->cells + points[i - 1] * job->axes,
                                      (size_t)job->axes * sizeof *job->cells) != 0;
    }
    groups->count = cells;
}

sps_status sps_group_by_cell(sps_call *call, const int32_t *cells, int axes, sps_splits samples,
                             sps_cell_groups *groups) {
    const int64_t total = samples.at[samples.count];
    sorter job = {cells, axes};
    *groups = (sps_cell_groups){0};
    SPS_TRY(SPS_SCRATCH(call, groups->points, total));
    SPS_TRY(SPS_SCRATCH(call, groups->starts, total + 1));
    SPS_TRY(SPS_NEW(&call->arena, groups->samples, samples.count + 1, call->err));
    SPS_TRY(SPS_SCRATCH(call, job.sorted.keys, total));
    SPS_TRY(sps_sorted_create(&call->arena, total, &job.spare, call->err));
    int kept = 0;
    for (int sample = 0; sample < samples.count; sample++) {
        const int first = kept;
        for (int64_t point = samples.at[sample]; point < samples.at[sample + 1]; point++) {
            groups->points[kept] = (int32_t)point;
            kept += cells[point * axes] != SPS_NO_CELL;
        }
        if (kept > first)
            group_sample(&job, groups, first, kept - first, call->threads);
        groups->samples[sample + 1] = groups->count;
    }
    groups->starts[groups->count] = kept;
    return SPS_OK;
}
