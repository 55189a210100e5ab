/* Operators as a model describes them, before any device is chosen. */
#ifndef SPS_OPS_NODE_H
#define SPS_OPS_NODE_H

#include "base/json.h"
#include "geometry/stencil.h"
#include "ops/weights.h"
#include "sparsight/octree.h"

enum { SPS_MAX_INPUTS = 16, SPS_MAX_CHANNELS = 4096 };

/* Every operator. Each has a file here or in a folder below, mostly of its name, which defines sps_op_NAME and
 * sps_cpu_NAME. */
/* clang-format off */
#define SPS_OPERATORS(X) \
    X(pillarize) X(pillar_encoder) X(conv2d) X(upconv2d) \
    X(voxelize) X(stride_voxels) X(sparse_conv) X(flatten_voxels) \
    X(anchor_mask) X(select_anchors) X(decode_anchors) X(decode_centers) X(suppress) X(limit_boxes) X(join_boxes) \
    X(batch_norm) X(relu) X(concat) X(add) X(maximum) X(dense) \
    X(grid_input) X(grid_outputs) X(depthwise2d) X(pool2d) X(resize2d) X(pick_channels) X(reduce_lines) \
    X(repeat_lines) X(subtract) X(multiply) X(divide) X(sigmoid) X(softmax) X(tanh) X(gelu) \
    X(octree_features) X(octree_input) X(octree_conv) X(octree_deconv) X(octree_depthwise) X(octree_group_norm) \
    X(octree_max_pool) X(octree_avg_pool) X(octree_unpool) X(octree_global_pool) X(octree_pad) X(octree_depad) \
    X(octree_voxels) X(octree_interpolate) X(octree_upsample) X(octree_align) X(octree_split) X(octree_outputs)
/* clang-format on */

typedef enum {
    SPS_VALUE_PILLARS,    /* sites; rows of points; items: the int at which each pillar's rows start */
    SPS_VALUE_GRID,       /* sites; one row for each */
    SPS_VALUE_CANDIDATES, /* items: sps_candidate by falling score; sites: their cells */
    SPS_VALUE_BOXES,      /* items: sps_scored_box by falling score; channels: 2 if they have a velocity */
    SPS_VALUE_MASK,       /* items: a bool for each anchor of each cell; sites: the cells with a live one */
    SPS_VALUE_SPARSE,     /* one row for each voxel of a layout */
    SPS_VALUE_TENSORS,    /* the outputs of a bare graph, which stay in its inputs */
    /* Matrices, whose number of rows follows from a run's octree and queries. They have a row for each of: */
    SPS_VALUE_NODES,
    SPS_VALUE_VOXELS, /* all cells of a level, by sample, x, y and z */
    SPS_VALUE_SAMPLES,
    SPS_VALUE_QUERIES,
} sps_value_kind;

static inline bool sps_is_matrix(sps_value_kind kind) {
    return kind >= SPS_VALUE_NODES;
}

typedef struct sps_node sps_node;

typedef struct {
    sps_value_kind kind;
    int height, width, channels;
    int64_t max_rows, max_items;
    sps_nodes nodes;
    /* Of a matrix on the tree that the graph grows: how many of its levels are split by the time that this is made. */
    bool is_grown;
    int split_levels;
    /* Of sparse voxels: the cells along z, and the node whose sites and items (sps_column) say which are there. */
    int depth;
    sps_node *layout;
    bool is_narrow; /* its rows have no padding */
    bool is_dense;  /* a grid that has every cell, and so no background */
} sps_value_type;

/* What graph rewrites may rely on. */
enum {
    SPS_LINEAR = 1,             /* it can take in a batch norm and a ReLU */
    SPS_GIVES_EMPTY_ZEROS = 2,  /* it can leave out the rows of empty nodes where they are zero */
    SPS_TAKES_ABSENT_ZEROS = 4, /* its first input may lack those rows */
    SPS_READS_POINTS = 8,
    SPS_READS_AT_CANDIDATES = 16, /* of its first input, and nowhere else in the others */
    SPS_FEEDS = 32,               /* it computes any span of its rows through sps_for_rows, without scratch memory */
    SPS_ACCEPTS_ROWS = 64,        /* before its output has a size, it needs its last input's rows on the host */
};

typedef struct sps_operator sps_operator;

/* A node has one output, and stands for it as the input of others. */
struct sps_node {
    const sps_operator *op;
    const char *name;
    sps_node *inputs[SPS_MAX_INPUTS];
    int input_count;
    /* If set, only the sites of this node are needed. Otherwise a grid is computed wherever its inputs reach. */
    sps_node *at;
    int margin; /* and the cells this far around them */
    /* Of a 1x1 convolution: a node that it runs block by block for its input, and whose inputs and stencil it has. */
    const sps_node *feeder;

    bool omits_empty; /* all that read it do without the rows of empty nodes */
    sps_stencil stencil;
    sps_value_type type;
    void *params;
    int index;
};

/* A node as the model describes it. */
typedef struct {
    const json_t *settings;
    const json_t *weight_names; /* role to tensor name */
    const sps_weights *weights;
    sps_arena *arena;
} sps_node_source;

struct sps_operator {
    const char *name;
    const char *settings, *weight_roles; /* all that it knows, separated by spaces */
    int min_inputs, max_inputs;
    size_t params_size;
    /* Checks the settings, weights and inputs, and fills in the node's params, stencil and type. */
    sps_status (*validate)(sps_node *node, const sps_node_source *source, sps_error *err);
    int traits;
};

#define SPS_DECLARE_OPERATOR(name) extern const sps_operator sps_op_##name;
SPS_OPERATORS(SPS_DECLARE_OPERATOR)

const sps_operator *sps_operator_named(const char *name);

/* Checks an input's kind, and its [height, width, channels] or a matrix's [depth, channels] against a pattern. */
sps_status sps_check_input(const sps_node *node, int input, sps_value_kind kind, sps_dims *dims, const char *pattern,
                           sps_error *err);
/* The values of the tensor in a role, after checking its shape against a pattern. */
sps_status sps_node_weight(const sps_node_source *source, const char *role, sps_dims *dims, const char *pattern,
                           const float **values, sps_error *err);
sps_status sps_set_grid_size(sps_node *node, int height, int width, int64_t channels, bool is_dense, sps_error *err);
/* Makes the node a grid of the size that its stencil gives its first input. */
sps_status sps_set_grid_type(sps_node *node, int64_t channels, sps_error *err);

/* For operators that work row by row: checks that the inputs are grids or matrices with the same rows, and if
 * `channels` is 0, with the same channels too. Gives the node their type, with `channels` unless that is 0. */
sps_status sps_set_rowwise_type(sps_node *node, int64_t channels, sps_error *err);

/* All the validation that such an operator needs if it keeps the channels and has no settings. */
sps_status sps_validate_rowwise(sps_node *node, const sps_node_source *source, sps_error *err);

#endif
