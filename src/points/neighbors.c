/* The searches that give each query's neighbours. */
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "geometry/queries.h"

_Static_assert((int)SPS_L2 == SPS_SQUARED && (int)SPS_L1 == SPS_SUM_OF_AXES && (int)SPS_LINF == SPS_LARGEST_AXIS,
               "the kernels number the metrics as callers do");

enum { COPY_BLOCK = 4096, SMALL_SAMPLE = 2048 };

/* All that one thread has found. */
typedef struct {
    _Alignas(64) float *distances;
    int32_t *indices;
    size_t room;
    int64_t count;
} hoard;

typedef struct {
    sps_queries queries;
    sps_search_options options;
    int32_t *indices;
    float *distances;
    /* Within radii. */
    const float *radii;
    float bound;
    hoard *hoards;
    int64_t *splits, *places; /* a place is within a hoard, times the thread count, plus the thread */
    atomic_int failure;
} search_job;

static sps_status begin(sps_call *call, const sps_point_index *index, const sps_ragged *queries,
                        const sps_search_options *options, search_job *job) {
    job->options = options ? *options : (sps_search_options){0};
    job->options.threads = call->threads;
    if ((unsigned)job->options.metric > SPS_LINF)
        return sps_invalid(call->err, "metric: got %d, expected L2, L1 or Linf", job->options.metric);
    return sps_take_queries(call, index, queries, &job->queries);
}

static void answer_nearest(void *context, sps_seeker *seeker, ptrdiff_t row) {
    const search_job *job = context;
    const sps_search *found = &seeker->search;
    int32_t *indices = job->indices + row * found->keep;
    float *distances = job->distances + row * found->keep;
    for (int i = 0; i < found->keep; i += SPS_ROW_ALIGN) {
        __builtin_prefetch(indices + i, 1);
        __builtin_prefetch(distances + i, 1);
    }
    sps_find_nearest(seeker);
    int64_t skipped = 0;
    while (job->options.ignore_query_point && skipped < found->count && found->distances[skipped] == 0)
        skipped++;
    const int64_t count = found->count - skipped;
    memcpy(indices, found->indices + skipped, (size_t)count * sizeof *indices);
    memcpy(distances, found->distances + skipped, (size_t)count * sizeof *distances);
    for (int64_t i = count; i < found->keep; i++) {
        indices[i] = -1;
        distances[i] = INFINITY;
    }
}

static sps_status find_nearest(sps_call *call, const sps_point_index *index, const sps_ragged *queries, int k,
                               const sps_search_options *options) {
    search_job job = {0};
    SPS_TRY(sps_check_nearest(k, 1, call->err));
    SPS_TRY(begin(call, index, queries, options, &job));
    SPS_TRY(sps_give(call, SPS_I32, SPS_SHAPE(job.queries.count, k), &job.indices));
    SPS_TRY(sps_give(call, SPS_F32, SPS_SHAPE(job.queries.count, k), &job.distances));
    return sps_for_each_query(call, &job.queries, (sps_search){.metric = (int)job.options.metric, .keep = k},
                              answer_nearest, &job);
}

sps_status sps_knn_search(const sps_point_index *index, const sps_ragged *queries, int k,
                          const sps_search_options *options, sps_arrays *results, sps_error *err) {
    SPS_CALL(options ? options->threads : 0, results, err, find_nearest(call, index, queries, k, options));
}

static float bound_of(float radius, sps_norm metric, bool is_open) {
    const float bound = metric == SPS_L2 ? radius * radius : radius;
    return !is_open ? bound : bound > 0 ? nextafterf(bound, 0) : -1;
}

static sps_status check_radius(const char *what, float radius, sps_error *err) {
    return radius >= 0 ? SPS_OK : sps_invalid(err, "%s: got %g, expected none below 0", what, radius);
}

