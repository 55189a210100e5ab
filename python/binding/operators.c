/* The operators. Each that has threads takes them last. */
#include "request.h"

static PyObject *point_index(request *r) {
    const sps_ragged points = ragged_at(r, 0);
    const int threads = int_of(r, r->args[2]);
    sps_point_index *index = NULL;
    RUN(r, sps_point_index_create(&points, threads, &index, &r->err));
    return new_handle(r, index, POINT_INDEX, NULL);
}

typedef struct {
    const sps_point_index *index;
    sps_ragged queries;
    sps_search_options options;
} search;

/* The index, queries and their splits, the metric, ignore_query_point and threads. The search's own follow. */
static search search_of(request *r) {
    return (search){handle_of(r, r->args[0], POINT_INDEX),
                    ragged_at(r, 1),
                    {(sps_norm)int_of(r, r->args[3]), int_of(r, r->args[4]) != 0, int_of(r, r->args[5])}};
}

static PyObject *knn_search(request *r) {
    const search s = search_of(r);
    const int k = int_of(r, r->args[6]);
    RUN(r, sps_knn_search(s.index, &s.queries, k, &s.options, &r->results, &r->err));
    return results_of(r);
}

static PyObject *fixed_radius_search(request *r) {
    const search s = search_of(r);
    const float radius = (float)real_of(r, r->args[6]);
    RUN(r, sps_fixed_radius_search(s.index, &s.queries, radius, &s.options, &r->results, &r->err));
    return results_of(r);
}

static PyObject *radius_search(request *r) {
    const search s = search_of(r);
    const sps_tensor radii = tensor_of(r, r->args[6]);
    RUN(r, sps_radius_search(s.index, &s.queries, &radii, &s.options, &r->results, &r->err));
    return results_of(r);
}

static PyObject *ball_query(request *r) {
    const search s = search_of(r);
    const float radius = (float)real_of(r, r->args[6]);
    const int k = int_of(r, r->args[7]);
    RUN(r, sps_ball_query(s.index, &s.queries, radius, k, s.options.threads, &r->results, &r->err));
    return results_of(r);
}

static PyObject *farthest_points(request *r) {
    const sps_point_index *index = handle_of(r, r->args[0], POINT_INDEX);
    const sps_tensor counts = tensor_of(r, r->args[1]);
    const int threads = int_of(r, r->args[2]);
    RUN(r, sps_farthest_points(index, &counts, threads, &r->results, &r->err));
    return results_of(r);
}

static PyObject *estimate_normals(request *r) {
    const sps_point_index *index = handle_of(r, r->args[0], POINT_INDEX);
    const int k = int_of(r, r->args[1]), threads = int_of(r, r->args[2]);
    RUN(r, sps_estimate_normals(index, k, threads, &r->results, &r->err));
    return results_of(r);
}

static PyObject *voxelize(request *r) {
    const sps_ragged points = ragged_at(r, 0);
    const sps_voxel_grid grid = {tensor_of(r, r->args[2]), tensor_of(r, r->args[3]), tensor_of(r, r->args[4]),
                                 long_of(r, r->args[5]), long_of(r, r->args[6])};
    const int threads = int_of(r, r->args[7]);
    RUN(r, sps_voxelize(&points, &grid, threads, &r->results, &r->err));
    return results_of(r);
}

static PyObject *voxel_pooling(request *r) {
    const sps_ragged points = ragged_at(r, 0);
    const sps_tensor features = tensor_of(r, r->args[2]);
    const float size = (float)real_of(r, r->args[3]);
    const sps_pooling position_fn = (sps_pooling)int_of(r, r->args[4]), feature_fn = (sps_pooling)int_of(r, r->args[5]);
    const int threads = int_of(r, r->args[6]);
    RUN(r, sps_voxel_pooling(&points, &features, size, position_fn, feature_fn, threads, &r->results, &r->err));
    return results_of(r);
}

static PyObject *grid_subsample(request *r) {
    const sps_ragged points = ragged_at(r, 0);
    const sps_tensor features = tensor_of(r, r->args[2]), labels = tensor_of(r, r->args[3]);
    const float size = (float)real_of(r, r->args[4]);
    const int threads = int_of(r, r->args[5]);
    RUN(r, sps_grid_subsample(&points, &features, &labels, size, threads, &r->results, &r->err));
    return results_of(r);
}

static PyObject *interpolate(request *r) {
    const sps_tensor features = tensor_of(r, r->args[0]), indices = tensor_of(r, r->args[1]),
                     weights = tensor_of(r, r->args[2]);
    const int threads = int_of(r, r->args[3]);
    RUN(r, sps_interpolate(&features, &indices, &weights, threads, &r->results, &r->err));
    return results_of(r);
}

static PyObject *invert_neighbors(request *r) {
    const int64_t points = long_of(r, r->args[0]);
    const sps_ragged neighbors = ragged_at(r, 1);
    const sps_tensor attributes = tensor_of(r, r->args[3]);
    const int threads = int_of(r, r->args[4]);
    RUN(r, sps_invert_neighbors(points, &neighbors, &attributes, threads, &r->results, &r->err));
    return results_of(r);
}

