/* ReLU. It runs alone only where no convolution can absorb it. */
#include "ops/drivers/cellwise.h"

static void compute(const sps_node *node, const sps_kernels *kernels, const float *const *rows, float *out) {
    kernels->relu(rows[0], out, sps_row_width(node->type.channels));
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_cellwise_run(step, inputs, out, context, compute);
}

const sps_operator sps_op_relu = {"relu", "", "", 1, 1, 0, sps_validate_rowwise};
const sps_implementation sps_cpu_relu = {&sps_op_relu, NULL, run};
