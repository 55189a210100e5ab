/* Sums over each sample's nodes. */
#ifndef SPS_OPS_OCTREE_STATISTICS_H
#define SPS_OPS_OCTREE_STATISTICS_H

#include "ops/octree/levels.h"

/* Some channels of one sample's rows. */
typedef struct {
    const sps_value *in;
    int sample, first_row, end_row, first_channel, channels;
} sps_sample_span;

typedef void sps_span_fn(const sps_step *step, const sps_sample_span *span, const sps_value *out);

/* Shares out all samples and channels among the threads, without parting groups of `together` channels. */
void sps_for_each_span(const sps_step *step, const sps_value *in, const sps_value *out, const sps_run *run,
                       int together, sps_span_fn *compute);
/* Where the span begins in an output row. The span that ends a row zeroes its padding. */
static inline float *sps_span_output(const sps_step *step, const sps_sample_span *span, const sps_value *out, int row) {
    float *values = sps_value_row(out, row);
    const int channels = step->node->type.channels;
    for (int c = channels; c < out->width && span->first_channel + span->channels == channels; c++)
        values[c] = 0;
    return values + span->first_channel;
}

/* Each channel's sum, or with `means`, its sum of squared differences from them. */
void sps_span_sums(const sps_sample_span *span, const float *means, double *sums);

#endif
