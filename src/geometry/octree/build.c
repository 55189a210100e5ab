/* From points to a batch. Each sample is sorted and counted first, and then writes its part of every level. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "geometry/bounds.h"
#include "geometry/octree/cells.h"
#include "geometry/octree/neighbors.h"
#include "geometry/octree/signal.h"
#include "tensor/matrix.h"

enum { CELLS_PER_BLOCK = 4096, POINTS_PER_TEAM = 4096 };

typedef struct {
    sps_cells cells;
    const float *normals, *features; /* without gaps */
    int32_t *labels;
    int32_t *point_nodes;
    int first_ranks[SPS_MAX_OCTREE_DEPTH + 1];
    const struct build_job *job;
} sample_work;

typedef struct {
    sps_sorted spare;
    int failed_sample; /* the lowest, or the number of samples */
    sps_error err;
} worker_state;

typedef struct build_job {
    const sps_octree_options *options;
    sps_octree *tree;
    sample_work *samples;
    worker_state *workers;
    int threads, threads_within; /* across samples, and within one */
    sps_arena arena;
} build_job;

static sps_status check_tensor(sps_dims *dims, const char *name, const sps_tensor *tensor, const sps_tensor *first,
                               const char *pattern, sps_error *err) {
    if ((tensor->shape.rank == 0) != (first->shape.rank == 0))
        return sps_invalid(err, "has %s%s, unlike sample 0", tensor->shape.rank ? "" : "no ", name);
    return tensor->shape.rank ? sps_check_tensor(dims, name, tensor, pattern, err) : SPS_OK;
}

static sps_status check_sample(const sps_octree_points *sample, const sps_octree_points *first, sps_error *err) {
    sps_dims dims = SPS_DIMS({"features", first->features.shape.dims[1]});
    SPS_TRY(sps_check_tensor(&dims, "xyz", &sample->xyz, "points, 3", err));
    SPS_TRY(check_tensor(&dims, "normals", &sample->normals, &first->normals, "points, 3", err));
    SPS_TRY(check_tensor(&dims, "features", &sample->features, &first->features, "points, features", err));
    SPS_TRY(check_tensor(&dims, "labels", &sample->labels, &first->labels, "points", err));
    if (sample->xyz.shape.dims[0] >= INT32_MAX)
        return sps_unsupported(err, "has %" PRId64 " points; the limit is %d", sample->xyz.shape.dims[0],
                               INT32_MAX - 1);
    return SPS_OK;
}

static sps_status within_sample(int sample, int count, sps_status status, sps_error *err) {
    char place[32] = "";
    if (status != SPS_OK)
        sps_append(place, sizeof place, "sample %d", sample);
    return count > 1 ? sps_within(place, status, err) : status;
}

static sps_status describe(const sps_octree_points *samples, int count, const sps_octree_options *options,
                           sps_octree_info *info, sps_error *err) {
    if (count < 1)
        return sps_invalid(err, "got %d samples, expected at least 1", count);
    for (int i = 0; i < count; i++)
        SPS_TRY(within_sample(i, count, check_sample(&samples[i], samples, err), err));
    const sps_adaptive adaptive = options->adaptive;
    const bool all_levels = options->all_levels || adaptive.depth;
    *info = (sps_octree_info){
        count,
        options->depth,
        options->full_depth,
        .features = samples->features.shape.rank ? (int)SPS_MIN(samples->features.shape.dims[1], INT32_MAX) : 0,
        .normals = samples->normals.shape.rank,
        .displacement = options->displacement,
        .mean_points = options->mean_points,
        .all_levels = all_levels,
        .labels = !samples->labels.shape.rank ? SPS_ON_NO_LEVEL
                  : all_levels                ? SPS_ON_ALL_LEVELS
                                              : SPS_ON_FINEST_LEVEL,
        .splits = options->splits ? SPS_ON_ALL_LEVELS : SPS_ON_NO_LEVEL,
        .adaptive = adaptive.depth ? adaptive : (sps_adaptive){0},
    };
    if (adaptive.depth && (adaptive.depth < SPS_MAX(info->full_depth, 1) || adaptive.depth > info->depth))
        return sps_invalid(err, "adaptive depth: got %d, expected the full depth, %d, to the depth, %d", adaptive.depth,
                           info->full_depth, info->depth);
    if (adaptive.depth && !info->normals)
        return sps_invalid(err, "an adaptive tree needs normals, and the points have none");
    return SPS_OK;
}

