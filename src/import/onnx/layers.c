/* ONNX operators that become layers on a grid. */
#include "import/onnx/trace.h"
#include "ops/convolution.h"

static sps_status check_image(const sps_onnx_value *value, sps_error *err) {
    if (value->tensor.shape.rank != 4 || value->y_axis != 2 || value->x_axis != 3)
        return sps_unsupported(err, "is implemented only on one image in NCHW");
    return sps_onnx_check_channels(value, 1, err);
}

/* An attribute that has the same value along every axis. */
static sps_status read_uniform(const sps_onnx_call *call, const char *name, int min, int max, int *value,
                               sps_error *err) {
    sps_onnx_list list;
    SPS_TRY(sps_onnx_numbers(call, name, 0, &list, err));
    for (int i = 0; i < list.count; i++)
        if (list.items[i] != list.items[0] || list.items[i] < min || list.items[i] > max)
            return sps_unsupported(err, "%s: implemented only from %d to %d, and alike along all axes", name, min, max);
    *value = list.count ? (int)list.items[0] : *value;
    return SPS_OK;
}

/* `kernel` is the weights' own, or 0. */
static sps_status read_stencil(const sps_onnx_call *call, int64_t kernel, sps_stencil *stencil, sps_error *err) {
    int one = 1;
    *stencil = (sps_stencil){(int)SPS_MIN(kernel, INT32_MAX), 1, 0, 1};
    if (sps_word_index("NOTSET VALID", sps_onnx_word(call, "auto_pad", "NOTSET")) < 0 ||
        sps_onnx_int(call, "ceil_mode", 0))
        return sps_unsupported(err, "auto_pad and ceil_mode are not implemented");
    SPS_TRY(read_uniform(call, "dilations", 1, 1, &one, err));
    SPS_TRY(read_uniform(call, "kernel_shape", 1, SPS_MAX_KERNEL, &stencil->kernel, err));
    SPS_TRY(read_uniform(call, "strides", 1, SPS_MAX_KERNEL, &stencil->stride, err));
    SPS_TRY(read_uniform(call, "pads", 0, SPS_MAX_KERNEL, &stencil->pad, err));
    stencil->pad += call->in[0]->pad;
    if (stencil->kernel < 1 || stencil->kernel > SPS_MAX_KERNEL)
        return sps_unsupported(err, "expected a kernel of 1 to %d cells a side", SPS_MAX_KERNEL);
    return stencil->pad < stencil->kernel ? SPS_OK
                                          : sps_unsupported(err, "pads: implemented only below the kernel's size");
}

static sps_status resize_by(sps_onnx_value *value, sps_stencil stencil, sps_error *err) {
    if (SPS_MAX(value->height, value->width) > SPS_MAX_GRID_SIDE)
        return sps_unsupported(err, "reads more than %d cells a side", SPS_MAX_GRID_SIDE);
    value->height = sps_stencil_extent(stencil, value->height);
    value->width = sps_stencil_extent(stencil, value->width);
    return value->height > 0 && value->width > 0 ? SPS_OK : sps_invalid(err, "its kernel is larger than its input");
}

static json_t *window_settings(sps_stencil stencil) {
    return json_pack("{si si si}", "kernel", stencil.kernel, "stride", stencil.stride, "pad", stencil.pad);
}

/* Adds a node whose tensors are the call's inputs from the second on, in the order of `names`. Takes over the settings.
 */
static sps_status apply_weighted(sps_onnx_call *call, const char *op, json_t *settings, const char *const *names,
                                 int axis, int64_t channels, sps_error *err) {
    json_t *roles = json_object();
    sps_status status = SPS_OK;
    for (size_t i = 0; names[i] && call->in[i + 1] && status == SPS_OK; i++)
        status = call->in[i + 1]->is_grid ? sps_unsupported(err, "its weights must be constants")
                                          : sps_onnx_keep(call->onnx, &call->in[i + 1]->tensor, names[i], roles, err);
    if (status == SPS_OK)
        return sps_onnx_apply(call, op, settings, roles, axis, (int)channels, err);
    json_decref(settings);
    json_decref(roles);
    return status;
}

static const char *const LINEAR_ROLES[] = {"weight", "bias", NULL};

static void add_unit_axes(sps_onnx_value *weights) {
    while (weights->tensor.shape.rank < 4) {
        weights->tensor.strides[weights->tensor.shape.rank] = 0;
        weights->tensor.shape.dims[weights->tensor.shape.rank++] = 1;
    }
}

