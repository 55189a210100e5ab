/* The layout that a strided sparse convolution gives: each voxel whose window holds one of the input's. It has no rows.
 */
#include "base/parallel.h"
#include "ops/backend.h"
#include "ops/voxels/window.h"

enum { BLOCK_COLUMNS = 1024 };

typedef struct {
    sps_voxel_window window;
    int depth;
    const sps_value *in, *out;
} stride_job;

static sps_status read_pair(const json_t *settings, const char *key, int min, int *up, int *across, sps_error *err) {
    int values[2];
    SPS_TRY(sps_json_ints(settings, key, 2, min, SPS_MAX_VOXEL_KERNEL, values, err));
    *up = values[0];
    *across = values[1];
    return SPS_OK;
}

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_voxel_window *window = node->params;
    *window = (sps_voxel_window){SPS_POINTWISE, SPS_POINTWISE};
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_SPARSE, NULL, "...", err));
    SPS_TRY(read_pair(source->settings, "kernel", 1, &window->up.kernel, &window->across.kernel, err));
    SPS_TRY(read_pair(source->settings, "stride", 1, &window->up.stride, &window->across.stride, err));
    SPS_TRY(read_pair(source->settings, "pad", 0, &window->up.pad, &window->across.pad, err));
    node->inputs[0] = node->inputs[0]->type.layout;
    node->stencil = window->across;
    SPS_TRY(sps_set_grid_type(node, 1, err));
    const sps_value_type in = node->inputs[0]->type, grid = node->type;
    const int depth = sps_stencil_extent(window->up, in.depth);
    if (depth < 1 || depth > SPS_MAX_GRID_DEPTH)
        return sps_unsupported(err, "gives %d cells along z; the limits are 1 to %d", depth, SPS_MAX_GRID_DEPTH);
    const int64_t up = SPS_CEIL_DIV(window->up.kernel, window->up.stride);
    const int64_t across = SPS_CEIL_DIV(window->across.kernel, window->across.stride);
    window->max_voxels = SPS_MIN(sps_max_voxels(node->inputs[0]) * up * across * across, grid.max_rows * depth);
    node->type = (sps_value_type){SPS_VALUE_SPARSE, grid.height,
                                  grid.width,       .max_items = SPS_MIN(in.max_items * across * across, grid.max_rows),
                                  .depth = depth,   .layout = node};
    return SPS_OK;
}

static void fill_columns(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const stride_job *job = context;
    sps_column *columns = (sps_column *)job->out->items + first;
    sps_cell cells[BLOCK_COLUMNS];
    sps_sites_list(&job->out->sites, (int)first, count, cells);
    for (int i = 0; i < count; i++)
        columns[i].bits = sps_strided_column(&job->window, job->in, cells[i], job->depth);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    stride_job job = {*(const sps_voxel_window *)step->node->params, step->node->type.depth, inputs[0], out};
    sps_sites_clear(&out->sites);
    sps_stencil_reach(job.window.across, &inputs[0]->sites, &out->sites);
    sps_sites_number(&out->sites);
    sps_parallel_blocks(context->threads, out->sites.count, BLOCK_COLUMNS / 2, BLOCK_COLUMNS, fill_columns, &job);
    out->item_count = sps_columns_number(out->items, out->sites.count);
}

const sps_operator sps_op_stride_voxels = {"stride_voxels", "kernel stride pad", "", 1, 1, sizeof(sps_voxel_window),
                                           validate};
const sps_implementation sps_cpu_stride_voxels = {&sps_op_stride_voxels, NULL, run};
