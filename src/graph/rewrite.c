#include "graph/rewrite.h"

#include <string.h>

#include "ops/drivers/patches.h"
#include "ops/grids/pick_channels.h"

typedef sps_status node_rewrite(const sps_graph *graph, sps_node *node, sps_error *err);

static sps_status rewrite_each(sps_graph *graph, node_rewrite *rewrite, sps_error *err) {
    for (int i = 0; i < graph->count; i++)
        SPS_TRY(rewrite(graph, graph->nodes[i], err));
    return sps_graph_order(graph, err);
}

static sps_convolution *as_convolution(const sps_node *node) {
    return node->op->traits & SPS_LINEAR ? node->params : NULL;
}

/* The node's first input, if nothing else reads that. */
static sps_node *private_input(const sps_graph *graph, const sps_node *node) {
    return node->input_count > 0 && graph->uses[node->inputs[0]->index] == 1 ? node->inputs[0] : NULL;
}

/* The node does its input's work instead of its own, and keeps its name, type and place. */
static void absorb_input(sps_node *node) {
    sps_node merged = *node->inputs[0];
    merged.name = node->name;
    merged.type = node->type;
    merged.index = node->index;
    *node = merged;
}

/* A residual connection becomes the start of the sums of the layer that it joins. */
static void fold_sum(const sps_graph *graph, sps_node *node) {
    for (int i = 0; i < 2; i++) {
        sps_node *layer = node->inputs[i], *other = node->inputs[1 - i];
        const sps_convolution *convolution = as_convolution(layer);
        if (convolution && convolution->takes_addend && !convolution->linear.relu && layer->input_count == 1 &&
            graph->uses[layer->index] == 1) {
            node->inputs[0] = layer;
            absorb_input(node);
            node->inputs[node->input_count++] = other;
            return;
        }
    }
}

static sps_status fold_epilogue(const sps_graph *graph, sps_node *node, sps_error *err) {
    (void)err;
    const sps_node *input = private_input(graph, node);
    sps_convolution *convolution = input ? as_convolution(input) : NULL;
    if (convolution && node->op == &sps_op_relu) {
        convolution->linear.relu = true;
        absorb_input(node);
    } else if (convolution && node->op == &sps_op_batch_norm && !convolution->linear.relu && input->input_count == 1) {
        sps_linear_fold(&convolution->linear, *(const sps_affine *)node->params);
        absorb_input(node);
    } else if (node->op == &sps_op_add && node->input_count == 2) {
        fold_sum(graph, node);
    }
    return SPS_OK;
}

sps_status sps_fold_epilogues(sps_graph *graph, sps_error *err) {
    return rewrite_each(graph, fold_epilogue, err);
}

void sps_omit_empty_nodes(const sps_graph *graph) {
    for (int i = 0; i < graph->count; i++) {
        sps_node *node = graph->nodes[i];
        node->omits_empty = node->op->traits & SPS_GIVES_EMPTY_ZEROS && node != sps_graph_output(graph);
        for (int input = 0; input < node->input_count; input++)
            node->inputs[input]->omits_empty &= input == 0 && node->op->traits & SPS_TAKES_ABSENT_ZEROS;
    }
}

void sps_narrow_images(const sps_graph *graph) {
    for (int i = 0; i < graph->count; i++) {
        sps_node *input = private_input(graph, graph->nodes[i]);
        if (input && input->op == &sps_op_grid_input)
            input->type.is_narrow = sps_suits_patches(graph->nodes[i]);
    }
}

static bool keeps_extent(sps_stencil stencil) {
    return stencil.stride == 1 && stencil.upsample == 1 && stencil.kernel == 2 * stencil.pad + 1;
}

typedef struct {
    sps_node *at;
    int margin;
    bool is_shared; /* others need all of the node, so that only a cheap copy pays */
} restriction;

/* Points `input` at a copy that computes only the cells that are wanted. */
static sps_status restrict_to(const sps_graph *graph, sps_node **input, restriction wanted, sps_node **copies,
                              sps_error *err) {
    enum { MAX_MARGIN = 2 }; /* beyond it, the cells around the candidates cost more than whole tiles */
    const sps_node *node = *input;
    if (node->at || node->inputs[0]->type.kind != SPS_VALUE_GRID)
        return SPS_OK;
    wanted.is_shared |= graph->uses[node->index] > 1;
    const bool is_cheap = wanted.margin == 0 && sps_reads_one_cell(node->stencil);
    if (!is_cheap && (wanted.is_shared || wanted.margin > MAX_MARGIN || !keeps_extent(node->stencil)))
        return SPS_OK;
    if (!copies[node->index]) {
        SPS_TRY(sps_graph_clone(graph, node, &copies[node->index], err));
        sps_node *copy = copies[node->index];
        const int64_t side = 2 * wanted.margin + 1;
        if (as_convolution(copy)) /* boxes are decoded from these few cells */
            as_convolution(copy)->linear.may_narrow = false;
        copy->at = wanted.at;
        copy->margin = wanted.margin;
        copy->type.max_rows = SPS_MIN(copy->type.max_rows, wanted.at->type.max_items * side * side);
        wanted.margin += copy->stencil.pad;
        for (int i = 0; i < copy->input_count && keeps_extent(copy->stencil); i++)
            SPS_TRY(restrict_to(graph, &copy->inputs[i], wanted, copies, err));
    }
    *input = copies[node->index];
    return SPS_OK;
}

