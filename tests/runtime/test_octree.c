/* Trees against searches by coordinates, and merges against direct builds. */
#include "support/forest.h"

static uint64_t *keys_of(const sps_octree *tree, sps_nodes nodes) {
    uint64_t *keys = scratch(sps_octree_count(tree, nodes), sizeof *keys);
    assert_ok(sps_octree_keys(tree, nodes, keys, &err));
    return keys;
}

static int find_cell(const uint64_t *keys, int count, int sample, const int *wanted) {
    for (int row = 0; row < count; row++) {
        int own = 0, cell[3];
        sps_octree_cell(keys[row], &own, cell);
        if (own == sample && memcmp(cell, wanted, sizeof cell) == 0)
            return row;
    }
    return -1;
}

static void check_neighbors(const sps_octree *tree, sps_nodes nodes) {
    const int count = sps_octree_count(tree, nodes);
    const uint64_t *keys = keys_of(tree, nodes);
    int32_t *table = scratch(27L * count, sizeof *table), *found = scratch(count, sizeof *found);
    assert_ok(sps_octree_neighbors(tree, nodes, table, 2, &err));
    assert_ok(sps_octree_search(tree, nodes, keys, count, found, 2, &err));
    for (int row = 0; row < count; row++) {
        assert_int_equal(found[row], row);
        assert_true(row == 0 || keys[row - 1] < keys[row]);
    }
    for (int trial = 0; trial < 40 && count > 0; trial++) {
        const int row = random_int(0, count - 1), tap = random_int(0, 26);
        int sample = 0, cell[3];
        sps_octree_cell(keys[row], &sample, cell);
        const int beside[3] = {cell[0] + tap / 9 - 1, cell[1] + tap / 3 % 3 - 1, cell[2] + tap % 3 - 1};
        assert_int_equal(table[27 * row + tap], find_cell(keys, count, sample, beside));
    }
}

TEST(points_find_their_cells_and_cells_their_neighbours) {
    for (int depth = 0; depth <= SPS_MAX_OCTREE_DEPTH; depth++) {
        seed((uint64_t)depth);
        const sps_octree_points samples[] = {random_sample(150), random_sample(0), random_sample(40)};
        int32_t rows[190];
        sps_octree *tree = NULL;
        assert_ok(sps_octree_build(samples, 3, &(sps_octree_options){depth, random_int(0, SPS_MIN(depth, 3))}, rows,
                                   &tree, &err));
        const uint64_t *keys = keys_of(tree, (sps_nodes){depth, true});
        for (int i = 0; i < 190; i++) {
            const float *point = (const float *)samples[i < 150 ? 0 : 2].xyz.data + 3L * (i % 150);
            int cell[3];
            for (int axis = 0; axis < 3; axis++)
                cell[axis] = (int)((point[axis] + 1) * (float)(1 << depth) / 2);
            assert_int_equal(rows[i],
                             find_cell(keys, sps_octree_count(tree, (sps_nodes){depth, true}), i < 150 ? 0 : 2, cell));
        }
        for (int level = 0; level <= depth; level++)
            check_neighbors(tree, (sps_nodes){level, (level + depth) % 2});
        sps_octree_free(tree);
    }
}

static void assert_same_values(const void *a, const void *b, int count) {
    assert_true(!a == !b);
    if (a && count)
        assert_memory_equal(a, b, (size_t)count * 4);
}