/* Gives the tensor's own memory if it has no gaps, else room for a copy. */
static sps_status float_rows(const sps_tensor *tensor, sps_arena *arena, const float **rows, sps_error *err) {
    *rows = tensor->data;
    if (tensor->shape.rank == 0 ||
        (tensor->dtype == SPS_F32 && sps_tensor_is_contiguous(tensor) && (uintptr_t)tensor->data % sizeof(float) == 0))
        return SPS_OK;
    return SPS_RESERVE(arena, *rows, sps_shape_count(tensor->shape), err);
}

static sps_status reserve_work(build_job *job, const sps_octree_points *points, int32_t *point_nodes, sps_error *err) {
    const int count = job->tree->info.samples;
    int64_t total = 0, largest = 0;
    for (int i = 0; i < count; i++) {
        total += points[i].xyz.shape.dims[0];
        largest = SPS_MAX(largest, points[i].xyz.shape.dims[0]);
    }
    job->threads_within = count == 1 ? job->threads : 1;
    job->threads = total < POINTS_PER_TEAM || count == 1 ? 1 : job->threads;
    sps_cells all = {0};
    int32_t *labels = NULL;
    SPS_TRY(SPS_RESERVE(&job->arena, all.scaled, total, err));
    SPS_TRY(SPS_RESERVE(&job->arena, all.sorted.keys, total, err));
    SPS_TRY(SPS_RESERVE(&job->arena, all.sorted.order, total, err));
    SPS_TRY(SPS_RESERVE(&job->arena, all.firsts, total + count, err));
    SPS_TRY(SPS_RESERVE(&job->arena, labels, job->tree->info.labels ? 2 * total : 0, err));
    SPS_TRY(SPS_NEW(&job->arena, job->workers, job->threads, err));
    for (worker_state *worker = job->workers; worker < job->workers + job->threads; worker++) {
        worker->failed_sample = count;
        SPS_TRY(SPS_RESERVE(&job->arena, worker->spare.keys, largest, err));
        SPS_TRY(SPS_RESERVE(&job->arena, worker->spare.order, largest, err));
    }
    SPS_TRY(SPS_NEW(&job->arena, job->samples, count, err));
    for (int64_t i = 0, at = 0; i < count; at += points[i++].xyz.shape.dims[0]) {
        sample_work *sample = &job->samples[i];
        sample->cells = (sps_cells){&points[i],
                                    (int)points[i].xyz.shape.dims[0],
                                    all.scaled + at,
                                    {all.sorted.keys + at, all.sorted.order + at},
                                    all.firsts + at + i};
        sample->labels = job->tree->info.labels ? labels + 2 * at : NULL;
        sample->point_nodes = point_nodes ? point_nodes + at : NULL;
        sample->job = job;
        SPS_TRY(float_rows(&points[i].normals, &job->arena, &sample->normals, err));
        SPS_TRY(float_rows(&points[i].features, &job->arena, &sample->features, err));
    }
    return SPS_OK;
}

static sps_status read_finite(const char *name, const sps_tensor *tensor, const float *rows, sps_error *err) {
    const int64_t count = tensor->shape.rank ? sps_shape_count(tensor->shape) : 0;
    if (count > 0 && rows != tensor->data)
        sps_cast_rows(tensor, 0, (int)tensor->shape.dims[0], SPS_F32, (float *)rows);
    int others = 0;
    for (int64_t i = 0; i < count; i++)
        others |= !(fabsf(rows[i]) <= FLT_MAX);
    for (int64_t i = 0; others; i++)
        if (!isfinite(rows[i]))
            return sps_invalid(err, "%s: point %" PRId64 " has the value %g", name, i / tensor->shape.dims[1], rows[i]);
    return SPS_OK;
}

