/* Operators that make each cell of a grid from the cells under its stencil, without mixing channels. */
#ifndef SPS_OPS_DRIVERS_WINDOWS_H
#define SPS_OPS_DRIVERS_WINDOWS_H

#include "ops/convolution.h"

/* Fills a row of `out` for each window, from those of its cells that lie within the grid. */
typedef void sps_window_fn(const sps_step *step, const sps_kernels *kernels, const sps_windows *found, float *out);

/* Reads the settings "kernel", "stride" and "pad". */
sps_status sps_read_stencil(const json_t *settings, sps_stencil *stencil, sps_error *err);
/* `weights` is NULL, or has a row for each tap.  */
void sps_windows_run(const sps_step *step, const sps_value *in, const sps_value *out, const float *weights,
                     const sps_run *run, sps_window_fn *reduce);

#endif
