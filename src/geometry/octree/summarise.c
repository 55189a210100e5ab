/* Data for the coarser levels, and O-CNN's adaptive pruning: a node that one plane describes well becomes a leaf. */
#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "geometry/octree/signal.h"

enum { BLOCK = 256 };

/* One level of the new tree, made from the nodes of the old one that pruning keeps. */
typedef struct {
    const sps_octree *fine;
    sps_octree *tree;
    int depth;
    const int32_t *ranks;   /* 0, 1, 2 and so on, one for each of the finest occupied nodes */
    int32_t *labels;        /* scratch, as many */
    const int32_t *parents; /* for each group, its parent's rank in the old tree */
    float *normal_errors;   /* by node */
} level_job;

static int old_node(const level_job *job, int node) {
    return job->depth ? SPS_SIBLINGS * job->parents[node / SPS_SIBLINGS] + node % SPS_SIBLINGS : node;
}

/* The first finest node that is not before an occupied node. */
static int first_finest(const sps_octree *fine, int depth, int rank) {
    for (depth++; depth <= fine->info.depth; depth++) {
        const sps_level *level = &fine->levels[depth];
        int node = SPS_SIBLINGS * rank;
        while (node < level->nodes && level->children[node] < 0)
            node++;
        rank = node < level->nodes ? level->children[node] : level->occupied;
    }
    return rank;
}

static float normal_error(const sps_members *members, const float *normal) {
    float sum = 0;
    for (int i = 0; i < members->count; i++)
        sum += sps_squared_distance(members->normals + members->order[i] * members->normal_stride, normal);
    return sum / (float)members->count;
}

static bool is_near_a_member(const sps_members *members, const float *point, float distance) {
    for (int i = 0; i < members->count; i++)
        if (sqrtf(sps_squared_distance(members->points + (ptrdiff_t)3 * members->order[i], point)) < distance)
            return true;
    return false;
}

/* Whether the finest points are near the plane, and the plane's crossings of the node's edges are near them. */
static bool fits_plane(const sps_members *members, const int *cell, const float *mean, const float *normal, float scale,
                       float distance) {
    for (int i = 0; i < members->count; i++) {
        const float *point = members->points + (ptrdiff_t)3 * members->order[i];
        const float step[3] = {point[0] - mean[0] * scale, point[1] - mean[1] * scale, point[2] - mean[2] * scale};
        if (!(fabsf(sps_dot(step, normal)) < distance))
            return false;
    }
    float corners[SPS_SIBLINGS][3], heights[SPS_SIBLINGS];
    for (int k = 0; k < SPS_SIBLINGS; k++) {
        float step[3];
        for (int axis = 0; axis < 3; axis++) {
            corners[k][axis] = (float)(cell[axis] + (k >> axis & 1));
            step[axis] = corners[k][axis] - mean[axis];
        }
        heights[k] = sps_dot(step, normal);
    }
    bool crosses = false;
    for (int edge = 0; edge < 3 * SPS_SIBLINGS; edge++) {
        const int from = edge / 3, axis = edge % 3, to = from | 1 << axis;
        if ((heights[from] < 0) == (heights[to] < 0))
            continue;
        float crossing[3] = {corners[from][0] * scale, corners[from][1] * scale, corners[from][2] * scale};
        crossing[axis] += heights[from] / (heights[from] - heights[to]) * scale;
        if (!is_near_a_member(members, crossing, distance))
            return false;
        crosses = true;
    }
    return crosses;
}

static int32_t vote(const level_job *job, int first, int count) {
    const sps_level *finest = &job->fine->levels[job->fine->info.depth];
    for (int rank = first; rank < first + count; rank++)
        job->labels[rank] = finest->labels[finest->node_of[rank]];
    return sps_majority(job->labels + first, count);
}

/* Gives whether the node stays occupied. */
static bool summarise_node(const level_job *job, int node, int rank) {
    const sps_octree_info *info = &job->tree->info;
    const sps_level *finest = &job->fine->levels[info->depth], *level = &job->tree->levels[job->depth];
    const ptrdiff_t channels = sps_signal_channels(info);
    float *signal = level->signal + node * channels, *mean = level->means + (ptrdiff_t)node * 3;
    const int first = first_finest(job->fine, job->depth, rank), end = first_finest(job->fine, job->depth, rank + 1);
    if (level->labels)
        level->labels[node] = vote(job, first, end - first);
    if (job->depth == info->depth) {
        memcpy(signal, finest->signal + rank * channels, (size_t)channels * sizeof *signal);
        memcpy(mean, finest->means + (ptrdiff_t)rank * 3, 3 * sizeof *mean);
        return true;
    }
    const sps_members members = {finest->means,
                                 finest->signal,
                                 finest->signal + sps_features_start(info),
                                 channels,
                                 channels,
                                 job->ranks + first,
                                 end - first,
                                 end > first ? end - 1 : -1};
    const float scale = (float)(1 << (info->depth - job->depth));
    int cell[3];
    float offset[3];
    sps_average(info, &members, 1 / scale, signal, mean);
    sps_octree_cell(job->fine->levels[job->depth].keys[rank], NULL, cell);
    for (int axis = 0; axis < 3; axis++)
        offset[axis] = mean[axis] - (float)cell[axis] - 0.5F;
    sps_set_displacement(info, offset, signal);
    if (!info->adaptive.depth || job->depth < info->adaptive.depth)
        return true;
    job->normal_errors[node] = normal_error(&members, signal);
    return !(job->normal_errors[node] < info->adaptive.normal_error) ||
           (info->displacement && !fits_plane(&members, cell, mean, signal, scale, info->adaptive.distance));
}

