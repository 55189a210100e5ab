/* An ONNX graph as it is, from the caller's tensors to tensors. */
#include "import/onnx/describe.h"

static sps_status bind_inputs(sps_onnx *onnx, bool channels_last, sps_error *err) {
    const Onnx__Port *ports[SPS_MAX_INPUTS];
    const int count = sps_onnx_inputs(onnx, ports);
    if (count > SPS_MAX_INPUTS || onnx->graph->n_outputs > SPS_MAX_INPUTS)
        return sps_unsupported(err, "has more than %d inputs or outputs", SPS_MAX_INPUTS);
    for (int i = 0; i < count; i++) {
        sps_shape shape = sps_onnx_port_shape(ports[i]);
        if (shape.rank == 4 && shape.dims[0] == 0)
            shape.dims[0] = 1;
        for (int axis = 0; axis < shape.rank; axis++)
            if (shape.dims[axis] == 0)
                return sps_unsupported(err,
                                       "leaves the size of its input %s open; a detector needs --preset or --config, "
                                       "and another graph fixed sizes",
                                       ports[i]->name);
        SPS_TRY(sps_onnx_bind_input(onnx, ports[i]->name, i, shape, channels_last, err));
    }
    return SPS_OK;
}

static sps_status add_output(sps_onnx *onnx, const char *name, json_t *inputs, json_t *places, sps_error *err) {
    sps_onnx_value *value = NULL;
    int node = 0;
    SPS_TRY(sps_onnx_find(onnx, name, &value, err));
    if (value->pad)
        return sps_unsupported(err, "Pad is implemented only before Conv and AveragePool");
    SPS_TRY(sps_onnx_node_of(onnx, value, &node, err));
    sps_builder_append(&onnx->builder, inputs, json_string(sps_onnx_node_name(onnx, node)));
    sps_builder_append(&onnx->builder, places, sps_onnx_placement(value));
    return SPS_OK;
}

static sps_status translate(sps_onnx *onnx, sps_bytes file, bool channels_last, json_t **description, sps_error *err) {
    SPS_TRY(sps_onnx_open(onnx, file, err));
    SPS_TRY(bind_inputs(onnx, channels_last, err));
    SPS_TRY(sps_onnx_trace(onnx, err));
    if (onnx->next < onnx->graph->n_nodes)
        return sps_invalid(err, "scatters pillars, so it is a detector, and needs --preset or --config");
    json_t *inputs = json_array(), *places = json_array();
    sps_status status = SPS_OK;
    for (size_t i = 0; i < onnx->graph->n_outputs && status == SPS_OK; i++)
        status = sps_within(onnx->graph->outputs[i]->name,
                            add_output(onnx, onnx->graph->outputs[i]->name, inputs, places, err), err);
    sps_builder_node(&onnx->builder, "outputs", "grid_outputs", inputs, json_pack("{so}", "outputs", places),
                     json_object());
    json_incref(onnx->builder.nodes);
    return sps_builder_finish(&onnx->builder, status, description, err);
}

/* Gives how many nodes were traced. */
static size_t attempt(sps_bytes file, const char *path, bool channels_last, json_t **description, sps_weights *weights,
                      sps_status *status, sps_error *err) {
    sps_onnx onnx = {.path = path, .weights = weights};
    sps_weights_free(weights);
    *weights = (sps_weights){0};
    *status = translate(&onnx, file, channels_last, description, err);
    sps_onnx_close(&onnx);
    return onnx.next;
}

/* The file does not say where an input's channels are. Either choice gives the same results if it can be traced. */
sps_status sps_onnx_describe_graph(sps_bytes file, const char *path, json_t **description, sps_weights *weights,
                                   sps_error *err) {
    sps_status first = SPS_OK, second = SPS_OK;
    sps_error other;
    const size_t reached = attempt(file, path, false, description, weights, &first, err);
    if (first != SPS_UNSUPPORTED ||
        (attempt(file, path, true, description, weights, &second, &other) <= reached && second != SPS_OK))
        return first;
    return second == SPS_OK ? SPS_OK : sps_fail(err, second, "%s", other.message);
}
