/* The mean of each sample's nodes. */
#include "ops/octree/statistics.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    (void)source;
    SPS_TRY(sps_follow_nodes(node, 0, err));
    node->type = (sps_value_type){SPS_VALUE_SAMPLES, .channels = node->type.channels};
    return SPS_OK;
}

static void compute(const sps_step *step, const sps_sample_span *span, const sps_value *out) {
    double sums[SPS_MAX_CHANNELS];
    float *means = sps_span_output(step, span, out, span->sample);
    sps_span_sums(span, NULL, sums);
    for (int c = 0; c < span->channels; c++)
        means[c] = (float)(sums[c] / SPS_MAX(span->end_row - span->first_row, 1));
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_for_each_span(step, inputs[0], out, context, 1, compute);
}

const sps_operator sps_op_octree_global_pool = {"octree_global_pool", "", "", 1, 1, 0, validate};
const sps_implementation sps_cpu_octree_global_pool = {&sps_op_octree_global_pool, NULL, run};
