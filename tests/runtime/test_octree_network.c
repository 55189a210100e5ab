/* Convolutions against sums over coordinates, with every instruction set and thread count. */
#include <stdio.h>

#include "support/forest.h"

enum { DEPTH = 4 };

typedef struct {
    int in, out, groups, stride;
    bool occupied;
} layer;

static float value_at(const sps_tensor *matrix, int row, int channel) {
    return *(const float *)sps_tensor_at(matrix, (const int64_t[]){row, channel});
}

static double convolve_at(const sps_octree *tree, layer shape, uint64_t key, int channel, const float *rows,
                          const float *weights) {
    const int in = shape.in / shape.groups, out = shape.out / shape.groups, group = channel / out;
    int sample = 0, cell[3];
    double sum = 0;
    sps_octree_cell(key, &sample, cell);
    for (int tap = 0; tap < 27; tap++) {
        const int x = cell[0] * shape.stride + tap / 9 - 1, y = cell[1] * shape.stride + tap / 3 % 3 - 1,
                  z = cell[2] * shape.stride + tap % 3 - 1;
        int32_t row = -1;
        assert_ok(sps_octree_search(tree, (sps_nodes){DEPTH, shape.occupied},
                                    &(uint64_t){sps_octree_key(sample, x, y, z)}, 1, &row, 1, &err));
        for (int k = 0; row >= 0 && k < in; k++)
            sum += (double)rows[row * shape.in + group * in + k] *
                   weights[((group * 27 + tap) * in + k) * out + channel % out];
    }
    return sum;
}

static void check_layer(const sps_octree *tree, layer shape, const char *isa) {
    const int in = shape.in / shape.groups, out = shape.out / shape.groups;
    const sps_operand operand = {{DEPTH, shape.occupied}, shape.in};
    const sps_nodes nodes = {DEPTH + 1 - shape.stride, shape.occupied};
    const int count = sps_octree_count(tree, operand.nodes), outputs = sps_octree_count(tree, nodes);
    float *rows = random_floats((int64_t)count * shape.in, -2, 1),
          *weights = random_floats(27L * in * shape.out, -1, 1);
    float *first = scratch((int64_t)outputs * shape.out, sizeof *first);
    uint64_t *keys = scratch(outputs, sizeof *keys);
    char settings[128];
    for (int i = 0; i < count * shape.in; i++)
        rows[i] = fmaxf(rows[i], 0);
    snprintf(settings, sizeof settings, "{\"kernel\": [3, 3, 3], \"channels\": %d, \"groups\": %d, \"stride\": %d}",
             shape.out, shape.groups, shape.stride);
    const sps_named_tensor weight = {
        "weight", sps_tensor_view(weights, SPS_F32,
                                  shape.groups > 1 ? SPS_SHAPE(shape.groups, 27, in, out) : SPS_SHAPE(27, in, out))};
    const sps_tensor input = sps_tensor_view(rows, SPS_F32, SPS_SHAPE(count, shape.in));
    assert_ok(sps_octree_keys(tree, nodes, keys, &err));
    for (int threads = 1; threads <= 3; threads += 2) {
        sps_model *model = NULL;
        sps_tensor got;
        assert_ok(sps_model_of_operator(&(sps_operator_call){"octree_conv", settings, &operand, 1, &weight, 1}, &model,
                                        &err));
        const network opened = open_network(model, (sps_plan_options){.isa = isa, .threads = threads});
        assert_ok(sps_octree_run(opened.runner, tree, &(sps_octree_feed){&input, 1}, &got, &err));
        for (int i = 0; i < outputs * shape.out; i++) {
            if (threads == 1)
                first[i] = value_at(&got, i / shape.out, i % shape.out);
            assert_near(value_at(&got, i / shape.out, i % shape.out), first[i], 0);
        }
        close_network(opened);
    }
    for (int trial = 0; trial < 300; trial++) {
        const int row = random_int(0, outputs - 1), channel = random_int(0, shape.out - 1);
        assert_near(first[row * shape.out + channel], convolve_at(tree, shape, keys[row], channel, rows, weights),
                    1e-4);
    }
}

TEST(convolutions_equal_sums_over_cells) {
    static const layer LAYERS[] = {{3, 8, 1, 1, false},   {4, 64, 1, 1, true},  {7, 24, 1, 2, true},
                                   {2, 41, 1, 1, false},  {70, 96, 1, 1, true}, {33, 150, 1, 2, true},
                                   {80, 128, 2, 1, true}, {30, 20, 5, 1, false}};
    seed(1);
    const sps_octree_points samples[] = {random_sample(200), random_sample(0), random_sample(30)};
    sps_octree *tree = build_tree(samples, 3, (sps_octree_options){DEPTH, 1});
    for (int isa = 0; float_isa(isa); isa++)
        for (int i = 0; i < SPS_COUNT(LAYERS); i++)
            check_layer(tree, LAYERS[i], float_isa(isa)->name);
    sps_octree_free(tree);
}

