/* Operators whose output at a cell depends only on their inputs at that cell, without weights to multiply. */
#ifndef SPS_OPS_DRIVERS_CELLWISE_H
#define SPS_OPS_DRIVERS_CELLWISE_H

#include "ops/backend.h"

/* `rows` has each input's row at the cell. */
typedef void sps_cell_fn(const sps_node *node, const sps_kernels *kernels, const float *const *rows, float *out);

void sps_cellwise_run(const sps_step *step, const sps_value *const *inputs, const sps_value *out, const sps_run *run,
                      sps_cell_fn *compute);

#endif