static PyObject *ragged_sum(request *r) {
    const sps_ragged ragged = ragged_at(r, 0);
    const int threads = int_of(r, r->args[2]);
    RUN(r, sps_ragged_sum(&ragged, threads, &r->results, &r->err));
    return results_of(r);
}

static PyObject *ragged_to_dense(request *r) {
    const sps_ragged ragged = ragged_at(r, 0);
    const int64_t columns = long_of(r, r->args[2]);
    const sps_tensor filler = tensor_of(r, r->args[3]);
    const int threads = int_of(r, r->args[4]);
    RUN(r, sps_ragged_to_dense(&ragged, columns, &filler, threads, &r->results, &r->err));
    return results_of(r);
}

/* The arguments are in the order of the layer's fields. */
static PyObject *continuous_conv(request *r) {
    const sps_continuous_layer layer = {tensor_of(r, r->args[0]),
                                        tensor_of(r, r->args[1]),
                                        tensor_of(r, r->args[2]),
                                        tensor_of(r, r->args[3]),
                                        ragged_at(r, 4),
                                        tensor_of(r, r->args[6]),
                                        tensor_of(r, r->args[7]),
                                        tensor_of(r, r->args[8]),
                                        tensor_of(r, r->args[9]),
                                        tensor_of(r, r->args[10]),
                                        (sps_filter_mapping)int_of(r, r->args[11]),
                                        (sps_filter_interpolation)int_of(r, r->args[12]),
                                        int_of(r, r->args[13]) != 0,
                                        int_of(r, r->args[14]) != 0,
                                        int_of(r, r->args[15]) != 0};
    const int threads = int_of(r, r->args[16]);
    RUN(r, sps_continuous_conv(&layer, threads, &r->results, &r->err));
    return results_of(r);
}

static PyObject *box_iou(request *r) {
    const sps_tensor a = tensor_of(r, r->args[0]), b = tensor_of(r, r->args[1]);
    const int convention = int_of(r, r->args[2]), in_3d = int_of(r, r->args[3]), threads = int_of(r, r->args[4]);
    RUN(r, sps_box_iou(&a, &b, (sps_box_convention)convention, in_3d, threads, &r->results, &r->err));
    return results_of(r);
}

static PyObject *suppress_boxes(request *r) {
    const sps_ragged boxes = ragged_at(r, 0);
    const sps_tensor scores = tensor_of(r, r->args[2]);
    const double max_iou = real_of(r, r->args[3]);
    const int convention = int_of(r, r->args[4]), threads = int_of(r, r->args[5]);
    RUN(r, sps_suppress_boxes(&boxes, &scores, (sps_box_convention)convention, max_iou, threads, &r->results, &r->err));
    return results_of(r);
}

static PyObject *points_in_boxes(request *r) {
    const sps_ragged points = ragged_at(r, 0), boxes = ragged_at(r, 2);
    const int threads = int_of(r, r->args[4]);
    RUN(r, sps_points_in_boxes(&points, &boxes, threads, &r->results, &r->err));
    return results_of(r);
}

/* These two write into their first argument. */
static PyObject *anchor_mask(request *r) {
    const sps_tensor mask = tensor_of(r, r->args[0]), occupied = tensor_of(r, r->args[1]),
                     rects = tensor_of(r, r->args[2]);
    const sps_mask_grid grid = {{(float)real_of(r, r->args[3]), (float)real_of(r, r->args[4])},
                                {(float)real_of(r, r->args[5]), (float)real_of(r, r->args[6])},
                                int_of(r, r->args[7])};
    RUN(r, sps_anchor_mask(&occupied, &rects, &grid, &mask, &r->err));
    return none_of(r);
}

static PyObject *channel_shuffle(request *r) {
    sps_tensor to = tensor_of(r, r->args[0]), from = tensor_of(r, r->args[1]);
    const int groups = int_of(r, r->args[2]), threads = int_of(r, r->args[4]);
    to.layout = from.layout = int_of(r, r->args[3]) ? SPS_NHWC : SPS_NCHW;
    RUN(r, sps_channel_shuffle(&to, &from, groups, threads, &r->err));
    return none_of(r);
}

entry OPERATOR_ENTRIES[] = {ENTRY(point_index, 3),      ENTRY(knn_search, 7),      ENTRY(fixed_radius_search, 7),
                            ENTRY(radius_search, 7),    ENTRY(ball_query, 8),      ENTRY(farthest_points, 3),
                            ENTRY(estimate_normals, 3), ENTRY(voxelize, 8),        ENTRY(voxel_pooling, 7),
                            ENTRY(grid_subsample, 6),   ENTRY(interpolate, 4),     ENTRY(invert_neighbors, 5),
                            ENTRY(ragged_sum, 3),       ENTRY(ragged_to_dense, 5), ENTRY(continuous_conv, 17),
                            ENTRY(box_iou, 5),          ENTRY(suppress_boxes, 6),  ENTRY(points_in_boxes, 5),
                            ENTRY(anchor_mask, 8),      ENTRY(channel_shuffle, 5), {{0}}};
