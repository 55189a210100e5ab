/* A model's nodes, validated and in an order in which they can run. */
#ifndef SPS_GRAPH_GRAPH_H
#define SPS_GRAPH_GRAPH_H

#include "ops/node.h"

enum { SPS_MAX_NODES = 2048 };

typedef struct {
    sps_node **nodes; /* the last is the output */
    int *uses;        /* how often each is an input */
    int count;
    sps_arena *arena;
} sps_graph;

/* Validates each node and infers its type. The nodes point into `weights`, and at nothing else outside `arena`. */
sps_status sps_graph_parse(sps_graph *graph, const json_t *description, const sps_weights *weights, sps_arena *arena,
                           sps_error *err);

/* A copy of a node with params of its own. It joins the graph when a node refers to it and the graph is ordered. */
sps_status sps_graph_clone(const sps_graph *graph, const sps_node *node, sps_node **clone, sps_error *err);
/* Lists the nodes that the output needs, each after those it needs, and numbers them. */
sps_status sps_graph_order(sps_graph *graph, sps_error *err);

static inline sps_node *sps_graph_output(const sps_graph *graph) {
    return graph->nodes[graph->count - 1];
}

#endif
