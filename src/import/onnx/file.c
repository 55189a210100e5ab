/* An ONNX file's graph, and its tensors wherever they are stored. */
#include <limits.h>
#include <stdlib.h>

#include "import/onnx/trace.h"
#include "import/protobuf.h"
#include "io/cursor.h"

enum { FIRST_OPSET = 9, LAST_OPSET = 21, MAX_ONNX_NODES = 1 << 16, FOLDED_ELEMENTS = 1 << 26 };

/* It opens with the version of the format. */
bool sps_looks_like_onnx(sps_bytes file) {
    return sps_starts_with(file, "\x08");
}

/* The location comes from the file, so it must stay within the model's folder. */
static sps_status open_external(const char *model, const char *location, FILE **stream, size_t *size, sps_error *err) {
    char path[PATH_MAX];
    const int folder = (int)(basename(model) - model);
    if (location[0] == '/' || strncmp(location, "../", 3) == 0 || strstr(location, "/../"))
        return sps_invalid(err, "lies outside the model's folder");
    if (snprintf(path, sizeof path, "%.*s%s", folder, model, location) >= PATH_MAX)
        return sps_invalid(err, "is too long a path");
    return sps_open_input(path, stream, size, err);
}

static sps_status read_external(sps_onnx *onnx, const Onnx__Tensor *stored, size_t wanted, sps_bytes *bytes,
                                sps_error *err) {
    const char *location = "";
    size_t offset = 0, size = 0;
    for (size_t i = 0; i < stored->n_external; i++) {
        if (strcmp(stored->external[i]->key, "location") == 0)
            location = stored->external[i]->value;
        if (strcmp(stored->external[i]->key, "offset") == 0)
            offset = strtoull(stored->external[i]->value, NULL, 10);
    }
    FILE *stream = NULL;
    SPS_TRY(sps_within(location, open_external(onnx->path, location, &stream, &size, err), err));
    const bool fits = offset <= size && wanted <= size - offset && (onnx->budget -= (int64_t)wanted / 64) >= 0;
    void *data = fits ? sps_arena_reserve(&onnx->arena, wanted, 1) : NULL;
    const bool is_read =
        data && fseeko(stream, (off_t)offset, SEEK_SET) == 0 && fread(data, 1, wanted, stream) == wanted;
    fclose(stream);
    *bytes = (sps_bytes){data, wanted};
    return is_read
               ? SPS_OK
               : sps_invalid(err, "%s: cannot read %zu bytes from %zu on; it has %zu", location, wanted, offset, size);
}

sps_status sps_onnx_read_tensor(sps_onnx *onnx, const Onnx__Tensor *stored, sps_onnx_value *value, sps_error *err) {
    enum { NONE = SPS_DTYPE_COUNT };
    static const int TYPES[] = {NONE,   SPS_F32, SPS_U8,  SPS_I8,  SPS_U16, SPS_I16, SPS_I32, SPS_I64, NONE,
                                SPS_U8, SPS_F16, SPS_F64, SPS_U32, SPS_U64, NONE,    NONE,    SPS_BF16};
    if (!stored || stored->type < 0 || stored->type >= SPS_COUNT(TYPES) || TYPES[stored->type] == NONE)
        return sps_unsupported(err, "its element type is not implemented");
    if (stored->n_dims > SPS_MAX_RANK)
        return sps_unsupported(err, "has %zu axes; the limit is %d", stored->n_dims, SPS_MAX_RANK);
    const sps_dtype dtype = (sps_dtype)TYPES[stored->type];
    sps_shape shape = {.rank = (int)stored->n_dims};
    double room = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = stored->dims[axis];
        room *= (double)SPS_MAX(shape.dims[axis], 1);
        if (shape.dims[axis] < 0 || room > SPS_MAX_TENSOR_ELEMENTS)
            return sps_unsupported(err, "expected 0 to %d elements", SPS_MAX_TENSOR_ELEMENTS);
    }
    /* Narrow types stand in the low bytes of 32-bit numbers. */
    const size_t step = stored->n_ints ? sizeof(int32_t) : sps_dtype_size(dtype),
                 wanted = (size_t)sps_shape_count(shape) * step;
    sps_bytes bytes = stored->n_ints      ? (sps_bytes){(void *)stored->ints, 4 * stored->n_ints}
                      : stored->n_floats  ? (sps_bytes){(void *)stored->floats, 4 * stored->n_floats}
                      : stored->n_longs   ? (sps_bytes){(void *)stored->longs, 8 * stored->n_longs}
                      : stored->n_doubles ? (sps_bytes){(void *)stored->doubles, 8 * stored->n_doubles}
                                          : (sps_bytes){stored->raw.data, stored->raw.len};
    if (stored->n_external)
        SPS_TRY(read_external(onnx, stored, wanted, &bytes, err));
    if (bytes.size != wanted || step < sps_dtype_size(dtype))
        return sps_invalid(err, "has %zu bytes, expected %zu", bytes.size, wanted);
    *value = sps_onnx_constant(sps_tensor_view((void *)bytes.data, stored->n_ints ? SPS_I32 : dtype, shape),
                               sps_dtype_is_integer(dtype));
    value->tensor.dtype = dtype;
    value->is_double = dtype == SPS_F64;
    return SPS_OK;
}

