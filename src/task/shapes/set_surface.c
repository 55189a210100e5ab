/* Normals for meshes and bare clouds. The geometry is done in floats, within a sphere of radius 1. */
#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "geometry/surface.h"
#include "sparsight/search.h"
#include "task/shapes/point_set.h"

enum { NEIGHBORS = 12, RAYS_PER_CELL = 4, FEWEST_RAYS = 128, MOST_RAYS = 1024, MOST_PATCHES = 100000 };

/* Of the reach of a point's neighbours. Patches of this size cover an evenly sampled surface nearly without holes. */
static const float PATCH_SHARE = 0.45F;

typedef struct {
    double center[3], radius;
    float (*points)[3];
} unit_frame;

/* `margin` leaves room around the points. */
static sps_status to_unit_frame(sps_point_set *set, double margin, unit_frame *frame, sps_error *err) {
    double low[3], high[3], squared = 0;
    sps_set_bounds(set, low, high);
    for (int axis = 0; axis < 3; axis++) {
        frame->center[axis] = (low[axis] + high[axis]) / 2;
        squared += (high[axis] - low[axis]) * (high[axis] - low[axis]) / 4;
    }
    frame->radius = squared > 0 ? sqrt(squared) * margin : 1;
    SPS_TRY(SPS_RESERVE(&set->arena, frame->points, set->count, err));
    for (int i = 0; i < set->count; i++)
        for (int axis = 0; axis < 3; axis++)
            frame->points[i][axis] = (float)((set->xyz[i][axis] - frame->center[axis]) / frame->radius);
    return SPS_OK;
}

static sps_status adopt(sps_point_set *set, const unit_frame *frame, const sps_surface *surface, sps_error *err) {
    SPS_TRY(SPS_RESERVE(&set->arena, set->xyz, surface->count, err));
    for (int i = 0; i < surface->count; i++)
        for (int axis = 0; axis < 3; axis++)
            set->xyz[i][axis] = frame->center[axis] + surface->points[i][axis] * frame->radius;
    set->count = surface->count;
    set->normals = surface->normals;
    set->labels = set->origins = NULL;
    set->is_single = false;
    return SPS_OK;
}

static bool is_usable(const double *point) {
    return fabs(point[0]) <= FLT_MAX && fabs(point[1]) <= FLT_MAX && fabs(point[2]) <= FLT_MAX;
}

static bool has_area(const double *a, const double *b, const double *c) {
    bool found = false;
    for (int i = 0, j = 2; i < 3; j = i++)
        found |= (b[i] - a[i]) * (c[j] - a[j]) != (b[j] - a[j]) * (c[i] - a[i]);
    return found;
}

/* Leaves out the triangles without area, and those with a vertex that is not finite. */
static sps_status read_triangles(sps_point_set *set, const sps_geometry *input, sps_mesh *mesh, sps_error *err) {
    int32_t(*triangles)[3] = NULL;
    if (input->triangle_count > INT32_MAX)
        return sps_unsupported(err, "has %" PRId64 " triangles; the limit is %d", input->triangle_count, INT32_MAX);
    SPS_TRY(SPS_RESERVE(&set->arena, triangles, input->triangle_count, err));
    *mesh = (sps_mesh){.triangles = (const int32_t(*)[3])triangles, .vertex_count = set->count};
    for (int64_t t = 0; t < input->triangle_count; t++) {
        bool is_finite = true;
        for (int i = 0; i < 3; i++) {
            const int32_t vertex = triangles[mesh->triangle_count][i] = input->triangles[3 * t + i];
            if (vertex < 0 || vertex >= set->count)
                return sps_invalid(err, "triangle %" PRId64 " has the vertex %d, but there are %d", t, vertex,
                                   set->count);
            is_finite &= is_usable(set->xyz[vertex]);
        }
        const int32_t *corners = triangles[mesh->triangle_count];
        mesh->triangle_count += is_finite && has_area(set->xyz[corners[0]], set->xyz[corners[1]], set->xyz[corners[2]]);
    }
    set->use.normals = "faces";
    return SPS_OK;
}

/* A stray vertex must not shrink the shape in the scanner's view. */
static sps_status forget_unused_vertices(sps_point_set *set, const sps_mesh *mesh, sps_error *err) {
    bool *is_used = NULL;
    SPS_TRY(SPS_NEW(&set->arena, is_used, set->count, err));
    for (int t = 0; t < mesh->triangle_count; t++)
        for (int i = 0; i < 3; i++)
            is_used[mesh->triangles[t][i]] = true;
    for (int vertex = 0; vertex < set->count; vertex++) {
        set->use.non_finite += !is_usable(set->xyz[vertex]);
        for (int axis = 0; axis < 3 && !is_used[vertex]; axis++)
            set->xyz[vertex][axis] = NAN;
    }
    return SPS_OK;
}

