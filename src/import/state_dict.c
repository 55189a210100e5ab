#include "import/state_dict.h"

#include <stdio.h>

#include "base/arith.h"

enum { MAX_NAME = 256 };

static const struct {
    const char *name;
    sps_dtype dtype;
    size_t size;
} STORAGE_TYPES[] = {
    {"FloatStorage", SPS_F32, 4},
    {"HalfStorage", SPS_F16, 2},
    {"BFloat16Storage", SPS_BF16, 2},
    {"DoubleStorage", SPS_F64, 8},
    {"LongStorage", SPS_I64, 8},
    {"IntStorage", SPS_I32, 4},
    {"ShortStorage", SPS_I16, 2},
    {"CharStorage", SPS_I8, 1},
    {"ByteStorage", SPS_U8, 1},
    {"BoolStorage", SPS_U8, 1},
    {"UntypedStorage", SPS_DTYPE_COUNT, 1},
    {"QInt8Storage", SPS_DTYPE_COUNT, 1},
    {"QUInt8Storage", SPS_DTYPE_COUNT, 1},
    {"QInt32Storage", SPS_DTYPE_COUNT, 4},
    {"ComplexFloatStorage", SPS_DTYPE_COUNT, 8},
    {"ComplexDoubleStorage", SPS_DTYPE_COUNT, 16},
};

static const sps_py *element(const sps_py *sequence, size_t index) {
    return sps_py_item(sequence, SPS_PY_SEQUENCE, index);
}

/* The id is ("storage", type, key, device, size), and in the legacy container also a view, which is None since 0.4. */
bool sps_storage_of(const sps_py *persistent, sps_storage *storage) {
    const sps_py *id = sps_py_item(persistent, SPS_PY_PERSISTENT, 0), *key = element(id, 2), *view = element(id, 5);
    if (!sps_py_is_text(element(id, 0), "storage") || !key || key->kind != SPS_PY_TEXT ||
        key->length >= sizeof storage->key || (view && view->kind != SPS_PY_NONE))
        return false;
    for (int i = 0; i < SPS_COUNT(STORAGE_TYPES); i++) {
        if (sps_py_is_text(sps_py_item(element(id, 1), SPS_PY_GLOBAL, 1), STORAGE_TYPES[i].name)) {
            *storage = (sps_storage){.dtype = STORAGE_TYPES[i].dtype, .element_size = STORAGE_TYPES[i].size};
            snprintf(storage->key, sizeof storage->key, "%.*s", (int)key->length, key->text);
            return true;
        }
    }
    return false;
}

static bool is_call_of(const sps_py *object, const char *function) {
    return sps_py_is_global(sps_py_item(object, SPS_PY_CALL, 0), "torch._utils", function);
}

/* (storage, offset, sizes, strides, ...) if the object is a tensor or a parameter, else NULL. */
static const sps_py *tensor_arguments(const sps_py *object) {
    if (is_call_of(object, "_rebuild_parameter") || is_call_of(object, "_rebuild_parameter_with_state"))
        object = element(sps_py_item(object, SPS_PY_CALL, 1), 0);
    return is_call_of(object, "_rebuild_tensor_v2") || is_call_of(object, "_rebuild_tensor")
               ? sps_py_item(object, SPS_PY_CALL, 1)
               : NULL;
}

static bool read_count(const sps_py *object, int64_t *value) {
    *value = object && object->kind == SPS_PY_INT ? object->number : -1;
    return *value >= 0 && *value <= INT32_MAX;
}

static sps_status view_tensor(const sps_py *arguments, sps_dtype dtype, sps_bytes bytes, sps_tensor *tensor,
                              sps_error *err) {
    const int64_t size = (int64_t)sps_dtype_size(dtype);
    const sps_py *extents = element(arguments, 2);
    int64_t offset = 0;
    bool valid = read_count(element(arguments, 1), &offset) && extents && extents->kind == SPS_PY_SEQUENCE;
    if (valid && extents->length > SPS_MAX_RANK)
        return sps_unsupported(err, "has %zu axes; the limit is %d", extents->length, SPS_MAX_RANK);
    *tensor = (sps_tensor){.dtype = dtype, .shape.rank = valid ? (int)extents->length : 0};
    double last = (double)offset;
    for (int axis = 0; axis < tensor->shape.rank; axis++) {
        int64_t stride = 0;
        valid &= read_count(element(extents, (size_t)axis), &tensor->shape.dims[axis]) &&
                 read_count(element(element(arguments, 3), (size_t)axis), &stride);
        tensor->strides[axis] = valid ? stride * size : 0;
        last += ((double)tensor->shape.dims[axis] - 1) * (double)stride;
    }
    if (!valid)
        return sps_invalid(err, "its offset, shape or strides are damaged");
    if (sps_shape_count(tensor->shape) == 0)
        return SPS_OK;
    if ((last + 1) * (double)size > (double)bytes.size)
        return sps_invalid(err, "needs %.0f bytes, but its storage has %zu", (last + 1) * (double)size, bytes.size);
    tensor->data = (void *)(bytes.data + offset * size);
    return SPS_OK;
}

static bool holds_tensors(const sps_py *dict) {
    for (size_t i = 1; sps_py_item(dict, SPS_PY_DICT, i); i += 2)
        if (tensor_arguments(dict->items[i]))
            return true;
    return false;
}

static const sps_py *find_state_dict(const sps_py *root) {
    static const char *const KEYS[] = {"model_state", "state_dict", "model_state_dict", "model_dict", "model"};
    for (int i = 0; i < SPS_COUNT(KEYS); i++)
        if (holds_tensors(sps_py_lookup(root, KEYS[i])))
            return sps_py_lookup(root, KEYS[i]);
    return holds_tensors(root) ? root : NULL;
}

sps_status sps_read_state_dict(const sps_py *root, sps_storage_loader *load, void *context, sps_weights *weights,
                               sps_error *err) {
    const sps_py *dict = find_state_dict(root);
    if (!dict)
        return sps_invalid(err, "holds no state dict, neither at its top nor under model_state, state_dict, "
                                "model_state_dict, model_dict or model; save model.state_dict()");
    for (size_t i = 0; i + 1 < dict->length; i += 2) {
        const sps_py *key = dict->items[i], *arguments = tensor_arguments(dict->items[i + 1]);
        sps_storage storage;
        if (key->kind != SPS_PY_TEXT || !sps_storage_of(element(arguments, 0), &storage) ||
            storage.dtype == SPS_DTYPE_COUNT)
            continue;
        char name[MAX_NAME];
        snprintf(name, sizeof name, "%.*s", (int)SPS_MIN(key->length, sizeof name), key->text);
        sps_bytes bytes;
        sps_tensor tensor;
        SPS_TRY(sps_within(name, load(context, &storage, &bytes, err), err));
        SPS_TRY(sps_within(name, view_tensor(arguments, storage.dtype, bytes, &tensor, err), err));
        SPS_TRY(sps_weights_add(weights, name, &tensor, err));
    }
    return SPS_OK;
}
