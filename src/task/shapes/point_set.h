/* An input's points on their way into an octree. Each step works on the set in place. */
#ifndef SPS_TASK_SHAPES_POINT_SET_H
#define SPS_TASK_SHAPES_POINT_SET_H

#include "graph/task_settings.h"
#include "sparsight/shapes.h"

typedef struct {
    sps_arena arena;
    int threads;
    int count, feature_count;
    bool is_single; /* float32 holds the coordinates, so the training code's float32 arithmetic applies */
    double (*xyz)[3];
    float (*normals)[3], *features; /* or NULL */
    int32_t *labels;                /* or NULL */
    int32_t *origins;               /* each point's place in the input; NULL once the points are not the input's */
    sps_point_use use;
} sps_point_set;

/* point_set.c: reading the input. */
sps_status sps_set_read(sps_point_set *set, const sps_cloud *cloud, bool with_normals, bool with_labels,
                        sps_error *err);
/* With a task, intensities and colours are brought to its range. */
sps_status sps_set_read_features(sps_point_set *set, const sps_cloud *cloud, const char *const *names, int count,
                                 const sps_task_settings *task, sps_error *err);
void sps_set_drop_non_finite(sps_point_set *set);
/* Keeps the points whose x is not NaN, and gives how many others there were. */
int sps_set_compact(sps_point_set *set);
/* Of the finite points. Without any, `low` is above `high`. */
void sps_set_bounds(const sps_point_set *set, double *low, double *high);
sps_status sps_set_build(const sps_point_set *set, sps_octree_options options, sps_octree **tree, sps_error *err);

/* set_surface.c: finding normals. The first two need the set as it was read. */
/* Replaces the points by `random_points` on all of the mesh, or if that is 0, by a scan for a tree of `depth`. */
sps_status sps_set_sample_mesh(sps_point_set *set, const sps_geometry *input, int random_points, int depth,
                               sps_error *err);
sps_status sps_set_vertex_normals(sps_point_set *set, const sps_geometry *input, sps_error *err);
sps_status sps_set_estimate_normals(sps_point_set *set, sps_error *err);
/* Replaces the points by a scan of the surface that they suggest, whose normals face outwards. */
sps_status sps_set_scan_cloud(sps_point_set *set, int depth, sps_error *err);

/* placement.c: moving the points. Axes count from 0. */
void sps_set_turn(sps_point_set *set, int up, int new_up);
/* Moves them along their normals, and gives the cube around the sphere that then holds them. */
sps_bounds sps_set_inflate(sps_point_set *set, double cells, int depth);
/* Into [-1, 1], dropping those that a model's training data would not have had. It fails if those are too many. */
sps_status sps_set_place(sps_point_set *set, const sps_preparation *preparation, sps_error *err);

#endif
