/* Convolution on sparse voxels. By default it stays on its input's voxels. With a second input, a stride_voxels node,
 * it goes onto that node's. With "inverse" it goes back through the stride that made its input's voxels. */
#include "ops/voxels/sparse_conv.h"

/* The axes of the weights, in spconv 1, early spconv 2, and spconv 2.2 or later. */
#define LAYOUTS "zyx_in_out zyx_out_in out_zyx_in"
enum { IN_OUT, OUT_IN, OUT_FIRST };

enum { BLOCK_ROWS = 768 }; /* about a third of the taps find a voxel */

typedef struct {
    const sps_sparse_conv *params;
    const sps_value *in, *out;
} voxel_map;

static sps_status find_layout(sps_node *node, const json_t *settings, sps_node **layout, sps_error *err) {
    sps_sparse_conv *params = node->params;
    sps_node *own = node->inputs[0]->type.layout, *stride = node->input_count == 2 ? node->inputs[1] : own;
    bool is_inverse = false;
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, settings, "inverse", &is_inverse, err));
    if (node->input_count == 1 && !is_inverse) {
        int kernel[2];
        SPS_TRY(sps_json_ints(settings, "kernel", 2, 1, SPS_MAX_VOXEL_KERNEL, kernel, err));
        if (kernel[0] % 2 == 0 || kernel[1] % 2 == 0)
            return sps_json_mismatch("kernel", json_object_get(settings, "kernel"), "odd sizes", err);
        params->window = (sps_voxel_window){sps_stencil_around(kernel[0] / 2), sps_stencil_around(kernel[1] / 2)};
        *layout = own;
        return SPS_OK;
    }
    if (stride->op != &sps_op_stride_voxels || (is_inverse ? stride : stride->inputs[0]) != own ||
        json_object_get(settings, "kernel"))
        return sps_invalid(
            err, "%s is no stride_voxels node that starts or ends at the voxels of %s, or a kernel is given beside it",
            stride->name, node->inputs[0]->name);
    params->window = *(const sps_voxel_window *)stride->params;
    params->window.is_inverse = is_inverse;
    *layout = is_inverse ? stride->inputs[0] : stride;
    node->input_count = 1;
    return SPS_OK;
}

static sps_status read_weights(sps_sparse_conv *params, const sps_node_source *source, sps_error *err) {
    static const char *const PATTERNS[] = {"up, across, across, in, out", "up, across, across, out, in",
                                           "out, up, across, across, in"};
    sps_linear *linear = &params->convolution.linear;
    const int up = params->window.up.kernel, across = params->window.across.kernel;
    int layout = 0;
    SPS_TRY(sps_json_choice(source->settings, "layout", LAYOUTS, &layout, err));
    sps_dims dims = SPS_DIMS({"up", up}, {"across", across}, {"in", linear->in}, {"out", linear->out});
    SPS_TRY(sps_node_weight(source, "weight", &dims, PATTERNS[layout], &linear->weights, err));
    linear->groups = 1;
    linear->taps = up * across * across;
    linear->tap_stride = (ptrdiff_t)linear->in * (layout == OUT_FIRST ? 1 : linear->out);
    linear->in_stride = layout == IN_OUT ? linear->out : 1;
    linear->out_stride = layout == IN_OUT ? 1 : (ptrdiff_t)linear->in * (layout == OUT_FIRST ? linear->taps : 1);
    return sps_linear_read_bias(linear, source, err);
}

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_sparse_conv *params = node->params;
    sps_linear *linear = &params->convolution.linear;
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_SPARSE, NULL, "...", err));
    linear->in = node->inputs[0]->type.channels;
    if (linear->in == 0)
        return sps_invalid(err, "%s has no rows", node->inputs[0]->name);
    SPS_TRY(sps_json_int(source->settings, "channels", 1, SPS_MAX_CHANNELS, &linear->out, err));
    SPS_TRY(find_layout(node, source->settings, &node->at, err));
    params->convolution.takes_addend = true;
    node->type = node->at->type;
    node->type.channels = linear->out;
    node->type.max_rows = sps_max_voxels(node->at);
    return read_weights(params, source, err);
}

static sps_status plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    sps_pair_plan *pairs = NULL;
    SPS_TRY(SPS_NEW(planner->arena, pairs, 1, err));
    pairs->block_rows = BLOCK_ROWS;
    step->state = pairs;
    return sps_convolution_plan_pairs(pairs, step, planner, err);
}

/* Pairs the voxels `heights` of one output column, whose rows start at `out`, with those of one input column. */
static inline void pair_columns(const voxel_map *map, const sps_column *in, uint64_t heights, float *out, int flat_tap,
                                const sps_pairs *pairs) {
    const sps_stencil up = map->params->window.up;
    const int per_level = map->params->window.across.kernel * map->params->window.across.kernel;
    for (; heights; heights &= heights - 1, out += map->out->width) {
        const int z = __builtin_ctzll(heights);
        for (int tap = 0; tap < up.kernel; tap++) {
            const int from = sps_voxel_source(up, map->params->window.is_inverse, z, tap);
            if (from >= 0 && from < SPS_MAX_GRID_DEPTH && in->bits >> from & 1)
                sps_pairs_add(pairs, tap * per_level + flat_tap, sps_value_row(map->in, sps_voxel_row(in, from)), out);
        }
    }
}

/* The column's voxels whose rows lie in [first, end). */
static uint64_t heights_within(const sps_column *column, int first, int end) {
    uint64_t kept = 0;
    int row = column->first;
    for (uint64_t bits = column->bits; bits; bits &= bits - 1, row++)
        kept |= row >= first && row < end ? bits & -bits : 0;
    return kept;
}

static void list_pairs(const void *context, int first, int count, const sps_pairs *pairs) {
    const voxel_map *map = context;
    const sps_value *from = map->in->layout, *to = map->out->layout;
    const sps_column *columns = to->items;
    const sps_stencil across = map->params->window.across;
    const int begin = sps_column_of_row(columns, to->sites.count, first);
    const int end = sps_column_of_row(columns, to->sites.count, first + count - 1) + 1;
    for (int i = begin; i < end; i++) {
        const int listed = (i - begin) % BLOCK_ROWS; /* empty columns can outnumber the rows */
        if (listed == 0)
            sps_sites_list(&to->sites, i, SPS_MIN(end - i, BLOCK_ROWS), pairs->cells);
        const uint64_t heights =
            i == begin || i == end - 1 ? heights_within(&columns[i], first, first + count) : columns[i].bits;
        float *out = sps_value_row(map->out, SPS_MAX(columns[i].first, first));
        for (int down = 0; down < across.kernel; down++) {
            const int y = sps_voxel_source(across, map->params->window.is_inverse, pairs->cells[listed].y, down);
            for (int right = 0; right < across.kernel; right++) {
                const int x = sps_voxel_source(across, map->params->window.is_inverse, pairs->cells[listed].x, right);
                const sps_column *in = sps_column_at(&from->sites, from->items, y, x);
                if (in)
                    pair_columns(map, in, heights, out, down * across.kernel + right, pairs);
            }
        }
    }
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    const sps_value in = sps_pairs_input(step->state, inputs[0], context);
    const voxel_map map = {step->node->params, &in, out};
    sps_pairs_run(step->state, list_pairs, &map, inputs[1], out, context);
}

const sps_operator sps_op_sparse_conv = {
    "sparse_conv", "channels kernel inverse layout", "weight bias", 1, 2, sizeof(sps_sparse_conv), validate,
    SPS_LINEAR};
const sps_implementation sps_cpu_sparse_conv = {&sps_op_sparse_conv, plan, run};