/* For now, a child is 0 if the node stays occupied. */
static void summarise_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const level_job *job = context;
    const sps_level *level = &job->tree->levels[job->depth];
    const int64_t channels = sps_signal_channels(&job->tree->info);
    memset(level->signal + first * channels, 0, (size_t)(count * channels) * sizeof *level->signal);
    memset(level->means + first * 3, 0, (size_t)count * 3 * sizeof *level->means);
    for (int node = (int)first; node < first + count; node++) {
        const int rank = job->fine->levels[job->depth].children[old_node(job, node)];
        job->normal_errors[node] = -1;
        if (level->labels)
            level->labels[node] = -1;
        level->children[node] = rank >= 0 && summarise_node(job, node, rank) ? 0 : -1;
    }
}

/* As in O-CNN, a sample reaches the finest level even if it is flat: its worst node stays occupied. */
static void keep_one(const level_job *job, int sample) {
    const sps_nodes nodes = {job->depth};
    int32_t *children = job->tree->levels[job->depth].children;
    int worst = -1;
    for (int node = sps_sample_start(job->tree, nodes, sample); node < sps_sample_start(job->tree, nodes, sample + 1);
         node++) {
        if (children[node] >= 0)
            return;
        if (job->normal_errors[node] > (worst < 0 ? -1 : job->normal_errors[worst]))
            worst = node;
    }
    if (worst >= 0)
        children[worst] = 0;
}

static sps_status summarise_level(level_job *job, int nodes, int threads, sps_arena *arena, sps_error *err) {
    sps_octree *tree = job->tree;
    sps_level *level = &tree->levels[job->depth];
    int32_t *old_ranks = NULL;
    SPS_TRY(sps_level_reserve(tree, job->depth, nodes, 0, level, err));
    SPS_TRY(SPS_RESERVE(arena, job->normal_errors, nodes, err));
    SPS_TRY(SPS_RESERVE(arena, old_ranks, nodes, err));
    sps_parallel_blocks(threads, nodes, 1, BLOCK, summarise_block, job);
    for (int sample = 0; sample < tree->info.samples; sample++)
        keep_one(job, sample);
    for (int node = 0; node < nodes; node++) {
        if (level->children[node] >= 0) {
            old_ranks[level->occupied] = job->fine->levels[job->depth].children[old_node(job, node)];
            level->children[node] = level->occupied++;
        }
        if (level->splits)
            level->splits[node] = level->children[node] >= 0 ? 1 : sps_holds_plane(tree, job->depth, node) ? 2 : 0;
    }
    job->parents = old_ranks;
    return sps_octree_index_level(tree, job->depth, threads, err);
}

static sps_status summarise(level_job *job, int threads, sps_arena *arena, sps_error *err) {
    sps_octree *tree = job->tree;
    const int finest = job->fine->levels[tree->info.depth].occupied;
    int32_t *ranks = NULL;
    tree->has_means = tree->signal_by_node = true;
    memcpy(tree->boxes, job->fine->boxes, (size_t)tree->info.samples * sizeof *tree->boxes);
    SPS_TRY(SPS_RESERVE(arena, ranks, finest, err));
    SPS_TRY(SPS_RESERVE(arena, job->labels, finest, err));
    for (int rank = 0; rank < finest; rank++)
        ranks[rank] = rank;
    job->ranks = ranks;
    for (int nodes = tree->info.samples; job->depth <= tree->info.depth; job->depth++) {
        SPS_TRY(summarise_level(job, nodes, threads, arena, err));
        nodes = SPS_SIBLINGS * tree->levels[job->depth].occupied;
    }
    return SPS_OK;
}

sps_status sps_octree_summarise(const sps_octree *fine, const sps_octree_info *info, int threads, sps_octree **tree,
                                sps_error *err) {
    SPS_TRY(sps_octree_create(info, tree, err));
    sps_arena arena = {0};
    const sps_status status = summarise(&(level_job){fine, *tree}, threads, &arena, err);
    sps_arena_free(&arena);
    return sps_octree_keep_if(status, tree);
}
