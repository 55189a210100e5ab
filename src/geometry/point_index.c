#include "geometry/point_index.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/parallel.h"
#include "geometry/vector.h"

enum { LEAF = 24, POINTS_PER_TEAM = 4096, QUERY_BLOCK = 256 };

static int first_point(const sps_point_index *index, int node, int level_size) {
    return (int)((int64_t)index->count * (node - level_size) / level_size);
}

/* Moves the points below `pivot`, or not above it, to the front, without a branch. Gives their count. */
static int partition(sps_indexed_point *points, int count, int axis, float pivot, bool with_equal) {
    int front = 0;
    for (int i = 0; i < count; i++) {
        const sps_indexed_point point = points[i];
        points[i] = points[front];
        points[front] = point;
        front += with_equal ? point.xyz[axis] <= pivot : point.xyz[axis] < pivot;
    }
    return front;
}

/* Leaves no point before `middle` that is above one after it. */
static void split_at(sps_indexed_point *points, int count, int middle, int axis) {
    for (uint32_t random = 1; middle > 0 && middle < count;) {
        float picks[3];
        for (int i = 0; i < 3; i++) {
            random = random * 1664525 + 1013904223;
            picks[i] = points[(uint64_t)random * (uint64_t)count >> 32].xyz[axis];
        }
        const float pivot = SPS_MAX(SPS_MIN(picks[0], picks[1]), SPS_MIN(SPS_MAX(picks[0], picks[1]), picks[2]));
        int front = partition(points, count, axis, pivot, false);
        if (front == 0 && (front = partition(points, count, axis, pivot, true)) >= middle)
            return;
        count = front > middle ? front : count - front;
        if (front <= middle) {
            points += front;
            middle -= front;
        }
    }
}

typedef struct {
    const sps_point_index *index;
    int level_size;
} level_job;

static void split_node(const sps_point_index *index, int node, int level_size) {
    const int first = first_point(index, node, level_size), count = first_point(index, node + 1, level_size) - first;
    sps_index_node box = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, INT32_MAX};
    sps_indexed_point *points = index->points + first;
    for (int i = 0; i < count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            box.low[axis] = SPS_MIN(box.low[axis], points[i].xyz[axis]);
            box.high[axis] = SPS_MAX(box.high[axis], points[i].xyz[axis]);
        }
        box.first_index = SPS_MIN(box.first_index, points[i].index);
    }
    index->nodes[node] = box;
    int widest = 0;
    for (int axis = 1; axis < 3; axis++)
        widest = box.high[axis] - box.low[axis] > box.high[widest] - box.low[widest] ? axis : widest;
    if (node < index->leaves)
        split_at(points, count, first_point(index, 2 * node + 1, 2 * level_size) - first, widest);
}

static void split_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const level_job *job = context;
    for (int node = (int)first; node < first + count; node++)
        split_node(job->index, job->level_size + node, job->level_size);
}

static sps_status build(sps_point_index *index, const float *points, int threads, sps_error *err) {
    for (index->leaves = 1; index->count / index->leaves > LEAF;)
        index->leaves *= 2;
    SPS_TRY(SPS_RESERVE(&index->arena, index->points, index->count, err));
    SPS_TRY(SPS_RESERVE(&index->arena, index->nodes, 2 * index->leaves, err));
    for (int i = 0; i < index->count; i++, points += 3) {
        if (!isfinite(points[0]) || !isfinite(points[1]) || !isfinite(points[2]))
            return sps_invalid(err, "point %d is not finite", i);
        index->points[i] = (sps_indexed_point){{points[0], points[1], points[2]}, i};
    }
    for (int size = 1; size <= index->leaves; size *= 2)
        sps_parallel_blocks(index->count < POINTS_PER_TEAM ? 1 : threads, size, 1, size, split_block,
                            &(level_job){index, size});
    return SPS_OK;
}

sps_status sps_point_index_create(const float *points, int64_t count, int threads, sps_point_index **index,
                                  sps_error *err) {
    *index = NULL;
    SPS_TRY(sps_resolve_threads(&threads, err));
    if (count < 0 || count > INT32_MAX)
        return sps_invalid(err, "got %" PRId64 " points, expected 0 to %d", count, INT32_MAX);
    SPS_TRY(SPS_ALLOCATED(*index = calloc(1, sizeof **index), err));
    (*index)->count = (int)count;
    const sps_status status = build(*index, points, threads, err);
    if (status != SPS_OK) {
        sps_point_index_free(*index);
        *index = NULL;
    }
    return status;
}

