#include "support/forest.h"

sps_octree_points random_sample(int count) {
    float *xyz = random_floats(3L * count, -0.2, 0.2), *centers = random_floats(9, -0.8, 0.8);
    int32_t *labels = scratch(count, sizeof *labels);
    for (int i = 0; i < 3 * count; i++) {
        xyz[i] += centers[i % 9];
        labels[i / 3] = random_int(-1, 3);
    }
    return (sps_octree_points){sps_tensor_view(xyz, SPS_F32, SPS_SHAPE(count, 3)),
                               sps_tensor_view(random_floats(3L * count, -1, 1), SPS_F32, SPS_SHAPE(count, 3)),
                               sps_tensor_view(random_floats(2L * count, 0, 1), SPS_F32, SPS_SHAPE(count, 2)),
                               sps_tensor_view(labels, SPS_I32, SPS_SHAPE(count))};
}

sps_octree *build_tree(const sps_octree_points *samples, int count, sps_octree_options options) {
    sps_octree *tree = NULL;
    assert_ok(sps_octree_build(samples, count, &options, NULL, &tree, &err));
    return tree;
}

network open_network(sps_model *model, sps_plan_options options) {
    network opened = {0};
    assert_ok(sps_plan_create(model, &options, &opened.plan, &err));
    assert_ok(sps_runner_create(opened.plan, options.threads, &opened.runner, &err));
    sps_model_free(model);
    return opened;
}

void close_network(network opened) {
    sps_runner_free(opened.runner);
    sps_plan_free(opened.plan);
}
