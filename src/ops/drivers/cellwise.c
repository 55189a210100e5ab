#include "ops/drivers/cellwise.h"

enum { BLOCK = 1024 };

typedef struct {
    const sps_node *node;
    const sps_value *const *inputs;
    const sps_value *out;
    const sps_run *run;
    sps_cell_fn *compute;
} cellwise_job;

static void run_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const cellwise_job *job = context;
    sps_cell cells[BLOCK];
    const bool is_grid =
        job->node->type.kind == SPS_VALUE_GRID && !job->node->type.is_dense; /* else rows match by number */
    if (is_grid)
        sps_sites_list(&job->out->sites, (int)first, count, cells);
    for (int i = 0; i < count; i++) {
        const float *rows[SPS_MAX_INPUTS];
        for (int input = 0; input < job->node->input_count; input++)
            rows[input] = is_grid ? sps_grid_row(job->inputs[input], cells[i].y, cells[i].x)
                                  : sps_value_row(job->inputs[input], first + i);
        job->compute(job->node, job->run->kernels, rows, sps_output_row(job->run, job->out, first + i));
    }
}

void sps_cellwise_run(const sps_step *step, const sps_value *const *inputs, const sps_value *out, const sps_run *run,
                      sps_cell_fn *compute) {
    cellwise_job job = {step->node, inputs, out, run, compute};
    sps_for_rows(run, out, BLOCK / 8, BLOCK, run_block, &job);
}
