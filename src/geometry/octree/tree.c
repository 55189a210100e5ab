#include "geometry/octree/tree.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/parallel.h"

enum { BLOCK = 1 << 15 };

static sps_status check_nodes(int64_t nodes, int depth, sps_error *err) {
    if (nodes > SPS_MAX_OCTREE_NODES)
        return sps_unsupported(err, "level %d would have %" PRId64 " nodes; the limit is %d", depth, nodes,
                               SPS_MAX_OCTREE_NODES);
    return SPS_OK;
}

static sps_status check_info(const sps_octree_info *info, sps_error *err) {
    if (info->depth < 0 || info->depth > SPS_MAX_OCTREE_DEPTH)
        return sps_invalid(err, "depth: got %d, expected 0 to %d", info->depth, SPS_MAX_OCTREE_DEPTH);
    if (info->full_depth < 0 || info->full_depth > info->depth)
        return sps_invalid(err, "full depth: got %d, expected 0 to the depth, %d", info->full_depth, info->depth);
    if (info->samples < 1 || info->samples > SPS_MAX_OCTREE_SAMPLES)
        return sps_invalid(err, "got %d samples, expected 1 to %d", info->samples, SPS_MAX_OCTREE_SAMPLES);
    if (info->features > SPS_MAX_OCTREE_FEATURES)
        return sps_unsupported(err, "got %d features; the limit is %d", info->features, SPS_MAX_OCTREE_FEATURES);
    for (int depth = 0; depth <= info->full_depth; depth++)
        SPS_TRY(sps_within("full depth", check_nodes((int64_t)info->samples << 3 * depth, depth, err), err));
    return SPS_OK;
}

sps_status sps_octree_create(const sps_octree_info *info, sps_octree **tree, sps_error *err) {
    *tree = NULL;
    SPS_TRY(check_info(info, err));
    SPS_TRY(SPS_ALLOCATED(*tree = calloc(1, sizeof **tree + (size_t)info->samples * sizeof(sps_bounds)), err));
    (*tree)->info = *info;
    (*tree)->boxes = (sps_bounds *)(*tree + 1);
    for (int sample = 0; sample < info->samples; sample++)
        (*tree)->boxes[sample] = (sps_bounds){{-1, -1, -1}, {1, 1, 1}};
    return SPS_OK;
}

void sps_octree_free(sps_octree *tree) {
    for (int depth = 0; tree && depth <= SPS_MAX_OCTREE_DEPTH; depth++)
        sps_arena_free(&tree->levels[depth].arena);
    free(tree);
}

sps_status sps_octree_keep_if(sps_status status, sps_octree **tree) {
    if (status != SPS_OK) {
        sps_octree_free(*tree);
        *tree = NULL;
    }
    return status;
}

sps_status sps_level_reserve(const sps_octree *tree, int depth, int64_t nodes, int64_t occupied, sps_level *level,
                             sps_error *err) {
    const sps_octree_info *info = &tree->info;
    SPS_TRY(check_nodes(nodes, depth, err));
    level->nodes = (int)nodes;
    level->occupied = (int)occupied;
    SPS_TRY(SPS_RESERVE(&level->arena, level->children, nodes, err));
    if (sps_levels_include(info->labels, info, depth))
        SPS_TRY(SPS_RESERVE(&level->arena, level->labels, nodes, err));
    if (sps_levels_include(info->splits, info, depth))
        SPS_TRY(SPS_RESERVE(&level->arena, level->splits, nodes, err));
    if (!info->all_levels && depth < info->depth)
        return SPS_OK;
    const int64_t rows = tree->signal_by_node ? nodes : occupied;
    if (tree->has_means)
        SPS_TRY(SPS_RESERVE(&level->arena, level->means, rows * 3, err));
    return SPS_RESERVE(&level->arena, level->signal, rows * sps_signal_channels(info), err);
}

typedef struct {
    sps_octree *tree;
    int depth;
} index_job;

static void index_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    enum { BATCH = 128 };
    const index_job *job = context;
    const sps_level *level = &job->tree->levels[job->depth];
    int found[BATCH] = {0};
    for (int begin = (int)first; begin < first + count; begin += BATCH) {
        /* Listed without a branch, since no predictor can tell which nodes are occupied. */
        int used = 0;
        for (int node = begin; node < SPS_MIN(begin + BATCH, first + count); node++) {
            found[used] = node;
            used += level->children[node] >= 0;
        }
        for (int i = 0, rank = used ? level->children[found[0]] : 0; i < used; i++, rank++) {
            level->node_of[rank] = found[i];
            level->keys[rank] = sps_node_key(job->tree, job->depth, found[i]);
        }
    }
}

static int first_rank_from(const sps_level *level, int node) {
    int low = 0;
    for (int high = level->occupied; low < high;) {
        const int middle = (low + high) / 2;
        if (level->node_of[middle] < node)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

sps_status sps_octree_index_level(sps_octree *tree, int depth, int threads, sps_error *err) {
    sps_level *level = &tree->levels[depth];
    SPS_TRY(SPS_RESERVE(&level->arena, level->node_of, level->occupied, err));
    SPS_TRY(SPS_RESERVE(&level->arena, level->keys, level->occupied, err));
    SPS_TRY(SPS_RESERVE(&level->arena, level->starts, tree->info.samples + 1, err));
    sps_parallel_blocks(threads, level->nodes, BLOCK / 4, BLOCK, index_block, &(index_job){tree, depth});
    for (int sample = 0; sample <= tree->info.samples; sample++)
        level->starts[sample] = first_rank_from(level, sps_sample_start(tree, (sps_nodes){depth}, sample));
    return SPS_OK;
}

sps_status sps_octree_index(sps_octree *tree, int threads, sps_error *err) {
    for (int depth = 0; depth <= tree->info.depth; depth++)
        SPS_TRY(sps_octree_index_level(tree, depth, threads, err));
    return SPS_OK;
}

sps_status sps_octree_check_depth(const sps_octree *tree, int depth, int lowest, sps_error *err) {
    if (depth < lowest || depth > tree->info.depth)
        return sps_invalid(err, "depth: got %d, expected %d to the tree's depth, %d", depth, lowest, tree->info.depth);
    return SPS_OK;
}

static const sps_level *level_or_none(const sps_octree *tree, int depth) {
    static const sps_level NONE;
    return depth >= 0 && depth <= tree->info.depth ? &tree->levels[depth] : &NONE;
}

const sps_octree_info *sps_octree_describe(const sps_octree *tree) {
    return &tree->info;
}

sps_bounds sps_octree_box(const sps_octree *tree, int sample) {
    return sample >= 0 && sample < tree->info.samples ? tree->boxes[sample] : (sps_bounds){0};
}

int sps_octree_count(const sps_octree *tree, sps_nodes nodes) {
    const sps_level *level = level_or_none(tree, nodes.depth);
    return nodes.occupied ? level->occupied : level->nodes;
}

const int32_t *sps_octree_children(const sps_octree *tree, int depth) {
    return level_or_none(tree, depth)->children;
}

const int32_t *sps_octree_labels(const sps_octree *tree, int depth) {
    return level_or_none(tree, depth)->labels;
}

const int32_t *sps_octree_splits(const sps_octree *tree, int depth) {
    return level_or_none(tree, depth)->splits;
}