static const char POOLED[] =
    "{\"version\": 1, \"nodes\": ["
    "{\"name\": \"x\", \"op\": \"octree_features\", \"settings\": {\"features\": \"P\", \"convention\": \"o-cnn\", "
    "\"depth\": 4, \"occupied\": true, \"channels\": 3}},"
    "{\"name\": \"conv\", \"op\": \"octree_conv\", \"inputs\": [\"x\"], \"settings\": {\"kernel\": [1, 1, 3], "
    "\"channels\": 1}, \"weights\": {\"weight\": \"w\", \"bias\": \"b\"}},"
    "{\"name\": \"mean\", \"op\": \"octree_global_pool\", \"inputs\": [\"conv\"]}]}";

TEST(one_voxel_with_zero_weights_gives_the_bias_and_an_empty_sample_zero) {
    const sps_named_tensor weights[] = {{"w", sps_tensor_view((float[9]){0}, SPS_F32, SPS_SHAPE(3, 3, 1))},
                                        {"b", sps_tensor_view((float[]){1}, SPS_F32, SPS_SHAPE(1))}};
    const sps_octree_points samples[] = {random_sample(0), random_sample(1)};
    sps_model *model = NULL;
    sps_tensor got;
    assert_ok(sps_model_define(POOLED, weights, 2, &model, &err));
    const network opened = open_network(model, (sps_plan_options){0});
    for (int count = 1; count <= 2; count++) {
        sps_octree *tree = build_tree(samples, count, (sps_octree_options){DEPTH});
        assert_ok(sps_octree_run(opened.runner, tree, NULL, &got, &err));
        assert_near(value_at(&got, count - 1, 0), count - 1, 0);
        sps_octree_free(tree);
    }
    sps_octree *shallow = build_tree(samples, 2, (sps_octree_options){DEPTH - 1});
    assert_refused(sps_octree_run(opened.runner, shallow, NULL, &got, &err),
                   "x: works at depth 4, but the octree's depth is 3");
    assert_refused(sps_detect(opened.runner, &(sps_cloud){0}, NULL, &(sps_detections){0}, &err), "not to detect");
    sps_octree_free(shallow);
    close_network(opened);
}

TEST(inputs_and_settings_are_checked) {
    const sps_operand operands[] = {{{2, true}, 3}, {{2, false}, 3}};
    sps_model *model = NULL;
    sps_octree *tree = NULL;
    sps_tensor got, rows = sps_tensor_view(random_floats(192, 0, 1), SPS_F32, SPS_SHAPE(63, 3));
    assert_refused(sps_model_of_operator(&(sps_operator_call){"add", NULL, operands, 2}, &model, &err),
                   "one is on all nodes");
    assert_refused(
        sps_model_of_operator(&(sps_operator_call){"octree_max_pool", "{\"stride\": 3}", operands, 1}, &model, &err),
        "stride");
    assert_ok(sps_model_of_operator(
        &(sps_operator_call){"octree_interpolate", "{\"method\": \"nearest\"}", operands, 1}, &model, &err));
    assert_ok(sps_octree_create_full(1, 2, &tree, &err));
    const network opened = open_network(model, (sps_plan_options){0});
    assert_refused(sps_octree_run(opened.runner, tree, &(sps_octree_feed){&rows, 1}, &got, &err),
                   "got [63, 3], expected [nodes(64), channels(3)]");
    rows.shape.dims[0] = 64;
    assert_refused(sps_octree_run(opened.runner, tree, &(sps_octree_feed){&rows, 1}, &got, &err), "needs queries");
    const sps_tensor queries = sps_tensor_view((double[]){1, 1, 1, 1.01, 0, 0, NAN, 0, 0}, SPS_F64, SPS_SHAPE(3, 3));
    assert_ok(sps_octree_run(opened.runner, tree, &(sps_octree_feed){&rows, 1, &queries}, &got, &err));
    assert_near(value_at(&got, 0, 2), value_at(&rows, 63, 2), 0);
    assert_near(value_at(&got, 1, 0) + value_at(&got, 2, 0), 0, 0);
    sps_octree_free(tree);
    close_network(opened);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(convolutions_equal_sums_over_cells),
        CASE(one_voxel_with_zero_weights_gives_the_bias_and_an_empty_sample_zero),
        CASE(inputs_and_settings_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
