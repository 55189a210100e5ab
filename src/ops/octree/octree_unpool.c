/* Undoes a max pool. The second input is what was pooled: each channel goes to the first child that was largest. */
#include <math.h>

#include "base/parallel.h"
#include "ops/octree/levels.h"

enum { BLOCK = 128 };

typedef struct {
    const sps_octree *tree;
    const sps_value *in, *pooled, *out;
} unpool_job;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    (void)source;
    SPS_TRY(sps_follow_nodes(node, 1, err));
    sps_dims dims = SPS_DIMS({"depth", node->type.nodes.depth}, {"channels", node->type.channels});
    SPS_TRY(sps_check_input(node, 1, SPS_VALUE_NODES, &dims, "depth, channels", err));
    node->type.nodes.occupied = node->inputs[1]->type.nodes.occupied;
    return SPS_OK;
}

static void unpool_group(const unpool_job *job, int group, int channel) {
    const sps_nodes parents = job->in->nodes;
    const float *in =
        sps_value_row(job->in, parents.occupied ? group : job->tree->levels[parents.depth].node_of[group]);
    int rows[SPS_SIBLINGS], count = 0, winners[SPS_ROW_ALIGN] = {0};
    float best[SPS_ROW_ALIGN];
    for (int slot = 0; slot < SPS_SIBLINGS; slot++) {
        rows[count] = sps_row_of_node(job->tree, job->out->nodes, SPS_SIBLINGS * group + slot);
        count += rows[count] >= 0;
    }
    for (int c = 0; c < SPS_ROW_ALIGN; c++)
        best[c] = -INFINITY;
    for (int i = 0; i < count; i++) {
        const float *values = sps_value_row(job->pooled, rows[i]) + channel;
        for (int c = 0; c < SPS_ROW_ALIGN; c++) {
            winners[c] = values[c] > best[c] ? i : winners[c];
            best[c] = SPS_MAX(values[c], best[c]);
        }
    }
    for (int i = 0; i < count; i++) {
        float *restrict out = sps_value_row(job->out, rows[i]) + channel;
        for (int c = 0; c < SPS_ROW_ALIGN; c++) {
            const float value = in[channel + c];
            out[c] = winners[c] == i ? value : 0;
        }
    }
}

static void unpool_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const unpool_job *job = context;
    for (int group = (int)first; group < first + count; group++)
        for (int channel = 0; channel < job->out->width; channel += SPS_ROW_ALIGN)
            unpool_group(job, group, channel);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)step;
    sps_parallel_blocks(context->threads, context->tree->levels[inputs[0]->nodes.depth].occupied, BLOCK / 4, BLOCK,
                        unpool_block, &(unpool_job){context->tree, inputs[0], inputs[1], out});
}

const sps_operator sps_op_octree_unpool = {"octree_unpool", "", "", 2, 2, 0, validate};
const sps_implementation sps_cpu_octree_unpool = {&sps_op_octree_unpool, NULL, run};
