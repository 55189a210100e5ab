/* Running graphs and single operators on octrees. docs/model-file.md lists the operators. */
#ifndef SPARSIGHT_OCTREE_NETWORK_H
#define SPARSIGHT_OCTREE_NETWORK_H

#include "sparsight/model.h"
#include "sparsight/octree.h"

SPS_BEGIN_DECLS

/* What a graph reads besides the tree. Tensors may have any type and strides. */
typedef struct {
    const sps_tensor *inputs; /* [nodes, channels] each */
    int input_count;
    const sps_tensor *queries;    /* for interpolation: rows of x, y, z and, for a batch, the sample */
    sps_stage_observer *observer; /* needs a plan with keep_stages */
    void *observer_context;
} sps_octree_feed;

/* `feed` may be NULL. The output is a float32 view with gaps between its rows, valid until the runner's next run. This
 * allocates nothing once the runner has had an input as large, unless the graph grows a tree. */
SPS_API sps_status sps_octree_run(sps_runner *runner, const sps_octree *tree, const sps_octree_feed *feed,
                                  sps_tensor *output, sps_error *err);
/* After a run, and until the next: all outputs of a graph that has several, and the tree that it grew, or NULL. */
SPS_API sps_graph_outputs sps_octree_outputs(const sps_runner *runner);
SPS_API const sps_octree *sps_grown_octree(const sps_runner *runner);

typedef struct {
    sps_nodes nodes;
    int channels;
} sps_operand;

typedef struct {
    const char *op;
    const char *settings; /* a JSON object, or NULL */
    const sps_operand *inputs;
    int input_count;
    const sps_named_tensor *weights; /* named by their roles */
    int weight_count;
} sps_operator_call;

/* A model of one operator, which reads the feed's inputs. */
SPS_API sps_status sps_model_of_operator(const sps_operator_call *call, sps_model **model, sps_error *err);

SPS_END_DECLS

#endif
