/* One point for each occupied cell: voxel pooling and grid subsampling. Each finds its cells by Open3D's own formula.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "geometry/vector.h"
#include "points/cells.h"
#include "sparsight/point_operators.h"

enum { BLOCK = 2048, AHEAD = 12 };

typedef struct {
    float size;
    bool from_corner; /* cells count from each sample's lowest corner */
    sps_pooling position_fn, feature_fn;
    const float *points, *features;
    const int32_t *labels;
    ptrdiff_t channels;
    int32_t *cells, *votes;
    sps_cell_groups groups;
    float *out_points, *out_features;
    int32_t *out_labels;
} pooling_job;

enum { RUN = 48 }; /* coordinates: whole points and whole vectors */

SPS_WIDE_VECTORS static sps_status find_cells(const sps_call *call, const pooling_job *job, int64_t first,
                                              int64_t end) {
    const float size = job->size, inverse = 1 / size, *points = job->points + 3 * first;
    const bool from_corner = job->from_corner;
    const int64_t count = 3 * (end - first);
    int32_t *cells = job->cells + 3 * first;
    float lowest[RUN], origin[RUN];
    for (int i = 0; i < RUN; i++)
        lowest[i] = INFINITY;
    for (int64_t at = 0; from_corner && at < count; at += RUN)
        for (int i = 0, length = (int)SPS_MIN(count - at, RUN); i < length; i++)
            lowest[i] = SPS_MIN(points[at + i], lowest[i]);
    for (int i = 3; i < RUN; i++)
        lowest[i % 3] = SPS_MIN(lowest[i], lowest[i % 3]);
    for (int i = 0; i < RUN; i++)
        origin[i] = i < 3 ? floorf(lowest[i] * inverse) * size : origin[i - 3];
    int is_far = 0;
    for (int64_t at = 0; at < count; at += RUN) {
        for (int i = 0, length = (int)SPS_MIN(count - at, RUN); i < length; i++) {
            const float place = from_corner ? (points[at + i] - origin[i]) / size : points[at + i] * inverse;
            const int fits = fabsf(place) < 0x1p31F;
            const int32_t cut = (int32_t)(fits ? place : 0);
            cells[at + i] = cut - ((float)cut > place);
            is_far |= !fits;
        }
    }
    return is_far ? sps_invalid(call->err, "voxel_size: %g is too small for points so far away", job->size) : SPS_OK;
}

static int32_t nearest_to(const pooling_job *job, const float *center, const int32_t *members, int count) {
    int32_t nearest = members[0];
    for (int i = 1; i < count; i++)
        if (sps_squared_distance(center, job->points + 3L * members[i]) <
            sps_squared_distance(center, job->points + 3L * nearest))
            nearest = members[i];
    return nearest;
}

static inline void pool(sps_pooling how, const float *rows, ptrdiff_t width, const int32_t *members, int count,
                        int32_t nearest, float *restrict out) {
    const float *start = rows + (how == SPS_POOL_NEAREST ? nearest : members[0]) * width;
    for (ptrdiff_t c = 0; c < width; c++)
        out[c] = how == SPS_POOL_MAX ? SPS_MAX(0, start[c]) : start[c];
    for (int i = 1; i < count && how != SPS_POOL_NEAREST; i++) {
        const float *row = rows + members[i] * width;
        for (ptrdiff_t c = 0; c < width; c++)
            out[c] = how == SPS_POOL_MAX ? SPS_MAX(out[c], row[c]) : out[c] + row[c];
    }
    for (ptrdiff_t c = 0; c < width && how == SPS_POOL_AVERAGE; c++)
        out[c] /= (float)count;
}