void sps_point_index_free(sps_point_index *index) {
    if (index)
        sps_arena_free(&index->arena);
    free(index);
}

static uint64_t rank_of(float squared, int32_t index) {
    uint32_t bits = 0;
    memcpy(&bits, &squared, sizeof bits);
    return (uint64_t)bits << 32 | (uint32_t)index;
}

float sps_neighbor_squared(sps_neighbor neighbor) {
    float squared = 0;
    memcpy(&squared, &(uint32_t){(uint32_t)(neighbor.rank >> 32)}, sizeof squared);
    return squared;
}

/* No point of the node ranks lower. */
static uint64_t node_rank(const sps_index_node *node, const float *query) {
    float nearest[3];
    for (int axis = 0; axis < 3; axis++) {
        const float above_low = SPS_MAX(query[axis], node->low[axis]);
        nearest[axis] = SPS_MIN(above_low, node->high[axis]);
    }
    return rank_of(sps_squared_distance(nearest, query), node->first_index);
}

static int search_leaf(const sps_point_index *index, int node, const float *query, int k, sps_neighbor *found,
                       int count) {
    sps_neighbor near[LEAF + 2], *end = near;
    const uint64_t bound = count == k ? found[k - 1].rank : UINT64_MAX;
    for (int place = first_point(index, node, index->leaves), last = first_point(index, node + 1, index->leaves);
         place < last; place++) {
        const sps_indexed_point *point = &index->points[place];
        *end = (sps_neighbor){rank_of(sps_squared_distance(point->xyz, query), point->index), place};
        end = end->rank < bound ? end + 1 : end;
    }
    for (const sps_neighbor *next = near; next < end; next++) {
        if (count == k && next->rank > found[k - 1].rank)
            continue;
        int at = count < k ? count++ : k - 1;
        for (; at > 0 && found[at - 1].rank > next->rank; at--)
            found[at] = found[at - 1];
        found[at] = *next;
    }
    return count;
}

int sps_find_nearest(const sps_point_index *index, const float *query, int k, sps_neighbor *found) {
    struct {
        uint64_t rank;
        int node;
    } waiting[32] = {{0, 1}};
    int count = 0;
    for (int depth = 1; depth > 0;) {
        int node = waiting[--depth].node;
        const uint64_t bound = count == k ? found[k - 1].rank : UINT64_MAX;
        uint64_t rank = waiting[depth].rank;
        while (rank < bound && node < index->leaves) {
            const sps_index_node *children = &index->nodes[2 * (ptrdiff_t)node];
            const uint64_t left = node_rank(children, query), right = node_rank(children + 1, query);
            rank = SPS_MIN(left, right);
            node = 2 * node + (right < left);
            waiting[depth].rank = SPS_MAX(left, right);
            waiting[depth++].node = node ^ 1;
        }
        if (rank < bound)
            count = search_leaf(index, node, query, k, found, count);
    }
    return count;
}

sps_status sps_check_nearest(int k, int fewest, sps_error *err) {
    return k >= fewest && k <= SPS_MAX_NEAREST
               ? SPS_OK
               : sps_invalid(err, "k: got %d, expected %d to %d", k, fewest, SPS_MAX_NEAREST);
}

typedef struct {
    const sps_point_index *index;
    const float *queries;
    int k;
    int32_t *indices;
    float *squared;
} knn_job;

static void search_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const knn_job *job = context;
    sps_neighbor found[SPS_MAX_NEAREST] = {0};
    for (int64_t row = first; row < first + count; row++) {
        const float *query = job->queries + 3 * row;
        const bool is_finite = isfinite(query[0]) && isfinite(query[1]) && isfinite(query[2]);
        const int used = is_finite ? sps_find_nearest(job->index, query, job->k, found) : 0;
        for (int i = 0; i < job->k; i++) {
            job->indices[row * job->k + i] = i < used ? (int32_t)(found[i].rank & INT32_MAX) : -1;
            job->squared[row * job->k + i] = i < used ? sps_neighbor_squared(found[i]) : INFINITY;
        }
    }
}

sps_status sps_knn_search(const sps_point_index *index, const float *queries, int64_t count, int k, int threads,
                          int32_t *indices, float *squared, sps_error *err) {
    SPS_TRY(sps_resolve_threads(&threads, err));
    SPS_TRY(sps_check_nearest(k, 1, err));
    knn_job job = {index, queries, k};
    job.indices = indices;
    job.squared = squared;
    sps_parallel_blocks(threads, SPS_MAX(count, 0), QUERY_BLOCK, QUERY_BLOCK, search_block, &job);
    return SPS_OK;
}
