/* The table from operators to launches, and those of the networks' layers. */
#include <math.h>
#include <string.h>

#include "cuda/detectors.h"
#include "cuda/layers.h"
#include "cuda/products.h"
#include "cuda/reach.h"
#include "ops/grids/functions.h"
#include "ops/grids/pick_channels.h"
#include "ops/octree/convolution.h"
#include "ops/octree/corners.h"
#include "ops/octree/group_norm.h"
#include "ops/voxels/sparse_conv.h"

/* Finds the groups around each group, down to the node's depth. */
static sps_status link_levels(sps_lowering at) {
    int *linked = &at.program->linked_depths[at.job.is_grown];
    while (*linked < SPS_MAX(at.node->type.nodes.depth, at.node->inputs[0]->type.nodes.depth)) {
        at.job.mode = ++*linked;
        SPS_TRY(SPS_LAUNCH(&at, link_level, SPS_SPREAD));
    }
    return SPS_OK;
}

static sps_status upload_taps(sps_lowering *at, const sps_octree_stencil *stencil) {
    SPS_TRY(link_levels(*at));
    int cells[SPS_SIBLINGS][SPS_NEIGHBORS];
    memset(cells, -1, sizeof cells);
    for (int slot = 0; slot < SPS_SIBLINGS; slot++)
        for (int cell = 0; cell < SPS_BLOCK_CELLS; cell++)
            if (stencil->reach[slot] >> cell & 1)
                cells[slot][stencil->tap_of_cell[slot][cell]] = cell;
    at->job.taps = stencil->taps;
    return sps_upload(at, cells, sizeof cells, &at->job.table);
}

static sps_status map_layer(sps_lowering *at, int map) {
    const sps_background *background = at->program->schedule.steps[at->job.inputs[0]].background;
    const float *empty = NULL;
    at->job.map = (sps_map)map;
    at->job.skips_absent = background && background->is_zero;
    if (map == SPS_MAP_VOXELS)
        return sps_upload(at, &((const sps_sparse_conv *)at->node->params)->window, sizeof(sps_voxel_window),
                          &at->job.params);
    if (map != SPS_MAP_NEIGHBORS)
        return SPS_OK;
    SPS_TRY(upload_taps(at, &((const sps_octree_convolution *)at->node->params)->stencil));
    SPS_TRY(sps_octree_plan_empty_row(at->node, &(sps_planner){.arena = &at->program->arena}, &empty, at->err));
    return empty ? sps_upload(at, empty, (size_t)sps_row_width(at->job.channels) * sizeof *empty,
                              &at->job.layer.empty_row)
                 : SPS_OK;
}

static sps_status lower_product(sps_lowering *at, int map) {
    SPS_TRY(sps_upload_product(at));
    SPS_TRY(map_layer(at, map));
    return sps_launch_product(at);
}

static sps_status gather(sps_lowering *at, int map, sps_reduction reduction) {
    at->job.map = (sps_map)map;
    at->job.mode = (int)reduction;
    return sps_add_writer(at, sps_cuda_gather);
}

static sps_status lower_depthwise(sps_lowering *at, int map) {
    SPS_TRY(sps_upload_depthwise(at, at->node->params));
    SPS_TRY(map_layer(at, map));
    return gather(at, map, SPS_TAKE_WEIGHTED);
}

static sps_status lower_window(sps_lowering *at, int map) {
    const int mode = *(const int *)at->node->params;
    at->job.taps = at->job.stencil.kernel * at->job.stencil.kernel;
    return gather(at, map,
                  mode == SPS_WINDOW_MAX    ? SPS_TAKE_LARGEST
                  : mode == SPS_WINDOW_MEAN ? SPS_TAKE_MEAN_OF_TAPS
                                            : SPS_TAKE_MEAN);
}

