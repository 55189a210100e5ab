/* Which buffer holds each node's rows. Nodes whose rows are never needed at the same time share one. */
#ifndef SPS_GRAPH_MEMORY_PLAN_H
#define SPS_GRAPH_MEMORY_PLAN_H

#include "graph/graph.h"

#define SPS_MAX_ACTIVATION_BYTES ((size_t)16 << 30)

/* Buffers are sized for a full grid, but only the pages that a scan reaches are ever touched. Those of matrices grow
 * when a run needs more. */
typedef struct {
    int *buffer_of; /* by node index; -1 for a node without rows */
    size_t *floats; /* by buffer */
    int buffer_count;
} sps_memory_plan;

/* Floats from one of a value's rows to the next. */
int sps_type_width(sps_value_type type);

sps_status sps_plan_memory(sps_memory_plan *plan, const sps_graph *graph, sps_error *err);

#endif
