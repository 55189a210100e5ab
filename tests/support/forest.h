/* Seeded batches of octrees, and networks on them. */
#ifndef TESTS_FOREST_H
#define TESTS_FOREST_H

#include "support/testing.h"

/* Clusters in [-1, 1], with normals, two features and labels. */
sps_octree_points random_sample(int count);
sps_octree *build_tree(const sps_octree_points *samples, int count, sps_octree_options options);

typedef struct {
    sps_plan *plan;
    sps_runner *runner;
} network;

/* Frees the model. */
network open_network(sps_model *model, sps_plan_options options);
void close_network(network opened);

#endif
