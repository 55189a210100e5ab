/* Batch normalisation with stored statistics. It runs alone only where no convolution can absorb it. */
#include "ops/drivers/cellwise.h"
#include "ops/linear.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    SPS_TRY(sps_set_rowwise_type(node, 0, err));
    return sps_read_norm(source, node->type.channels, node->params, err);
}

static void compute(const sps_node *node, const sps_kernels *kernels, const float *const *rows, float *out) {
    (void)kernels;
    const sps_affine *norm = node->params;
    for (int c = 0; c < sps_row_width(node->type.channels); c++)
        out[c] = rows[0][c] * norm->scale[c] + norm->shift[c];
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_cellwise_run(step, inputs, out, context, compute);
}

const sps_operator sps_op_batch_norm = {"batch_norm", "epsilon", SPS_NORM_ROLES, 1, 1, sizeof(sps_affine), validate};
const sps_implementation sps_cpu_batch_norm = {&sps_op_batch_norm, NULL, run};
