/* Between traced values and the engine's nodes. */
#include "import/onnx/trace.h"
#include "io/json_text.h"

const char *sps_onnx_node_name(const sps_onnx *onnx, int node) {
    return json_string_value(json_object_get(json_array_get(onnx->builder.nodes, (size_t)node), "name"));
}

sps_status sps_onnx_emit(sps_onnx *onnx, const char *op, json_t *inputs, json_t *settings, json_t *roles, int axis,
                         int channels, sps_onnx_value *value, sps_error *err) {
    const int node = (int)json_array_size(onnx->builder.nodes);
    sps_builder_node(&onnx->builder, sps_name_of("%d.%s", node, op).text, op, inputs, settings, roles);
    SPS_TRY(SPS_ALLOCATED(!onnx->builder.failed, err));
    sps_shape shape = value->tensor.shape;
    if (axis >= 0)
        shape.dims[axis] = channels;
    SPS_TRY(sps_onnx_new_tensor(onnx, shape, &value->tensor, err));
    const int64_t count = sps_shape_count(shape);
    if (node >= SPS_MAX_NODES || count < 1 || count > SPS_MAX_CHANNELS)
        return sps_unsupported(err, "passes the limit of %d layers, or has not 1 to %d channels", SPS_MAX_NODES,
                               SPS_MAX_CHANNELS);
    onnx->channels[node] = (int)count;
    for (int i = 0; i < count; i++)
        ((double *)value->tensor.data)[i] = node * SPS_MAX_CHANNELS + i;
    value->pad = 0;
    return SPS_OK;
}

static int position_in(const int *items, int count, int item) {
    int position = 0;
    while (position < count && items[position] != item)
        position++;
    return position;
}

/* Adds a node for as many of the first `count` channels as come from few enough nodes, and points them at it. */
static sps_status gather_start(sps_onnx *onnx, double *ids, int count, sps_error *err) {
    int sources[SPS_MAX_INPUTS], source_count = 0, taken = 0, expected = 0;
    json_t *inputs = json_array(), *picks = json_array();
    bool is_plain = true; /* whole nodes, one after the other */
    for (; taken < count; taken++) {
        const int node = (int)ids[taken] / SPS_MAX_CHANNELS, channel = (int)ids[taken] % SPS_MAX_CHANNELS;
        const int input = position_in(sources, source_count, node);
        if (input == SPS_MAX_INPUTS)
            break;
        is_plain &= channel == expected && input == source_count - (channel > 0);
        expected = (channel + 1) % onnx->channels[node];
        if (input == source_count) {
            sources[source_count++] = node;
            sps_builder_append(&onnx->builder, inputs, json_string(sps_onnx_node_name(onnx, node)));
        }
        sps_builder_append(&onnx->builder, picks, json_pack("[ii]", input, channel));
    }
    is_plain &= expected == 0;
    sps_onnx_value joined = {.tensor.shape = SPS_SHAPE(taken)};
    json_t *settings = is_plain ? json_object() : json_pack("{sO}", "channels", picks);
    json_decref(picks);
    SPS_TRY(sps_onnx_emit(onnx, is_plain ? "concat" : "pick_channels", inputs, settings, json_object(), -1, 0, &joined,
                          err));
    memcpy(ids, joined.tensor.data, (size_t)taken * sizeof *ids);
    return SPS_OK;
}

static bool is_whole_node(const sps_onnx *onnx, const double *ids, int count) {
    const int node = (int)ids[0] / SPS_MAX_CHANNELS;
    bool is_whole = onnx->channels[node] == count;
    for (int i = 0; i < count; i++)
        is_whole &= ids[i] == node * SPS_MAX_CHANNELS + i;
    return is_whole;
}

sps_status sps_onnx_node_of(sps_onnx *onnx, sps_onnx_value *value, int *node, sps_error *err) {
    const int64_t count = sps_shape_count(value->tensor.shape);
    if (!value->is_grid || count < 1 || count > SPS_MAX_CHANNELS)
        return sps_unsupported(err, "expected a value that depends on the graph's inputs, with 1 to %d channels",
                               SPS_MAX_CHANNELS);
    const sps_tensor shared = value->tensor; /* other values may view it */
    SPS_TRY(sps_onnx_new_tensor(onnx, shared.shape, &value->tensor, err));
    SPS_TRY(sps_tensor_cast(&value->tensor, &shared, 1, err));
    double *ids = value->tensor.data;
    while (!is_whole_node(onnx, ids, (int)count))
        SPS_TRY(gather_start(onnx, ids, (int)count, err));
    *node = (int)ids[0] / SPS_MAX_CHANNELS;
    return SPS_OK;
}

