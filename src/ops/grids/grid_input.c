/* A source: one of the caller's tensors, as a grid that has every cell. */
#include <string.h>

#include "base/parallel.h"
#include "ops/grids/placement.h"
#include "tensor/matrix.h"

enum { BLOCK_FLOATS = 1 << 16 }; /* stay in cache between being cleared and being filled */

typedef struct {
    sps_placement placement;
    int index;
} grid_input;

typedef struct {
    const grid_input *params;
    const sps_tensor *given;
    const sps_value *out;
} input_job;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    grid_input *params = node->params;
    const sps_placement *placed = &params->placement;
    SPS_TRY(sps_json_int(source->settings, "index", 0, SPS_MAX_INPUTS - 1, &params->index, err));
    SPS_TRY(sps_read_placement(source->settings, &params->placement, err));
    if (placed->y_axis < 0 || placed->y_axis == placed->x_axis)
        return sps_json_mismatch("axes", json_object_get(source->settings, "axes"),
                                 "an axis for y, and another or -1 for x", err);
    const int height = (int)placed->shape.dims[placed->y_axis],
              width = placed->x_axis < 0 ? 1 : (int)placed->shape.dims[placed->x_axis];
    return sps_set_grid_size(node, height, width, sps_shape_count(placed->shape) / height / width, true, err);
}

static sps_status accept(const sps_step *step, const sps_run *context, sps_value *out, sps_error *err) {
    (void)out;
    const grid_input *params = step->node->params;
    const sps_shape shape = params->placement.shape;
    if (params->index >= context->input_count)
        return sps_invalid(err, "needs input %d, but %d are given", params->index, context->input_count);
    char pattern[128] = "";
    for (int axis = 0; axis < shape.rank; axis++)
        sps_append(pattern, sizeof pattern, "%s%lld", axis ? ", " : "", (long long)shape.dims[axis]);
    return sps_check_tensor(&(sps_dims){0}, "input", &context->inputs[params->index], pattern, err);
}

static void copy_lines(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const input_job *job = context;
    const int y_axis = job->params->placement.y_axis;
    const sps_tensor whole = sps_placed_view(&job->params->placement, job->out);
    sps_tensor to, from;
    sps_tensor_slice(&whole, y_axis, first, first + count, 1, &to, NULL);
    sps_tensor_slice(job->given, y_axis, first, first + count, 1, &from, NULL);
    from.layout = SPS_LAYOUT_NONE;
    if (job->out->width * (int64_t)job->out->sites.count > sps_shape_count(job->params->placement.shape))
        memset(to.data, 0, (size_t)count * (size_t)job->out->sites.width * (size_t)job->out->width * sizeof(float));
    /* Along x innermost, since a few channels would make short rows. */
    int order[SPS_MAX_RANK], x_axis = job->params->placement.x_axis;
    for (int axis = 0; axis < to.shape.rank; axis++)
        order[axis] = x_axis < 0 || axis < x_axis ? axis : axis + 1 < to.shape.rank ? axis + 1 : x_axis;
    sps_tensor turned_to, turned_from;
    sps_tensor_transpose(&to, order, &turned_to, NULL);
    sps_tensor_transpose(&from, order, &turned_from, NULL);
    sps_tensor_cast(&turned_to, &turned_from, 1, NULL);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)inputs;
    const grid_input *params = step->node->params;
    input_job job = {params, &context->inputs[params->index], out};
    sps_parallel_blocks(context->threads, out->sites.height, 1,
                        SPS_CEIL_DIV(BLOCK_FLOATS, out->sites.width * out->width), copy_lines, &job);
}

const sps_operator sps_op_grid_input = {"grid_input", "name index shape axes", "", 0, 0, sizeof(grid_input), validate};
const sps_implementation sps_cpu_grid_input = {&sps_op_grid_input, NULL, run, accept};
