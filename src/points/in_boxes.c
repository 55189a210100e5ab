/* The points in each box. A coarse grid over a sample's boxes tells each point which few to try. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "points/upright_boxes.h"

enum { MOST_SIDE = 256, BLOCK = 1 << 14 };

typedef struct {
    int32_t box, point;
} hit;

typedef struct {
    hit *hits;
    size_t count, capacity;
    bool has_failed;
} hit_list;

typedef struct {
    const float *points;
    sps_upright_box *boxes;
    int64_t first, end; /* the sample's points */
    int side;
    double low[2], scale[2];
    int32_t *starts, *listed; /* the boxes of each cell */
    size_t capacity;
    hit_list *blocks;
} box_job;

static int cell_of(const box_job *job, int axis, double value) {
    const double place = (value - job->low[axis]) * job->scale[axis];
    return place > 0 ? (int)SPS_MIN(place, job->side - 1) : 0;
}

static bool holds(const sps_upright_box *box, const float *point) {
    const sps_footprint *flat = &box->footprint;
    const double x = point[0] - flat->x, y = point[1] - flat->y;
    return (fabs(x * flat->cos + y * flat->sin) <= flat->half_length) &
           (fabs(y * flat->cos - x * flat->sin) <= flat->half_width) & (point[2] >= box->bottom) &
           (point[2] <= box->top);
}

/* Counts each cell's boxes into starts[cell + 2], or lists them from starts[cell + 1] on. */
static void enter_boxes(const box_job *job, int first, int end, bool lists) {
    for (int box = first; box < end; box++) {
        const sps_footprint *flat = &job->boxes[box].footprint;
        const double reach = flat->radius * (1 + 1e-9);
        for (int y = cell_of(job, 1, flat->y - reach); y <= cell_of(job, 1, flat->y + reach); y++) {
            for (int x = cell_of(job, 0, flat->x - reach); x <= cell_of(job, 0, flat->x + reach); x++) {
                const int32_t place = job->starts[y * job->side + x + 2 - lists]++;
                if (lists)
                    job->listed[place] = box;
            }
        }
    }
}

static sps_status make_grid(const sps_call *call, box_job *job, int first, int end) {
    double low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY}, area = 1e-30;
    for (const sps_upright_box *box = job->boxes + first; box < job->boxes + end; box++) {
        const double center[2] = {box->footprint.x, box->footprint.y}, reach = 2 * box->footprint.radius;
        area += reach * reach / (end - first);
        for (int axis = 0; axis < 2; axis++) {
            low[axis] = SPS_MIN(center[axis] - reach, low[axis]);
            high[axis] = SPS_MAX(center[axis] + reach, high[axis]);
        }
    }
    /* A box covers some nine cells, and few points get few cells. */
    const double longest = SPS_MAX(high[0] - low[0], high[1] - low[1]) + 1e-30;
    job->side = (int)fmin(fmin(2 * longest / sqrt(area), sqrt((double)(job->end - job->first))), MOST_SIDE - 1) + 1;
    for (int axis = 0; axis < 2; axis++) {
        job->low[axis] = low[axis];
        job->scale[axis] = job->side / longest;
    }
    const int cells = job->side * job->side;
    memset(job->starts, 0, ((size_t)cells + 2) * sizeof *job->starts);
    enter_boxes(job, first, end, false);
    int64_t total = 0;
    for (int cell = 2; cell < cells + 2; cell++) {
        total += job->starts[cell];
        job->starts[cell] = (int32_t)SPS_MIN(total, INT32_MAX);
    }
    if (total > SPS_MAX_ROWS)
        return sps_unsupported(call->err, "boxes: are too many");
    SPS_TRY(SPS_GROW(job->listed, job->capacity, (size_t)total, call->err));
    enter_boxes(job, first, end, true);
    return SPS_OK;
}