static sps_status sort_sample(const build_job *job, int index, sps_sorted spare, sps_error *err) {
    static const sps_bounds UNSET;
    sample_work *sample = &job->samples[index];
    const sps_octree_points *points = sample->cells.points;
    sps_bounds *box = &job->tree->boxes[index];
    if (job->options->fit_box) {
        double low[3], high[3];
        sps_find_extremes(&points->xyz, low, high);
        *box = sps_cube_around(low, high);
    } else if (!sps_same_bounds(&job->options->box, &UNSET)) {
        *box = job->options->box;
    }
    SPS_TRY(sps_cells_sort(&sample->cells, box, job->tree->info.depth, spare, job->threads_within, err));
    SPS_TRY(read_finite("normals", &points->normals, sample->normals, err));
    SPS_TRY(read_finite("features", &points->features, sample->features, err));
    const int count = sample->cells.count;
    if (sample->labels && count > 0) { /* into the points' sorted order */
        sps_cast_rows(&points->labels, 0, count, SPS_I32, sample->labels + count);
        for (int i = 0; i < count; i++)
            sample->labels[i] = sample->labels[count + sample->cells.sorted.order[i]];
    }
    return SPS_OK;
}

static void sort_task(void *context, int64_t index, int worker) {
    const build_job *job = context;
    worker_state *state = &job->workers[worker];
    if (index < state->failed_sample && sort_sample(job, (int)index, state->spare, &state->err) != SPS_OK)
        state->failed_sample = (int)index;
}

static sps_status sort_samples(build_job *job, sps_error *err) {
    const int count = job->tree->info.samples;
    sps_parallel_for(job->threads, count, sort_task, job);
    const worker_state *first = job->workers;
    for (int worker = 1; worker < job->threads; worker++)
        first = job->workers[worker].failed_sample < first->failed_sample ? &job->workers[worker] : first;
    if (first->failed_sample == count)
        return SPS_OK;
    return within_sample(first->failed_sample, count, sps_invalid(err, "%s", first->err.message), err);
}

static sps_status reserve_levels(build_job *job, sps_error *err) {
    sps_octree *tree = job->tree;
    for (int64_t depth = 0, nodes = tree->info.samples; depth <= tree->info.depth; depth++) {
        int64_t occupied = 0;
        for (sample_work *sample = job->samples; sample < job->samples + tree->info.samples; sample++) {
            if (depth < tree->info.full_depth)
                sample->cells.occupied[depth] = 1 << 3 * depth;
            sample->first_ranks[depth] = (int)SPS_MIN(occupied, INT32_MAX);
            occupied += sample->cells.occupied[depth];
        }
        SPS_TRY(sps_level_reserve(tree, (int)depth, nodes, occupied, &tree->levels[depth], err));
        nodes = SPS_SIBLINGS * occupied;
    }
    return SPS_OK;
}

static void average_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const sample_work *sample = context;
    const sps_octree_info info = sample->job->tree->info;
    const sps_level *level = &sample->job->tree->levels[info.depth];
    const ptrdiff_t channels = sps_signal_channels(&info);
    const float last = sps_last_place(info.depth);
    const bool has_spare = sample->job->options->convention == SPS_O_CNN;
    sps_members members = {*sample->cells.scaled, sample->normals, sample->features, 3, info.features};
    for (int64_t cell = first; cell < first + count; cell++) {
        const int64_t rank = sample->first_ranks[info.depth] + cell;
        float *signal = level->signal + rank * channels, *mean = level->means + rank * 3, offset[3];
        members.order = sample->cells.sorted.order + sample->cells.firsts[cell];
        members.count = sample->cells.firsts[cell + 1] - sample->cells.firsts[cell];
        members.spare = has_spare ? members.order[0] : -1;
        sps_average(&info, &members, 1, signal, mean);
        for (int axis = 0; axis < 3; axis++)
            mean[axis] = SPS_MIN(mean[axis], last);
        if (info.displacement) {
            sps_offset_in_cell(mean, offset);
            sps_set_displacement(&info, offset, signal);
        }
        for (int i = 0; sample->point_nodes && i < members.count; i++)
            sample->point_nodes[members.order[i]] = (int32_t)rank;
    }
}