sps_status sps_onnx_apply(sps_onnx_call *call, const char *op, json_t *settings, json_t *roles, int axis, int channels,
                          sps_error *err) {
    int node = 0;
    const sps_status status = sps_onnx_node_of(call->onnx, call->in[0], &node, err);
    if (status == SPS_OK)
        return sps_onnx_emit(call->onnx, op, json_pack("[s]", sps_onnx_node_name(call->onnx, node)), settings, roles,
                             axis, channels, &call->out, err);
    json_decref(settings);
    json_decref(roles);
    return status;
}

sps_status sps_onnx_keep(sps_onnx *onnx, const sps_tensor *tensor, const char *role, json_t *roles, sps_error *err) {
    const sps_name name = sps_name_of("%zu.%s", onnx->weights->count, role);
    SPS_TRY(SPS_ALLOCATED(json_object_set_new(roles, role, json_string(name.text)) == 0, err));
    return sps_weights_add_copy(onnx->weights, name.text, tensor, err);
}

sps_status sps_onnx_check_channels(const sps_onnx_value *value, int axis, sps_error *err) {
    const sps_shape shape = value->tensor.shape;
    if (!value->is_grid || axis < 0 || axis >= shape.rank || axis == value->y_axis || axis == value->x_axis ||
        shape.dims[axis] != sps_shape_count(shape))
        return sps_unsupported(err, "is implemented only along the channels of one image or one set of pillars");
    return SPS_OK;
}

sps_status sps_onnx_widen(sps_onnx *onnx, sps_onnx_value *value, int64_t width, sps_error *err) {
    int node = 0;
    if (value->width == width)
        return SPS_OK;
    if (value->width != 1 || width < 1 || width > SPS_MAX_GRID_SIDE)
        return sps_unsupported(err, "cannot spread %d cells over %lld", value->width, (long long)width);
    SPS_TRY(sps_onnx_node_of(onnx, value, &node, err));
    value->width = (int)width;
    return sps_onnx_emit(onnx, "repeat_lines", json_pack("[s]", sps_onnx_node_name(onnx, node)),
                         json_pack("{si}", "width", value->width), json_object(), -1, 0, value, err);
}

sps_status sps_onnx_bind_input(sps_onnx *onnx, const char *name, int index, sps_shape shape, bool channels_last,
                               sps_error *err) {
    sps_onnx_value value = {.tensor.shape = shape, .is_grid = true, .width = 1, .x_axis = -1};
    if (shape.rank < 1 || shape.rank > 4 || (shape.rank == 4 && shape.dims[0] != 1))
        return sps_unsupported(err, "the input %s: expected one to three axes, or four with a batch of one", name);
    value.y_axis = shape.rank == 4 ? 2 - channels_last : shape.rank == 2 && shape.dims[0] == 1;
    value.height = (int)shape.dims[value.y_axis];
    value.tensor.shape.dims[value.y_axis] = 1;
    if (shape.rank > 2) {
        value.x_axis = value.y_axis + 1;
        value.width = (int)shape.dims[value.x_axis];
        value.tensor.shape.dims[value.x_axis] = 1;
    }
    json_t *settings = sps_onnx_placement(&value);
    sps_builder_merge(&onnx->builder, settings, json_pack("{si so}", "index", index, "name", sps_json_text(name)));
    SPS_TRY(sps_within(
        name, sps_onnx_emit(onnx, "grid_input", json_array(), settings, json_object(), -1, 0, &value, err), err));
    return sps_onnx_bind(onnx, name, value, err);
}

json_t *sps_onnx_placement(const sps_onnx_value *value) {
    const sps_shape shape = sps_onnx_shape(value);
    json_t *dims = json_array();
    int failed = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        failed |= json_array_append_new(dims, json_integer(shape.dims[axis]));
    return json_pack("{so s[ii]}", failed ? NULL : "shape", dims, "axes", value->y_axis, value->x_axis);
}