static int by_rising_label(const void *a, const void *b) {
    return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

static int32_t commonest(const int32_t *labels, const int32_t *members, int count, int32_t *votes) {
    bool agree = true;
    for (int i = 0; i < count; i++) {
        votes[i] = labels[members[i]];
        agree &= votes[i] == votes[0];
    }
    if (!agree)
        qsort(votes, (size_t)count, sizeof *votes, by_rising_label);
    int32_t best = votes[0];
    for (int i = 0, run = 0, longest = 0; i < count; i++) {
        run = i > 0 && votes[i] == votes[i - 1] ? run + 1 : 1;
        best = run > longest ? votes[i] : best;
        longest = SPS_MAX(run, longest);
    }
    return best;
}

static void pool_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const pooling_job job = *(const pooling_job *)context;
    for (int64_t cell = first; cell < first + count; cell++) {
        const int32_t start = job.groups.starts[cell], *members = job.groups.points + start;
        const int size = job.groups.starts[cell + 1] - start;
        for (int i = start + AHEAD; i < SPS_MIN(start + AHEAD + size, job.groups.starts[job.groups.count]); i++) {
            __builtin_prefetch(job.points + 3L * job.groups.points[i]);
            __builtin_prefetch(job.features + job.channels * job.groups.points[i]);
        }
        float *position = job.out_points + 3 * cell;
        int32_t nearest = 0;
        if (job.position_fn != SPS_POOL_AVERAGE || job.feature_fn == SPS_POOL_NEAREST) {
            for (int axis = 0; axis < 3; axis++)
                position[axis] = (float)job.cells[3L * *members + axis] * job.size + job.size / 2;
            nearest = nearest_to(&job, position, members, size);
        }
        if (job.position_fn != SPS_POOL_CENTER)
            pool(job.position_fn, job.points, 3, members, size, nearest, position);
        if (job.channels == 4) /* one vector */
            pool(job.feature_fn, job.features, 4, members, size, nearest, job.out_features + 4 * cell);
        else
            pool(job.feature_fn, job.features, job.channels, members, size, nearest,
                 job.out_features + cell * job.channels);
        if (job.labels)
            job.out_labels[cell] = commonest(job.labels, members, size, job.votes + start);
    }
}

static sps_status pool_all(sps_call *call, pooling_job *job, const sps_ragged *points, const sps_tensor *features,
                           const sps_tensor *labels) {
    sps_splits samples;
    int64_t *splits = NULL;
    if (!(job->size > 0 && isfinite(job->size)))
        return sps_invalid(call->err, "voxel_size: got %g, expected a positive one", job->size);
    if ((unsigned)job->position_fn > SPS_POOL_CENTER || job->position_fn == SPS_POOL_MAX ||
        (unsigned)job->feature_fn > SPS_POOL_MAX)
        return sps_invalid(call->err, "positions have no max, and features no center");
    SPS_TRY(sps_take_coordinates(call, "points", &points->values, "points, 3", &job->points));
    const int64_t count = points->values.shape.dims[0];
    SPS_TRY(sps_require_finite(call, "points", job->points, count, 3));
    SPS_TRY(sps_take_splits(call, "splits", points, "samples + 1", &samples));
    SPS_TRY(sps_take_optional(call, "features", features, "points, channels", &job->features));
    job->channels = job->features ? features->shape.dims[1] : 0;
    job->features = job->features ? job->features : job->points;
    if (sps_is_given(labels))
        SPS_TRY(sps_take(call, "labels", labels, "points", SPS_I32, &job->labels));
    SPS_TRY(SPS_SCRATCH(call, job->votes, job->labels ? count : 0));
    SPS_TRY(SPS_SCRATCH(call, job->cells, 3 * count));
    for (int sample = 0; sample < samples.count; sample++)
        SPS_TRY(find_cells(call, job, samples.at[sample], samples.at[sample + 1]));
    SPS_TRY(sps_group_by_cell(call, job->cells, 3, samples, &job->groups));
    SPS_TRY(sps_give(call, SPS_F32, SPS_SHAPE(job->groups.count, 3), &job->out_points));
    SPS_TRY(sps_give(call, SPS_F32, SPS_SHAPE(job->groups.count, job->channels), &job->out_features));
    SPS_TRY(sps_give(call, SPS_I64, SPS_SHAPE(samples.count + 1), &splits));
    if (job->from_corner)
        SPS_TRY(sps_give(call, SPS_I32, SPS_SHAPE(job->labels ? job->groups.count : 0), &job->out_labels));
    memcpy(splits, job->groups.samples, ((size_t)samples.count + 1) * sizeof *splits);
    sps_parallel_blocks(call->threads, job->groups.count, BLOCK, BLOCK, pool_block, job);
    return SPS_OK;
}

sps_status sps_voxel_pooling(const sps_ragged *points, const sps_tensor *features, float size, sps_pooling position_fn,
                             sps_pooling feature_fn, int threads, sps_arrays *results, sps_error *err) {
    pooling_job job = {size, false, position_fn, feature_fn};
    SPS_CALL(threads, results, err, pool_all(call, &job, points, features, NULL));
}

sps_status sps_grid_subsample(const sps_ragged *points, const sps_tensor *features, const sps_tensor *labels,
                              float size, int threads, sps_arrays *results, sps_error *err) {
    pooling_job job = {size, true, SPS_POOL_AVERAGE, SPS_POOL_AVERAGE};
    SPS_CALL(threads, results, err, pool_all(call, &job, points, features, labels));
}
