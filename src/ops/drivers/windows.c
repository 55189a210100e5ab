#include "ops/drivers/windows.h"

enum { BLOCK = 512, SMALLEST_BLOCK = 32 };

typedef struct {
    const sps_step *step;
    const sps_value *in, *out;
    const float *weights;
    const sps_run *run;
    sps_window_fn *reduce;
} window_job;

sps_status sps_read_stencil(const json_t *settings, sps_stencil *stencil, sps_error *err) {
    SPS_TRY(sps_json_int(settings, "kernel", 1, SPS_MAX_KERNEL, &stencil->kernel, err));
    SPS_TRY(sps_json_int(settings, "stride", 1, SPS_MAX_KERNEL, &stencil->stride, err));
    return sps_json_int(settings, "pad", 0, stencil->kernel - 1, &stencil->pad, err);
}

static int list_window(const window_job *job, int top, int left, const float **rows, const float **weights) {
    const int kernel = job->step->node->stencil.kernel;
    const sps_value in = *job->in;
    int count = 0;
    for (int y = SPS_MAX(top, 0); y < SPS_MIN(top + kernel, in.sites.height); y++) {
        for (int x = SPS_MAX(left, 0); x < SPS_MIN(left + kernel, in.sites.width); x++, count++) {
            rows[count] = sps_grid_row(&in, y, x);
            if (job->weights)
                weights[count] = job->weights + (ptrdiff_t)((y - top) * kernel + x - left) * in.width;
        }
    }
    return count;
}

/* How many of the cells stand side by side under windows that are all stored. Each of those is the last one, moved. */
static int count_alike(const window_job *job, int top, int left, const sps_cell *cells, int count) {
    const sps_stencil stencil = job->step->node->stencil;
    const sps_sites *sites = &job->in->sites;
    int end = left < 0 || stencil.upsample > 1 ? 0 : sites->width, alike = 1;
    for (int y = SPS_MAX(top, 0); y < SPS_MIN(top + stencil.kernel, sites->height) && end > 0 && !job->in->is_dense;
         y++)
        end = sps_bits_find(sps_sites_line(sites, y), end, left, false);
    while (alike < count && left + alike * stencil.stride + stencil.kernel <= end && cells[alike].y == cells->y &&
           cells[alike].x == cells->x + alike)
        alike++;
    return alike;
}

static void run_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const window_job *job = context;
    const sps_stencil stencil = job->step->node->stencil;
    const float *rows[SPS_MAX_KERNEL * SPS_MAX_KERNEL], *weights[SPS_MAX_KERNEL * SPS_MAX_KERNEL];
    sps_cell cells[BLOCK];
    sps_windows found = {rows, weights, .step = (ptrdiff_t)stencil.stride * job->in->width};
    sps_sites_list(&job->out->sites, (int)first, count, cells);
    for (int i = 0; i < count; i += found.cells) {
        const int top = cells[i].y / stencil.upsample * stencil.stride - stencil.pad;
        const int left = cells[i].x / stencil.upsample * stencil.stride - stencil.pad;
        found.count = list_window(job, top, left, rows, weights);
        found.cells = count_alike(job, top, left, cells + i, count - i);
        job->reduce(job->step, job->run->kernels, &found, sps_output_row(job->run, job->out, first + i));
    }
}

void sps_windows_run(const sps_step *step, const sps_value *in, const sps_value *out, const float *weights,
                     const sps_run *run, sps_window_fn *reduce) {
    window_job job = {step, in, out, weights, run, reduce};
    sps_for_rows(run, out, SMALLEST_BLOCK, BLOCK, run_block, &job);
}
