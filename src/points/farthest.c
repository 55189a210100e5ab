/* Farthest-point sampling. Each pick visits only the nodes that it can change. */
#include <math.h>

#include "geometry/point_index.h"

typedef struct {
    const sps_point_index *index;
    sps_coverage *coverages; /* for each thread, as large as the largest sample needs */
    int32_t *picked;
    int64_t *splits;
} sampling_job;

static void sample_one(void *context, int64_t sample, int worker) {
    const sampling_job *job = context;
    const sps_point_tree *tree = &job->index->trees[sample];
    const sps_coverage *coverage = &job->coverages[worker];
    for (int i = 0; i < SPS_ROUND_UP(tree->count, SPS_LEAF); i++)
        coverage->gaps[i] = INFINITY;
    for (int level = 0; level < tree->height; level++) {
        const int children = sps_tree_nodes(tree->count, level - 1);
        for (int child = 0; child < SPS_ROUND_UP(children, SPS_FAN); child++)
            coverage->farthest[level][child] = child < children ? INT64_MAX : -1;
    }
    int32_t next = (int32_t)job->index->samples.at[sample];
    for (int64_t i = job->splits[sample]; i < job->splits[sample + 1]; i++) {
        job->picked[i] = next;
        next = job->index->kernels->cover(tree, coverage, job->index->points[next]);
    }
}

static sps_status sample_all(sps_call *call, const sps_point_index *index, const sps_tensor *given) {
    const int samples = index->samples.count, threads = SPS_MAX(SPS_MIN(call->threads, samples), 1);
    const int32_t *counts = NULL;
    sampling_job job = {index};
    int64_t total = 0;
    int largest = 0;
    call->dims = SPS_DIMS({"samples", samples});
    SPS_TRY(sps_take(call, "counts", given, "1|samples", SPS_I32, &counts));
    const ptrdiff_t step = given->shape.dims[0] > 1;
    for (int sample = 0; sample < samples; sample++) {
        const int count = counts[sample * step], points = index->trees[sample].count;
        if (count < 0 || (count > 0 && points == 0))
            return sps_invalid(call->err, "counts: cannot pick %d of the %d points of sample %d", count, points,
                               sample);
        total += count;
        largest = SPS_MAX(points, largest);
    }
    SPS_TRY(sps_give(call, SPS_I32, SPS_SHAPE(total), &job.picked));
    SPS_TRY(sps_give(call, SPS_I64, SPS_SHAPE(samples + 1), &job.splits));
    job.splits[0] = 0;
    for (int sample = 0; sample < samples; sample++)
        job.splits[sample + 1] = job.splits[sample] + counts[sample * step];
    SPS_TRY(SPS_SCRATCH(call, job.coverages, threads));
    for (int worker = 0; worker < threads; worker++) {
        SPS_TRY(SPS_SCRATCH(call, job.coverages[worker].gaps, SPS_ROUND_UP(largest, SPS_LEAF)));
        for (int level = 0; level < SPS_MAX_TREE_HEIGHT; level++)
            SPS_TRY(SPS_SCRATCH(call, job.coverages[worker].farthest[level], SPS_FAN * sps_tree_nodes(largest, level)));
    }
    sps_parallel_for(threads, samples, sample_one, &job);
    return SPS_OK;
}

sps_status sps_farthest_points(const sps_point_index *index, const sps_tensor *counts, int threads, sps_arrays *results,
                               sps_error *err) {
    SPS_CALL(threads, results, err, sample_all(call, index, counts));
}