/* If the input is one node's channels in another order, as after a shuffle, the weights take that order instead. */
static sps_status fold_shuffle(sps_onnx_call *call, sps_onnx_value *input, sps_onnx_value *weights, sps_error *err) {
    sps_onnx *onnx = call->onnx;
    SPS_TRY(sps_onnx_settle(onnx, &input->tensor, err));
    const double *ids = input->tensor.data;
    const int64_t count = sps_shape_count(input->tensor.shape);
    const int node = count > 0 ? (int)ids[0] / SPS_MAX_CHANNELS : 0;
    bool is_foldable = count == onnx->channels[node] && count == weights->tensor.shape.dims[1], is_ordered = true;
    for (int64_t i = 0; i < count && is_foldable; i++) {
        is_foldable = (int)ids[i] / SPS_MAX_CHANNELS == node;
        is_ordered &= (int)ids[i] % SPS_MAX_CHANNELS == i;
    }
    if (!is_foldable || is_ordered)
        return SPS_OK;
    sps_tensor given = weights->tensor;
    SPS_TRY(sps_onnx_settle(onnx, &given, err));
    SPS_TRY(sps_onnx_new_tensor(onnx, given.shape, &weights->tensor, err));
    const int64_t taps = given.shape.dims[2] * given.shape.dims[3];
    for (int64_t i = 0; i < sps_shape_count(given.shape); i++) {
        const int64_t channel = i / taps % count;
        ((double *)weights->tensor.data)[i + ((int)ids[channel] % SPS_MAX_CHANNELS - channel) * taps] +=
            ((const double *)given.data)[i];
    }
    SPS_TRY(sps_onnx_new_tensor(onnx, input->tensor.shape, &input->tensor, err));
    for (int i = 0; i < count; i++)
        ((double *)input->tensor.data)[i] = node * SPS_MAX_CHANNELS + i;
    call->in[0] = input;
    return SPS_OK;
}

static sps_status add_convolution(sps_onnx_call *call, sps_onnx_value weights, sps_stencil stencil, int axis,
                                  sps_error *err) {
    const int64_t channels = weights.tensor.shape.dims[0], groups = sps_onnx_int(call, "group", 1);
    sps_onnx_value input = *call->in[0], *given[] = {call->in[0], &weights, call->in[2]};
    sps_onnx_call own = *call;
    own.in = given;
    SPS_TRY(sps_onnx_check_channels(&input, axis, err));
    add_unit_axes(&weights);
    if (groups == 1 && !weights.is_grid)
        SPS_TRY(fold_shuffle(&own, &input, &weights, err));
    const bool is_depthwise = groups > 1 && groups == channels && groups == input.tensor.shape.dims[axis];
    json_t *settings = window_settings(stencil);
    if (!is_depthwise)
        sps_builder_merge(&call->onnx->builder, settings,
                          json_pack("{sI sI}", "channels", (json_int_t)channels, "groups", (json_int_t)groups));
    SPS_TRY(apply_weighted(&own, is_depthwise ? "depthwise2d" : "conv2d", settings, LINEAR_ROLES, axis, channels, err));
    call->out = own.out;
    return SPS_OK;
}

/* Autoware's encoder weighs a pillar's slots with a kernel as wide as the pillar. Only a detector's import takes this
 * node. */
static sps_status weigh_slots(sps_onnx_call *call, sps_error *err) {
    const sps_shape shape = call->in[1]->tensor.shape;
    sps_onnx_list dilations;
    int unused = 0;
    SPS_TRY(check_image(call->in[0], err));
    SPS_TRY(sps_onnx_numbers(call, "dilations", 0, &dilations, err));
    SPS_TRY(read_uniform(call, "pads", 0, 0, &unused, err));
    SPS_TRY(read_uniform(call, "strides", 1, 1, &unused, err));
    const int64_t step = dilations.count == 2 ? dilations.items[1] : 1;
    if (shape.dims[2] != 1 || (shape.dims[3] - 1) * step + 1 != call->out.width || call->out.pad ||
        sps_onnx_int(call, "group", 1) != 1)
        return sps_unsupported(err, "a kernel that is not square is implemented only across all of a pillar's points");
    call->out.width = 1;
    return apply_weighted(call, "weigh_slots",
                          json_pack("{sI sI sI}", "channels", (json_int_t)shape.dims[0], "taps",
                                    (json_int_t)shape.dims[3], "step", (json_int_t)step),
                          LINEAR_ROLES, 1, shape.dims[0], err);
}

static sps_status conv(sps_onnx_call *call, sps_error *err) {
    const sps_shape shape = call->in[1]->tensor.shape;
    sps_stencil stencil;
    if (shape.rank == 4 && shape.dims[2] != shape.dims[3])
        return weigh_slots(call, err);
    if (shape.rank != 4 && (shape.rank != 3 || shape.dims[2] != 1))
        return sps_unsupported(err, "is implemented only in two dimensions, and in one with a kernel of 1");
    SPS_TRY(read_stencil(call, shape.dims[2], &stencil, err));
    if (!sps_is_pointwise(stencil)) {
        SPS_TRY(check_image(call->in[0], err));
        SPS_TRY(resize_by(&call->out, stencil, err));
    }
    return add_convolution(call, *call->in[1], stencil, 1, err);
}

