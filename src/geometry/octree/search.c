/* From nodes to keys and back. */
#include "base/parallel.h"
#include "geometry/octree/tree.h"

enum { BLOCK = 4096 };

sps_status sps_octree_keys(const sps_octree *tree, sps_nodes nodes, uint64_t *keys, sps_error *err) {
    SPS_TRY(sps_octree_check_depth(tree, nodes.depth, 0, err));
    for (int row = 0, count = sps_octree_count(tree, nodes); row < count; row++)
        keys[row] = sps_node_key(tree, nodes.depth, sps_node_of_row(tree, nodes, row));
    return SPS_OK;
}

typedef struct {
    const sps_octree *tree;
    sps_nodes nodes;
    const uint64_t *keys;
    int32_t *rows;
} search_job;

static void search_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const search_job *job = context;
    for (int64_t i = first; i < first + count; i++)
        job->rows[i] = sps_octree_find(job->tree, job->nodes, job->keys[i]);
}

sps_status sps_octree_search(const sps_octree *tree, sps_nodes nodes, const uint64_t *keys, int64_t count,
                             int32_t *rows, int threads, sps_error *err) {
    SPS_TRY(sps_octree_check_depth(tree, nodes.depth, 0, err));
    SPS_TRY(sps_resolve_threads(&threads, err));
    search_job job = {tree, nodes, keys};
    job.rows = rows;
    sps_parallel_blocks(threads, SPS_MAX(count, 0), BLOCK, BLOCK, search_block, &job);
    return SPS_OK;
}
