/* Small functions of each cell's channels. The padding stays zero. */
#include <string.h>

#include "ops/drivers/cellwise.h"
#include "ops/grids/functions.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    *(int *)node->params = sps_word_index(SPS_FUNCTIONS, node->op->name);
    return sps_validate_rowwise(node, source, err);
}

static void softmax(const sps_kernels *kernels, const float *row, int channels, float *out) {
    float largest = row[0], sum = 0;
    for (int c = 1; c < channels; c++)
        largest = row[c] > largest ? row[c] : largest;
    kernels->exponential(row, largest, out, sps_row_width(channels));
    for (int c = 0; c < channels; c++)
        sum += out[c];
    for (int c = 0; c < channels; c++)
        out[c] /= sum;
}

static void compute(const sps_node *node, const sps_kernels *kernels, const float *const *rows, float *out) {
    const int channels = node->type.channels;
    const float *a = rows[0], *b = rows[node->input_count - 1];
    const int function = *(const int *)node->params;
    if (function == SPS_SOFTMAX)
        softmax(kernels, a, channels, out);
    for (int c = 0; c < channels && function != SPS_SOFTMAX; c++)
        out[c] = sps_apply(function, a[c], b[c]);
    memset(out + channels, 0, (size_t)(sps_row_width(channels) - channels) * sizeof *out);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_cellwise_run(step, inputs, out, context, compute);
}

#define DEFINE(name, inputs)                                                                   \
    const sps_operator sps_op_##name = {#name, "", "", inputs, inputs, sizeof(int), validate}; \
    const sps_implementation sps_cpu_##name = {&sps_op_##name, NULL, run};

DEFINE(subtract, 2)
DEFINE(multiply, 2)
DEFINE(divide, 2)
DEFINE(sigmoid, 1)
DEFINE(softmax, 1)
DEFINE(tanh, 1)
DEFINE(gelu, 1)