static sps_status mat_mul(sps_onnx_call *call, sps_error *err) {
    sps_onnx_value weights = *call->in[1];
    if (weights.tensor.shape.rank != 2 || call->count != 2)
        return sps_unsupported(err, "is implemented only with a constant matrix on the right");
    SPS_TRY(sps_tensor_transpose(&call->in[1]->tensor, (const int[]){1, 0}, &weights.tensor, err));
    return add_convolution(call, weights, SPS_POINTWISE, call->in[0]->tensor.shape.rank - 1, err);
}

static sps_status conv_transpose(sps_onnx_call *call, sps_error *err) {
    const sps_shape shape = call->in[1]->tensor.shape;
    sps_stencil stencil;
    int unused = 0;
    SPS_TRY(check_image(call->in[0], err));
    SPS_TRY(sps_check_shape(&(sps_dims){0}, "weights", shape, "in, out, kernel, kernel", err));
    SPS_TRY(read_stencil(call, shape.dims[2], &stencil, err));
    SPS_TRY(read_uniform(call, "output_padding", 0, 0, &unused, err));
    if (stencil.kernel != stencil.stride || stencil.pad || sps_onnx_int(call, "group", 1) != 1)
        return sps_unsupported(err, "is implemented only with its kernel as its stride, and without pads or groups");
    SPS_TRY(resize_by(&call->out, (sps_stencil){1, 1, 0, stencil.stride}, err));
    return apply_weighted(call, "upconv2d",
                          json_pack("{sI si}", "channels", (json_int_t)shape.dims[1], "stride", stencil.stride),
                          LINEAR_ROLES, 1, shape.dims[1], err);
}

static sps_status batch_norm(sps_onnx_call *call, sps_error *err) {
    static const char *const ROLES[] = {"norm_scale", "norm_shift", "norm_mean", "norm_variance", NULL};
    const Onnx__Attribute *epsilon = sps_onnx_attribute(call, "epsilon");
    SPS_TRY(sps_onnx_check_channels(call->in[0], 1, err));
    if (sps_onnx_int(call, "training_mode", 0) || call->node->n_outputs > 1)
        return sps_unsupported(err, "was exported in training mode; call model.eval() first");
    return apply_weighted(call, "batch_norm", json_pack("{sf}", "epsilon", epsilon ? (double)epsilon->f : 1e-5), ROLES,
                          -1, 0, err);
}

static sps_status pool(sps_onnx_call *call, sps_error *err) {
    const bool is_mean = strcmp(call->node->op, "AveragePool") == 0;
    const int padded = call->in[0]->pad;
    sps_stencil stencil;
    SPS_TRY(check_image(call->in[0], err));
    SPS_TRY(read_stencil(call, 0, &stencil, err));
    const bool counts_pad = sps_onnx_int(call, "count_include_pad", 0) || (padded && padded == stencil.pad);
    if (padded && !counts_pad)
        return sps_unsupported(err, "pads that do not count are not implemented after a Pad");
    SPS_TRY(resize_by(&call->out, stencil, err));
    json_t *settings = window_settings(stencil);
    sps_builder_merge(&call->onnx->builder, settings,
                      json_pack("{ss}", "mode",
                                !is_mean     ? "max"
                                : counts_pad ? "mean"
                                             : "mean_within"));
    return sps_onnx_apply(call, "pool2d", settings, json_object(), -1, 0, err);
}

/* Gives up to `capacity` values of a constant input, and their count. */
static sps_status read_reals(const sps_onnx_value *value, double *values, int capacity, int *count, sps_error *err) {
    *count = value ? (int)sps_shape_count(value->tensor.shape) : 0;
    if (*count == 0)
        return SPS_OK;
    if (value->is_grid || *count > capacity)
        return sps_unsupported(err, "expected at most %d constants as a setting", capacity);
    const sps_tensor to = sps_tensor_view(values, SPS_F64, value->tensor.shape);
    return sps_tensor_cast(&to, &value->tensor, 1, err);
}

static sps_status pad(sps_onnx_call *call, sps_error *err) {
    const Onnx__Attribute *fill = sps_onnx_attribute(call, "value");
    double value = fill ? fill->f : 0;
    sps_onnx_list pads;
    int count = 0;
    SPS_TRY(check_image(call->in[0], err));
    SPS_TRY(sps_onnx_numbers(call, "pads", 1, &pads, err));
    SPS_TRY(read_reals(call->in[2], &value, 1, &count, err));
    bool is_plain = pads.count == 8 && value == 0 && !call->in[3] &&
                    strcmp(sps_onnx_word(call, "mode", "constant"), "constant") == 0;
    for (int i = 0; i < pads.count; i++)
        is_plain &=
            pads.items[i] == (i % 4 < 2 ? 0 : pads.items[2]) && pads.items[i] >= 0 && pads.items[i] < SPS_MAX_KERNEL;
    call->out.pad = (int)pads.items[2];
    return is_plain ? SPS_OK : sps_unsupported(err, "is implemented only with zeros, as many on all four sides");
}

