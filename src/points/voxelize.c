/* Lists each voxel's points. */
#include <math.h>
#include <string.h>

#include "points/cells.h"
#include "sparsight/point_operators.h"

enum { BLOCK = 16384 };

typedef struct {
    const float *points, *min, *max;
    float inverse[SPS_MAX_AXES];
    ptrdiff_t axes;
    int32_t *cells;
} voxel_job;

/* One sample's voxels. */
typedef struct {
    const voxel_job *grid;
    const int32_t *points, *starts;
    const int64_t *splits;
    int32_t *coordinates, *indices;
} listing_job;

static inline void find_cell(const voxel_job *job, int64_t point, int axes) {
    const int64_t at = point * axes;
    bool is_inside = true;
    for (int axis = 0; axis < axes; axis++) {
        const float value = job->points[at + axis];
        is_inside &= (value >= job->min[axis]) & (value <= job->max[axis]);
        job->cells[at + axis] = (int32_t)(is_inside ? (value - job->min[axis]) * job->inverse[axis] : 0);
    }
    job->cells[at] = is_inside ? job->cells[at] : SPS_NO_CELL;
}

static void find_cells(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const voxel_job job = *(const voxel_job *)context;
    for (int64_t point = first; point < first + count; point++)
        if (job.axes == 3)
            find_cell(&job, point, 3);
        else
            find_cell(&job, point, (int)job.axes);
}

static sps_status read_grid(sps_call *call, const sps_voxel_grid *grid, voxel_job *job) {
    const float *size = NULL;
    if (job->axes < 1 || job->axes > SPS_MAX_AXES)
        return sps_invalid(call->err, "points: have %td axes, expected 1 to %d", job->axes, SPS_MAX_AXES);
    if (grid->max_points < 0 || grid->max_voxels < 0)
        return sps_invalid(call->err, "max_points and max_voxels must not be negative");
    SPS_TRY(sps_take(call, "voxel_size", &grid->size, "axes", SPS_F32, &size));
    SPS_TRY(sps_take(call, "range_min", &grid->min, "axes", SPS_F32, &job->min));
    SPS_TRY(sps_take(call, "range_max", &grid->max, "axes", SPS_F32, &job->max));
    for (int axis = 0; axis < job->axes; axis++) {
        job->inverse[axis] = 1 / size[axis];
        const float cells = (job->max[axis] - job->min[axis]) * job->inverse[axis];
        if (!(size[axis] > 0 && cells >= 0 && cells < 0x1p31F))
            return sps_invalid(call->err, "voxel_size: %g from %g to %g must give 0 to 2^31 voxels", size[axis],
                               job->min[axis], job->max[axis]);
    }
    return SPS_OK;
}

static int64_t capped(int64_t count, int64_t cap) {
    return cap > 0 ? SPS_MIN(count, cap) : count;
}

static void list_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const listing_job job = *(const listing_job *)context;
    const int32_t *cells = job.grid->cells;
    const ptrdiff_t axes = job.grid->axes;
    for (int64_t cell = first, last = first + count - 1; cell <= last; cell++) {
        const int32_t *own = job.points + job.starts[cell];
        __builtin_prefetch(cells + job.points[job.starts[SPS_MIN(cell + 16, last)]] * axes);
        for (int axis = 0; axis < axes; axis++)
            job.coordinates[cell * axes + axis] = cells[*own * axes + axis];
        memcpy(job.indices + job.splits[cell], own, (size_t)(job.splits[cell + 1] - job.splits[cell]) * sizeof *own);
    }
}

static sps_status list_voxels(sps_call *call, const voxel_job *job, const sps_voxel_grid *grid,
                              const sps_cell_groups *groups, int samples) {
    int64_t voxels = 0, points = 0, *splits = NULL, *batch = NULL;
    int32_t *coordinates = NULL, *indices = NULL;
    for (int sample = 0; sample < samples; sample++) {
        const int64_t first = groups->samples[sample],
                      count = capped(groups->samples[sample + 1] - first, grid->max_voxels);
        voxels += count;
        for (int64_t cell = first; cell < first + count; cell++)
            points += capped(groups->starts[cell + 1] - groups->starts[cell], grid->max_points);
    }
    SPS_TRY(sps_give(call, SPS_I32, SPS_SHAPE(voxels, job->axes), &coordinates));
    SPS_TRY(sps_give(call, SPS_I32, SPS_SHAPE(points), &indices));
    SPS_TRY(sps_give(call, SPS_I64, SPS_SHAPE(voxels + 1), &splits));
    SPS_TRY(sps_give(call, SPS_I64, SPS_SHAPE(samples + 1), &batch));
    splits[0] = batch[0] = 0;
    for (int sample = 0; sample < samples; sample++) {
        const int64_t first = groups->samples[sample],
                      count = capped(groups->samples[sample + 1] - first, grid->max_voxels);
        batch[sample + 1] = batch[sample] + count;
        listing_job listing = {
            job, groups->points, groups->starts + first, splits, coordinates + batch[sample] * job->axes, indices};
        for (int64_t cell = first; cell < first + count; cell++, splits++)
            splits[1] = splits[0] + capped(groups->starts[cell + 1] - groups->starts[cell], grid->max_points);
        sps_parallel_blocks(call->threads, count, BLOCK / 4, BLOCK / 4, list_block, &listing);
    }
    return SPS_OK;
}

static sps_status voxelize(sps_call *call, const sps_ragged *points, const sps_voxel_grid *grid) {
    voxel_job job = {0};
    sps_splits samples;
    sps_cell_groups groups;
    SPS_TRY(sps_take_coordinates(call, "points", &points->values, "points, axes", &job.points));
    SPS_TRY(sps_take_splits(call, "splits", points, "samples + 1", &samples));
    job.axes = points->values.shape.dims[1];
    SPS_TRY(read_grid(call, grid, &job));
    SPS_TRY(SPS_SCRATCH(call, job.cells, samples.at[samples.count] * job.axes));
    sps_parallel_blocks(call->threads, samples.at[samples.count], BLOCK, BLOCK, find_cells, &job);
    SPS_TRY(sps_group_by_cell(call, job.cells, (int)job.axes, samples, &groups));
    return list_voxels(call, &job, grid, &groups, samples.count);
}

sps_status sps_voxelize(const sps_ragged *points, const sps_voxel_grid *grid, int threads, sps_arrays *results,
                        sps_error *err) {
    SPS_CALL(threads, results, err, voxelize(call, points, grid));
}
