#include "geometry/point_index.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/dispatch.h"

enum { CHUNK = 4 * SPS_FAN * SPS_LEAF, SAMPLED = 32 };

typedef struct {
    float xyz[3];
    int32_t index;
} item;

/* Moves the points below `pivot`, or not above it, to the front, without a branch. Gives their count. */
static int partition(item *points, int count, int axis, float pivot, bool with_equal) {
    int front = 0;
    for (int i = 0; i < count; i++) {
        const item point = points[i];
        points[i] = points[front];
        points[front] = point;
        front += with_equal ? point.xyz[axis] <= pivot : point.xyz[axis] < pivot;
    }
    return front;
}

/* Leaves no point before `middle` that is above one after it. */
static void split_at(item *points, int count, int middle, int axis) {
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

/* Judged by a few of the points, so a far outlier is mostly overlooked. */
static int widest_axis(const item *points, int count) {
    float low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (int i = 0; i < count; i += count / SAMPLED) {
        for (int axis = 0; axis < 3; axis++) {
            low[axis] = SPS_MIN(low[axis], points[i].xyz[axis]);
            high[axis] = SPS_MAX(high[axis], points[i].xyz[axis]);
        }
    }
    int widest = 0;
    for (int axis = 1; axis < 3; axis++)
        widest = high[axis] - low[axis] > high[widest] - low[widest] ? axis : widest;
    return widest;
}

/* Every cut is at a power of two, so that all leaves are full and each node's are neighbours. */
static void halve(item *points, int count, int span) {
    if (count > span / 2)
        split_at(points, count, span / 2, widest_axis(points, count));
}

static void set_bounds(sps_fan *fan, int child, const float *const low[3], const float *const high[3],
                       const int32_t *indices, int count) {
    for (int axis = 0; axis < 3; axis++) {
        float least = INFINITY, most = count > 0 ? -INFINITY : INFINITY;
        for (int i = 0; i < count; i++) {
            least = SPS_MIN(low[axis][i], least);
            most = SPS_MAX(high[axis][i], most);
        }
        fan->low[axis][child] = least;
        fan->high[axis][child] = most;
    }
    int32_t lowest = INT32_MAX;
    for (int i = 0; i < count; i++)
        lowest = SPS_MIN(indices[i], lowest);
    fan->lowest[child] = lowest;
}

static void fill_leaf(const sps_point_tree *tree, int number, const item *points, int count) {
    sps_leaf *leaf = &tree->leaves[number];
    for (int i = 0; i < SPS_LEAF; i++) {
        const item point = points[SPS_MIN(i, count - 1)];
        for (int axis = 0; axis < 3; axis++)
            leaf->xyz[axis][i] = point.xyz[axis];
        leaf->index[i] = point.index;
    }
    const float *const xyz[] = {leaf->xyz[0], leaf->xyz[1], leaf->xyz[2]};
    set_bounds(&tree->levels[0][number / SPS_FAN], number % SPS_FAN, xyz, xyz, leaf->index, SPS_LEAF);
}

typedef struct {
    const sps_point_tree *tree;
    item *points;
    int span;
} tree_job;

static void halve_span(void *context, int64_t number, int worker) {
    (void)worker;
    const tree_job *job = context;
    const int first = (int)number * job->span;
    halve(job->points + first, SPS_MIN(job->tree->count - first, job->span), job->span);
}

static void finish_chunk(void *context, int64_t chunk, int worker) {
    (void)worker;
    const tree_job *job = context;
    const int begin = (int)chunk * CHUNK, end = SPS_MIN(job->tree->count, begin + CHUNK);
    for (int span = CHUNK; span > SPS_LEAF; span /= 2)
        for (int first = begin; first < end; first += span)
            halve(job->points + first, SPS_MIN(end - first, span), span);
    for (int first = begin; first < end; first += SPS_LEAF)
        fill_leaf(job->tree, first / SPS_LEAF, job->points + first, SPS_MIN(end - first, SPS_LEAF));
}

int sps_tree_nodes(int count, int level) {
    int nodes = SPS_CEIL_DIV(count, SPS_LEAF);
    for (; level >= 0; level--)
        nodes = SPS_CEIL_DIV(nodes, SPS_FAN);
    return nodes;
}

static void fill_fans(const sps_point_tree *tree, int level) {
    const int children = sps_tree_nodes(tree->count, level - 1);
    for (int child = level ? 0 : children; child < SPS_ROUND_UP(children, SPS_FAN); child++) {
        const sps_fan *own = &tree->levels[SPS_MAX(level - 1, 0)][child < children ? child : 0];
        set_bounds(&tree->levels[level][child / SPS_FAN], child % SPS_FAN,
                   (const float *const[]){own->low[0], own->low[1], own->low[2]},
                   (const float *const[]){own->high[0], own->high[1], own->high[2]}, own->lowest,
                   child < children ? SPS_MIN(sps_tree_nodes(tree->count, level - 2) - child * SPS_FAN, SPS_FAN) : 0);
    }
}

typedef struct {
    const sps_point_index *index;
    item *items;
    int threads; /* for each tree */
} forest_job;

static void build_tree(void *context, int64_t sample, int worker) {
    (void)worker;
    const forest_job *forest = context;
    const int first = (int)forest->index->samples.at[sample];
    tree_job job = {&forest->index->trees[sample], forest->items + first, CHUNK};
    for (int i = 0; i < job.tree->count; i++) {
        memcpy(job.points[i].xyz, forest->index->points[first + i], sizeof job.points[i].xyz);
        job.points[i].index = first + i;
    }
    while (job.span < job.tree->count)
        job.span *= 2;
    for (; job.span > CHUNK; job.span /= 2)
        sps_parallel_for(forest->threads, SPS_CEIL_DIV(job.tree->count, job.span), halve_span, &job);
    sps_parallel_for(forest->threads, SPS_CEIL_DIV(job.tree->count, CHUNK), finish_chunk, &job);
    for (int level = 0; level < job.tree->height; level++)
        fill_fans(job.tree, level);
}

/* Without memory yet, it only counts what is needed. */
static void lay_out(const sps_point_index *index, sps_leaf *leaves, sps_fan *fans, int64_t *leaf_count,
                    int64_t *fan_count) {
    *leaf_count = *fan_count = 0;
    for (int sample = 0; sample < index->samples.count; sample++) {
        sps_point_tree *tree = &index->trees[sample];
        *tree = (sps_point_tree){leaves ? leaves + *leaf_count : NULL,
                                 .count = (int)(index->samples.at[sample + 1] - index->samples.at[sample])};
        *leaf_count += sps_tree_nodes(tree->count, -1);
        for (int nodes = 2; nodes > 1; tree->height++) {
            nodes = sps_tree_nodes(tree->count, tree->height);
            tree->levels[tree->height] = fans ? fans + *fan_count : NULL;
            *fan_count += nodes;
        }
    }
}

static sps_status build(sps_point_index *index, const float *points, sps_splits samples, int threads, sps_error *err) {
    const sps_isa *isa = NULL;
    sps_leaf *leaves = NULL;
    sps_fan *fans = NULL;
    int64_t *splits = NULL, leaf_count = 0, fan_count = 0, largest = 0;
    index->count = (int)samples.at[samples.count];
    SPS_TRY(sps_isa_choose(NULL, &isa, err));
    SPS_TRY(SPS_RESERVE(&index->arena, index->points, index->count, err));
    SPS_TRY(SPS_RESERVE(&index->arena, index->trees, samples.count, err));
    SPS_TRY(SPS_RESERVE(&index->arena, splits, samples.count + 1, err));
    index->kernels = isa->floats;
    index->samples =
        (sps_splits){memcpy(splits, samples.at, ((size_t)samples.count + 1) * sizeof *splits), samples.count};
    memcpy(index->points, points, (size_t)index->count * sizeof *index->points);
    lay_out(index, NULL, NULL, &leaf_count, &fan_count);
    SPS_TRY(SPS_RESERVE(&index->arena, leaves, leaf_count, err));
    SPS_TRY(SPS_RESERVE(&index->arena, fans, fan_count, err));
    lay_out(index, leaves, fans, &leaf_count, &fan_count);

    for (int sample = 0; sample < samples.count; sample++)
        largest = SPS_MAX(index->trees[sample].count, largest);
    const bool by_sample = largest * threads <= index->count && index->count > CHUNK;
    forest_job job = {index, sps_allocate((size_t)index->count, sizeof(item)), by_sample ? 1 : threads};
    SPS_TRY(SPS_ALLOCATED(job.items, err));
    sps_parallel_for(by_sample ? threads : 1, samples.count, build_tree, &job);
    free(job.items);
    return SPS_OK;
}

sps_status sps_point_index_build(const float *points, sps_splits samples, int threads, sps_point_index **index,
                                 sps_error *err) {
    SPS_TRY(SPS_ALLOCATED(*index = calloc(1, sizeof **index), err));
    const sps_status status = build(*index, points, samples, threads, err);
    if (status != SPS_OK) {
        sps_point_index_free(*index);
        *index = NULL;
    }
    return status;
}

static sps_status create(sps_call *call, const sps_ragged *points, sps_point_index **index) {
    const float *xyz = NULL;
    sps_splits samples;
    SPS_TRY(sps_take_coordinates(call, "points", &points->values, "points, 3", &xyz));
    SPS_TRY(sps_require_finite(call, "points", xyz, points->values.shape.dims[0], 3));
    SPS_TRY(sps_take_splits(call, "splits", points, "samples + 1", &samples));
    return sps_point_index_build(xyz, samples, call->threads, index, call->err);
}

sps_status sps_point_index_create(const sps_ragged *points, int threads, sps_point_index **index, sps_error *err) {
    *index = NULL;
    SPS_CALL(threads, NULL, err, create(call, points, index));
}

void sps_point_index_free(sps_point_index *index) {
    if (index)
        sps_arena_free(&index->arena);
    free(index);
}