static void assert_same_trees(const sps_octree *a, const sps_octree *b) {
    const sps_octree_info *info = sps_octree_describe(a);
    assert_int_equal(info->samples, sps_octree_describe(b)->samples);
    for (int depth = 0; depth <= info->depth; depth++) {
        const sps_nodes nodes = {depth};
        const int count = sps_octree_count(a, nodes);
        assert_int_equal(sps_octree_count(b, nodes), count);
        assert_same_values(keys_of(a, nodes), keys_of(b, nodes), 2 * count);
        assert_same_values(sps_octree_children(a, depth), sps_octree_children(b, depth), count);
        assert_same_values(sps_octree_labels(a, depth), sps_octree_labels(b, depth), count);
        assert_same_values(sps_octree_splits(a, depth), sps_octree_splits(b, depth), count);
        int32_t *tables = scratch(2L * 27 * count, sizeof *tables);
        assert_ok(sps_octree_neighbors(a, nodes, tables, 0, &err));
        assert_ok(sps_octree_neighbors(b, nodes, tables + 27L * count, 0, &err));
        assert_same_values(tables, tables + 27L * count, 27 * count);
        int channels = 0;
        float *features = scratch(2L * 12 * count, sizeof *features);
        for (int side = 0; side < 2 && (info->all_levels || depth == info->depth); side++)
            assert_ok(sps_octree_features(side ? b : a, nodes, (sps_feature_set){"NDLPF"}, &channels,
                                          features + side * 12L * count, 0, &err));
        assert_same_values(features, features + 12L * count, 12 * count);
    }
}

TEST(merging_equals_building_at_once) {
    enum { COUNT = 5 };
    const sps_octree_options kinds[] = {{5, 2},
                                        {4, 4, .splits = true},
                                        {6, 1, .all_levels = true},
                                        {6, 2, .displacement = true, .splits = true, .adaptive = {3, 3, 0.9F}}};
    for (int kind = 0; kind < SPS_COUNT(kinds); kind++) {
        const sps_octree_points samples[COUNT] = {random_sample(0), random_sample(9000), random_sample(1),
                                                  random_sample(0), random_sample(300)};
        sps_octree_options options = kinds[kind];
        sps_octree *parts[COUNT], *merged = NULL;
        options.threads = 3;
        sps_octree *whole = build_tree(samples, COUNT, options);
        options.threads = 1 + kind % 2;
        for (int i = 0; i < COUNT; i++)
            parts[i] = build_tree(&samples[i], 1, options);
        assert_ok(sps_octree_merge((const sps_octree *const *)parts, NULL, COUNT, 2, &merged, &err));
        assert_same_trees(merged, whole);
        for (int i = 0; i < COUNT; i++)
            sps_octree_free(parts[i]);
        sps_octree_free(merged);
        sps_octree_free(whole);
    }
}

TEST(a_batch_holds_65536_samples) {
    enum { COUNT = SPS_MAX_OCTREE_SAMPLES };
    sps_octree_points *samples = scratch(COUNT + 1, sizeof *samples);
    for (int i = 0; i <= COUNT; i++)
        samples[i].xyz = sps_tensor_view(NULL, SPS_F32, SPS_SHAPE(0, 3));
    samples[COUNT - 1].xyz = sps_tensor_view((float[]){0.9F, -0.9F, 0.1F}, SPS_F32, SPS_SHAPE(1, 3));
    sps_octree *tree = build_tree(samples, COUNT, (sps_octree_options){2, 0});
    assert_true(*keys_of(tree, (sps_nodes){2, true}) == (UINT64_C(65535) << 48 | 054));
    sps_octree_free(tree);
    assert_refused(sps_octree_build(samples, COUNT + 1, &(sps_octree_options){2, 0}, NULL, &tree, &err),
                   "got 65537 samples");
    assert_refused(sps_octree_build(samples, 9, &(sps_octree_options){16, 9}, NULL, &tree, &err),
                   "full depth: level 9");
}

TEST(the_upper_face_is_in_the_last_cell_and_nothing_wraps) {
    float xyz[] = {1, 1, 1, -1, -1, -1, 1, 1, 1}, offsets[6];
    const sps_octree_points sample = {sps_tensor_view(xyz, SPS_F32, SPS_SHAPE(3, 3))};
    sps_octree *tree = NULL;
    for (int depth = 1, channels = 0; depth <= SPS_MAX_OCTREE_DEPTH; depth += 5) {
        const int last = (1 << depth) - 1;
        tree = build_tree(&sample, 1, (sps_octree_options){depth});
        assert_true(keys_of(tree, (sps_nodes){depth, true})[1] == sps_octree_key(0, last, last, last));
        assert_ok(
            sps_octree_features(tree, (sps_nodes){depth, true}, (sps_feature_set){"L"}, &channels, offsets, 1, &err));
        assert_near(offsets[5], 0.5, 0.01);
        sps_octree_free(tree);
    }
    xyz[7] = nextafterf(1, 2);
    assert_refused(sps_octree_build(&sample, 1, &(sps_octree_options){4}, NULL, &tree, &err),
                   "point 2 is at (1, 1.000000119, 1), outside");
    sps_octree_free(build_tree(&sample, 1, (sps_octree_options){4, .fit_box = true}));
    xyz[7] = NAN;
    assert_refused(sps_octree_build(&sample, 1, &(sps_octree_options){4, .fit_box = true}, NULL, &tree, &err),
                   "point 2");
    assert_null(tree);
}

