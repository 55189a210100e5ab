/* Most cells around a sensor have their lowest point on the ground. Those of walls, cars and crowns lie above it, and
 * a few reflections below. So a low quantile finds it, and moves exactly as the scan does when that is raised. */
#include "task/ground.h"

#include <math.h>

enum { HALF = 12, SIDE = 2 * HALF, ENOUGH_CELLS = 12, QUANTILE = 3 };

/* Gives the number of cells that hold a point, whose lowest come first. */
static int find_lowest(sps_point_source source, float cell, float *lowest) {
    for (int i = 0; i < SIDE * SIDE; i++)
        lowest[i] = INFINITY;
    for (sps_point_batch batch; sps_point_source_read(&source, &batch);) {
        for (int i = 0; i < batch.count; i++) {
            const float x = batch.features[0][i] / cell + HALF, y = batch.features[1][i] / cell + HALF;
            if (x >= 0 && x < SIDE && y >= 0 && y < SIDE) {
                float *own = &lowest[(int)y * SIDE + (int)x];
                *own = SPS_MIN(*own, batch.features[2][i]);
            }
        }
    }
    int count = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        if (isfinite(lowest[i]))
            lowest[count++] = lowest[i];
    return count;
}

/* qsort may allocate. */
static float select_rank(const float *values, int count, int rank) {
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
    int count = find_lowest(*source, 1.5F, lowest);
    if (count < ENOUGH_CELLS) /* a sensor on a mast, or a cropped scan */
        count = find_lowest(*source, 6, lowest);
    return count > 0 ? -select_rank(lowest, count, count / QUANTILE) : NAN;
}
