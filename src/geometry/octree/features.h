/* A network's input, from what a tree holds. */
#ifndef SPS_GEOMETRY_OCTREE_FEATURES_H
#define SPS_GEOMETRY_OCTREE_FEATURES_H

#include "geometry/octree/tree.h"

#define SPS_OCTREE_CONVENTIONS "ocnn-pytorch o-cnn"

typedef struct {
    bool normal, displacement, local, position, features;
    sps_octree_convention convention;
} sps_feature_recipe;

sps_status sps_parse_features(sps_feature_set set, sps_feature_recipe *recipe, sps_error *err);
/* Fails, and names what is missing, if a level of the tree cannot give the features. */
sps_status sps_check_features(const sps_octree *tree, int depth, const sps_feature_recipe *recipe, sps_error *err);
int sps_feature_channels(const sps_feature_recipe *recipe, bool has_normals, int user_features);
/* Rows of `width` floats, which end in zeros. */
void sps_fill_features(const sps_octree *tree, sps_nodes nodes, const sps_feature_recipe *recipe, float *rows,
                       int width, int threads);

#endif
