/* Trees that a decoder makes level by level. A failure leaves the tree as it was. */
#include <string.h>

#include "base/parallel.h"
#include "geometry/octree/neighbors.h"

static void drop_data(sps_octree *tree) {
    const sps_octree_info old = tree->info;
    tree->info = (sps_octree_info){old.samples, old.depth, old.full_depth};
    tree->has_means = tree->signal_by_node = false;
    for (sps_level *level = tree->levels; level <= tree->levels + old.depth; level++) {
        level->labels = level->splits = NULL;
        level->means = NULL;
    }
}

/* Without `split`, every node is occupied. */
static sps_status make_level(sps_octree *tree, int depth, const int32_t *split, int threads, sps_error *err) {
    const int64_t nodes = depth ? (int64_t)SPS_SIBLINGS * tree->levels[depth - 1].occupied : tree->info.samples;
    sps_level *level = &tree->levels[depth];
    SPS_TRY(sps_level_reserve(tree, depth, nodes, 0, level, err));
    for (int node = 0; node < nodes; node++)
        level->children[node] = !split || split[node] ? level->occupied++ : -1;
    if (level->occupied == 0 && nodes > 0)
        level->children[0] = level->occupied++;
    SPS_TRY(sps_octree_index_level(tree, depth, threads, err));
    return depth ? sps_octree_link_level(tree, depth, threads, err) : SPS_OK;
}

static sps_status end_at(sps_octree *tree, int depth, const int32_t *split, int threads, sps_error *err) {
    sps_octree next = *tree;
    drop_data(&next);
    next.info.depth = depth;
    next.info.full_depth = SPS_MIN(next.info.full_depth, depth);
    memset(next.levels + depth, 0, (size_t)(SPS_MAX_OCTREE_DEPTH + 1 - depth) * sizeof *next.levels);
    const sps_status status = make_level(&next, depth, split, threads, err);
    sps_octree *unwanted = status == SPS_OK ? tree : &next;
    for (int finer = depth; finer <= SPS_MAX_OCTREE_DEPTH; finer++)
        sps_arena_free(&unwanted->levels[finer].arena);
    if (status == SPS_OK)
        *tree = next;
    return status;
}

sps_status sps_octree_create_full(int samples, int full_depth, sps_octree **tree, sps_error *err) {
    sps_status status = sps_octree_create(&(sps_octree_info){samples, full_depth, full_depth}, tree, err);
    for (int depth = 0; depth <= full_depth && status == SPS_OK; depth++)
        status = make_level(*tree, depth, NULL, 1, err);
    return sps_octree_keep_if(status, tree);
}

sps_status sps_octree_split(sps_octree *tree, int depth, const int32_t *split, sps_error *err) {
    SPS_TRY(sps_octree_check_depth(tree, depth, 0, err));
    return end_at(tree, depth, split, 1, err);
}

sps_status sps_octree_grow(sps_octree *tree, int threads, sps_error *err) {
    if (tree->info.depth == SPS_MAX_OCTREE_DEPTH)
        return sps_unsupported(err, "cannot grow past depth %d", SPS_MAX_OCTREE_DEPTH);
    SPS_TRY(sps_resolve_threads(&threads, err));
    return end_at(tree, tree->info.depth + 1, NULL, threads, err);
}
