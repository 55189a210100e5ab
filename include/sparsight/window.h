/* Execution windows: which positions of some tensors to visit, and an iterator over them by whole rows. */
#ifndef SPARSIGHT_WINDOW_H
#define SPARSIGHT_WINDOW_H

#include "sparsight/tensor.h"

SPS_BEGIN_DECLS

enum { SPS_MAX_WALKED = 4 };

typedef struct {
    int64_t start, end, step; /* step >= 1 */
} sps_range;

typedef struct {
    int rank;
    sps_range axes[SPS_MAX_RANK];
} sps_window;

/* One row of each tensor at a time: element i of tensor t is at data[t] + i * stride[t], for i below length. */
typedef struct {
    char *data[SPS_MAX_WALKED];
    ptrdiff_t stride[SPS_MAX_WALKED];
    int64_t length;
    int64_t coords[SPS_MAX_RANK]; /* of the row's first element */
    struct {
        sps_window window;
        ptrdiff_t strides[SPS_MAX_WALKED][SPS_MAX_RANK];
        int tensor_count;
        int64_t rows_left;
        bool started;
    } state;
} sps_rows;

/* Every position of a shape. */
SPS_API sps_window sps_window_over(sps_shape shape);
/* How many positions a window visits. */
SPS_API int64_t sps_window_count(const sps_window *window);
/* Share `part` of `parts` disjoint shares that together make the window. It cuts the outermost axis that divides
 * about evenly, else the longest. A share may be empty. */
SPS_API sps_window sps_window_split(const sps_window *window, int part, int parts);
/* Merges neighbouring axes that are contiguous in every tensor, so that rows get longer. It rewrites the window and
 * the views, which then address the same elements in the same order. */
SPS_API sps_status sps_window_collapse(sps_window *window, sps_tensor *tensors, int count, sps_error *err);

/* Fails unless the window lies within each of the tensors. */
SPS_API sps_status sps_rows_begin(sps_rows *rows, const sps_window *window, const sps_tensor *tensors, int count,
                                  sps_error *err);
/* Moves to the first or next row; false when none is left. */
SPS_API bool sps_rows_next(sps_rows *rows);

SPS_END_DECLS

#endif
