/* The largest or the mean under a square window; and nearest-neighbour enlargement, whose window is one cell. */
#include "ops/drivers/windows.h"
#include "ops/grids/functions.h"

static sps_status set_type(sps_node *node, sps_error *err) {
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_GRID, NULL, "...", err));
    return sps_set_grid_type(node, node->inputs[0]->type.channels, err);
}

static sps_status validate_pool(sps_node *node, const sps_node_source *source, sps_error *err) {
    SPS_TRY(sps_read_stencil(source->settings, &node->stencil, err));
    SPS_TRY(sps_json_choice(source->settings, "mode", SPS_WINDOW_MODES, node->params, err));
    return set_type(node, err);
}

static sps_status validate_resize(sps_node *node, const sps_node_source *source, sps_error *err) {
    SPS_TRY(sps_json_int(source->settings, "factor", 1, SPS_MAX_KERNEL, &node->stencil.upsample, err));
    return set_type(node, err);
}

static void reduce(const sps_step *step, const sps_kernels *kernels, const sps_windows *found, float *out) {
    const sps_node *node = step->node;
    const int mode = *(const int *)node->params, width = sps_row_width(node->type.channels);
    if (mode == SPS_WINDOW_MAX)
        return kernels->pool_largest(found, out, width);
    const float share =
        1 / (float)(mode == SPS_WINDOW_MEAN ? node->stencil.kernel * node->stencil.kernel : found->count);
    for (int cell = 0; cell < found->cells; cell++, out += width) {
        const float *rows[SPS_MAX_KERNEL * SPS_MAX_KERNEL];
        for (int tap = 0; tap < found->count; tap++)
            rows[tap] = found->rows[tap] + cell * found->step;
        kernels->sum(rows, found->count, out, width);
        kernels->blend((const float *const[]){out}, &share, 1, out, width);
    }
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_windows_run(step, inputs[0], out, NULL, context, reduce);
}

const sps_operator sps_op_pool2d = {"pool2d", "mode kernel stride pad", "", 1, 1, sizeof(int), validate_pool};
const sps_implementation sps_cpu_pool2d = {&sps_op_pool2d, NULL, run};
const sps_operator sps_op_resize2d = {"resize2d", "factor", "", 1, 1, sizeof(int), validate_resize};
const sps_implementation sps_cpu_resize2d = {&sps_op_resize2d, NULL, run};