/* In a small sample, it is quicker to find all and let a bitmap sort them. */
static void find_lowest(sps_seeker *seeker, int32_t first) {
    float distances[SMALL_SAMPLE + 2 * SPS_LEAF];
    int32_t indices[SMALL_SAMPLE + 2 * SPS_LEAF];
    uint64_t within[SMALL_SAMPLE / 64] = {0};
    sps_search *lowest = &seeker->search,
               all = {.bound = lowest->bound, .distances = distances, .indices = indices, .room = SPS_COUNT(indices)};
    memcpy(all.query, lowest->query, sizeof all.query);
    seeker->kernels->search(seeker->tree, &all);
    for (int64_t i = 0; i < all.count; i++)
        within[(unsigned)(indices[i] - first) / 64] |= UINT64_C(1) << ((indices[i] - first) & 63);
    const int64_t wanted = SPS_MIN(all.count, lowest->keep);
    int64_t count = 0;
    for (int word = 0; count < wanted; word++)
        for (uint64_t bits = within[word]; bits && count < wanted; bits &= bits - 1)
            lowest->indices[count++] = first + 64 * word + sps_lowest_bit(bits);
    lowest->count = count;
}

static void answer_ball(void *context, sps_seeker *seeker, ptrdiff_t row) {
    const search_job *job = context;
    sps_search *found = &seeker->search;
    const int64_t *own = job->queries.index->samples.at + seeker->sample;
    if (own[1] - own[0] <= SMALL_SAMPLE)
        find_lowest(seeker, (int32_t)own[0]);
    else
        seeker->kernels->search(seeker->tree, found);
    const int32_t filler = found->count > 0 ? found->indices[0] : own[0] < own[1] ? (int32_t)own[0] : -1;
    for (int i = 0; i < found->keep; i++)
        job->indices[row * found->keep + i] = i < found->count ? found->indices[i] : filler;
}

static sps_status find_in_ball(sps_call *call, const sps_point_index *index, const sps_ragged *queries, float radius,
                               int k) {
    search_job job = {0};
    SPS_TRY(sps_check_nearest(k, 1, call->err));
    SPS_TRY(check_radius("radius", radius, call->err));
    SPS_TRY(begin(call, index, queries, NULL, &job));
    SPS_TRY(sps_give(call, SPS_I32, SPS_SHAPE(job.queries.count, k), &job.indices));
    return sps_for_each_query(call, &job.queries,
                              (sps_search){.bound = bound_of(radius, SPS_L2, true), .keep = k, .by_index = true},
                              answer_ball, &job);
}

sps_status sps_ball_query(const sps_point_index *index, const sps_ragged *queries, float radius, int k, int threads,
                          sps_arrays *results, sps_error *err) {
    SPS_CALL(threads, results, err, find_in_ball(call, index, queries, radius, k));
}

static sps_status enlarge(hoard *own, size_t at_least) {
    const size_t room = SPS_MAX(2 * own->room, at_least);
    float *distances = sps_allocate(room, sizeof *distances + sizeof *own->indices);
    SPS_TRY(SPS_ALLOCATED(distances, NULL));
    if (own->distances) {
        memcpy(distances, own->distances, (size_t)own->count * sizeof *distances);
        memcpy(distances + room, own->indices, (size_t)own->count * sizeof *own->indices);
    }
    free(own->distances);
    *own = (hoard){distances, (int32_t *)(distances + room), room, own->count};
    return SPS_OK;
}

static void answer_within(void *context, sps_seeker *seeker, ptrdiff_t row) {
    search_job *job = context;
    hoard *own = &job->hoards[seeker->worker];
    sps_search *search = &seeker->search;
    search->bound = job->radii ? bound_of(job->radii[row], job->options.metric, true) : job->bound;
    for (bool is_done = false; !is_done;) {
        if (atomic_load_explicit(&job->failure, memory_order_relaxed))
            return;
        search->distances = own->distances;
        search->indices = own->indices;
        search->room = (int64_t)own->room;
        search->count = own->count;
        seeker->kernels->search(seeker->tree, search);
        is_done = search->count <= search->room - SPS_LEAF;
        const sps_status status =
            search->count > SPS_MAX_ROWS ? SPS_UNSUPPORTED
            : is_done                    ? SPS_OK
                      : enlarge(own, 32 * (size_t)job->queries.count / (size_t)job->options.threads + COPY_BLOCK);
        if (status != SPS_OK)
            job->failure = (int)status;
    }
    int64_t end = job->options.ignore_query_point ? own->count : search->count;
    for (int64_t i = end; i < search->count; i++) {
        own->indices[end] = own->indices[i];
        own->distances[end] = own->distances[i];
        end += own->distances[i] != 0;
    }
    job->places[row] = own->count * job->options.threads + seeker->worker;
    job->splits[row + 1] = end - own->count;
    own->count = end;
}

