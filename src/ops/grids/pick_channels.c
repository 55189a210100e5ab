/* Any channels of its inputs, in any order: a join, a shuffle and a split in one pass. */
#include <string.h>

#include "ops/drivers/cellwise.h"

typedef struct {
    int input, channel;
} pick;

typedef struct {
    pick *picks;
} picking;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    picking *params = node->params;
    json_t *list = NULL;
    SPS_TRY(sps_json_list(source->settings, "channels", 1, SPS_MAX_CHANNELS, &list, err));
    SPS_TRY(SPS_NEW(source->arena, params->picks, json_array_size(list), err));
    for (size_t i = 0; i < json_array_size(list); i++) {
        double pair[2];
        SPS_TRY(sps_json_numbers(json_array_get(list, i), "channels", 2, pair, err));
        if (pair[0] < 0 || pair[0] >= node->input_count || pair[1] < 0 ||
            pair[1] >= node->inputs[(int)pair[0]]->type.channels)
            return sps_json_mismatch("channels", json_array_get(list, i), "an input, and one of its channels", err);
        params->picks[i] = (pick){(int)pair[0], (int)pair[1]};
    }
    return sps_set_rowwise_type(node, (int64_t)json_array_size(list), err);
}

static void compute(const sps_node *node, const sps_kernels *kernels, const float *const *rows, float *out) {
    (void)kernels;
    const pick *picks = ((const picking *)node->params)->picks;
    const int channels = node->type.channels;
    memset(out + sps_row_width(channels) - SPS_ROW_ALIGN, 0, SPS_ROW_ALIGN * sizeof *out);
    for (int c = 0; c < channels; c++)
        out[c] = rows[picks[c].input][picks[c].channel];
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_cellwise_run(step, inputs, out, context, compute);
}

const sps_operator sps_op_pick_channels = {"pick_channels", "channels",      "",      1,
                                           SPS_MAX_INPUTS,  sizeof(picking), validate};
const sps_implementation sps_cpu_pick_channels = {&sps_op_pick_channels, NULL, run};
