#include "geometry/octree/cells.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>

#include "base/parallel.h"
#include "tensor/matrix.h"

enum { BATCH = 128, BLOCK = 64 * BATCH };

typedef struct {
    const sps_cells *cells;
    const sps_bounds *box;
    int depth;
    atomic_bool has_stray;
} scale_job;

static bool is_within(const sps_bounds *box, const double *point) {
    return (point[0] >= box->min[0]) & (point[0] <= box->max[0]) & (point[1] >= box->min[1]) &
           (point[1] <= box->max[1]) & (point[2] >= box->min[2]) & (point[2] <= box->max[2]);
}

/* The loop runs over coordinates, not points, with the box repeated beside them, so that it is vectorised. */
static void scale_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    scale_job *job = context;
    const int depth = job->depth;
    const float factor = (float)(1 << depth) / sps_bounds_side(job->box), last = sps_last_place(depth);
    double values[3 * BATCH], low[3 * BATCH] = {0}, high[3 * BATCH] = {0};
    int cells[3 * BATCH] = {0};
    for (int i = 0; i < 3 * SPS_MIN(count, BATCH); i++) {
        low[i] = job->box->min[i % 3];
        high[i] = job->box->max[i % 3];
    }
    for (int64_t begin = first; begin < first + count; begin += BATCH) {
        const int length = (int)SPS_MIN(first + count - begin, BATCH);
        float *restrict scaled = job->cells->scaled[begin];
        int strays = 0;
        sps_cast_rows(&job->cells->points->xyz, begin, length, SPS_F64, values);
        for (int i = 0; i < 3 * length; i++) {
            const float above = (float)(values[i] - low[i]), below = (float)(high[i] - values[i]),
                        place = above * factor;
            const int is_within = (above >= 0) & (below >= 0);
            strays |= !is_within;
            scaled[i] = (is_within & (place < last)) ? place : last;
            cells[i] = (int)scaled[i];
        }
        if (strays) {
            job->has_stray = true;
            return;
        }
        uint64_t *codes = job->cells->sorted.keys + begin;
        for (const int *cell = cells; cell < cells + 3 * (ptrdiff_t)length; cell += 3)
            *codes++ = sps_morton(cell[0], cell[1], cell[2]);
    }
}

static sps_status report_stray(const sps_cells *cells, const sps_bounds *box, sps_error *err) {
    double point[3];
    int index = -1;
    do
        sps_cast_rows(&cells->points->xyz, ++index, 1, SPS_F64, point);
    while (is_within(box, point));
    return sps_invalid(
        err, "point %d is at (%.10g, %.10g, %.10g), outside the box from (%.9g, %.9g, %.9g) to (%.9g, %.9g, %.9g)",
        index, point[0], point[1], point[2], box->min[0], box->min[1], box->min[2], box->max[0], box->max[1],
        box->max[2]);
}

/* Two codes that follow each other part on the level of their highest differing bit, and stay apart below it. */
static void list_cells(sps_cells *cells, int depth) {
    uint64_t *codes = cells->sorted.keys, previous = UINT64_MAX;
    int count = 0, parting[SPS_MAX_OCTREE_DEPTH + 1] = {0};
    for (int i = 0; i < cells->count; i++) {
        const uint64_t code = codes[i];
        codes[count] = code;
        cells->firsts[count] = i;
        count += code != previous;
        previous = code;
    }
    cells->firsts[count] = cells->count;
    for (int i = 1; i < count; i++)
        parting[depth - (63 - __builtin_clzll(codes[i] ^ codes[i - 1])) / 3]++;
    for (int level = 0, total = count > 0; level <= depth; level++)
        cells->occupied[level] = total += parting[level];
}

sps_status sps_cells_sort(sps_cells *cells, const sps_bounds *box, int depth, sps_sorted spare, int threads,
                          sps_error *err) {
    const float side = sps_bounds_side(box);
    if (!(box->min[0] <= box->max[0] && box->min[1] <= box->max[1] && box->min[2] <= box->max[2] && side > 1e-30F &&
          side <= FLT_MAX))
        return sps_invalid(err, "box: got (%g, %g, %g) to (%g, %g, %g), expected a finite one that is not empty",
                           box->min[0], box->min[1], box->min[2], box->max[0], box->max[1], box->max[2]);
    scale_job job = {cells, box, depth, false};
    sps_parallel_blocks(threads, cells->count, BLOCK / 4, BLOCK, scale_block, &job);
    if (job.has_stray)
        return report_stray(cells, box, err);
    sps_sort_keys(cells->sorted, spare, cells->count, 3 * depth);
    list_cells(cells, depth);
    return SPS_OK;
}
