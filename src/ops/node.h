/* Operators as a model describes them, before any device is chosen. */
#ifndef SPS_OPS_NODE_H
#define SPS_OPS_NODE_H

#include "base/json.h"
#include "geometry/stencil.h"
#include "ops/weights.h"

enum { SPS_MAX_INPUTS = 8, SPS_MAX_CHANNELS = 4096 };

/* Every operator. Each has a file of its name here, which defines sps_op_NAME and sps_cpu_NAME. */
#define SPS_OPERATORS(X) \
    X(pillarize)         \
    X(pillar_encoder)    \
    X(conv2d) X(upconv2d) X(batch_norm) X(relu) X(concat) X(add) X(select_anchors) X(decode_anchors) X(suppress)

typedef enum {
    SPS_VALUE_PILLARS,    /* sites; rows of points; items: the int at which each pillar's rows start */
    SPS_VALUE_GRID,       /* sites; one row for each */
    SPS_VALUE_CANDIDATES, /* items: sps_candidate by falling score; sites: their cells */
    SPS_VALUE_BOXES,      /* items: sps_scored_box by falling score */
} sps_value_kind;

typedef struct {
    sps_value_kind kind;
    int height, width, channels;
    int64_t max_rows, max_items;
} sps_value_type;

typedef struct sps_operator sps_operator;
typedef struct sps_node sps_node;

/* A node has one output, and stands for it as the input of others. */
struct sps_node {
    const sps_operator *op;
    const char *name;
    sps_node *inputs[SPS_MAX_INPUTS];
    int input_count;
    /* If set, only the sites of this node are needed. Otherwise a grid is computed wherever its inputs reach. */
    sps_node *at;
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
};

#define SPS_DECLARE_OPERATOR(name) extern const sps_operator sps_op_##name;
SPS_OPERATORS(SPS_DECLARE_OPERATOR)

const sps_operator *sps_operator_named(const char *name);

/* Checks an input's kind, and its [height, width, channels] against a pattern. */
sps_status sps_check_input(const sps_node *node, int input, sps_value_kind kind, sps_dims *dims, const char *pattern,
                           sps_error *err);
/* The values of the tensor in a role, after checking its shape against a pattern. */
sps_status sps_node_weight(const sps_node_source *source, const char *role, sps_dims *dims, const char *pattern,
                           const float **values, sps_error *err);
/* Makes the node a grid of the size that its stencil gives its first input. */
sps_status sps_set_grid_type(sps_node *node, int64_t channels, sps_error *err);

#endif
