/* The inner loops of searches among points, on a tree whose nodes have a vector of children each. */
#ifndef SPS_KERNELS_SEARCH_H
#define SPS_KERNELS_SEARCH_H

#include <stdbool.h>
#include <stdint.h>

enum { SPS_FAN = 16, SPS_LEAF = 32, SPS_MAX_TREE_HEIGHT = 7 };

typedef struct {
    float xyz[3][SPS_LEAF];
    int32_t index[SPS_LEAF];
} sps_leaf;

/* The bounds of a node's children. An unused child is at infinity, with the lowest index INT32_MAX. */
typedef struct {
    float low[3][SPS_FAN], high[3][SPS_FAN];
    int32_t lowest[SPS_FAN]; /* index, so that a search among equal distances can end early */
} sps_fan;

/* Node n has the children from n * SPS_FAN on. Those of level 0 are leaves, of which only the last is not full. */
typedef struct {
    sps_leaf *leaves;
    sps_fan *levels[SPS_MAX_TREE_HEIGHT];
    int count, height;
} sps_point_tree;

enum { SPS_SQUARED, SPS_SUM_OF_AXES, SPS_LARGEST_AXIS };

/* Finds the points no further than `bound`. With `keep`, only that many: the first by distance and then by index. */
typedef struct {
    float query[3], bound;
    int metric, keep;
    bool by_index; /* all that are within the bound count as equally near */
    /* Room for sps_search_room(keep) each; without `keep`, the first pair for `room`. The pairs may change places. */
    float *distances, *spare_distances;
    int32_t *indices, *spare_indices;
    int64_t count, room; /* a count above room - SPS_LEAF means that more is needed */
    int32_t last;        /* at the bound itself, the highest index that counts */
} sps_search;

static inline int sps_search_room(int keep) {
    return 2 * keep + 4 * SPS_LEAF;
}

/* For farthest-point sampling: each point's squared distance from the samples, and for each child of each node, that
 * of its farthest point above the complement of that point's index. */
typedef struct {
    float *gaps;
    int64_t *farthest[SPS_MAX_TREE_HEIGHT];
} sps_coverage;

#endif
