#include "graph/safetensors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"

enum { LENGTH_SIZE = 8, MAX_HEADER = 16 << 20 };

static const char METADATA[] = "__metadata__";

bool sps_is_safetensors(sps_bytes file) {
    return file.size > LENGTH_SIZE && file.data[LENGTH_SIZE] == '{' && memcmp(file.data + 4, "\0\0\0\0", 4) == 0;
}

static sps_status read_dtype(const json_t *entry, sps_dtype *dtype, sps_error *err) {
    const char *name = NULL;
    SPS_TRY(sps_json_string(entry, "dtype", &name, err));
    for (*dtype = SPS_F32; *dtype < SPS_DTYPE_COUNT; (*dtype)++)
        if (strcmp(sps_dtype_name(*dtype), strcmp(name, "BOOL") == 0 ? "U8" : name) == 0)
            return SPS_OK;
    return sps_unsupported(err, "the element type %s is not implemented", name);
}

static sps_status read_entry(const json_t *entry, sps_bytes data, sps_tensor *tensor, sps_error *err) {
    sps_dtype dtype = SPS_F32;
    json_t *list = NULL;
    int dims[SPS_MAX_RANK];
    double offsets[2];
    SPS_TRY(read_dtype(entry, &dtype, err));
    SPS_TRY(sps_json_list(entry, "shape", 0, SPS_MAX_RANK, &list, err));
    sps_shape shape = {.rank = (int)json_array_size(list)};
    SPS_TRY(sps_json_ints(entry, "shape", shape.rank, 0, INT32_MAX, dims, err));
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = dims[axis];
    SPS_TRY(sps_json_numbers(json_object_get(entry, "data_offsets"), "data_offsets", 2, offsets, err));
    const double bytes = (double)sps_shape_count(shape) * (double)sps_dtype_size(dtype);
    if (bytes < 0 || offsets[0] < 0 || offsets[1] - offsets[0] != bytes)
        return sps_json_mismatch("data_offsets", json_object_get(entry, "data_offsets"), "the extent of its shape",
                                 err);
    if (offsets[1] > (double)data.size)
        return sps_invalid(err, "the file is cut off: the tensor ends at byte %.0f of %zu", offsets[1], data.size);
    *tensor = sps_tensor_view((void *)(data.data + (size_t)offsets[0]), dtype, shape);
    return SPS_OK;
}

static sps_status read_entries(json_t *header, sps_bytes data, sps_weights *weights, sps_error *err) {
    const char *name = NULL;
    const json_t *entry = NULL;
    size_t total = 0;
    json_object_foreach (header, name, entry) {
        if (strcmp(name, METADATA) == 0)
            continue;
        sps_tensor tensor;
        SPS_TRY(sps_within(name, read_entry(entry, data, &tensor, err), err));
        total += (size_t)sps_shape_count(tensor.shape) * sps_dtype_size(tensor.dtype);
        if (total > data.size)
            return sps_invalid(err, "%s: shares its bytes with another tensor", name);
        SPS_TRY(sps_weights_add(weights, name, &tensor, err));
    }
    return SPS_OK;
}

sps_status sps_safetensors_parse(sps_bytes file, sps_weights *weights, json_t **metadata, sps_error *err) {
    *metadata = NULL;
    uint64_t length = 0;
    memcpy(&length, file.data, LENGTH_SIZE);
    if (length > file.size - LENGTH_SIZE)
        return sps_invalid(err, "the file is cut off: its header needs %" PRIu64 " bytes of %zu", length, file.size);
    if (length > MAX_HEADER)
        return sps_unsupported(err, "its header has %" PRIu64 " bytes; the limit is %d", length, MAX_HEADER);
    json_error_t problem;
    json_t *header = json_loadb((const char *)file.data + LENGTH_SIZE, length, JSON_REJECT_DUPLICATES, &problem);
    if (!header)
        return sps_invalid(err, "its header is damaged at byte %d: %s", problem.position + LENGTH_SIZE, problem.text);
    const sps_bytes data = {file.data + LENGTH_SIZE + length, file.size - LENGTH_SIZE - length};
    const sps_status status = read_entries(header, data, weights, err);
    *metadata = json_incref(json_object_get(header, METADATA));
    json_decref(header);
    return status;
}

static size_t byte_size(const sps_tensor *tensor) {
    return (size_t)sps_shape_count(tensor->shape) * sps_dtype_size(tensor->dtype);
}

json_t *sps_shape_json(sps_shape shape) {
    json_t *list = json_array();
    for (int axis = 0; axis < shape.rank; axis++) {
        if (json_array_append_new(list, json_integer(shape.dims[axis])) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

/* NULL when out of memory. */
static char *header_text(const sps_weights *weights, json_t *metadata) {
    json_t *header = json_pack("{sO}", METADATA, metadata);
    int failed = 0;
    json_int_t offset = 0;
    for (size_t i = 0; i < weights->count; i++) {
        const sps_tensor *tensor = &weights->items[i].tensor;
        json_t *shape = sps_shape_json(tensor->shape);
        const json_int_t end = offset + (json_int_t)byte_size(tensor);
        json_t *entry = json_pack("{ss so s[II]}", "dtype", sps_dtype_name(tensor->dtype), "shape", shape,
                                  "data_offsets", offset, end);
        failed |= json_object_set_new(header, weights->items[i].name, entry);
        offset = end;
    }
    char *text = failed ? NULL : json_dumps(header, JSON_COMPACT);
    json_decref(header);
    return text;
}

sps_status sps_safetensors_write(FILE *stream, const sps_weights *weights, json_t *metadata, sps_error *err) {
    char *header = header_text(weights, metadata);
    SPS_TRY(SPS_ALLOCATED(header, err));
    const uint64_t length = SPS_ROUND_UP(strlen(header), LENGTH_SIZE); /* spaces align the data */
    fwrite(&length, LENGTH_SIZE, 1, stream);
    fprintf(stream, "%-*s", (int)length, header);
    free(header);
    for (size_t i = 0; i < weights->count; i++)
        fwrite(weights->items[i].tensor.data, 1, byte_size(&weights->items[i].tensor), stream);
    return SPS_OK;
}
