#include "points/cells.h"

#include <string.h>

#include "base/sort.h"

typedef struct {
    const int32_t *cells;
    ptrdiff_t axes;
    sps_sorted sorted, spare;
    int32_t low[SPS_MAX_AXES];
    int bits[SPS_MAX_AXES];
} sorter;

static void measure(sorter *job, const int32_t *points, int count) {
    for (int axis = 0; axis < job->axes; axis++) {
        int32_t low = INT32_MAX, high = INT32_MIN;
        for (int i = 0; i < count; i++) {
            const int32_t cell = job->cells[points[i] * job->axes + axis];
            low = SPS_MIN(cell, low);
            high = SPS_MAX(cell, high);
        }
        job->low[axis] = low;
        job->bits[axis] = high > low ? 64 - __builtin_clzll((uint64_t)((int64_t)high - low)) : 0;
    }
}

/* Sorts by as many axes from `first` on as fit one key, and gives the next. Far outliers take several rounds. */
static int sort_by_axes(const sorter *job, int first, int32_t *points, int count) {
    int end = first, bits = 0, shifts[SPS_MAX_AXES];
    for (; end < job->axes && bits + job->bits[end] <= 55; end++) {
        shifts[end] = bits;
        bits += job->bits[end];
    }
    for (int i = 0; i < count; i++) {
        const int32_t *cell = job->cells + points[i] * job->axes;
        uint64_t key = 0;
        for (int axis = first; axis < end; axis++)
            key |= (uint64_t)((int64_t)cell[axis] - job->low[axis]) << shifts[axis];
        job->sorted.keys[i] = key;
    }
    sps_sort_keys(job->sorted, job->spare, count, SPS_MAX(bits, 1));
    const bool is_unbroken = first == 0 && points[count - 1] - points[0] == count - 1;
    for (int i = 0; i < count; i++)
        job->sorted.order[i] = is_unbroken ? points[0] + job->sorted.order[i] : points[job->sorted.order[i]];
    memcpy(points, job->sorted.order, (size_t)count * sizeof *points);
    return end;
}

static void group_sample(sorter *job, sps_cell_groups *groups, int first, int count) {
    int32_t *points = groups->points + first;
    int rounds = 0, cells = groups->count;
    measure(job, points, count);
    for (int axis = 0; axis < job->axes; rounds++)
        axis = sort_by_axes(job, axis, points, count);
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
    SPS_TRY(sps_sorted_create(&call->arena, total, &job.sorted, call->err));
    SPS_TRY(sps_sorted_create(&call->arena, total, &job.spare, call->err));
    int kept = 0;
    for (int sample = 0; sample < samples.count; sample++) {
        const int first = kept;
        for (int64_t point = samples.at[sample]; point < samples.at[sample + 1]; point++) {
            groups->points[kept] = (int32_t)point;
            kept += cells[point * axes] != SPS_NO_CELL;
        }
        if (kept > first)
            group_sample(&job, groups, first, kept - first);
        groups->samples[sample + 1] = groups->count;
    }
    groups->starts[groups->count] = kept;
    return SPS_OK;
}
