#include "ops/drivers/thin.h"

#include "base/parallel.h"

enum { MOST_WEIGHTS = 7168, BLOCK = 1024 };

typedef struct {
    sps_thin_layer layer;
    sps_tap_walk walk;
    const sps_value *out;
    const sps_kernels *kernels;
} thin_job;

bool sps_is_thin(const sps_linear *linear) {
    return linear->groups == 1 &&
           linear->taps * SPS_ROUND_UP(linear->in, SPS_THIN_STEP) * sps_row_width(linear->out) <= MOST_WEIGHTS;
}

sps_status sps_thin_prepare(sps_thin_layer *layer, const sps_linear *linear, const sps_planner *planner,
                            sps_error *err) {
    const int lanes = planner->kernels->lanes, depth = linear->in == 3 ? 3 : SPS_ROUND_UP(linear->in, SPS_THIN_STEP);
    const int vecs = SPS_CEIL_DIV(linear->out, lanes);
    const int panel = (vecs == 3 ? 3 : SPS_MIN(vecs & -vecs, SPS_THIN_VECS)) * lanes;
    float *weights = NULL;
    SPS_TRY(SPS_NEW(planner->arena, weights, linear->taps * depth * vecs * lanes, err));
    *layer = (sps_thin_layer){weights, linear->affine.shift, linear->taps, depth, vecs * lanes, panel, linear->relu};
    for (ptrdiff_t tap = 0; tap < linear->taps; tap++)
        for (ptrdiff_t k = 0; k < linear->in; k++)
            for (ptrdiff_t c = 0; c < linear->out; c++)
                weights[((c / panel * linear->taps + tap) * depth + k) * panel + c % panel] =
                    linear->weights[tap * linear->tap_stride + k * linear->in_stride + c * linear->out_stride] *
                    linear->affine.scale[c];
    return SPS_OK;
}

/* The rows of one group read the same cells, and go to the kernel together. */
static void run_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    thin_job job = *(const thin_job *)context;
    for (int row = (int)first, end = row + count; row < end;) {
        sps_thin_row rows[SPS_SIBLINGS];
        int used = 0;
        do {
            const sps_taps taps = sps_tap_walk_to(&job.walk, row);
            rows[used++] = (sps_thin_row){taps.present, taps.of_cell, sps_value_row(job.out, row++)};
        } while (row < end && used < SPS_SIBLINGS &&
                 sps_group_read(job.walk.tree, job.walk.in, job.walk.out, row) == job.walk.group);
        job.kernels->multiply_thin(&job.layer, job.walk.cells, rows, used);
    }
}

void sps_thin_run(const sps_thin_layer *layer, const sps_octree_stencil *stencil, const sps_value *in,
                  const sps_value *out, const sps_run *run) {
    thin_job job = {*layer, {run->tree, stencil, in->nodes, out->nodes, -1}, out, run->kernels};
    job.layer.in = in->rows;
    job.layer.in_width = in->width;
    sps_parallel_blocks(run->threads, out->row_count, BLOCK / 4, BLOCK, run_block, &job);
}