TEST(labels_go_by_majority_and_normals_that_cancel_by_convention) {
    float xyz[12] = {0}, normals[12] = {0, 1, 0, 0, -1, 0}, got[3];
    const sps_octree_points sample = {sps_tensor_view(xyz, SPS_F32, SPS_SHAPE(4, 3)),
                                      sps_tensor_view(normals, SPS_F32, SPS_SHAPE(4, 3)),
                                      .labels = sps_tensor_view((int8_t[]){-1, 7, -1, 5}, SPS_I8, SPS_SHAPE(4))};
    for (sps_octree_convention convention = SPS_OCNN_PYTORCH; convention <= SPS_O_CNN; convention++) {
        sps_octree *tree = build_tree(&sample, 1, (sps_octree_options){1, .convention = convention});
        assert_int_equal(sps_octree_labels(tree, 1)[7], 5);
        assert_int_equal(sps_octree_labels(tree, 1)[0], -1);
        assert_ok(sps_octree_features(tree, (sps_nodes){1, true}, (sps_feature_set){"N"}, &(int){0}, got, 1, &err));
        assert_near(got[1], convention == SPS_O_CNN, 0);
        sps_octree_free(tree);
    }
}

TEST(what_is_missing_or_differs_is_named) {
    sps_octree_points samples[] = {random_sample(5), random_sample(5)};
    sps_octree *none = NULL;
    samples[1].normals = (sps_tensor){0};
    assert_refused(sps_octree_build(samples, 2, &(sps_octree_options){3}, NULL, &none, &err),
                   "sample 1: has no normals");
    assert_refused(sps_octree_build(samples + 1, 1, &(sps_octree_options){3, .adaptive = {2}}, NULL, &none, &err),
                   "needs normals");
    assert_refused(sps_octree_build(samples, 1, &(sps_octree_options){17}, NULL, &none, &err), "depth: got 17");
    sps_octree *trees[] = {build_tree(samples, 1, (sps_octree_options){3}),
                           build_tree(samples + 1, 1, (sps_octree_options){3}),
                           build_tree(samples + 1, 1, (sps_octree_options){4})};
    assert_refused(sps_octree_features(trees[1], (sps_nodes){3}, (sps_feature_set){"ND"}, &(int){0}, NULL, 1, &err),
                   "N needs normals");
    assert_refused(sps_octree_merge((const sps_octree *const *)trees, NULL, 2, 1, &none, &err),
                   "tree 1: differs from tree 0 in its normals");
    assert_refused(
        sps_octree_merge((const sps_octree *const *)trees + 1, (const char *[]){"a", "b"}, 2, 1, &none, &err),
        "b: differs from a in its depth: 4 against 3");
    samples[0].features.shape.dims[0] = 4;
    assert_refused(sps_octree_build(samples, 1, &(sps_octree_options){3}, NULL, &none, &err),
                   "features: got [4, 2], expected [points(5), features(2)]");
    for (int i = 0; i < SPS_COUNT(trees); i++)
        sps_octree_free(trees[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(points_find_their_cells_and_cells_their_neighbours),
        CASE(merging_equals_building_at_once),
        CASE(a_batch_holds_65536_samples),
        CASE(the_upper_face_is_in_the_last_cell_and_nothing_wraps),
        CASE(labels_go_by_majority_and_normals_that_cancel_by_convention),
        CASE(what_is_missing_or_differs_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
