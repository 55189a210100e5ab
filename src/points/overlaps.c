/* How much boxes overlap, and suppression by that. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "geometry/point_index.h"
#include "points/upright_boxes.h"

enum { BLOCK_PAIRS = 1 << 14 };

typedef struct {
    sps_upright_box *a, *b;
    int64_t columns;
    bool in_3d;
    float *out;
} iou_job;

static double volume_of(const sps_upright_box *box) {
    return 4 * box->footprint.half_length * box->footprint.half_width * (box->top - box->bottom);
}

static double volume_iou(const sps_upright_box *a, const sps_upright_box *b) {
    const double height = SPS_MIN(a->top, b->top) - SPS_MAX(a->bottom, b->bottom);
    const double shared = height > 0 ? height * sps_footprint_overlap(&a->footprint, &b->footprint) : 0;
    return shared > 0 ? shared / (volume_of(a) + volume_of(b) - shared) : 0;
}

static void compare_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const iou_job job = *(const iou_job *)context;
    float *out = job.out + first * job.columns;
    for (const sps_upright_box *a = job.a + first; count > 0; count--, a++)
        for (const sps_upright_box *b = job.b; b < job.b + job.columns; b++)
            *out++ = !sps_footprints_near(&a->footprint, &b->footprint) ? 0
                     : job.in_3d                                        ? (float)volume_iou(a, b)
                                 : (float)sps_footprint_iou(&a->footprint, &b->footprint);
}

static sps_status compare_all(sps_call *call, const sps_tensor *a, const sps_tensor *b, sps_box_convention convention,
                              bool in_3d) {
    iou_job job = {.in_3d = in_3d};
    SPS_TRY(sps_take_boxes(call, "a", a, convention, in_3d ? SPS_VOLUMES : SPS_FOOTPRINTS, &job.a));
    SPS_TRY(sps_take_boxes(call, "b", b, convention, in_3d ? SPS_VOLUMES : SPS_FOOTPRINTS, &job.b));
    job.columns = b->shape.dims[0];
    SPS_TRY(sps_give(call, SPS_F32, SPS_SHAPE(a->shape.dims[0], job.columns), &job.out));
    const int block = (int)(BLOCK_PAIRS / (job.columns + 1) + 1);
    sps_parallel_blocks(call->threads, a->shape.dims[0], block, block, compare_block, &job);
    return SPS_OK;
}

sps_status sps_box_iou(const sps_tensor *a, const sps_tensor *b, sps_box_convention convention, bool in_3d, int threads,
                       sps_arrays *results, sps_error *err) {
    SPS_CALL(threads, results, err, compare_all(call, a, b, convention, in_3d));
}

typedef struct {
    sps_upright_box *boxes;
    const float *scores;
    double max_iou;
    sps_point_index *centers;
    sps_search near;
    sps_sorted sorted, spare;
    bool *is_settled;
    int32_t *kept;
    int count;
} suppression;

static uint32_t falling_key(float score) {
    uint32_t bits = 0;
    memcpy(&bits, &(float){score + 0.0F}, sizeof bits);
    return bits >> 31 ? bits : ~bits & INT32_MAX;
}

/* Each box that stays looks up those near enough to touch it. */
static void suppress_sample(suppression *job, int sample) {
    const sps_point_tree *tree = &job->centers->trees[sample];
    const int first = (int)job->centers->samples.at[sample];
    double largest = 0;
    for (int i = 0; i < tree->count; i++) {
        job->sorted.keys[i] = falling_key(job->scores[first + i]);
        largest = SPS_MAX(job->boxes[first + i].footprint.radius, largest);
    }
    sps_sort_keys(job->sorted, job->spare, tree->count, 32);
    for (int rank = 0; rank < tree->count; rank++) {
        const int best = first + job->sorted.order[rank];
        if (job->is_settled[best])
            continue;
        const sps_footprint *own = &job->boxes[best].footprint;
        job->is_settled[job->kept[job->count++] = best] = true;
        memcpy(job->near.query, job->centers->points[best], sizeof job->near.query);
        const double rounding = 1e-6 * (fabs(own->x) + fabs(own->y) + largest);
        job->near.bound = (float)fmin(own->radius + largest + rounding, FLT_MAX);
        job->near.count = 0;
        job->centers->kernels->search(tree, &job->near);
        for (const int32_t *other = job->near.indices; other < job->near.indices + job->near.count; other++)
            if (!job->is_settled[*other] && sps_footprints_near(own, &job->boxes[*other].footprint))
                job->is_settled[*other] = sps_footprint_iou(own, &job->boxes[*other].footprint) > job->max_iou;
    }
}

static sps_status suppress_all(sps_call *call, const sps_ragged *boxes, const sps_tensor *scores,
                               sps_box_convention convention, double max_iou) {
    suppression job = {.max_iou = max_iou, .near.metric = SPS_LARGEST_AXIS};
    sps_splits samples;
    float(*centers)[3] = NULL;
    int32_t *kept = NULL;
    int64_t *splits = NULL, *ends = NULL;
    if (!(max_iou >= 0 && max_iou <= 1))
        return sps_invalid(call->err, "max_iou: got %g, expected 0 to 1", max_iou);
    SPS_TRY(sps_take_boxes(call, "boxes", &boxes->values, convention, SPS_CORNERS, &job.boxes));
    SPS_TRY(sps_take_splits(call, "splits", boxes, "samples + 1", &samples));
    SPS_TRY(sps_take(call, "scores", scores, "boxes", SPS_F32, &job.scores));
    const int64_t count = scores->shape.dims[0];
    SPS_TRY(sps_require_finite(call, "scores", job.scores, count, 1));
    job.near.room = count + 2L * SPS_LEAF;
    SPS_TRY(SPS_SCRATCH(call, job.near.distances, job.near.room));
    SPS_TRY(SPS_SCRATCH(call, job.near.indices, job.near.room));
    SPS_TRY(SPS_SCRATCH(call, job.kept, count));
    SPS_TRY(SPS_NEW(&call->arena, job.is_settled, count, call->err));
    SPS_TRY(SPS_NEW(&call->arena, centers, count, call->err));
    SPS_TRY(SPS_NEW(&call->arena, ends, samples.count + 1, call->err));
    SPS_TRY(sps_sorted_create(&call->arena, count, &job.sorted, call->err));
    SPS_TRY(sps_sorted_create(&call->arena, count, &job.spare, call->err));
    for (int64_t i = 0; i < count; i++) {
        centers[i][0] = (float)job.boxes[i].footprint.x;
        centers[i][1] = (float)job.boxes[i].footprint.y;
    }
    SPS_TRY(sps_point_index_build(*centers, samples, call->threads, &job.centers, call->err));
    for (int sample = 0; sample < samples.count; ends[++sample] = job.count)
        suppress_sample(&job, sample);
    sps_point_index_free(job.centers);
    SPS_TRY(sps_give(call, SPS_I32, SPS_SHAPE(job.count), &kept));
    SPS_TRY(sps_give(call, SPS_I64, SPS_SHAPE(samples.count + 1), &splits));
    memcpy(kept, job.kept, (size_t)job.count * sizeof *kept);
    memcpy(splits, ends, ((size_t)samples.count + 1) * sizeof *splits);
    return SPS_OK;
}

sps_status sps_suppress_boxes(const sps_ragged *boxes, const sps_tensor *scores, sps_box_convention convention,
                              double max_iou, int threads, sps_arrays *results, sps_error *err) {
    SPS_CALL(threads, results, err, suppress_all(call, boxes, scores, convention, max_iou));
}