static void try_block(void *context, int64_t block, int worker) {
    (void)worker;
    const box_job job = *(const box_job *)context;
    hit_list found = {0};
    for (int64_t i = job.first + block * BLOCK; i < SPS_MIN(job.first + (block + 1) * BLOCK, job.end); i++) {
        const float *point = job.points + 3 * i;
        const int32_t *own = job.starts + (ptrdiff_t)cell_of(&job, 1, point[1]) * job.side + cell_of(&job, 0, point[0]);
        for (int32_t at = own[0]; at < own[1] && !found.has_failed; at++) {
            if (!holds(&job.boxes[job.listed[at]], point))
                continue;
            found.has_failed = SPS_GROW(found.hits, found.capacity, found.count + 1, NULL) != SPS_OK;
            if (!found.has_failed)
                found.hits[found.count++] = (hit){job.listed[at], (int32_t)i};
        }
    }
    job.blocks[block] = found;
}

static sps_status list_by_box(sps_call *call, const hit_list *blocks, int64_t block_count, int64_t boxes) {
    int64_t *next = NULL, *splits = NULL;
    int32_t *indices = NULL;
    SPS_TRY(SPS_NEW(&call->arena, next, boxes + 1, call->err));
    for (const hit_list *block = blocks; block < blocks + block_count; block++) {
        SPS_TRY(SPS_ALLOCATED(!block->has_failed, call->err));
        for (size_t i = 0; i < block->count; i++)
            next[block->hits[i].box + 1]++;
    }
    for (int64_t box = 0; box < boxes; box++)
        next[box + 1] += next[box];
    SPS_TRY(sps_give(call, SPS_I32, SPS_SHAPE(next[boxes]), &indices));
    SPS_TRY(sps_give(call, SPS_I64, SPS_SHAPE(boxes + 1), &splits));
    memcpy(splits, next, ((size_t)boxes + 1) * sizeof *splits);
    for (const hit_list *block = blocks; block < blocks + block_count; block++)
        for (size_t i = 0; i < block->count; i++)
            indices[next[block->hits[i].box]++] = block->hits[i].point;
    return SPS_OK;
}

static sps_status find_all(sps_call *call, const sps_ragged *points, const sps_ragged *boxes) {
    box_job job = {0};
    sps_splits samples, owned;
    hit_list *blocks = NULL;
    SPS_TRY(sps_take_coordinates(call, "points", &points->values, "points, 3", &job.points));
    SPS_TRY(sps_take_splits(call, "splits", points, "samples + 1", &samples));
    SPS_TRY(sps_take_boxes(call, "boxes", &boxes->values, SPS_LIDAR_BOXES, SPS_VOLUMES, &job.boxes));
    SPS_TRY(sps_take_splits(call, "box_splits", boxes, "samples + 1", &owned));
    SPS_TRY(SPS_SCRATCH(call, job.starts, MOST_SIDE * MOST_SIDE + 2));
    SPS_TRY(SPS_NEW(&call->arena, blocks, samples.at[samples.count] / BLOCK + samples.count, call->err));
    job.blocks = blocks;
    sps_status status = SPS_OK;
    for (int sample = 0; sample < samples.count && status == SPS_OK; sample++) {
        job.first = samples.at[sample];
        job.end = samples.at[sample + 1];
        const int64_t count = owned.at[sample] < owned.at[sample + 1] ? SPS_CEIL_DIV(job.end - job.first, BLOCK) : 0;
        status = count > 0 ? make_grid(call, &job, (int)owned.at[sample], (int)owned.at[sample + 1]) : SPS_OK;
        sps_parallel_for(call->threads, status == SPS_OK ? count : 0, try_block, &job);
        job.blocks += count;
    }
    if (status == SPS_OK)
        status = list_by_box(call, blocks, job.blocks - blocks, boxes->values.shape.dims[0]);
    for (; blocks < job.blocks; blocks++)
        free(blocks->hits);
    free(job.listed);
    return status;
}

sps_status sps_points_in_boxes(const sps_ragged *points, const sps_ragged *boxes, int threads, sps_arrays *results,
                               sps_error *err) {
    SPS_CALL(threads, results, err, find_all(call, points, boxes));
}
