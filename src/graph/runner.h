/* The executor. */
#ifndef SPS_GRAPH_RUNNER_H
#define SPS_GRAPH_RUNNER_H

#include "graph/plan.h"
#include "sparsight/detect.h"

typedef struct {
    sps_arena arena;
    float *rows;
    size_t floats;
} sps_row_buffer;

/* Called after each node, while its inputs are still there. */
typedef sps_status sps_node_watcher(void *context, const sps_runner *runner, const sps_node *node, sps_error *err);

struct sps_runner {
    sps_arena arena;
    const sps_plan *plan;
    sps_session *session; /* NULL on the CPU */
    sps_run run;
    sps_growth growth;
    sps_value *values; /* by node index */
    sps_row_buffer *buffers, row_scratch;
    double *ms;
    const sps_node *mask;    /* NULL unless all boxes come from the live anchors of this node */
    sps_sites *needed;       /* then, by node index: the cells of each grid that those depend on */
    sps_box *boxes;          /* room for a detector's results */
    sps_arena results;       /* those of other tasks, until the next run */
    sps_node_watcher *watch; /* or NULL */
    void *watcher;
};

/* Runs every step, after the caller has set the point source or the octree in `run`. */
sps_status sps_runner_execute(sps_runner *runner, sps_stage_observer *observer, void *context, sps_error *err);

#endif