static void copy_found(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const search_job *job = context;
    for (int64_t row = first; row < first + count; row++) {
        const hoard *from = &job->hoards[job->places[row] % job->options.threads];
        const int64_t place = job->places[row] / job->options.threads, start = job->splits[row];
        const size_t length = (size_t)(job->splits[row + 1] - start);
        memcpy(job->indices + start, from->indices + place, length * sizeof *job->indices);
        memcpy(job->distances + start, from->distances + place, length * sizeof *job->distances);
    }
}

static sps_status gather_within(sps_call *call, search_job *job) {
    const int count = job->queries.count;
    int64_t *splits = NULL;
    SPS_TRY(SPS_SCRATCH(call, job->places, count));
    SPS_TRY(SPS_NEW(&call->arena, job->splits, count + 1, call->err));
    SPS_TRY(
        sps_for_each_query(call, &job->queries, (sps_search){.metric = (int)job->options.metric}, answer_within, job));
    for (int row = 0; row < count; row++)
        job->splits[row + 1] += job->splits[row];
    if (job->failure == SPS_NO_MEMORY)
        return sps_no_memory(call->err);
    if (job->failure || job->splits[count] > SPS_MAX_ROWS)
        return sps_unsupported(call->err, "the radius holds more than %d neighbours in all", SPS_MAX_ROWS);
    SPS_TRY(sps_give(call, SPS_I32, SPS_SHAPE(job->splits[count]), &job->indices));
    SPS_TRY(sps_give(call, SPS_I64, SPS_SHAPE(count + 1), &splits));
    SPS_TRY(sps_give(call, SPS_F32, SPS_SHAPE(job->splits[count]), &job->distances));
    memcpy(splits, job->splits, ((size_t)count + 1) * sizeof *splits);
    sps_parallel_blocks(call->threads, count, COPY_BLOCK, COPY_BLOCK, copy_found, job);
    return SPS_OK;
}

static sps_status find_within(sps_call *call, const sps_point_index *index, const sps_ragged *queries, float radius,
                              const sps_tensor *radii, const sps_search_options *options) {
    search_job job = {0};
    SPS_TRY(check_radius("radius", radius, call->err));
    SPS_TRY(begin(call, index, queries, options, &job));
    if (radii)
        SPS_TRY(sps_take(call, "radii", radii, "queries", SPS_F32, &job.radii));
    for (int row = 0; job.radii && row < job.queries.count; row++)
        SPS_TRY(check_radius("radii", job.radii[row], call->err));
    job.bound = bound_of(radius, job.options.metric, false);
    SPS_TRY(SPS_NEW(&call->arena, job.hoards, call->threads, call->err));
    const sps_status status = gather_within(call, &job);
    for (int worker = 0; worker < call->threads; worker++)
        free(job.hoards[worker].distances);
    return status;
}

sps_status sps_fixed_radius_search(const sps_point_index *index, const sps_ragged *queries, float radius,
                                   const sps_search_options *options, sps_arrays *results, sps_error *err) {
    SPS_CALL(options ? options->threads : 0, results, err, find_within(call, index, queries, radius, NULL, options));
}

sps_status sps_radius_search(const sps_point_index *index, const sps_ragged *queries, const sps_tensor *radii,
                             const sps_search_options *options, sps_arrays *results, sps_error *err) {
    SPS_CALL(options ? options->threads : 0, results, err, find_within(call, index, queries, 0, radii, options));
}
