#include "ops/drivers/windows.h"

#include "base/parallel.h"

enum { BLOCK = 512, SMALLEST_BLOCK = 32 };

typedef struct {
    const sps_step *step;
    const sps_value *in, *out;
    const float *weights;
    const sps_kernels *kernels;
    sps_window_fn *reduce;
} window_job;

sps_status sps_read_stencil(const json_t *settings, sps_stencil *stencil, sps_error *err) {
    SPS_TRY(sps_json_int(settings, "kernel", 1, SPS_MAX_KERNEL, &stencil->kernel, err));
    SPS_TRY(sps_json_int(settings, "stride", 1, SPS_MAX_KERNEL, &stencil->stride, err));
    return sps_json_int(settings, "pad", 0, stencil->kernel - 1, &stencil->pad, err);
}

static void list_window(const window_job *job, int top, int left, sps_window_rows *found) {
    const int kernel = job->step->node->stencil.kernel;
    const sps_sites *sites = &job->in->sites;
    int count = 0;
    for (int y = SPS_MAX(top, 0); y < SPS_MIN(top + kernel, sites->height); y++) {
        for (int x = SPS_MAX(left, 0); x < SPS_MIN(left + kernel, sites->width); x++, count++) {
            found->rows[count] = sps_grid_row(job->in, y, x);
            if (job->weights)
                found->weights[count] = job->weights + (ptrdiff_t)((y - top) * kernel + x - left) * job->out->width;
        }
    }
    found->count = count;
}

static void run_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const window_job *job = context;
    const sps_stencil stencil = job->step->node->stencil;
    const bool is_dense = job->step->node->type.is_dense && stencil.upsample == 1;
    sps_cell cells[BLOCK];
    sps_window_rows found = {.count = 0};
    sps_sites_list(&job->out->sites, (int)first, count, cells);
    for (int i = 0; i < count; i++) {
        const int left = cells[i].x / stencil.upsample * stencil.stride - stencil.pad;
        /* Away from the sides, a dense grid's next window is the last one, moved. */
        if (is_dense && i > 0 && left >= stencil.stride && left + stencil.kernel <= job->in->sites.width)
            for (int tap = 0; tap < found.count; tap++)
                found.rows[tap] += (ptrdiff_t)stencil.stride * job->in->width;
        else
            list_window(job, cells[i].y / stencil.upsample * stencil.stride - stencil.pad, left, &found);
        job->reduce(job->step, job->kernels, &found, sps_value_row(job->out, first + i));
    }
    if (job->step->node->op->traits & SPS_LINEAR && ((const sps_linear *)job->step->node->params)->relu)
        job->kernels->relu(sps_value_row(job->out, first), sps_value_row(job->out, first),
                           (ptrdiff_t)count * job->out->width);
}

void sps_windows_run(const sps_step *step, const sps_value *in, const sps_value *out, const float *weights,
                     const sps_run *run, sps_window_fn *reduce) {
    window_job job = {step, in, out, weights, run->kernels, reduce};
    sps_parallel_blocks(run->threads, out->sites.count, SMALLEST_BLOCK, BLOCK, run_block, &job);
}
