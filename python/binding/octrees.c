/* Octrees. None changes once Python has it, so threads may share them. */
#include "request.h"

static void *add_result(request *r, sps_dtype dtype, sps_shape shape) {
    void *data = r->failed ? NULL : calloc((size_t)sps_shape_count(shape) + 1, sps_dtype_size(dtype));
    if (data)
        r->results.tensors[r->results.count++] = sps_tensor_view(data, dtype, shape);
    else if (!r->failed)
        r->failed = !PyErr_NoMemory();
    return data;
}

/* Samples of (xyz, normals, features, labels); depth, full depth, the box's floats or None to fit it, and threads. */
static PyObject *octree_build(request *r) {
    int count = 0;
    int64_t points = 0;
    sps_octree_points *samples = room_for(r, r->args[0], sizeof *samples, &count);
    for (int i = 0; i < count; i++) {
        PyObject *parts = item_of(r, r->args[0], i);
        samples[i] = (sps_octree_points){tensor_of(r, item_of(r, parts, 0)), tensor_of(r, item_of(r, parts, 1)),
                                         tensor_of(r, item_of(r, parts, 2)), tensor_of(r, item_of(r, parts, 3))};
        points += samples[i].xyz.shape.dims[0];
    }
    sps_octree_options options = {int_of(r, r->args[1]), int_of(r, r->args[2]), .mean_points = true,
                                  .threads = int_of(r, r->args[4])};
    options.fit_box = !copy_of(r, r->args[3], &options.box, sizeof options.box);
    int32_t *nodes = add_result(r, SPS_I32, SPS_SHAPE(points));
    sps_octree *tree = NULL;
    RUN(r, sps_octree_build(samples, count, &options, nodes, &tree, &r->err));
    return Py_BuildValue("NN", new_handle(r, tree, OCTREE, NULL), results_of(r));
}

static PyObject *octree_merge(request *r) {
    int count = 0;
    const sps_octree **trees = room_for(r, r->args[0], sizeof(sps_octree *), &count);
    for (int i = 0; i < count; i++)
        trees[i] = handle_of(r, item_of(r, r->args[0], i), OCTREE);
    const int threads = int_of(r, r->args[1]);
    sps_octree *batch = NULL;
    RUN(r, sps_octree_merge(trees, NULL, count, threads, &batch, &r->err));
    return new_handle(r, batch, OCTREE, NULL);
}

static sps_status split_next(sps_octree *tree, bool grows, const sps_tensor *split, int threads, sps_error *err) {
    sps_status status = grows ? sps_octree_grow(tree, threads, err) : SPS_OK;
    const int depth = sps_octree_describe(tree)->depth;
    sps_dims dims = SPS_DIMS({"nodes", sps_octree_count(tree, (sps_nodes){depth})});
    if (status == SPS_OK)
        status = sps_check_shape(&dims, "splits", split->shape, "nodes", err);
    if (status == SPS_OK && (split->dtype != SPS_I32 || !sps_tensor_is_contiguous(split)))
        status = SPS_WRONG_TYPE;
    return status == SPS_OK ? sps_octree_split(tree, depth, split->data, err) : status;
}

/* Samples, full depth, an int32 array for each level from there on, and threads. */
static PyObject *octree_of_splits(request *r) {
    int count = 0;
    const int samples = int_of(r, r->args[0]), full_depth = int_of(r, r->args[1]), threads = int_of(r, r->args[3]);
    const sps_tensor *splits = tensors_of(r, r->args[2], &count);
    sps_octree *tree = NULL;
    RUN(r, sps_octree_create_full(samples, full_depth, &tree, &r->err));
    for (int i = 0; i < count; i++)
        RUN(r, split_next(tree, i > 0, &splits[i], threads, &r->err));
    return new_handle(r, tree, OCTREE, NULL);
}

static PyObject *octree_describe(request *r) {
    const sps_octree *tree = handle_of(r, r->args[0], OCTREE);
    if (r->failed)
        return NULL;
    const sps_octree_info *info = sps_octree_describe(tree);
    sps_bounds *boxes = add_result(r, SPS_F32, SPS_SHAPE(info->samples, 2, 3));
    for (int sample = 0; boxes && sample < info->samples; sample++)
        boxes[sample] = sps_octree_box(tree, sample);
    return Py_BuildValue("iiiiN", info->depth, info->full_depth, info->normals, info->features, results_of(r));
}

/* These start with the tree, a depth, and whether only its occupied nodes count. */
typedef struct {
    const sps_octree *tree;
    sps_nodes nodes;
    int count;
} level;

static level level_of(request *r) {
    level own = {handle_of(r, r->args[0], OCTREE), nodes_at(r, 1)};
    own.count = r->failed ? 0 : sps_octree_count(own.tree, own.nodes);
    return own;
}

