#include "ops/octree/statistics.h"

#include <string.h>

#include "base/parallel.h"

typedef struct {
    const sps_step *step;
    const sps_value *in, *out;
    const sps_octree *tree;
    int spans, channels; /* for each sample, and in each */
    sps_span_fn *compute;
} span_job;

static void run_span(void *context, int64_t task, int worker) {
    (void)worker;
    const span_job *job = context;
    const int sample = (int)(task / job->spans), first = (int)(task % job->spans) * job->channels;
    const sps_sample_span span = {job->in,
                                  sample,
                                  sps_sample_start(job->tree, job->in->nodes, sample),
                                  sps_sample_start(job->tree, job->in->nodes, sample + 1),
                                  first,
                                  SPS_MIN(job->channels, job->step->node->type.channels - first)};
    job->compute(job->step, &span, job->out);
}

void sps_for_each_span(const sps_step *step, const sps_value *in, const sps_value *out, const sps_run *run,
                       int together, sps_span_fn *compute) {
    const int samples = run->tree->info.samples, channels = step->node->type.channels;
    const int share = sps_row_width(SPS_CEIL_DIV(channels, SPS_CEIL_DIV(run->threads, samples)));
    span_job job = {step, in, out, run->tree, .channels = SPS_ROUND_UP(share, together), .compute = compute};
    job.spans = SPS_CEIL_DIV(channels, job.channels);
    sps_parallel_for(run->threads, (int64_t)samples * job.spans, run_span, &job);
}

void sps_span_sums(const sps_sample_span *span, const float *means, double *restrict sums) {
    const int channels = span->channels;
    memset(sums, 0, (size_t)channels * sizeof *sums);
    for (int row = span->first_row; row < span->end_row; row++) {
        const float *values = sps_value_row(span->in, row) + span->first_channel;
        for (int c = 0; !means && c < channels; c++)
            sums[c] += values[c];
        for (int c = 0; means && c < channels; c++)
            sums[c] += (values[c] - means[c]) * (values[c] - means[c]);
    }
}