static sps_status restrict_to_candidates(const sps_graph *graph, sps_node *node, sps_error *err) {
    if (!(node->op->traits & SPS_READS_AT_CANDIDATES))
        return SPS_OK;
    sps_node **copies = NULL;
    SPS_TRY(SPS_NEW(graph->arena, copies, graph->count, err));
    for (int i = 1; i < node->input_count; i++)
        SPS_TRY(restrict_to(graph, &node->inputs[i], (restriction){node->inputs[0]}, copies, err));
    return SPS_OK;
}

/* The node's layer, if it is a 1x1 convolution of a whole grid. */
static sps_linear *as_projection(const sps_node *node) {
    sps_convolution *convolution = as_convolution(node);
    const bool is_whole_grid = node->type.kind == SPS_VALUE_GRID && !node->at;
    return convolution && is_whole_grid && sps_is_pointwise(node->stencil) && convolution->linear.groups == 1 &&
                   !convolution->projection
               ? &convolution->linear
               : NULL;
}

/* A projection of joined channels is the sum of projections of the parts, and each part has fewer sites. */
static sps_status project_before_joining(const sps_graph *graph, sps_node *node, sps_error *err) {
    const sps_linear *whole = as_projection(node);
    const sps_node *joined = private_input(graph, node);
    if (!whole || whole->relu || !joined || joined->op != &sps_op_concat)
        return SPS_OK;
    sps_node sum = *node;
    sum.op = &sps_op_add;
    sum.input_count = joined->input_count;
    const float *weights = whole->weights;
    for (int i = 0; i < joined->input_count; i++) {
        SPS_TRY(sps_graph_clone(graph, node, &sum.inputs[i], err));
        sps_node *part = sum.inputs[i];
        sps_linear *linear = as_projection(part);
        part->inputs[0] = joined->inputs[i];
        part->name = sps_arena_format(graph->arena, "%s+%s", joined->inputs[i]->name, node->name);
        SPS_TRY(SPS_ALLOCATED(part->name, err));
        linear->weights = weights;
        linear->in = joined->inputs[i]->type.channels;
        linear->survey = (sps_input_survey){0}; /* it was judged as a whole */
        weights += linear->in * linear->in_stride;
        if (i > 0) /* the bias counts once */
            SPS_TRY(SPS_NEW(graph->arena, linear->affine.shift, sps_row_width(linear->out), err));
    }
    *node = sum;
    return SPS_OK;
}

static void fuse_projection(const sps_graph *graph, sps_node *node, int widest_narrow) {
    const sps_linear *projection = as_projection(node);
    const sps_node *input = private_input(graph, node);
    sps_convolution *convolution = input ? as_convolution(input) : NULL;
    if (projection && convolution && input->op != &sps_op_depthwise2d && convolution->linear.groups == 1 &&
        !convolution->projection && sps_reads_one_cell(input->stencil) &&
        (!widest_narrow || (convolution->linear.may_narrow && convolution->linear.out <= widest_narrow))) {
        convolution->projection = projection;
        absorb_input(node);
    }
}

sps_status sps_make_head_lazy(sps_graph *graph, sps_error *err) {
    SPS_TRY(rewrite_each(graph, restrict_to_candidates, err));
    return rewrite_each(graph, project_before_joining, err);
}

sps_status sps_fuse_projections(sps_graph *graph, int widest_narrow, sps_error *err) {
    for (int i = 0; i < graph->count; i++)
        fuse_projection(graph, graph->nodes[i], widest_narrow);
    return sps_graph_order(graph, err);
}

/* A depthwise layer treats all channels alike, so a shuffle before it may as well come after it. */
static sps_status delay_shuffle(const sps_graph *graph, sps_node *node, sps_error *err) {
    sps_node *shuffle = private_input(graph, node);
    int sources[SPS_MAX_CHANNELS];
    if (node->op != &sps_op_depthwise2d || node->at || !shuffle || !sps_is_shuffle(shuffle, sources))
        return SPS_OK;
    SPS_TRY(sps_linear_move_depthwise(node->params, sources, graph->arena, err));
    const sps_node layer = *node;
    absorb_input(node);
    shuffle->op = layer.op;
    shuffle->params = layer.params;
    shuffle->stencil = layer.stencil;
    shuffle->type = layer.type;
    node->inputs[0] = shuffle;
    return SPS_OK;
}

static sps_status fuse_feeder(const sps_graph *graph, sps_node *node, sps_error *err) {
    (void)err;
    const sps_node *input = private_input(graph, node);
    if (node->op == &sps_op_conv2d && sps_is_pointwise(node->stencil) && input && input->op->traits & SPS_FEEDS &&
        !node->at && !input->at) {
        node->feeder = input;
        node->stencil = input->stencil;
        node->input_count = input->input_count;
        memcpy(node->inputs, input->inputs, sizeof node->inputs);
    }
    return SPS_OK;
}

sps_status sps_fuse_feeders(sps_graph *graph, sps_error *err) {
    SPS_TRY(rewrite_each(graph, delay_shuffle, err));
    return rewrite_each(graph, fuse_feeder, err);
}
