/* Exact searches among points. Each sample's queries see only that sample's points, and indices count through the
 * whole batch. A query that is not finite has no neighbours. */
#ifndef SPARSIGHT_SEARCH_H
#define SPARSIGHT_SEARCH_H

#include "sparsight/arrays.h"

SPS_BEGIN_DECLS

enum { SPS_MAX_NEAREST = 1024 };

/* Immutable, so threads may share it. */
typedef struct sps_point_index sps_point_index;

/* Copies finite points [n, 3]. */
SPS_API sps_status sps_point_index_create(const sps_ragged *points, int threads, sps_point_index **index,
                                          sps_error *err);
SPS_API void sps_point_index_free(sps_point_index *index);

/* Results give L2 distances squared. */
typedef enum { SPS_L2, SPS_L1, SPS_LINF } sps_norm;

/* Zero means the default for each. */
typedef struct {
    sps_norm metric;
    bool ignore_query_point; /* leaves out those at distance 0, and takes no others in their place */
    int threads;
} sps_search_options;

/* In all of these, `options` may be NULL, and so may `queries`, for the index's own points. */

/* Gives int32 indices and distances, both [queries, k]: nearest first and, where equal, lowest index first. Where
 * there are too few, they are -1 and infinite. */
SPS_API sps_status sps_knn_search(const sps_point_index *index, const sps_ragged *queries, int k,
                                  const sps_search_options *options, sps_arrays *results, sps_error *err);

/* Both give int32 indices, int64 splits by query, and distances. A query's neighbours come in no particular order. As
 * in Open3D, a point at the radius itself counts for the first and not for the second. `radii` is [queries]. */
SPS_API sps_status sps_fixed_radius_search(const sps_point_index *index, const sps_ragged *queries, float radius,
                                           const sps_search_options *options, sps_arrays *results, sps_error *err);
SPS_API sps_status sps_radius_search(const sps_point_index *index, const sps_ragged *queries, const sps_tensor *radii,
                                     const sps_search_options *options, sps_arrays *results, sps_error *err);

/* PointNet++'s: int32 [queries, k], the lowest indices that are nearer than the radius, and then the first again.
 * With none it is the sample's first point, or -1 for an empty sample. */
SPS_API sps_status sps_ball_query(const sps_point_index *index, const sps_ragged *queries, float radius, int k,
                                  int threads, sps_arrays *results, sps_error *err);

/* Picks `counts` [1 or samples] points of each sample: its first, and then always the one farthest from those picked,
 * the lowest of equals. Gives int32 indices, and int64 splits by sample. */
SPS_API sps_status sps_farthest_points(const sps_point_index *index, const sps_tensor *counts, int threads,
                                       sps_arrays *results, sps_error *err);

/* Gives [points, 3] unit normals, of either sign, of the plane through each point's `k` nearest; and the distance to
 * the farthest of those. */
SPS_API sps_status sps_estimate_normals(const sps_point_index *index, int k, int threads, sps_arrays *results,
                                        sps_error *err);

SPS_END_DECLS

#endif
