/* Exact nearest neighbours among points, and the normals that they give. */
#ifndef SPARSIGHT_SEARCH_H
#define SPARSIGHT_SEARCH_H

#include "sparsight/tensor.h"

SPS_BEGIN_DECLS

enum { SPS_MAX_NEAREST = 1024 };

/* Immutable, so threads may share it. */
typedef struct sps_point_index sps_point_index;

/* Copies `count` finite points of three floats. `threads` = 0 takes all cores. */
SPS_API sps_status sps_point_index_create(const float *points, int64_t count, int threads, sps_point_index **index,
                                          sps_error *err);
SPS_API void sps_point_index_free(sps_point_index *index);

/* Gives [count, k] indices and squared distances, nearest first and, where equal, lowest index first. Where there are
 * too few points, or a query is not finite, they are -1 and infinite. */
SPS_API sps_status sps_knn_search(const sps_point_index *index, const float *queries, int64_t count, int k, int threads,
                                  int32_t *indices, float *squared, sps_error *err);

/* For each indexed point, a unit normal of the plane through its `k` nearest points, of either sign. `reaches` may be
 * NULL; else it gets the distance to the farthest of those. */
SPS_API sps_status sps_estimate_normals(const sps_point_index *index, int k, int threads, float *normals,
                                        float *reaches, sps_error *err);

SPS_END_DECLS

#endif
