/* Normalisation by each sample's own statistics. With a group for each channel, it is instance norm. */
#include <math.h>
#include <string.h>

#include "ops/octree/group_norm.h"
#include "ops/octree/statistics.h"

static sps_status copy_weight(const sps_node *node, const sps_node_source *source, const char *role, float **copy,
                              sps_error *err) {
    const float *values = NULL;
    SPS_TRY(sps_node_weight(source, role, &SPS_DIMS({"channels", node->type.channels}), "channels...", &values, err));
    SPS_TRY(SPS_RESERVE(source->arena, *copy, node->type.channels, err));
    memcpy(*copy, values, (size_t)node->type.channels * sizeof *values);
    return SPS_OK;
}

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_group_norm *params = node->params;
    int groups = 1;
    SPS_TRY(sps_follow_nodes(node, 0, err));
    SPS_TRY(sps_json_int(source->settings, "groups", 1, SPS_MAX_CHANNELS, &groups, err));
    SPS_TRY(sps_json_number(source->settings, "epsilon", 1e-30, 1, &params->epsilon, err));
    if (node->type.channels % groups)
        return sps_invalid(err, "groups: %d does not divide %d channels", groups, node->type.channels);
    params->group_size = node->type.channels / groups;
    SPS_TRY(copy_weight(node, source, "weight", &params->scale, err));
    return copy_weight(node, source, "bias", &params->shift, err);
}

/* For each channel, the mean of its group's values or squared differences. ocnn adds epsilon to the count too. */
static void group_means(const sps_group_norm *params, const sps_sample_span *span, const float *around, float *means) {
    double sums[SPS_MAX_CHANNELS];
    sps_span_sums(span, around, sums);
    const double count = (double)(span->end_row - span->first_row) * params->group_size + params->epsilon;
    for (int first = 0; first < span->channels; first += params->group_size) {
        double sum = 0;
        for (int c = first; c < first + params->group_size; c++)
            sum += sums[c];
        for (int c = first; c < first + params->group_size; c++)
            means[c] = (float)(sum / count);
    }
}

static void compute(const sps_step *step, const sps_sample_span *span, const sps_value *out) {
    const sps_group_norm *params = step->node->params;
    const float *shift = params->shift + span->first_channel;
    const int channels = span->channels;
    float means[SPS_MAX_CHANNELS] = {0}, factors[SPS_MAX_CHANNELS] = {0};
    group_means(params, span, NULL, means);
    group_means(params, span, means, factors);
    for (int c = 0; c < channels; c++)
        factors[c] = (float)(params->scale[span->first_channel + c] / sqrt(factors[c] + params->epsilon));
    for (int row = span->first_row; row < span->end_row; row++) {
        const float *in = sps_value_row(span->in, row) + span->first_channel;
        float *restrict values = sps_span_output(step, span, out, row);
        for (int c = 0; c < channels; c++)
            values[c] = (in[c] - means[c]) * factors[c] + shift[c];
    }
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_for_each_span(step, inputs[0], out, context, ((const sps_group_norm *)step->node->params)->group_size, compute);
}

const sps_operator sps_op_octree_group_norm = {"octree_group_norm",    "groups epsilon", "weight bias", 1, 1,
                                               sizeof(sps_group_norm), validate};
const sps_implementation sps_cpu_octree_group_norm = {&sps_op_octree_group_norm, NULL, run};
