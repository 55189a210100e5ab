/* Small functions of each cell's channels. Only real channels are computed, so that the padding stays zero. */
#include <math.h>
#include <string.h>

#include "ops/drivers/cellwise.h"

static void softmax(const float *row, int channels, float *out) {
    float largest = row[0], sum = 0;
    for (int c = 1; c < channels; c++)
        largest = row[c] > largest ? row[c] : largest;
    for (int c = 0; c < channels; c++)
        sum += out[c] = expf(row[c] - largest);
    for (int c = 0; c < channels; c++)
        out[c] /= sum;
}

static void compute(const sps_node *node, const sps_kernels *kernels, const float *const *rows, float *out) {
    (void)kernels;
    const int channels = node->type.channels;
    const float *a = rows[0], *b = rows[node->input_count - 1];
    memset(out + sps_row_width(channels) - SPS_ROW_ALIGN, 0, SPS_ROW_ALIGN * sizeof *out);
    if (node->op == &sps_op_softmax)
        return softmax(a, channels, out);
    for (int c = 0; c < channels; c++)
        out[c] = node->op == &sps_op_subtract   ? a[c] - b[c]
                 : node->op == &sps_op_multiply ? a[c] * b[c]
                 : node->op == &sps_op_divide   ? a[c] / b[c]
                                                : 1 / (1 + expf(-a[c]));
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_cellwise_run(step, inputs, out, context, compute);
}

#define DEFINE(name, inputs)                                                                     \
    const sps_operator sps_op_##name = {#name, "", "", inputs, inputs, 0, sps_validate_rowwise}; \
    const sps_implementation sps_cpu_##name = {&sps_op_##name, NULL, run};

DEFINE(subtract, 2)
DEFINE(multiply, 2)
DEFINE(divide, 2)
DEFINE(sigmoid, 1)
DEFINE(softmax, 1)
