/* ONNX operators that only move values about, of constants and of a grid's channels alike. */
#include "import/onnx/trace.h"

static sps_status refuse_spatial(const sps_onnx_value *value, int axis, sps_error *err) {
    if (axis == value->y_axis || axis == value->x_axis)
        return sps_unsupported(err, "is not implemented along the height or width of a grid");
    return SPS_OK;
}

static sps_status identity(sps_onnx_call *call, sps_error *err) {
    (void)call, (void)err;
    return SPS_OK;
}

static sps_status shape_of(sps_onnx_call *call, sps_error *err) {
    const sps_shape shape = sps_onnx_shape(call->in[0]);
    call->out = sps_onnx_constant((sps_tensor){0}, true);
    SPS_TRY(sps_onnx_new_tensor(call->onnx, SPS_SHAPE(shape.rank), &call->out.tensor, err));
    for (int axis = 0; axis < shape.rank; axis++)
        ((double *)call->out.tensor.data)[axis] = (double)shape.dims[axis];
    return SPS_OK;
}

static int64_t product_before(sps_shape shape, int axis) {
    shape.rank = axis;
    return sps_shape_count(shape);
}

/* The axis of `shape` within which `extent` positions lie, after `outer` others; or -1. */
static int axis_after(sps_shape shape, int64_t outer, int64_t extent) {
    for (int axis = 0; axis < shape.rank; axis++)
        if (product_before(shape, axis) == outer && shape.dims[axis] == extent)
            return axis;
    return -1;
}