/* Resize and Upsample, where each cell becomes a square of copies. */
static sps_status resize(sps_onnx_call *call, sps_error *err) {
    const bool is_old = call->onnx->opset < 11;
    const char *placing = sps_onnx_word(call, "coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel");
    const char *rounding = sps_onnx_word(call, "nearest_mode", is_old ? "floor" : "round_prefer_floor");
    double scales[4] = {0};
    int count = 0;
    SPS_TRY(check_image(call->in[0], err));
    SPS_TRY(read_reals(call->in[3] ? call->in[3] : call->in[is_old ? 1 : 2], scales, SPS_COUNT(scales), &count, err));
    for (int axis = 0; axis < count && call->in[3]; axis++)
        scales[axis] /= (double)sps_onnx_shape(call->in[0]).dims[axis];
    const bool copies =
        strcmp(rounding, "floor") == 0
            ? strcmp(placing, "asymmetric") == 0
            : sps_word_index("half_pixel pytorch_half_pixel", placing) >= 0 && strcmp(rounding, "ceil") != 0;
    const int factor = scales[2] >= 1 && scales[2] <= SPS_MAX_KERNEL ? (int)scales[2] : -1;
    if (!copies || strcmp(sps_onnx_word(call, "mode", "nearest"), "nearest") != 0 || scales[0] != 1 || scales[1] != 1 ||
        factor < 1 || scales[2] != factor || scales[3] != factor)
        return sps_unsupported(err, "is implemented only as the nearest neighbour, by one whole factor");
    SPS_TRY(resize_by(&call->out, (sps_stencil){1, 1, 0, factor}, err));
    return sps_onnx_apply(call, "resize2d", json_pack("{si}", "factor", factor), json_object(), -1, 0, err);
}

static sps_status reduce(sps_onnx_call *call, sps_error *err) {
    sps_onnx_list axes;
    int axis = 0;
    SPS_TRY(sps_onnx_numbers(call, "axes", 1, &axes, err));
    SPS_TRY(sps_onnx_axis(axes.items[0], call->out.tensor.shape.rank, &axis, err));
    if (axes.count != 1 || axis != call->out.x_axis || axis == call->out.y_axis)
        return sps_unsupported(err, "is implemented only over a pillar's points, or an image's width");
    SPS_TRY(sps_onnx_apply(call, "reduce_lines",
                           json_pack("{ss}", "mode", strcmp(call->node->op, "ReduceMax") == 0 ? "max" : "sum"),
                           json_object(), -1, 0, err));
    call->out.width = 1;
    if (!sps_onnx_int(call, "keepdims", 1))
        sps_onnx_drop_axis(&call->out, axis);
    return SPS_OK;
}

static sps_status softmax(sps_onnx_call *call, sps_error *err) {
    const int rank = call->out.tensor.shape.rank;
    const bool flattens = call->onnx->opset < 13; /* then it spans all axes from the given one on */
    int axis = 0;
    SPS_TRY(sps_onnx_axis(sps_onnx_int(call, "axis", flattens ? 1 : -1), rank, &axis, err));
    SPS_TRY(sps_onnx_check_channels(call->in[0], flattens && axis != rank - 1 ? -1 : axis, err));
    return sps_onnx_apply(call, "softmax", json_object(), json_object(), -1, 0, err);
}

#define WINDOW "auto_pad dilations kernel_shape pads strides"

const sps_onnx_operator SPS_ONNX_LAYERS[] = {
    {"Conv", WINDOW " group", 2, conv},
    {"ConvTranspose", WINDOW " group output_padding", 2, conv_transpose},
    {"MatMul", "", 2, mat_mul},
    {"BatchNormalization", "epsilon momentum training_mode", 5, batch_norm},
    {"MaxPool", WINDOW " ceil_mode storage_order", 1, pool},
    {"AveragePool", WINDOW " ceil_mode count_include_pad", 1, pool},
    {"Pad", "mode pads value", 1, pad},
    {"Resize",
     "mode coordinate_transformation_mode nearest_mode cubic_coeff_a exclude_outside extrapolation_value antialias", 1,
     resize},
    {"Upsample", "mode", 2, resize},
    {"ReduceMax", "axes keepdims noop_with_empty_axes", 1, reduce},
    {"ReduceSum", "axes keepdims noop_with_empty_axes", 1, reduce},
    {"Softmax", "axis", 1, softmax},
    {0},
};
