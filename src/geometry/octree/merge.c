/* Joining trees into a batch. */
#include <string.h>

#include "base/parallel.h"
#include "geometry/octree/neighbors.h"

enum { NODES_PER_TEAM = 1 << 14 };

typedef struct {
    int sample, ranks[SPS_MAX_OCTREE_DEPTH + 1];
} placement;

typedef struct {
    const sps_octree *const *trees;
    placement *places;
    sps_octree *batch;
} merge_job;

/* False, with the words for it, if the two differ. */
static bool agrees(const sps_octree_info *a, const sps_octree_info *b, char *difference, size_t size) {
    static const char *const WHETHER[] = {"none", "some"}, *const LEVELS[] = {"none", "on the finest level",
                                                                              "on all levels"};
    const struct {
        const char *name;
        double a, b;
        const char *const *words;
    } properties[] = {
        {"depth", a->depth, b->depth},
        {"full depth", a->full_depth, b->full_depth},
        {"first adaptive depth", a->adaptive.depth, b->adaptive.depth},
        {"adaptive distance", a->adaptive.distance, b->adaptive.distance},
        {"adaptive normal error", a->adaptive.normal_error, b->adaptive.normal_error},
        {"normals", a->normals, b->normals, WHETHER},
        {"displacements", a->displacement, b->displacement, WHETHER},
        {"mean points", a->mean_points, b->mean_points, WHETHER},
        {"extrapolated features", a->extrapolated, b->extrapolated, WHETHER},
        {"number of features", a->features, b->features},
        {"features", 1 + a->all_levels, 1 + b->all_levels, LEVELS},
        {"labels", a->labels, b->labels, LEVELS},
        {"splits", a->splits, b->splits, LEVELS},
    };
    for (int i = 0; i < SPS_COUNT(properties); i++) {
        const double mine = properties[i].a, other = properties[i].b;
        const char *const *words = properties[i].words;
        if (mine != other && words)
            sps_append(difference, size, "%s: %s against %s", properties[i].name, words[(int)mine], words[(int)other]);
        else if (mine != other)
            sps_append(difference, size, "%s: %g against %g", properties[i].name, mine, other);
        if (mine != other)
            return false;
    }
    return true;
}

static sps_status check_trees(const sps_octree *const *trees, const char *const *names, int count,
                              sps_octree_info *info, sps_error *err) {
    if (count < 1)
        return sps_invalid(err, "got %d trees, expected at least 1", count);
    int model = 0;
    while (model + 1 < count && trees[model]->may_lack_normals)
        model++;
    model *= !trees[model]->may_lack_normals;
    *info = trees[model]->info;
    int64_t samples = 0;
    for (int i = 0; i < count; i++) {
        sps_octree_info own = trees[i]->info;
        char difference[128] = "";
        if (trees[i]->may_lack_normals && sps_signal_channels(&own) == sps_signal_channels(info)) {
            own.normals = info->normals;
            own.features = info->features;
        }
        samples += own.samples;
        if (agrees(&own, info, difference, sizeof difference))
            continue;
        return names ? sps_invalid(err, "%s: differs from %s in its %s", names[i], names[model], difference)
                     : sps_invalid(err, "tree %d: differs from tree %d in its %s", i, model, difference);
    }
    info->samples = (int)SPS_MIN(samples, INT32_MAX);
    return SPS_OK;
}

static void copy_rows(const sps_octree *from, const sps_level *level, const float *rows, bool by_node, float *to,
                      ptrdiff_t channels) {
    const size_t size = (size_t)channels * sizeof *to;
    if (from->signal_by_node == by_node) {
        memcpy(to, rows, (size_t)(by_node ? level->nodes : level->occupied) * size);
        return;
    }
    memset(to, 0, (size_t)level->nodes * size);
    for (ptrdiff_t rank = 0; rank < level->occupied; rank++)
        memcpy(to + level->node_of[rank] * channels, rows + rank * channels, size);
}

static void copy_level(const merge_job *job, const sps_octree *tree, const placement *place, int depth) {
    const sps_level *from = &tree->levels[depth], *to = &job->batch->levels[depth];
    const int node = depth ? SPS_SIBLINGS * place->ranks[depth - 1] : place->sample, shift = place->ranks[depth];
    const int32_t *restrict children = from->children;
    for (int i = 0, count = from->nodes; i < count; i++)
        to->children[node + i] = children[i] < 0 ? -1 : children[i] + shift;
    if (to->labels)
        memcpy(to->labels + node, from->labels, (size_t)from->nodes * sizeof *to->labels);
    if (to->splits)
        memcpy(to->splits + node, from->splits, (size_t)from->nodes * sizeof *to->splits);
    const bool by_node = job->batch->signal_by_node;
    const ptrdiff_t row = by_node ? node : shift, channels = sps_signal_channels(&tree->info);
    if (to->signal)
        copy_rows(tree, from, from->signal, by_node, to->signal + row * channels, channels);
    if (to->means)
        copy_rows(tree, from, from->means, by_node, to->means + row * 3, 3);
}

static void copy_tree(void *context, int64_t index, int worker) {
    (void)worker;
    const merge_job *job = context;
    const sps_octree *tree = job->trees[index];
    memcpy(job->batch->boxes + job->places[index].sample, tree->boxes,
           (size_t)tree->info.samples * sizeof *tree->boxes);
    for (int depth = 0; depth <= tree->info.depth; depth++)
        copy_level(job, tree, &job->places[index], depth);
}

static sps_status merge(merge_job *job, int count, int threads, sps_arena *arena, sps_error *err) {
    sps_octree *batch = job->batch;
    SPS_TRY(SPS_RESERVE(arena, job->places, count, err));
    batch->has_means = batch->may_lack_normals = true;
    batch->unused_adaptive_depth = job->trees[0]->unused_adaptive_depth;
    for (int i = 0, sample = 0; i < count; sample += job->trees[i++]->info.samples) {
        job->places[i].sample = sample;
        batch->has_means &= job->trees[i]->has_means;
        batch->may_lack_normals &= job->trees[i]->may_lack_normals;
        batch->signal_by_node |= job->trees[i]->signal_by_node;
    }
    for (int64_t depth = 0, nodes = batch->info.samples; depth <= batch->info.depth; depth++) {
        int64_t occupied = 0;
        for (int i = 0; i < count; occupied += job->trees[i++]->levels[depth].occupied)
            job->places[i].ranks[depth] = (int)SPS_MIN(occupied, INT32_MAX);
        SPS_TRY(sps_level_reserve(batch, (int)depth, nodes, occupied, &batch->levels[depth], err));
        nodes = SPS_SIBLINGS * occupied;
    }
    sps_parallel_for(batch->levels[batch->info.depth].nodes < NODES_PER_TEAM ? 1 : threads, count, copy_tree, job);
    SPS_TRY(sps_octree_index(batch, threads, err));
    return sps_octree_link(batch, threads, err);
}

sps_status sps_octree_merge(const sps_octree *const *trees, const char *const *names, int count, int threads,
                            sps_octree **batch, sps_error *err) {
    sps_octree_info info;
    *batch = NULL;
    SPS_TRY(sps_resolve_threads(&threads, err));
    SPS_TRY(check_trees(trees, names, count, &info, err));
    SPS_TRY(sps_octree_create(&info, batch, err));
    sps_arena arena = {0};
    const sps_status status = merge(&(merge_job){trees, .batch = *batch}, count, threads, &arena, err);
    sps_arena_free(&arena);
    return sps_octree_keep_if(status, batch);
}
