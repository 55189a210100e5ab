/* Follows an ONNX graph node by node. Constants are folded. What depends on an input becomes a grid of the engine,
 * and is stood for by a small tensor that says which node and channel each position holds. Operators that only move
 * values work on that tensor as on a constant, so that reshapes, splits and shuffles compute nothing by themselves. */
#ifndef SPS_IMPORT_ONNX_TRACE_H
#define SPS_IMPORT_ONNX_TRACE_H

#include "base/file.h"
#include "graph/graph.h"
#include "import/builder.h"
#include "import/onnx.pb-c.h"
#include "ops/node.h"

enum { SPS_ONNX_MAX_LIST = 2 * SPS_MAX_RANK };

typedef struct {
    sps_tensor tensor; /* of a grid: node * SPS_MAX_CHANNELS + channel, with the extent 1 along its y and x */
    bool is_integer, is_grid;
    bool is_double;     /* else folding rounds to float32, as the graph itself would */
    int y_axis, x_axis; /* -1 for none; equal where both are flattened into one */
    int height, width;
    int pad; /* zeros around it, which its reader must add */
} sps_onnx_value;

typedef struct {
    sps_arena arena;
    const char *path;
    const Onnx__Graph *graph;
    int opset;
    sps_onnx_value **values;
    size_t value_count, value_capacity;
    json_t *named;  /* their positions, by name */
    size_t next;    /* node */
    int64_t budget; /* of elements that folding may still make */
    sps_builder builder;
    int channels[SPS_MAX_NODES]; /* of each of the builder's nodes */
    size_t first_node;           /* of a detector: the one that stands for the grid of pillars */
    sps_weights *weights;
} sps_onnx;

bool sps_looks_like_onnx(sps_bytes file);
/* Start from a struct with only path and weights set, and close it even after a failure. */
sps_status sps_onnx_open(sps_onnx *onnx, sps_bytes file, sps_error *err);
void sps_onnx_close(sps_onnx *onnx);
sps_status sps_onnx_read_tensor(sps_onnx *onnx, const Onnx__Tensor *stored, sps_onnx_value *value, sps_error *err);
/* The inputs that are no initializers. Gives their number, and fills in at most SPS_MAX_INPUTS. */
int sps_onnx_inputs(const sps_onnx *onnx, const Onnx__Port **ports);
/* 0 stands for a size that the file leaves open. */
sps_shape sps_onnx_port_shape(const Onnx__Port *port);

sps_status sps_onnx_bind(sps_onnx *onnx, const char *name, sps_onnx_value value, sps_error *err);
sps_status sps_onnx_find(const sps_onnx *onnx, const char *name, sps_onnx_value **value, sps_error *err);
/* Adds a grid_input node for the caller's tensor number `index`. */
sps_status sps_onnx_bind_input(sps_onnx *onnx, const char *name, int index, sps_shape shape, bool channels_last,
                               sps_error *err);
/* Goes on to the graph's end, or to a node that scatters pillars. */
sps_status sps_onnx_trace(sps_onnx *onnx, sps_error *err);

/* One node at work. An input that is left out is NULL. */
typedef struct {
    sps_onnx *onnx;
    const Onnx__Node *node;
    sps_onnx_value **in;
    size_t count;
    sps_onnx_value out;
} sps_onnx_call;

typedef struct {
    const char *name;
    const char *attributes; /* all that it knows */
    size_t inputs;          /* that it needs */
    sps_status (*run)(sps_onnx_call *call, sps_error *err);
} sps_onnx_operator;

/* Each ends with an empty entry. */
extern const sps_onnx_operator SPS_ONNX_MOVES[], SPS_ONNX_ARITHMETIC[], SPS_ONNX_LAYERS[];

const Onnx__Attribute *sps_onnx_attribute(const sps_onnx_call *call, const char *name);
int64_t sps_onnx_int(const sps_onnx_call *call, const char *name, int64_t otherwise);
const char *sps_onnx_word(const sps_onnx_call *call, const char *name, const char *otherwise);
/* Turns a negative axis into a positive one, and checks it. */
sps_status sps_onnx_axis(int64_t given, int rank, int *axis, sps_error *err);

typedef struct {
    int count;
    int64_t items[SPS_ONNX_MAX_LIST];
} sps_onnx_list;

/* Whole numbers from an attribute, as older opsets have them, or else from an input; or none. */
sps_status sps_onnx_numbers(const sps_onnx_call *call, const char *name, size_t input, sps_onnx_list *list,
                            sps_error *err);

/* The shape as ONNX sees it. */
sps_shape sps_onnx_shape(const sps_onnx_value *value);
sps_onnx_value sps_onnx_constant(sps_tensor tensor, bool is_integer);
sps_status sps_onnx_new_tensor(sps_onnx *onnx, sps_shape shape, sps_tensor *tensor, sps_error *err);
/* Makes the tensor contiguous doubles. */
sps_status sps_onnx_settle(sps_onnx *onnx, sps_tensor *tensor, sps_error *err);
/* A view that repeats the tensor to fill `shape`, by NumPy's rules. */
sps_status sps_onnx_broadcast(const sps_tensor *tensor, sps_shape shape, sps_tensor *view, sps_error *err);
sps_shape sps_onnx_joint_shape(sps_shape a, sps_shape b);
void sps_onnx_drop_axis(sps_onnx_value *value, int axis);
/* An input that lists extents. */
sps_status sps_onnx_read_shape(const sps_onnx_call *call, size_t input, sps_shape *shape, sps_error *err);

/* The name of one of the builder's nodes. */
const char *sps_onnx_node_name(const sps_onnx *onnx, int node);
/* The node that holds exactly a grid's channels in its order, which is added if there is none. The value then points at
 * it. */
sps_status sps_onnx_node_of(sps_onnx *onnx, sps_onnx_value *value, int *node, sps_error *err);
/* Adds a node, and takes over its JSON. `value` keeps its axes and comes to stand for the node, with `channels` along
 * `axis` unless that is -1. */
sps_status sps_onnx_emit(sps_onnx *onnx, const char *op, json_t *inputs, json_t *settings, json_t *roles, int axis,
                         int channels, sps_onnx_value *value, sps_error *err);
/* The same for a node that reads the call's first input, and gives the call's output. */
sps_status sps_onnx_apply(sps_onnx_call *call, const char *op, json_t *settings, json_t *roles, int axis, int channels,
                          sps_error *err);
/* Keeps a tensor for the model, and enters its name in `roles`. */
sps_status sps_onnx_keep(sps_onnx *onnx, const sps_tensor *tensor, const char *role, json_t *roles, sps_error *err);
/* Fails unless the value is a grid whose channels all lie along `axis`. */
sps_status sps_onnx_check_channels(const sps_onnx_value *value, int axis, sps_error *err);
/* How a grid lies in its tensor, as grid_input and grid_outputs take it. */
json_t *sps_onnx_placement(const sps_onnx_value *value);
/* Spreads a grid that is one cell wide along x. */
sps_status sps_onnx_widen(sps_onnx *onnx, sps_onnx_value *value, int64_t width, sps_error *err);

#endif