static sps_status lower_lines(sps_lowering *at, int map) {
    at->job.taps = at->node->inputs[0]->type.width;
    return gather(at, map, *(const int *)at->node->params ? SPS_TAKE_SUM : SPS_TAKE_LARGEST);
}

static sps_status lower_largest(sps_lowering *at, int map) {
    at->job.taps = map == SPS_MAP_CHILDREN ? SPS_SIBLINGS : 1;
    at->job.filler = at->node->op == &sps_op_octree_pad ? *(const float *)at->node->params : 0;
    return gather(at, map, SPS_TAKE_LARGEST);
}

static sps_status lower_mean(sps_lowering *at, int map) {
    if (map == SPS_MAP_NEIGHBORS) {
        SPS_TRY(upload_taps(at, at->node->params));
    } else if (map != SPS_MAP_SAMPLE) {
        at->job.taps = sps_corner_count(*(const sps_sampling *)at->node->params);
        SPS_TRY(sps_upload_params(at));
    }
    return gather(at, map, SPS_TAKE_MEAN);
}

static sps_status lower_unpool(sps_lowering *at, int mode) {
    (void)mode;
    return SPS_LAUNCH(at, unpool, SPS_SPREAD);
}

static sps_status lower_norm(sps_lowering *at, int by_groups) {
    if (!by_groups) {
        SPS_TRY(sps_upload_affine(at, *(const sps_affine *)at->node->params));
        return sps_add_writer(at, sps_cuda_scale);
    }
    const sps_group_norm *norm = at->node->params;
    SPS_TRY(sps_upload_params(at));
    SPS_TRY(sps_upload_affine(at, (sps_affine){norm->scale, norm->shift}));
    return SPS_LAUNCH(at, normalise_groups, SPS_SPREAD);
}

static sps_status lower_combination(sps_lowering *at, int reduction) {
    at->job.mode = reduction;
    at->job.filler = at->node->op == &sps_op_maximum ? -INFINITY : 0;
    return sps_add_writer(at, sps_cuda_combine);
}

static sps_status lower_picks(sps_lowering *at, int takes_all) {
    int sources[SPS_MAX_CHANNELS][2] = {0};
    if (!takes_all)
        sps_list_picks(at->node, sources);
    for (int i = 0, next = 0; takes_all && i < at->node->input_count; i++) {
        for (int c = 0; c < at->node->inputs[i]->type.channels; c++, next++) {
            sources[next][0] = i;
            sources[next][1] = c;
        }
    }
    SPS_TRY(sps_upload(at, sources, (size_t)sps_row_width(at->job.channels) * sizeof *sources, &at->job.table));
    return sps_add_writer(at, sps_cuda_pick);
}

static sps_status lower_function(sps_lowering *at, int function) {
    at->job.mode = function;
    return sps_add_writer(at, sps_cuda_apply);
}