static PyObject *octree_count(request *r) {
    const level own = level_of(r);
    return r->failed ? NULL : PyLong_FromLong(own.count);
}

static PyObject *octree_children(request *r) {
    const level own = level_of(r);
    int32_t *children = add_result(r, SPS_I32, SPS_SHAPE(own.count));
    if (children && own.count > 0)
        memcpy(children, sps_octree_children(own.tree, own.nodes.depth), (size_t)own.count * sizeof *children);
    return results_of(r);
}

static PyObject *octree_keys(request *r) {
    const level own = level_of(r);
    uint64_t *keys = add_result(r, SPS_I64, SPS_SHAPE(own.count));
    RUN(r, sps_octree_keys(own.tree, own.nodes, keys, &r->err));
    return results_of(r);
}

static void *flat_at(request *r, int at, sps_dtype dtype, int64_t count) {
    const sps_tensor out = tensor_of(r, r->args[at]);
    if (!r->failed && (out.dtype != dtype || !sps_tensor_is_contiguous(&out) || sps_shape_count(out.shape) != count))
        r->failed = !PyErr_Format(PyExc_ValueError, "expected a contiguous array of %lld", (long long)count);
    return out.data;
}

/* Into the caller's array, since NumPy gives large ones huge pages. */
static PyObject *octree_neighbors(request *r) {
    const level own = level_of(r);
    int32_t *rows = flat_at(r, 3, SPS_I32, 27L * own.count);
    const int threads = int_of(r, r->args[4]);
    RUN(r, sps_octree_neighbors(own.tree, own.nodes, rows, threads, &r->err));
    return none_of(r);
}

static PyObject *octree_search(request *r) {
    const level own = level_of(r);
    const int64_t count = long_of(r, r->args[3]);
    const uint64_t *keys = flat_at(r, 4, SPS_I64, count);
    int32_t *rows = add_result(r, SPS_I32, SPS_SHAPE(count));
    const int threads = int_of(r, r->args[5]);
    RUN(r, sps_octree_search(own.tree, own.nodes, keys, count, rows, threads, &r->err));
    return results_of(r);
}

static PyObject *octree_features(request *r) {
    const level own = level_of(r);
    const sps_feature_set set = {text_of(r, r->args[3]), int_of(r, r->args[4]) ? SPS_O_CNN : SPS_OCNN_PYTORCH};
    const int threads = int_of(r, r->args[5]);
    int channels = 0;
    RUN(r, sps_octree_features(own.tree, own.nodes, set, &channels, NULL, threads, &r->err));
    float *values = add_result(r, SPS_F32, SPS_SHAPE(own.count, channels));
    RUN(r, sps_octree_features(own.tree, own.nodes, set, &channels, values, threads, &r->err));
    return results_of(r);
}

static PyObject *octree_points(request *r) {
    const sps_octree *tree = handle_of(r, r->args[0], OCTREE);
    const sps_octree_leaves leaves = {
        add_result(r, SPS_F64, SPS_SHAPE(r->failed ? 0 : sps_octree_to_points(tree, NULL), 3))};
    if (!r->failed)
        sps_octree_to_points(tree, &leaves);
    return results_of(r);
}

/* After the level: the kernel's three sides, the stride, threads, the gradient, and for weights the input. */
static PyObject *octree_gradient(request *r) {
    const level own = level_of(r);
    const sps_octree_window window = {
        own.nodes, {int_of(r, r->args[3]), int_of(r, r->args[4]), int_of(r, r->args[5])}, int_of(r, r->args[6])};
    const int threads = int_of(r, r->args[7]);
    const sps_tensor gradient = tensor_of(r, r->args[8]), input = tensor_of(r, r->args[9]);
    RUN(r, input.shape.rank
               ? sps_octree_weight_gradient(own.tree, &window, &input, &gradient, threads, &r->results, &r->err)
               : sps_octree_mean_gradient(own.tree, &window, &gradient, threads, &r->results, &r->err));
    return results_of(r);
}

entry OCTREE_ENTRIES[] = {ENTRY(octree_build, 5),
                          ENTRY(octree_merge, 2),
                          ENTRY(octree_of_splits, 4),
                          ENTRY(octree_describe, 1),
                          ENTRY(octree_count, 3),
                          ENTRY(octree_children, 3),
                          ENTRY(octree_keys, 3),
                          ENTRY(octree_neighbors, 5),
                          ENTRY(octree_search, 6),
                          ENTRY(octree_features, 6),
                          ENTRY(octree_points, 1),
                          ENTRY(octree_gradient, 10),
                          {{0}}};
