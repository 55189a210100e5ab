/* One instruction set's kernels, for dispatch. */
#include "kernels/isa/vec.h"

const sps_kernels KERNEL(kernels) = {
    .lanes = LANES,
    .panel = PANEL,
    .multiply = KERNEL(multiply),
    .multiply_sparse = KERNEL(multiply_sparse),
    .multiply_thin = KERNEL(multiply_thin),
    .winograd_weights = KERNEL(winograd_weights),
    .winograd_input = KERNEL(winograd_input),
    .winograd_output = KERNEL(winograd_output),
    .sum = KERNEL(sum),
    .largest = KERNEL(largest),
    .blend = KERNEL(blend),
    .depthwise = KERNEL(depthwise),
    .pool_largest = KERNEL(pool_largest),
    .exponential = KERNEL(exponential),
    .relu = KERNEL(relu),
    .reaches = KERNEL(reaches),
    .interleave = KERNEL(interleave),
    .spread = KERNEL(spread),
    .outer_products = KERNEL(outer_products),
    .search = KERNEL(search),
    .cover = KERNEL(cover),
};