static const struct {
    const sps_operator *op;
    sps_lowerer *lower;
    int mode;
} OPERATORS[] = {
    {&sps_op_pillarize, sps_lower_points, false},
    {&sps_op_voxelize, sps_lower_points, true},
    {&sps_op_pillar_encoder, sps_lower_encoder},
    {&sps_op_stride_voxels, sps_lower_stride},
    {&sps_op_flatten_voxels, sps_lower_flatten},
    {&sps_op_anchor_mask, sps_lower_mask},
    {&sps_op_select_anchors, sps_lower_selection},
    {&sps_op_decode_anchors, sps_lower_box_filter, SPS_DECODE_ANCHORS},
    {&sps_op_decode_centers, sps_lower_box_filter, SPS_DECODE_CENTERS},
    {&sps_op_limit_boxes, sps_lower_box_filter, SPS_LIMIT_BOXES},
    {&sps_op_suppress, sps_lower_suppression},
    {&sps_op_join_boxes, sps_lower_join},
    {&sps_op_conv2d, lower_product, SPS_MAP_WINDOW},
    {&sps_op_upconv2d, lower_product, SPS_MAP_ENLARGED},
    {&sps_op_sparse_conv, lower_product, SPS_MAP_VOXELS},
    {&sps_op_dense, lower_product, SPS_MAP_RUN},
    {&sps_op_octree_conv, lower_product, SPS_MAP_NEIGHBORS},
    {&sps_op_octree_deconv, lower_product, SPS_MAP_NEIGHBORS},
    {&sps_op_depthwise2d, lower_depthwise, SPS_MAP_WINDOW},
    {&sps_op_octree_depthwise, lower_depthwise, SPS_MAP_NEIGHBORS},
    {&sps_op_pool2d, lower_window, SPS_MAP_WINDOW},
    {&sps_op_resize2d, lower_window, SPS_MAP_WINDOW},
    {&sps_op_reduce_lines, lower_lines, SPS_MAP_LINE},
    {&sps_op_repeat_lines, lower_lines, SPS_MAP_LINE},
    {&sps_op_octree_max_pool, lower_largest, SPS_MAP_CHILDREN},
    {&sps_op_octree_pad, lower_largest, SPS_MAP_SAME_NODE},
    {&sps_op_octree_depad, lower_largest, SPS_MAP_SAME_NODE},
    {&sps_op_octree_split, lower_largest, SPS_MAP_SAME_NODE},
    {&sps_op_octree_align, lower_largest, SPS_MAP_GIVEN_TREE},
    {&sps_op_octree_voxels, lower_largest, SPS_MAP_VOLUME},
    {&sps_op_octree_avg_pool, lower_mean, SPS_MAP_NEIGHBORS},
    {&sps_op_octree_global_pool, lower_mean, SPS_MAP_SAMPLE},
    {&sps_op_octree_interpolate, lower_mean, SPS_MAP_QUERIES},
    {&sps_op_octree_upsample, lower_mean, SPS_MAP_CENTERS},
    {&sps_op_octree_unpool, lower_unpool},
    {&sps_op_batch_norm, lower_norm, false},
    {&sps_op_octree_group_norm, lower_norm, true},
    {&sps_op_add, lower_combination, SPS_TAKE_SUM},
    {&sps_op_maximum, lower_combination, SPS_TAKE_LARGEST},
    {&sps_op_relu, lower_combination, SPS_TAKE_LARGEST},
    {&sps_op_concat, lower_picks, true},
    {&sps_op_pick_channels, lower_picks, false},
    {&sps_op_subtract, lower_function, SPS_SUBTRACT},
    {&sps_op_multiply, lower_function, SPS_MULTIPLY},
    {&sps_op_divide, lower_function, SPS_DIVIDE},
    {&sps_op_sigmoid, lower_function, SPS_SIGMOID},
    {&sps_op_tanh, lower_function, SPS_TANH},
    {&sps_op_gelu, lower_function, SPS_GELU},
    {&sps_op_softmax, lower_function, SPS_SOFTMAX},
};

bool sps_reads_twin(const sps_program *program, const sps_node *node) {
    for (int i = 0; i < SPS_COUNT(OPERATORS); i++)
        if (OPERATORS[i].op == node->op && OPERATORS[i].lower == lower_product)
            return program->schedule.precision == SPS_IN_BF16 && ((const sps_linear *)node->params)->may_narrow;
    return false;
}

sps_status sps_lower_node(sps_lowering *at) {
    const sps_node *node = at->node;
    if (node->type.kind == SPS_VALUE_GRID)
        SPS_TRY(sps_lower_sites(*at));
    if (sps_is_uploaded(node) || node->type.kind == SPS_VALUE_TENSORS)
        return SPS_OK;
    for (int i = 0; i < SPS_COUNT(OPERATORS); i++)
        if (OPERATORS[i].op == node->op)
            return OPERATORS[i].lower(at, OPERATORS[i].mode);
    return sps_unsupported(at->err, "the CUDA back end lacks the operator %s", node->op->name);
}
