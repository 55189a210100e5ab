/* Most cells around a sensor have their lowest point on the ground. Those of walls, cars and crowns lie above it, and
 * a few reflections below. So a low quantile finds it, and moves exactly as the scan does when that is raised. */
#include "task/ground.h"

#include <math.h>

#include "base/parallel.h"

enum { HALF = 12, SIDE = 2 * HALF, ENOUGH_CELLS = 12, QUANTILE = 3, MOST_PARTS = 16 };

typedef struct {
    sps_point_source source;
    float cell;
    int parts;
    float lowest[MOST_PARTS][SIDE * SIDE];
} search;

SPS_WIDE_VECTORS static void find_cells(const sps_point_batch *batch, float cell, int *restrict cells) {
    for (int i = 0; i < batch->count; i++) {
        const float x = batch->features[0][i] / cell + HALF, y = batch->features[1][i] / cell + HALF;
        cells[i] = ((x >= 0) & (x < SIDE) & (y >= 0) & (y < SIDE)) ? (int)y * SIDE + (int)x : -1;
    }
}

static void search_part(void *context, int64_t part, int worker) {
    (void)worker;
    search *job = context;
    float *lowest = job->lowest[part];
    for (int i = 0; i < SIDE * SIDE; i++)
        lowest[i] = INFINITY;
    const int64_t batches = SPS_CEIL_DIV(job->source.cloud->count, SPS_POINT_BATCH);
    for (int64_t at = sps_share_start(batches, part, job->parts); at < sps_share_start(batches, part + 1, job->parts);
         at++) {
        sps_point_batch batch;
        sps_point_source_read(&job->source, at * SPS_POINT_BATCH, &batch);
        int cells[SPS_POINT_BATCH];
        find_cells(&batch, job->cell, cells);
        for (int i = 0; i < batch.count; i++)
            if (cells[i] >= 0 && batch.features[2][i] < lowest[cells[i]])
                lowest[cells[i]] = batch.features[2][i];
    }
}

/* Gives the number of cells that hold a point, and lists their lowest. */
static int find_lowest(const sps_point_source *source, float cell, float *lowest) {
    search job = {*source, cell, SPS_MIN(source->threads, MOST_PARTS)};
    sps_parallel_for(source->threads, job.parts, search_part, &job);
    int count = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        lowest[count] = INFINITY;
        for (int part = 0; part < job.parts; part++)
            lowest[count] = SPS_MIN(lowest[count], job.lowest[part][i]);
        count += isfinite(lowest[count]) != 0;
    }
    return count;
}

/* qsort may allocate. */
SPS_WIDE_VECTORS static float select_rank(const float *values, int count, int rank) {
    float best = INFINITY;
    for (int i = 0; i < count; i++) {
        int at_most = 0;
        for (int other = 0; other < count; other++)
            at_most += values[other] <= values[i];
        best = at_most > rank ? SPS_MIN(best, values[i]) : best;
    }
    return best;
}

double sps_find_sensor_height(const sps_point_source *source) {
    float lowest[SIDE * SIDE];
    int count = find_lowest(source, 1.5F, lowest);
    if (count < ENOUGH_CELLS) /* a sensor on a mast, or a cropped scan */
        count = find_lowest(source, 6, lowest);
    return count > 0 ? -select_rank(lowest, count, count / QUANTILE) : NAN;
}