/* A grid's y and x must each stay a whole axis, or share one. */
static sps_status move_spatial_axes(sps_onnx_value *value, sps_shape *shape, sps_error *err) {
    const sps_shape old = sps_onnx_shape(value);
    const bool has_y = value->height > 1, has_x = value->width > 1;
    const int64_t before_y = has_y ? product_before(old, value->y_axis) : 0;
    const int64_t before_x = !has_x                           ? 0
                             : value->x_axis == value->y_axis ? product_before(old, value->x_axis) * value->height
                                                              : product_before(old, value->x_axis);
    value->y_axis = has_y ? axis_after(*shape, before_y, value->height) : -1;
    value->x_axis = has_x ? axis_after(*shape, before_x, value->width) : -1;
    if (has_y && value->y_axis < 0 && before_x == before_y * value->height)
        value->y_axis = value->x_axis = axis_after(*shape, before_y, (int64_t)value->height * value->width);
    if ((has_y && value->y_axis < 0) || (has_x && value->x_axis < 0))
        return sps_unsupported(err, "mixes a grid's height or width with other axes, which is not implemented");
    for (int axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = axis == value->y_axis || axis == value->x_axis ? 1 : shape->dims[axis];
    return SPS_OK;
}

static sps_status set_shape(sps_onnx_call *call, const sps_onnx_list *dims, sps_error *err) {
    if (dims->count > SPS_MAX_RANK)
        return sps_unsupported(err, "gives %d axes; the limit is %d", dims->count, SPS_MAX_RANK);
    const int64_t count = sps_shape_count(sps_onnx_shape(&call->out));
    sps_shape shape = {.rank = dims->count};
    double known = 1;
    int open = -1;
    for (int axis = 0; axis < shape.rank; axis++) {
        open = dims->items[axis] == -1 && open < 0 ? axis : open;
        shape.dims[axis] = axis == open ? 1 : dims->items[axis];
        known *= (double)SPS_MAX(shape.dims[axis], 0);
    }
    if (known < 1 || known > (double)count || (open < 0 ? (int64_t)known != count : count % (int64_t)known != 0))
        return sps_invalid(err, "its new shape does not hold the %lld elements", (long long)count);
    if (open >= 0)
        shape.dims[open] = count / (int64_t)known;
    if (call->out.is_grid)
        SPS_TRY(move_spatial_axes(&call->out, &shape, err));
    SPS_TRY(sps_onnx_settle(call->onnx, &call->out.tensor, err));
    call->out.tensor = sps_tensor_view(call->out.tensor.data, SPS_F64, shape);
    return SPS_OK;
}

static sps_status reshape(sps_onnx_call *call, sps_error *err) {
    const sps_shape old = sps_onnx_shape(call->in[0]);
    sps_onnx_list dims;
    SPS_TRY(sps_onnx_numbers(call, "shape", 1, &dims, err));
    for (int axis = 0; axis < SPS_MIN(dims.count, old.rank) && !sps_onnx_int(call, "allowzero", 0); axis++)
        dims.items[axis] = dims.items[axis] ? dims.items[axis] : old.dims[axis];
    return set_shape(call, &dims, err);
}

static sps_status read_axes(const sps_onnx_list *list, int rank, unsigned *chosen, sps_error *err) {
    *chosen = 0;
    for (int i = 0, axis = 0; i < list->count; i++) {
        SPS_TRY(sps_onnx_axis(list->items[i], rank, &axis, err));
        if (*chosen >> axis & 1)
            return sps_invalid(err, "names the axis %d twice", axis);
        *chosen |= 1U << axis;
    }
    return SPS_OK;
}

static sps_status squeeze(sps_onnx_call *call, sps_error *err) {
    const sps_shape old = sps_onnx_shape(call->in[0]);
    sps_onnx_list axes, dims = {0};
    unsigned chosen = 0;
    SPS_TRY(sps_onnx_numbers(call, "axes", 1, &axes, err));
    SPS_TRY(read_axes(&axes, old.rank, &chosen, err));
    for (int axis = 0; axis < old.rank; axis++)
        if (chosen ? !(chosen >> axis & 1) : old.dims[axis] != 1)
            dims.items[dims.count++] = old.dims[axis];
    return set_shape(call, &dims, err);
}

static sps_status unsqueeze(sps_onnx_call *call, sps_error *err) {
    const sps_shape old = sps_onnx_shape(call->in[0]);
    sps_onnx_list axes;
    unsigned chosen = 0;
    SPS_TRY(sps_onnx_numbers(call, "axes", 1, &axes, err));
    sps_onnx_list dims = {old.rank + axes.count};
    SPS_TRY(read_axes(&axes, dims.count, &chosen, err));
    for (int axis = 0, from = 0; axis < SPS_MIN(dims.count, SPS_ONNX_MAX_LIST); axis++)
        dims.items[axis] = chosen >> axis & 1 ? 1 : old.dims[from++];
    return set_shape(call, &dims, err);
}

static sps_status transpose(sps_onnx_call *call, sps_error *err) {
    const sps_onnx_value *in = call->in[0];
    const int rank = in->tensor.shape.rank;
    sps_onnx_list given;
    int order[SPS_MAX_RANK];
    SPS_TRY(sps_onnx_numbers(call, "perm", 0, &given, err));
    for (int axis = 0; axis < rank; axis++) {
        order[axis] = given.count ? (int)given.items[axis] : rank - 1 - axis;
        call->out.y_axis = order[axis] == in->y_axis ? axis : call->out.y_axis;
        call->out.x_axis = order[axis] == in->x_axis ? axis : call->out.x_axis;
    }
    return sps_tensor_transpose(&in->tensor, order, &call->out.tensor, err);
}

/* Python's rules. */
static void cut(sps_tensor *tensor, int axis, int64_t start, int64_t end, int64_t step) {
    const int64_t extent = tensor->shape.dims[axis], low = step < 0 ? -1 : 0, high = extent + low;
    start = SPS_MIN(SPS_MAX(start < 0 ? start + extent : start, 0), high);
    end = SPS_MIN(SPS_MAX(end < 0 ? end + extent : end, low), high);
    const int64_t count =
        step > 0 ? SPS_CEIL_DIV(SPS_MAX(end - start, 0), step) : SPS_CEIL_DIV(SPS_MAX(start - end, 0), -step);
    tensor->shape.dims[axis] = count;
    if (count > 0 && tensor->data)
        tensor->data = (char *)tensor->data + start * tensor->strides[axis];
    tensor->strides[axis] *= count > 1 ? step : 1;
}

static sps_status slice(sps_onnx_call *call, sps_error *err) {
    sps_onnx_list starts, ends, axes, steps;
    SPS_TRY(sps_onnx_numbers(call, "starts", 1, &starts, err));
    SPS_TRY(sps_onnx_numbers(call, "ends", 2, &ends, err));
    SPS_TRY(sps_onnx_numbers(call, "axes", 3, &axes, err));
    SPS_TRY(sps_onnx_numbers(call, "steps", 4, &steps, err));
    for (int i = 0, axis = 0; i < starts.count; i++) {
        const int64_t step = steps.count ? steps.items[i] : 1;
        SPS_TRY(sps_onnx_axis(axes.count ? axes.items[i] : i, call->out.tensor.shape.rank, &axis, err));
        if (step == 0 || ends.count != starts.count)
            return sps_invalid(err, "has a step of 0, or not as many ends as starts");
        if (starts.items[i] == 0 && step == 1 && ends.items[i] >= sps_onnx_shape(&call->out).dims[axis])
            continue;
        SPS_TRY(refuse_spatial(&call->out, axis, err));
        cut(&call->out.tensor, axis, starts.items[i], ends.items[i], step);
    }
    return SPS_OK;
}

static sps_status split(sps_onnx_call *call, sps_error *err) {
    sps_onnx_list sizes;
    int axis = 0;
    SPS_TRY(sps_onnx_axis(sps_onnx_int(call, "axis", 0), call->out.tensor.shape.rank, &axis, err));
    SPS_TRY(refuse_spatial(&call->out, axis, err));
    SPS_TRY(sps_onnx_numbers(call, "split", 1, &sizes, err));
    const int64_t extent = call->out.tensor.shape.dims[axis], parts = (int64_t)call->node->n_outputs;
    if (sizes.count && sizes.count != parts)
        return sps_invalid(err, "has not one size for each output");
    for (int64_t i = 0, start = 0; i < parts; i++) {
        sps_onnx_value part = *call->in[0];
        const int64_t end = start + (sizes.count ? SPS_MAX(sizes.items[i], 0) : SPS_CEIL_DIV(extent, parts));
        cut(&part.tensor, axis, start, end, 1);
        start = end;
        SPS_TRY(sps_onnx_bind(call->onnx, call->node->outputs[i], part, err));
        call->out = i == 0 ? part : call->out;
    }
    return SPS_OK;
}

static sps_status copy_into(const sps_tensor *whole, int axis, int64_t start, const sps_tensor *part, sps_error *err) {
    sps_tensor place = *whole;
    cut(&place, axis, start, start + part->shape.dims[axis], 1);
    return sps_tensor_cast(&place, part, 1, err);
}

static sps_status gather(sps_onnx_call *call, sps_error *err) {
    const sps_tensor *in = &call->in[0]->tensor;
    sps_tensor indices = call->in[1]->tensor;
    int axis = 0;
    SPS_TRY(sps_onnx_axis(sps_onnx_int(call, "axis", 0), in->shape.rank, &axis, err));
    SPS_TRY(refuse_spatial(&call->out, axis, err));
    if (call->in[1]->is_grid || indices.shape.rank > 1)
        return sps_unsupported(err, "is implemented only for one constant index, or a list of them");
    SPS_TRY(sps_onnx_settle(call->onnx, &indices, err));
    sps_shape shape = in->shape;
    shape.dims[axis] = sps_shape_count(indices.shape);
    SPS_TRY(sps_onnx_new_tensor(call->onnx, shape, &call->out.tensor, err));
    for (int64_t i = 0; i < shape.dims[axis]; i++) {
        const double index = ((const double *)indices.data)[i], extent = (double)in->shape.dims[axis];
        if (!(index >= -extent && index < extent))
            return sps_invalid(err, "got the index %g of %g", index, extent);
        sps_tensor part = *in;
        const int64_t at = (int64_t)(index < 0 ? index + extent : index);
        cut(&part, axis, at, at + 1, 1);
        SPS_TRY(copy_into(&call->out.tensor, axis, i, &part, err));
    }
    if (indices.shape.rank == 0)
        sps_onnx_drop_axis(&call->out, axis);
    return SPS_OK;
}

void sps_onnx_drop_axis(sps_onnx_value *value, int axis) {
    sps_tensor *tensor = &value->tensor;
    tensor->shape.rank--;
    for (int i = axis; i < tensor->shape.rank; i++) {
        tensor->shape.dims[i] = tensor->shape.dims[i + 1];
        tensor->strides[i] = tensor->strides[i + 1];
    }
    value->y_axis = value->y_axis == axis ? -1 : value->y_axis - (value->y_axis > axis);
    value->x_axis = value->x_axis == axis ? -1 : value->x_axis - (value->x_axis > axis);
}

static sps_status concat(sps_onnx_call *call, sps_error *err) {
    const sps_onnx_value first = call->out;
    sps_shape shape = first.tensor.shape;
    int axis = 0;
    SPS_TRY(sps_onnx_axis(sps_onnx_int(call, "axis", 0), shape.rank, &axis, err));
    SPS_TRY(refuse_spatial(&first, axis, err));
    for (size_t i = 1; i < call->count; i++) {
        const sps_onnx_value *part = call->in[i];
        if (!part || part->tensor.shape.rank != shape.rank || part->is_grid != first.is_grid ||
            part->y_axis != first.y_axis || part->x_axis != first.x_axis || part->height != first.height ||
            part->width != first.width)
            return sps_invalid(err, "its input %zu differs from the first in its size or kind", i + 1);
        shape.dims[axis] += part->tensor.shape.dims[axis];
    }
    SPS_TRY(sps_onnx_new_tensor(call->onnx, shape, &call->out.tensor, err));
    int64_t start = 0;
    for (size_t i = 0; i < call->count; start += call->in[i++]->tensor.shape.dims[axis])
        SPS_TRY(copy_into(&call->out.tensor, axis, start, &call->in[i]->tensor, err));
    return SPS_OK;
}

static sps_status spread(sps_onnx_call *call, sps_shape shape, sps_error *err) {
    sps_onnx_value *out = &call->out;
    if (out->is_grid && (shape.rank != out->tensor.shape.rank || out->x_axis == out->y_axis ||
                         (out->y_axis >= 0 && shape.dims[out->y_axis] != out->height)))
        return sps_unsupported(err, "is implemented for a grid only along its width and channels");
    if (out->x_axis >= 0) {
        SPS_TRY(sps_onnx_widen(call->onnx, out, shape.dims[out->x_axis], err));
        shape.dims[out->x_axis] = 1;
    }
    if (out->y_axis >= 0)
        shape.dims[out->y_axis] = 1;
    return sps_onnx_broadcast(&out->tensor, shape, &out->tensor, err);
}

sps_status sps_onnx_read_shape(const sps_onnx_call *call, size_t input, sps_shape *shape, sps_error *err) {
    sps_onnx_value *given[] = {NULL, call->in[input]};
    sps_onnx_list dims;
    SPS_TRY(sps_onnx_numbers(&(sps_onnx_call){call->onnx, call->node, given}, "shape", 1, &dims, err));
    if (dims.count > SPS_MAX_RANK)
        return sps_unsupported(err, "gives %d axes; the limit is %d", dims.count, SPS_MAX_RANK);
    shape->rank = dims.count;
    memcpy(shape->dims, dims.items, sizeof shape->dims);
    return SPS_OK;
}

static sps_status expand(sps_onnx_call *call, sps_error *err) {
    sps_shape shape;
    SPS_TRY(sps_onnx_read_shape(call, 1, &shape, err));
    return spread(call, sps_onnx_joint_shape(sps_onnx_shape(&call->out), shape), err);
}

static sps_status tile(sps_onnx_call *call, sps_error *err) {
    sps_shape shape = sps_onnx_shape(&call->out), repeats;
    SPS_TRY(sps_onnx_read_shape(call, 1, &repeats, err));
    for (int axis = 0; axis < shape.rank; axis++) {
        if (repeats.rank != shape.rank || (repeats.dims[axis] != 1 && shape.dims[axis] != 1))
            return sps_unsupported(err, "is implemented only along axes of the extent 1");
        shape.dims[axis] *= repeats.dims[axis];
    }
    return spread(call, shape, err);
}

const sps_onnx_operator SPS_ONNX_MOVES[] = {
    {"Identity", "", 1, identity},
    {"Shape", "", 1, shape_of},
    {"Reshape", "allowzero", 2, reshape},
    {"Squeeze", "axes", 1, squeeze},
    {"Unsqueeze", "axes", 1, unsqueeze},
    {"Transpose", "perm", 1, transpose},
    {"Slice", "starts ends axes", 1, slice},
    {"Split", "axis split num_outputs", 1, split},
    {"Gather", "axis", 2, gather},
    {"Concat", "axis", 1, concat},
    {"Expand", "", 2, expand},
    {"Tile", "", 2, tile},
    {0},
};