static sps_status scan(sps_point_set *set, const unit_frame *frame, const sps_mesh *mesh, int depth, sps_error *err) {
    sps_surface surface;
    const int rays =
        SPS_MIN(SPS_MAX(RAYS_PER_CELL << SPS_MIN(SPS_MAX(depth, 0), SPS_MAX_OCTREE_DEPTH), FEWEST_RAYS), MOST_RAYS);
    SPS_TRY(sps_scan_surface(mesh, rays, set->threads, &set->arena, &surface, err));
    return adopt(set, frame, &surface, err);
}

sps_status sps_set_sample_mesh(sps_point_set *set, const sps_geometry *input, int random_points, int depth,
                               sps_error *err) {
    sps_mesh mesh;
    unit_frame frame;
    sps_surface surface;
    SPS_TRY(read_triangles(set, input, &mesh, err));
    SPS_TRY(forget_unused_vertices(set, &mesh, err));
    SPS_TRY(to_unit_frame(set, 1, &frame, err));
    mesh.vertices = (const float(*)[3])frame.points;
    if (random_points == 0)
        return scan(set, &frame, &mesh, depth, err);
    SPS_TRY(sps_sample_surface(&mesh, random_points, &set->arena, &surface, err));
    return adopt(set, &frame, &surface, err);
}

sps_status sps_set_vertex_normals(sps_point_set *set, const sps_geometry *input, sps_error *err) {
    sps_mesh mesh;
    unit_frame frame;
    SPS_TRY(read_triangles(set, input, &mesh, err));
    SPS_TRY(to_unit_frame(set, 1, &frame, err));
    SPS_TRY(SPS_RESERVE(&set->arena, set->normals, set->count, err));
    mesh.vertices = (const float(*)[3])frame.points;
    sps_vertex_normals(&mesh, set->normals);
    return SPS_OK;
}

static sps_status index_points(const sps_point_set *set, const unit_frame *frame, sps_point_index **index,
                               sps_error *err) {
    return sps_point_index_create(&(sps_ragged){sps_tensor_view(frame->points, SPS_F32, SPS_SHAPE(set->count, 3))},
                                  set->threads, index, err);
}

static sps_status estimate(sps_point_set *set, const unit_frame *frame, float *reaches, sps_error *err) {
    sps_point_index *index = NULL;
    sps_arrays found;
    SPS_TRY(SPS_RESERVE(&set->arena, set->normals, set->count, err));
    SPS_TRY(index_points(set, frame, &index, err));
    const sps_status status = sps_estimate_normals(index, NEIGHBORS, set->threads, &found, err);
    sps_point_index_free(index);
    SPS_TRY(status);
    memcpy(set->normals, found.tensors[0].data, (size_t)set->count * sizeof *set->normals);
    if (reaches)
        memcpy(reaches, found.tensors[1].data, (size_t)set->count * sizeof *reaches);
    sps_arrays_free(&found);
    set->use.normals = "estimated";
    return SPS_OK;
}

sps_status sps_set_estimate_normals(sps_point_set *set, sps_error *err) {
    unit_frame frame;
    SPS_TRY(to_unit_frame(set, 1, &frame, err));
    return estimate(set, &frame, NULL, err);
}

/* Copies of a point would take the places of its neighbours. Of equal points, a search finds the first. */
static sps_status drop_repeats(sps_point_set *set, sps_error *err) {
    unit_frame frame;
    sps_point_index *index = NULL;
    sps_arrays found;
    SPS_TRY(to_unit_frame(set, 1, &frame, err));
    SPS_TRY(index_points(set, &frame, &index, err));
    const sps_status status =
        sps_knn_search(index, NULL, 1, &(sps_search_options){.threads = set->threads}, &found, err);
    sps_point_index_free(index);
    SPS_TRY(status);
    for (int i = 0; i < set->count; i++)
        if (((const int32_t *)found.tensors[0].data)[i] != i)
            set->xyz[i][0] = NAN;
    sps_arrays_free(&found);
    sps_set_compact(set);
    return SPS_OK;
}

sps_status sps_set_scan_cloud(sps_point_set *set, int depth, sps_error *err) {
    static const float LARGEST_PATCH = 0.05F; /* or a lone point would become a wall */
    unsigned short random[3] = {1, 2, 3};
    for (int i = 0; i < set->count && set->count > MOST_PATCHES; i++)
        if (erand48(random) * set->count > MOST_PATCHES)
            set->xyz[i][0] = NAN;
    sps_set_compact(set);
    SPS_TRY(drop_repeats(set, err));
    unit_frame frame;
    sps_mesh mesh;
    float *sizes = NULL;
    SPS_TRY(to_unit_frame(set, 1 + 2 * LARGEST_PATCH, &frame, err));
    SPS_TRY(SPS_RESERVE(&set->arena, sizes, set->count, err));
    SPS_TRY(estimate(set, &frame, sizes, err));
    for (int i = 0; i < set->count; i++)
        sizes[i] = sizes[i] > 0 ? SPS_MIN(sizes[i] * PATCH_SHARE, LARGEST_PATCH) : LARGEST_PATCH;
    SPS_TRY(
        sps_mesh_of_patches(&(sps_surface){frame.points, set->normals, set->count}, sizes, &set->arena, &mesh, err));
    return scan(set, &frame, &mesh, depth, err);
}
