#include "sparsight/window.h"

#include <inttypes.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"

static int64_t range_count(sps_range range) {
    return range.end > range.start && range.step > 0 ? (range.end - range.start - 1) / range.step + 1 : 0;
}

sps_window sps_window_over(sps_shape shape) {
    sps_window window = {.rank = shape.rank};
    for (int axis = 0; axis < SPS_MIN(shape.rank, SPS_MAX_RANK); axis++)
        window.axes[axis] = (sps_range){0, shape.dims[axis], 1};
    return window;
}

int64_t sps_window_count(const sps_window *window) {
    sps_shape steps = {.rank = window->rank};
    for (int axis = 0; axis < SPS_MIN(window->rank, SPS_MAX_RANK); axis++)
        steps.dims[axis] = range_count(window->axes[axis]);
    return sps_shape_count(steps);
}

static int axis_to_split(const sps_window *window, int parts) {
    enum { EVEN_ENOUGH = 8 }; /* steps per part at which one more matters little */
    int longest = 0;
    for (int axis = 0; axis < SPS_MIN(window->rank, SPS_MAX_RANK); axis++) {
        const int64_t count = range_count(window->axes[axis]);
        if (count % parts == 0 || count / parts >= EVEN_ENOUGH)
            return axis;
        if (count > range_count(window->axes[longest]))
            longest = axis;
    }
    return longest;
}

sps_window sps_window_split(const sps_window *window, int part, int parts) {
    sps_window share = *window;
    if (part < 0 || part >= parts || (window->rank == 0 && part > 0)) {
        share.rank = SPS_MAX(share.rank, 1);
        share.axes[0] = (sps_range){0, 0, 1};
    } else if (window->rank > 0) {
        sps_range *range = &share.axes[axis_to_split(window, parts)];
        const int64_t count = range_count(*range);
        const int64_t first = sps_share_start(count, part, parts), last = sps_share_start(count, part + 1, parts) - 1;
        if (last < first)
            range->end = range->start;
        else
            *range =
                (sps_range){range->start + first * range->step, range->start + last * range->step + 1, range->step};
    }
    return share;
}

static sps_status check_window(const sps_window *window, const sps_tensor *tensors, int count, sps_error *err) {
    if (count < 1 || count > SPS_MAX_WALKED)
        return sps_invalid(err, "window: got %d tensors, expected 1 to %d", count, SPS_MAX_WALKED);
    for (int t = 0; t < count; t++) {
        const sps_shape shape = tensors[t].shape;
        if (sps_shape_count(shape) == SPS_UNKNOWN)
            return sps_invalid(err, "window: tensor %d has no definite size", t);
        if (shape.rank != window->rank && !(shape.rank == 0 && sps_window_count(window) == 0))
            return sps_invalid(err, "window: has %d axes, but tensor %d has %d", window->rank, t, shape.rank);
        for (int axis = 0; axis < shape.rank; axis++) {
            const sps_range range = window->axes[axis];
            if (range.start < 0 || range.start > range.end || range.end > shape.dims[axis] || range.step < 1)
                return sps_invalid(err,
                                   "window: %" PRId64 ":%" PRId64 ":%" PRId64 " does not fit axis %d of tensor %d, "
                                   "which has %" PRId64,
                                   range.start, range.end, range.step, axis, t, shape.dims[axis]);
        }
    }
    return SPS_OK;
}

static bool continues(const sps_tensor *views, int count, int outer, int inner) {
    for (int t = 0; t < count; t++)
        if (views[t].strides[outer] != views[t].strides[inner] * views[t].shape.dims[inner])
            return false;
    return true;
}

sps_status sps_window_collapse(sps_window *window, sps_tensor *tensors, int count, sps_error *err) {
    SPS_TRY(check_window(window, tensors, count, err));
    if (sps_window_count(window) == 0)
        return SPS_OK;
    int rank = 0;
    for (int axis = 0; axis < window->rank; axis++) {
        const sps_range range = window->axes[axis];
        for (int t = 0; t < count; t++)
            SPS_TRY(sps_tensor_slice(&tensors[t], axis, range.start, range.end, range.step, &tensors[t], err));
        const int64_t steps = range_count(range);
        if (steps == 1)
            continue;
        const bool merge = rank > 0 && continues(tensors, count, rank - 1, axis);
        rank += !merge;
        for (int t = 0; t < count; t++) {
            tensors[t].shape.dims[rank - 1] = steps * (merge ? tensors[t].shape.dims[rank - 1] : 1);
            tensors[t].strides[rank - 1] = tensors[t].strides[axis];
        }
    }
    for (int t = 0; t < count; t++) {
        tensors[t].shape.rank = rank;
        tensors[t].layout = SPS_LAYOUT_NONE;
    }
    *window = sps_window_over(tensors[0].shape);
    return SPS_OK;
}

sps_status sps_rows_begin(sps_rows *rows, const sps_window *window, const sps_tensor *tensors, int count,
                          sps_error *err) {
    memset(rows, 0, sizeof *rows);
    SPS_TRY(check_window(window, tensors, count, err));
    const int64_t positions = sps_window_count(window);
    if (positions == 0)
        return SPS_OK;
    const int last = window->rank - 1;
    rows->length = last < 0 ? 1 : range_count(window->axes[last]);
    rows->state.window = *window;
    rows->state.tensor_count = count;
    rows->state.rows_left = positions / SPS_MAX(rows->length, 1);
    for (int axis = 0; axis <= last; axis++)
        rows->coords[axis] = window->axes[axis].start;
    for (int t = 0; t < count; t++) {
        rows->data[t] = sps_tensor_at(&tensors[t], rows->coords);
        rows->stride[t] = rows->length > 1 ? tensors[t].strides[last] * window->axes[last].step : 0;
        memcpy(rows->state.strides[t], tensors[t].strides, sizeof tensors[t].strides);
    }
    return SPS_OK;
}

bool sps_rows_next(sps_rows *rows) {
    if (rows->state.rows_left == 0)
        return false;
    rows->state.rows_left--;
    for (int axis = rows->state.window.rank - 2; rows->state.started && axis >= 0; axis--) {
        const sps_range range = rows->state.window.axes[axis];
        const bool wraps = range.step >= range.end - rows->coords[axis];
        const int64_t move = wraps ? range.start - rows->coords[axis] : range.step;
        rows->coords[axis] += move;
        for (int t = 0; t < rows->state.tensor_count; t++)
            rows->data[t] += move * rows->state.strides[t][axis];
        if (!wraps)
            break;
    }
    rows->state.started = true;
    return true;
}