/* Sets the children of a sample's nodes on one level, and leaves its codes as those of the level above. */
static void place_cells(const sps_octree *tree, sample_work *sample, int index, int depth) {
    uint64_t *codes = sample->cells.sorted.keys, previous = UINT64_MAX;
    const int count = sample->cells.occupied[depth], first_rank = sample->first_ranks[depth];
    const int first_node = depth ? SPS_SIBLINGS * sample->first_ranks[depth - 1] : index;
    const int nodes = depth ? SPS_SIBLINGS * sample->cells.occupied[depth - 1] : 1;
    const sps_level *level = &tree->levels[depth];
    int32_t *children = level->children + first_node;
    memset(children, -1, (size_t)nodes * sizeof *children);
    if (depth <= tree->info.full_depth) {
        for (int i = 0; i < count; i++)
            children[depth < tree->info.full_depth ? (uint64_t)i : codes[i]] = first_rank + i;
    } else {
        for (int i = 0, group = -1; i < count; i++) {
            const uint64_t code = codes[i];
            group += code >> 3 != previous;
            codes[group] = previous = code >> 3;
            children[SPS_SIBLINGS * group + (int)(code & 7)] = first_rank + i;
        }
    }
    for (int node = 0; level->splits && node < nodes; node++)
        level->splits[first_node + node] = children[node] >= 0;
    for (int node = 0; level->labels && node < nodes; node++) {
        const int32_t *first = sample->cells.firsts + (children[node] < 0 ? 0 : children[node] - first_rank);
        level->labels[first_node + node] =
            children[node] < 0 ? -1 : sps_majority(sample->labels + first[0], first[1] - first[0]);
    }
}

static void fill_task(void *context, int64_t index, int worker) {
    (void)worker;
    const build_job *job = context;
    sample_work *sample = &job->samples[index];
    const int finest = job->tree->info.depth;
    sps_parallel_blocks(job->threads_within, sample->cells.occupied[finest], CELLS_PER_BLOCK / 8, CELLS_PER_BLOCK,
                        average_block, sample);
    for (int depth = finest; depth >= 0; depth--)
        place_cells(job->tree, sample, (int)index, depth);
}

static sps_status build(build_job *job, const sps_octree_points *samples, int count, int32_t *point_nodes,
                        sps_error *err) {
    int threads = job->options->threads;
    sps_octree_info info;
    SPS_TRY(sps_resolve_threads(&threads, err));
    SPS_TRY(describe(samples, count, job->options, &info, err));
    if (info.adaptive.depth && point_nodes)
        return sps_invalid(err, "point_nodes: an adaptive tree has no finest node for most points");
    sps_octree_info finest_only = info;
    finest_only.all_levels = false;
    finest_only.labels = SPS_MIN(info.labels, SPS_ON_FINEST_LEVEL);
    SPS_TRY(sps_octree_create(&finest_only, &job->tree, err));
    job->tree->has_means = true;
    job->threads = threads;
    SPS_TRY(reserve_work(job, samples, point_nodes, err));
    SPS_TRY(sort_samples(job, err));
    SPS_TRY(reserve_levels(job, err));
    sps_parallel_for(job->threads, count, fill_task, job);
    sps_arena_free(&job->arena);
    SPS_TRY(sps_octree_index(job->tree, threads, err));
    if (info.all_levels) {
        sps_octree *fine = job->tree;
        const sps_status status = sps_octree_summarise(fine, &info, threads, &job->tree, err);
        sps_octree_free(fine);
        SPS_TRY(status);
    }
    return sps_octree_link(job->tree, threads, err);
}

sps_status sps_octree_build(const sps_octree_points *samples, int count, const sps_octree_options *options,
                            int32_t *point_nodes, sps_octree **tree, sps_error *err) {
    build_job job = {options};
    const sps_status status = build(&job, samples, count, point_nodes, err);
    sps_arena_free(&job.arena);
    *tree = job.tree;
    return sps_octree_keep_if(status, tree);
}
