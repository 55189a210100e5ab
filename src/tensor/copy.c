/* Copy, cast and permute, on one window walk. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/parallel.h"
#include "sparsight/window.h"
#include "tensor/dtype.h"

enum {
    ELEMENTS_PER_THREAD = 1 << 16, /* below this, waking a thread costs more than it saves */
    STRIP = 64,
};

typedef struct {
    sps_tensor tensors[2]; /* to, from */
    sps_window window;
    int parts;
} cast_job;

static void cast_window(const sps_tensor *tensors, const sps_window *window) {
    sps_rows rows;
    if (sps_rows_begin(&rows, window, tensors, 2, NULL) == SPS_OK)
        while (sps_rows_next(&rows))
            sps_cast_row(rows.data[0], tensors[0].dtype, rows.stride[0], rows.data[1], tensors[1].dtype, rows.stride[1],
                         rows.length);
}

static void cast_share(void *context, int64_t part, int worker) {
    (void)worker;
    const cast_job *job = context;
    sps_window share = sps_window_split(&job->window, (int)part, job->parts);
    const int last = share.rank - 1;
    const ptrdiff_t *from = job->tensors[1].strides;
    if (last < 1 || llabs(from[last]) <= llabs(from[last - 1])) {
        cast_window(job->tensors, &share);
        return;
    }
    /* A transposition: short rows keep each source cache line alive until the next rows have used it. */
    const sps_range whole = share.axes[last];
    for (int64_t start = whole.start; start < whole.end; start += STRIP) {
        share.axes[last] = (sps_range){start, SPS_MIN(start + STRIP, whole.end), 1};
        cast_window(job->tensors, &share);
    }
}

static sps_status check_pair(const sps_tensor *to, const sps_tensor *from, sps_error *err) {
    if (!sps_dtype_size(to->dtype) || !sps_dtype_size(from->dtype))
        return sps_invalid(err, "element types: got %d and %d, expected values of sps_dtype", to->dtype, from->dtype);
    if (sps_shape_count(from->shape) == SPS_UNKNOWN || sps_shape_count(to->shape) == SPS_UNKNOWN)
        return sps_invalid(err, "a tensor to copy needs a definite size");
    char pattern[SPS_MAX_RANK * 24] = "";
    for (int axis = 0; axis < from->shape.rank; axis++)
        sps_append(pattern, sizeof pattern, "%s%" PRId64, axis ? ", " : "", from->shape.dims[axis]);
    SPS_TRY(sps_check_shape(NULL, "destination", to->shape, pattern, err));
    if (sps_shape_count(from->shape) > 0 && (!to->data || !from->data))
        return sps_invalid(err, "a tensor to copy has no data");
    return SPS_OK;
}

sps_status sps_tensor_cast(const sps_tensor *to, const sps_tensor *from, int threads, sps_error *err) {
    cast_job job = {.tensors = {*to, *from}};
    if (sps_tensor_axis(to, SPS_AXIS_BATCH) >= 0 && sps_tensor_axis(from, SPS_AXIS_BATCH) >= 0) {
        int order[SPS_MAX_RANK] = {0};
        for (sps_axis axis = SPS_AXIS_BATCH; axis <= SPS_AXIS_WIDTH; axis++)
            order[sps_tensor_axis(to, axis)] = sps_tensor_axis(from, axis);
        SPS_TRY(sps_tensor_transpose(from, order, &job.tensors[1], err));
    }
    SPS_TRY(check_pair(to, &job.tensors[1], err));
    SPS_TRY(sps_resolve_threads(&threads, err));
    job.window = sps_window_over(to->shape);
    SPS_TRY(sps_window_collapse(&job.window, job.tensors, 2, err));
    job.parts = (int)SPS_MIN(sps_window_count(&job.window) / ELEMENTS_PER_THREAD + 1, threads);
    sps_parallel_for(threads, job.parts, cast_share, &job);
    return SPS_OK;
}

sps_status sps_tensor_copy(const sps_tensor *to, const sps_tensor *from, int threads, sps_error *err) {
    if (to->dtype != from->dtype)
        return sps_invalid(err, "destination: got %s, expected %s; sps_tensor_cast converts", sps_dtype_name(to->dtype),
                           sps_dtype_name(from->dtype));
    return sps_tensor_cast(to, from, threads, err);
}

sps_status sps_tensor_permute(const sps_tensor *to, const sps_tensor *from, const int *order, int threads,
                              sps_error *err) {
    sps_tensor moved;
    SPS_TRY(sps_tensor_transpose(from, order, &moved, err));
    return sps_tensor_copy(to, &moved, threads, err);
}
