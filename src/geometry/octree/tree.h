/* An octree in memory. Its children alone give its shape: whoever makes a tree sets those and the data, and then has
 * the rest derived. */
#ifndef SPS_GEOMETRY_OCTREE_TREE_H
#define SPS_GEOMETRY_OCTREE_TREE_H

#include <float.h>

#include "base/arena.h"
#include "base/arith.h"
#include "geometry/octree/keys.h"

enum { SPS_SIBLINGS = 8, SPS_NEIGHBORS = 27 };

/* O-CNN stretches displacements by 2 / sqrt(3), so that they span [-1, 1]. */
#define SPS_DISPLACEMENT_SCALE 1.1547F

typedef struct {
    sps_arena arena;
    int nodes, occupied;
    int32_t *children;
    int32_t *labels, *splits; /* by node, or NULL */
    float *signal;            /* rows of normal, displacement and features, or NULL */
    float *means;             /* rows of the mean point in this level's cells, or NULL */
    /* Derived. */
    int32_t *node_of; /* by rank */
    uint64_t *keys;   /* by rank */
    int32_t *starts;  /* each sample's first rank, and then their count */
    int32_t *around;  /* for each group of siblings, its 27 neighbouring groups or -1 */
} sps_level;

struct sps_octree {
    sps_octree_info info;
    bool has_means;            /* also if its file would not hold them */
    bool signal_by_node;       /* else only occupied nodes have a row of signal and means, and the others are zero */
    bool may_lack_normals;     /* its file does not say, and its first three channels could be either */
    int unused_adaptive_depth; /* in the file of a tree that is not adaptive, or 0. O-CNN's merge compares it */
    sps_bounds *boxes;
    sps_level levels[SPS_MAX_OCTREE_DEPTH + 1];
};

/* Checks the depths and the number of samples. The levels are empty, and the boxes [-1, 1]. */
sps_status sps_octree_create(const sps_octree_info *info, sps_octree **tree, sps_error *err);
/* Makes room for a level's children and for the data that the tree's info calls for. */
sps_status sps_level_reserve(const sps_octree *tree, int depth, int64_t nodes, int64_t occupied, sps_level *level,
                             sps_error *err);
/* Derives a level's ranks, keys and starts. Those of the level above must be there. */
sps_status sps_octree_index_level(sps_octree *tree, int depth, int threads, sps_error *err);
sps_status sps_octree_index(sps_octree *tree, int threads, sps_error *err);
/* After a failure, frees the tree and clears the pointer. */
sps_status sps_octree_keep_if(sps_status status, sps_octree **tree);
sps_status sps_octree_check_depth(const sps_octree *tree, int depth, int lowest, sps_error *err);

static inline int sps_displacement_channels(const sps_octree_info *info) {
    return !info->displacement ? 0 : info->normals ? 1 : 4;
}

/* Where the user's features begin in a row of signal, and that row's length. */
static inline int sps_features_start(const sps_octree_info *info) {
    return (info->normals ? 3 : 0) + sps_displacement_channels(info);
}

static inline int sps_signal_channels(const sps_octree_info *info) {
    return sps_features_start(info) + info->features;
}

static inline bool sps_levels_include(sps_levels levels, const sps_octree_info *info, int depth) {
    return levels == SPS_ON_ALL_LEVELS || (levels == SPS_ON_FINEST_LEVEL && depth == info->depth);
}

/* -1 for a node without one. */
static inline ptrdiff_t sps_signal_row(const sps_octree *tree, const sps_level *level, int node) {
    return tree->signal_by_node ? node : level->children[node];
}

/* Between a matrix's rows and a level's nodes. A node without a row gives -1. */
SPS_SHARED int sps_node_of_row(const sps_octree *tree, sps_nodes nodes, int row) {
    return nodes.occupied ? tree->levels[nodes.depth].node_of[row] : row;
}

SPS_SHARED int sps_row_of_node(const sps_octree *tree, sps_nodes nodes, int node) {
    return nodes.occupied ? tree->levels[nodes.depth].children[node] : node;
}

static inline uint64_t sps_node_key(const sps_octree *tree, int depth, int node) {
    return depth == 0 ? (uint64_t)node << SPS_KEY_SAMPLE_BIT
                      : sps_child_key(tree->levels[depth - 1].keys[node / SPS_SIBLINGS], node % SPS_SIBLINGS);
}

/* A sample's first row; for the sample after the last, the number of rows. */
SPS_SHARED int sps_sample_start(const sps_octree *tree, sps_nodes nodes, int sample) {
    if (nodes.occupied)
        return tree->levels[nodes.depth].starts[sample];
    return nodes.depth == 0 ? sample : SPS_SIBLINGS * tree->levels[nodes.depth - 1].starts[sample];
}

/* For a node that is not occupied: whether it is an adaptive tree's leaf. */
static inline bool sps_holds_plane(const sps_octree *tree, int depth, int node) {
    const float *signal = tree->levels[depth].signal;
    if (!tree->info.adaptive.depth || !tree->info.normals || !tree->signal_by_node || !signal)
        return false;
    signal += (ptrdiff_t)node * sps_signal_channels(&tree->info);
    return signal[0] != 0 || signal[1] != 0 || signal[2] != 0;
}

/* A key's row, or -1. */
SPS_SHARED int sps_octree_find(const sps_octree *tree, sps_nodes nodes, uint64_t key) {
    const uint64_t code = key & SPS_CODE_MASK;
    if (sps_key_sample(key) >= tree->info.samples || code >> 3 * nodes.depth)
        return -1;
    int depth = SPS_MIN(tree->info.full_depth, nodes.depth);
    int node = sps_key_sample(key) << 3 * depth | (int)(code >> 3 * (nodes.depth - depth));
    for (; depth < nodes.depth; depth++) {
        const int rank = tree->levels[depth].children[node];
        if (rank < 0)
            return -1;
        node = SPS_SIBLINGS * rank + (int)(code >> 3 * (nodes.depth - depth - 1) & 7);
    }
    return sps_row_of_node(tree, nodes, node);
}

static inline bool sps_same_bounds(const sps_bounds *a, const sps_bounds *b) {
    bool same = true;
    for (int axis = 0; axis < 3; axis++)
        same &= a->min[axis] == b->min[axis] && a->max[axis] == b->max[axis];
    return same;
}

/* The side of the cube that a box's cells divide. */
SPS_SHARED float sps_bounds_side(const sps_bounds *box) {
    return SPS_MAX(SPS_MAX(box->max[0] - box->min[0], box->max[1] - box->min[1]), box->max[2] - box->min[2]);
}

/* Both libraries take a point to (p - min) * (2^depth / side) in float32, and it must land in the same cell here. Only
 * the box's upper face differs: it belongs to the last cell, at this place. */
SPS_SHARED float sps_last_place(int depth) {
    return (float)(1 << depth) * (1 - FLT_EPSILON / 2);
}

#endif
