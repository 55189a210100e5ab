/* Grids or matrices with the same rows, joined along their channels. */
#include <string.h>

#include "ops/drivers/cellwise.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    (void)source;
    int channels = 0;
    for (int i = 0; i < node->input_count; i++)
        channels += node->inputs[i]->type.channels;
    return sps_set_rowwise_type(node, channels, err);
}

static void compute(const sps_node *node, const sps_kernels *kernels, const float *const *rows, float *out) {
    (void)kernels;
    for (int i = 0; i < node->input_count; i++) {
        const int channels = node->inputs[i]->type.channels;
        memcpy(out, rows[i], (size_t)channels * sizeof *out);
        out += channels;
    }
    memset(out, 0, (size_t)(sps_row_width(node->type.channels) - node->type.channels) * sizeof *out);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_cellwise_run(step, inputs, out, context, compute);
}

const sps_operator sps_op_concat = {"concat", "", "", 1, SPS_MAX_INPUTS, 0, validate, SPS_FEEDS};
const sps_implementation sps_cpu_concat = {&sps_op_concat, NULL, run};
