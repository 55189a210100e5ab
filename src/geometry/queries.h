/* Going through a batch of queries on all threads, in an order that keeps each near the last. */
#ifndef SPS_GEOMETRY_QUERIES_H
#define SPS_GEOMETRY_QUERIES_H

#include "geometry/point_index.h"

/* A thread's own. */
typedef struct {
    _Alignas(64) sps_search search;
    const sps_kernels *kernels;
    const sps_point_tree *tree; /* of the query's sample; empty if the query is not finite */
    int sample, worker;
    float slack, guess; /* at the last neighbour's distance, for sps_find_nearest */
} sps_seeker;

/* The seeker's search has the query, and no result yet. */
typedef void sps_query_fn(void *context, sps_seeker *seeker, ptrdiff_t row);

typedef struct {
    const sps_point_index *index;
    const float *xyz;
    sps_splits samples;
    int count;
} sps_queries;

/* `given` may be NULL, for the index's own points. Binds the dimension "queries". */
sps_status sps_take_queries(sps_call *call, const sps_point_index *index, const sps_ragged *given,
                            sps_queries *queries);
sps_status sps_check_nearest(int k, int fewest, sps_error *err);
/* `search` gives the settings. With its `keep`, the seekers get their memory. */
sps_status sps_for_each_query(sps_call *call, const sps_queries *queries, sps_search search, sps_query_fn *answer,
                              void *context);
void sps_find_nearest(sps_seeker *seeker);

#endif
