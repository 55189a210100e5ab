/* A balanced k-d tree. Node n has the children 2n and 2n + 1, and each takes half of its points. */
#ifndef SPS_GEOMETRY_POINT_INDEX_H
#define SPS_GEOMETRY_POINT_INDEX_H

#include "base/arena.h"
#include "sparsight/search.h"

typedef struct {
    float xyz[3];
    int32_t index;
} sps_indexed_point;

typedef struct {
    float low[3], high[3];
    int32_t first_index; /* the lowest, so that a search among equal distances can end early */
} sps_index_node;

struct sps_point_index {
    sps_arena arena;
    int count, leaves;         /* the leaves are the nodes from that number on */
    sps_indexed_point *points; /* in the tree's order */
    sps_index_node *nodes;
};

typedef struct {
    uint64_t rank; /* the squared distance's bits above the point's index, which sorts by both */
    int32_t place; /* in the tree's order */
} sps_neighbor;

/* Gives how many were found, nearest first. */
int sps_find_nearest(const sps_point_index *index, const float *query, int k, sps_neighbor *found);
float sps_neighbor_squared(sps_neighbor neighbor);
sps_status sps_check_nearest(int k, int fewest, sps_error *err);

#endif
