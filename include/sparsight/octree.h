/* Batches of octrees, laid out as O-CNN and ocnn-pytorch lay them out. docs/octrees.md explains the terms.
 * Threads may share a tree that nobody splits or grows. */
#ifndef SPARSIGHT_OCTREE_H
#define SPARSIGHT_OCTREE_H

#include "sparsight/tensor.h"

SPS_BEGIN_DECLS

enum {
    SPS_MAX_OCTREE_DEPTH = 16,
    SPS_MAX_OCTREE_SAMPLES = 65536,
    SPS_MAX_OCTREE_NODES = 1 << 28, /* on one level */
    SPS_MAX_OCTREE_FEATURES = 1024,
    SPS_KEY_SAMPLE_BIT = 48, /* a key is a cell's Morton code, with the sample from this bit on */
};

typedef struct sps_octree sps_octree;

/* The two differ in the features D and P, and in a cell whose normals cancel. */
typedef enum { SPS_OCNN_PYTORCH, SPS_O_CNN } sps_octree_convention;

/* The nodes of one level that a matrix has a row for. */
typedef struct {
    int depth;
    bool occupied; /* only the occupied ones, which ocnn calls nempty */
} sps_nodes;

/* One sample's points, of any type and strides. A tensor of rank 0 is absent. */
typedef struct {
    sps_tensor xyz, normals; /* [points, 3] */
    sps_tensor features;     /* [points, features] */
    sps_tensor labels;       /* [points]; negative for none */
} sps_octree_points;

typedef struct {
    float min[3], max[3];
} sps_bounds;

/* From `depth` on, a node whose surface is within both errors of one plane becomes a leaf. */
typedef struct {
    int depth;          /* 0 for a tree that is not adaptive */
    float distance;     /* in finest cells; it counts only with displacement */
    float normal_error; /* the mean squared difference of unit normals */
} sps_adaptive;

typedef struct {
    int depth, full_depth;
    sps_bounds box; /* all zero for [-1, 1]. Cells divide the cube on its longest side. A point outside is an error */
    bool fit_box;   /* instead, a cube around each sample's points */
    sps_octree_convention convention;
    /* What O-CNN's files may hold besides normals, features and labels. */
    bool displacement, mean_points, splits;
    bool all_levels; /* features and labels also for the coarser levels; implied by an adaptive tree */
    sps_adaptive adaptive;
    int threads; /* 0 for all cores */
} sps_octree_options;

/* Builds one batch, with its neighbours. `point_nodes` may be NULL; else it gets, for all points in order, their
 * node's row among the finest level's occupied nodes. */
SPS_API sps_status sps_octree_build(const sps_octree_points *samples, int count, const sps_octree_options *options,
                                    int32_t *point_nodes, sps_octree **tree, sps_error *err);
/* Joins trees or batches into a new batch. `names` serve in messages, and may be NULL. */
SPS_API sps_status sps_octree_merge(const sps_octree *const *trees, const char *const *names, int count, int threads,
                                    sps_octree **batch, sps_error *err);
SPS_API void sps_octree_free(sps_octree *tree);

typedef enum { SPS_ON_NO_LEVEL, SPS_ON_FINEST_LEVEL, SPS_ON_ALL_LEVELS } sps_levels;

typedef struct {
    int samples, depth, full_depth;
    int features; /* the user's own */
    bool normals, displacement, mean_points, all_levels, extrapolated;
    sps_levels labels, splits;
    sps_adaptive adaptive;
} sps_octree_info;

SPS_API const sps_octree_info *sps_octree_describe(const sps_octree *tree);
SPS_API sps_bounds sps_octree_box(const sps_octree *tree, int sample);
/* 0 for a level that the tree lacks. */
SPS_API int sps_octree_count(const sps_octree *tree, sps_nodes nodes);

/* One value for each node of a level, or NULL if the tree has none. A child is -1, or the node's rank r among the
 * occupied ones; its children are the nodes 8r to 8r + 7 of the next level. A split is 0 for an empty node, 1 for an
 * occupied one and 2 for a leaf that holds a plane. */
SPS_API const int32_t *sps_octree_children(const sps_octree *tree, int depth);
SPS_API const int32_t *sps_octree_labels(const sps_octree *tree, int depth);
SPS_API const int32_t *sps_octree_splits(const sps_octree *tree, int depth);

SPS_API uint64_t sps_octree_key(int sample, int x, int y, int z);
SPS_API void sps_octree_cell(uint64_t key, int *sample, int xyz[3]);
/* One key for each of the nodes. */
SPS_API sps_status sps_octree_keys(const sps_octree *tree, sps_nodes nodes, uint64_t *keys, sps_error *err);
/* Each key's row among the nodes, or -1. */
SPS_API sps_status sps_octree_search(const sps_octree *tree, sps_nodes nodes, const uint64_t *keys, int64_t count,
                                     int32_t *rows, int threads, sps_error *err);
/* [nodes, 27] rows among the same nodes, or -1; the neighbour at (dx, dy, dz) is at 9dx + 3dy + dz + 13. */
SPS_API sps_status sps_octree_neighbors(const sps_octree *tree, sps_nodes nodes, int32_t *rows, int threads,
                                        sps_error *err);

/* Which inputs a network takes: any of the letters N, D, L, P and F. */
typedef struct {
    const char *letters;
    sps_octree_convention convention;
} sps_feature_set;

/* Gives the number of channels, and unless `values` is NULL, [nodes, channels] of them. */
SPS_API sps_status sps_octree_features(const sps_octree *tree, sps_nodes nodes, sps_feature_set set, int *channels,
                                       float *values, int threads, sps_error *err);

/* For decoders: a tree in [-1, 1] whose nodes down to `full_depth` are all occupied. */
SPS_API sps_status sps_octree_create_full(int samples, int full_depth, sps_octree **tree, sps_error *err);
/* Makes `depth` the finest level, with those nodes occupied whose `split` is not 0, or else, as in ocnn, the first.
 * Features and labels are dropped. */
SPS_API sps_status sps_octree_split(sps_octree *tree, int depth, const int32_t *split, sps_error *err);
/* Adds a level, all of it occupied. Features and labels are dropped. */
SPS_API sps_status sps_octree_grow(sps_octree *tree, int threads, sps_error *err);

/* Room for one point for each leaf. Those that are NULL, or that the tree lacks, are left alone. */
typedef struct {
    double *xyz;               /* [leaves, 3], in the sample's box */
    float *normals, *features; /* [leaves, 3] and [leaves, features] */
    int32_t *labels, *depths;
    uint64_t *keys;
} sps_octree_leaves;

/* The leaves are the finest level's occupied nodes, after the coarser ones that hold a plane. Their points are the
 * mean points if known, else the cells' centres, moved by the displacement. Gives their count; `leaves` may be NULL. */
SPS_API int64_t sps_octree_to_points(const sps_octree *tree, const sps_octree_leaves *leaves);

SPS_END_DECLS

#endif
