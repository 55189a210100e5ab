#include "geometry/queries.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "geometry/octree/keys.h"

enum { BLOCK = 512, CURVE_BLOCK = 1 << 14, FEW_QUERIES = 256, SAMPLED = 64, AHEAD = 8 };

sps_status sps_take_queries(sps_call *call, const sps_point_index *index, const sps_ragged *given,
                            sps_queries *queries) {
    *queries = (sps_queries){index, *index->points, index->samples, index->count};
    call->dims = given ? SPS_DIMS({"samples", index->samples.count}) : SPS_DIMS({"queries", index->count});
    if (!given)
        return SPS_OK;
    SPS_TRY(sps_take_coordinates(call, "queries", &given->values, "queries, 3", &queries->xyz));
    queries->count = (int)given->values.shape.dims[0];
    return sps_take_splits(call, "query_splits", given, "samples + 1", &queries->samples);
}

sps_status sps_check_nearest(int k, int fewest, sps_error *err) {
    return k >= fewest && k <= SPS_MAX_NEAREST
               ? SPS_OK
               : sps_invalid(err, "k: got %d, expected %d to %d", k, fewest, SPS_MAX_NEAREST);
}

typedef struct {
    const float *xyz;
    sps_sorted sorted; /* whose order holds the queries' rows */
    float low[3], cells, scale;
} curve;

static void place_on_curve(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const curve job = *(const curve *)context;
    for (int64_t i = first; i < first + count; i++) {
        int cell[3];
        for (int axis = 0; axis < 3; axis++) {
            const float place = (job.xyz[3 * i + axis] - job.low[axis]) * job.scale + job.cells / 4;
            cell[axis] = place > 0 ? (int)SPS_MIN(place, job.cells - 1) : 0;
        }
        job.sorted.keys[i] = sps_morton(cell[0], cell[1], cell[2]);
    }
}

/* Along Morton's curve through a cube around most of them. Only speed depends on it. */
static void sort_queries(const float *xyz, int count, sps_sorted sorted, sps_sorted spare, int threads) {
    const int bits = count < 1 << 14 ? 7 : 11;
    float low[3] = {INFINITY, INFINITY, INFINITY}, side = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (ptrdiff_t i = 0; i < 3L * count; i += i % 3 < 2 ? 1 : 1 + 3 * (count / SAMPLED)) {
            low[i % 3] = xyz[i] < low[i % 3] ? xyz[i] : low[i % 3];
            side = pass && xyz[i] - low[i % 3] > side ? xyz[i] - low[i % 3] : side;
        }
    }
    const float cells = (float)(1 << bits);
    sps_parallel_blocks(threads, count, CURVE_BLOCK, CURVE_BLOCK, place_on_curve,
                        &(curve){xyz, sorted, {low[0], low[1], low[2]}, cells, cells / 2 / side});
    sps_sort_pairs(sorted, spare, count, 3 * bits, threads);
}

typedef struct {
    const sps_queries *queries;
    int32_t *order;
    sps_seeker *seekers;
    sps_query_fn *answer;
    void *context;
} query_job;

static sps_status order_queries(sps_call *call, query_job *job) {
    const sps_splits samples = job->queries->samples;
    int64_t largest = 0;
    for (int sample = 0; sample < samples.count; sample++)
        largest = SPS_MAX(samples.at[sample + 1] - samples.at[sample], largest);
    sps_sorted sorted, spare;
    SPS_TRY(SPS_SCRATCH(call, job->order, job->queries->count));
    SPS_TRY(SPS_SCRATCH(call, sorted.keys, largest));
    SPS_TRY(sps_sorted_create(&call->arena, largest, &spare, call->err));
    for (int sample = 0; sample < samples.count; sample++) {
        const int first = (int)samples.at[sample], count = (int)samples.at[sample + 1] - first;
        sorted.order = job->order + first;
        for (int i = 0; i < count; i++)
            sorted.order[i] = first + i;
        if (count > FEW_QUERIES)
            sort_queries(job->queries->xyz + 3L * first, count, sorted, spare, call->threads);
    }
    return SPS_OK;
}

static void answer_block(void *context, int64_t first, int count, int worker) {
    static const sps_point_tree EMPTY = {0};
    const query_job *job = context;
    const sps_queries *queries = job->queries;
    sps_seeker *seeker = &job->seekers[worker];
    seeker->sample = sps_item_of(queries->samples, first);
    for (int64_t i = first; i < first + count; i++) {
        while (i >= queries->samples.at[seeker->sample + 1])
            seeker->sample++;
        __builtin_prefetch(queries->xyz + 3L * job->order[SPS_MIN(i + AHEAD, queries->count - 1)]);
        const float *query = queries->xyz + 3L * job->order[i];
        memcpy(seeker->search.query, query, sizeof seeker->search.query);
        const bool is_finite = isfinite(query[0]) && isfinite(query[1]) && isfinite(query[2]);
        seeker->tree = is_finite ? &queries->index->trees[seeker->sample] : &EMPTY;
        seeker->search.count = 0;
        job->answer(job->context, seeker, job->order[i]);
    }
}

sps_status sps_for_each_query(sps_call *call, const sps_queries *queries, sps_search search, sps_query_fn *answer,
                              void *context) {
    query_job job = {queries, .answer = answer, .context = context};
    SPS_TRY(order_queries(call, &job));
    SPS_TRY(SPS_SCRATCH(call, job.seekers, call->threads));
    const float slack = 1 + 2 / sqrtf((float)SPS_MAX(search.keep, 1));
    for (int worker = 0; worker < call->threads; worker++) {
        if (search.keep) {
            search.room = sps_search_room(search.keep);
            SPS_TRY(SPS_NEW(&call->arena, search.distances, 2 * search.room, call->err));
            SPS_TRY(SPS_NEW(&call->arena, search.indices, 2 * search.room, call->err));
            search.spare_distances = search.distances + search.room;
            search.spare_indices = search.indices + search.room;
        }
        job.seekers[worker] = (sps_seeker){search, queries->index->kernels, .worker = worker,
                                           search.metric == SPS_SQUARED ? slack : sqrtf(slack), INFINITY};
    }
    sps_parallel_blocks(call->threads, queries->count, BLOCK / 8, BLOCK, answer_block, &job);
    return SPS_OK;
}

/* Density changes slowly, so the last query's reach with some slack mostly holds just enough points. */
void sps_find_nearest(sps_seeker *seeker) {
    sps_search *search = &seeker->search;
    const float bounds[] = {seeker->guess, 3 * seeker->guess, INFINITY};
    for (int attempt = 0; attempt < SPS_COUNT(bounds); attempt++) {
        search->bound = bounds[attempt];
        search->count = 0;
        seeker->kernels->search(seeker->tree, search);
        if (search->count == search->keep || isinf(bounds[attempt]))
            break;
    }
    seeker->guess = search->bound * seeker->slack;
}
