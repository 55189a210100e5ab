#include "geometry/octree/cells.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>

#include "base/parallel.h"
#include "tensor/matrix.h"

enum { BATCH = 512, BLOCK = 16 * BATCH };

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

static void scale_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    scale_job *job = context;
    const sps_bounds box = *job->box;
    const int depth = job->depth;
    const float factor = (float)(1 << depth) / sps_bounds_side(&box);
    for (int64_t begin = first; begin < first + count; begin += BATCH) {
        const int length = (int)SPS_MIN(first + count - begin, BATCH);
        double points[BATCH][3];
        float(*scaled)[3] = job->cells->scaled + begin;
        bool within = true;
        sps_cast_rows(&job->cells->points->xyz, begin, length, SPS_F64, points);
        for (int i = 0; i < length; i++)
            within &= is_within(&box, points[i]);
        if (!within) {
            job->has_stray = true;
            return;
        }
        for (int i = 0; i < length; i++)
            for (int axis = 0; axis < 3; axis++)
                scaled[i][axis] = sps_to_cells(&box, axis, points[i][axis], factor, depth);
        uint64_t *codes = job->cells->sorted.keys + begin;
        for (int i = 0; i < length; i++)
            codes[i] = sps_morton((int)scaled[i][0], (int)scaled[i][1], (int)scaled[i][2]);
    }
}

static sps_status report_stray(const sps_cells *cells, const sps_bounds *box, sps_error *err) {
    double point[3];
    int index = -1;
    do
        sps_cast_rows(&cells->points->xyz, ++index, 1, SPS_F64, point);
    while (is_within(box, point));
    return sps_invalid(err, "point %d is at (%.9g, %.9g, %.9g), outside the box from (%g, %g, %g) to (%g, %g, %g)",
                       index, point[0], point[1], point[2], box->min[0], box->min[1], box->min[2], box->max[0],
                       box->max[1], box->max[2]);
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
    sps_parallel_blocks(threads, cells->count, BLOCK, BLOCK, scale_block, &job);
    if (job.has_stray)
        return report_stray(cells, box, err);
    sps_sort_keys(cells->sorted, spare, cells->count, 3 * depth);
    list_cells(cells, depth);
    return SPS_OK;
}
