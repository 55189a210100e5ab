/* Along the lines of a dense grid, which in a pillar encoder are the pillars: reducing each to one cell, and back. */
#include "base/parallel.h"
#include "ops/backend.h"

enum { BLOCK_LINES = 64 };

typedef struct {
    bool adds;
    const sps_value *in, *out;
    const sps_kernels *kernels;
} line_job;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    const sps_value_type in = node->inputs[0]->type;
    const bool repeats = node->op == &sps_op_repeat_lines;
    int width = 1;
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_GRID, &(sps_dims){0}, repeats ? "?, 1, ?" : "...", err));
    if (!in.is_dense)
        return sps_unsupported(err, "is implemented only on the caller's tensors, not on a detector's sparse grid");
    SPS_TRY(repeats ? sps_json_int(source->settings, "width", 1, SPS_MAX_GRID_SIDE, &width, err)
                    : sps_json_choice(source->settings, "mode", "max sum", node->params, err));
    return sps_set_grid_size(node, in.height, width, in.channels, true, err);
}

static void run_lines(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const line_job *job = context;
    const int in_width = job->in->sites.width, out_width = job->out->sites.width;
    for (int64_t cell = first * out_width; cell < (first + count) * out_width; cell++) {
        float *out = sps_value_row(job->out, cell);
        for (int x = 0; x < in_width; x++) {
            const float *rows[] = {sps_value_row(job->in, cell / out_width * in_width + x), out};
            (job->adds ? job->kernels->sum : job->kernels->largest)(rows, x ? 2 : 1, out, job->out->width);
        }
    }
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    line_job job = {*(const int *)step->node->params, inputs[0], out, context->kernels};
    sps_parallel_blocks(context->threads, out->sites.height, BLOCK_LINES / 4, BLOCK_LINES, run_lines, &job);
}

const sps_operator sps_op_reduce_lines = {"reduce_lines", "mode", "", 1, 1, sizeof(int), validate};
const sps_implementation sps_cpu_reduce_lines = {&sps_op_reduce_lines, NULL, run};
const sps_operator sps_op_repeat_lines = {"repeat_lines", "width", "", 1, 1, sizeof(int), validate};
const sps_implementation sps_cpu_repeat_lines = {&sps_op_repeat_lines, NULL, run};