sps_status sps_onnx_open(sps_onnx *onnx, sps_bytes file, sps_error *err) {
    ProtobufCMessage *message = NULL;
    SPS_TRY(sps_protobuf_unpack(&onnx__model__descriptor, file, &onnx->arena, &message, err));
    const Onnx__Model *model = (const Onnx__Model *)message;
    if (!model || !model->graph || model->graph->n_outputs == 0)
        return sps_invalid(err, "is a damaged ONNX file, or none");
    onnx->graph = model->graph;
    int64_t opset = 0;
    for (size_t i = 0; i < model->n_opsets; i++)
        if (!model->opsets[i]->domain[0] || strcmp(model->opsets[i]->domain, "ai.onnx") == 0)
            opset = model->opsets[i]->version;
    if (opset < FIRST_OPSET || opset > LAST_OPSET)
        return sps_unsupported(err, "has the opset %lld; %d to %d are implemented", (long long)opset, FIRST_OPSET,
                               LAST_OPSET);
    if (onnx->graph->n_nodes > MAX_ONNX_NODES)
        return sps_unsupported(err, "has %zu nodes; the limit is %d", onnx->graph->n_nodes, MAX_ONNX_NODES);
    onnx->opset = (int)opset;
    onnx->budget = FOLDED_ELEMENTS;
    SPS_TRY(SPS_ALLOCATED((onnx->named = json_object()) && (onnx->builder.nodes = json_array()), err));
    for (size_t i = 0; i < onnx->graph->n_initializers; i++) {
        const Onnx__Tensor *stored = onnx->graph->initializers[i];
        sps_onnx_value value;
        SPS_TRY(sps_within(stored->name, sps_onnx_read_tensor(onnx, stored, &value, err), err));
        SPS_TRY(sps_onnx_bind(onnx, stored->name, value, err));
    }
    return SPS_OK;
}

void sps_onnx_close(sps_onnx *onnx) {
    json_decref(onnx->named);
    json_decref(onnx->builder.nodes);
    free(onnx->values);
    sps_arena_free(&onnx->arena);
}

int sps_onnx_inputs(const sps_onnx *onnx, const Onnx__Port **ports) {
    int count = 0;
    for (size_t i = 0; i < onnx->graph->n_inputs; i++)
        if (!json_object_get(onnx->named, onnx->graph->inputs[i]->name) && count++ < SPS_MAX_INPUTS)
            ports[count - 1] = onnx->graph->inputs[i];
    return count;
}

sps_shape sps_onnx_port_shape(const Onnx__Port *port) {
    const Onnx__Shape *stored = port->type && port->type->tensor ? port->type->tensor->shape : NULL;
    sps_shape shape = {.rank = stored && stored->n_dims <= SPS_MAX_RANK ? (int)stored->n_dims : 0};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = SPS_MIN(SPS_MAX(stored->dims[axis]->value, 0), INT32_MAX);
    return shape;
}
