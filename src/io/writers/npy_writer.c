/* NumPy's .npy format, version 1. */
#include <inttypes.h>
#include <string.h>

#include "base/arith.h"
#include "base/json.h"
#include "io/writers/writers.h"

enum { HEADER_SIZE = 256 + 96 * SPS_MAX_FIELDS };

static void append_type(char *text, sps_dtype dtype) {
    sps_append(text, HEADER_SIZE, "'<%c%zu'", sps_dtype_name(dtype)[0] - 'A' + 'a', sps_dtype_size(dtype));
}

/* `type` is the literal for the elements. */
static void write_header(FILE *stream, const char *type, sps_shape shape) {
    static const char MAGIC[] = "\x93NUMPY\1";
    char text[HEADER_SIZE] = "";
    sps_append(text, sizeof text, "{'descr': %s, 'fortran_order': False, 'shape': (", type);
    for (int axis = 0; axis < shape.rank; axis++)
        sps_append(text, sizeof text, "%" PRId64 ", ", shape.dims[axis]);
    sps_append(text, sizeof text, ")}");
    const size_t before = sizeof MAGIC + sizeof(uint16_t);
    const uint16_t length = (uint16_t)(SPS_ROUND_UP(before + strlen(text) + 1, 64) - before);
    fwrite(MAGIC, sizeof MAGIC, 1, stream);
    fwrite(&length, sizeof length, 1, stream);
    fprintf(stream, "%-*s\n", length - 1, text);
}

/* Whether a plain matrix would be read back with the same names. */
static bool goes_by_position(const sps_record_plan *plan) {
    for (int i = 0; i < plan->count; i++)
        if (sps_word_index("x y z intensity", plan->columns[i].name) != i || plan->columns[i].dtype == SPS_I64 ||
            plan->columns[i].dtype == SPS_U64)
            return false;
    return true;
}

void sps_write_npy_points(FILE *stream, const sps_record_plan *plan) {
    const int64_t points = plan->frame->cloud.count;
    sps_record_plan written = *plan;
    char type[HEADER_SIZE] = "";
    if (goes_by_position(plan)) {
        bool wide = false;
        for (int i = 0; i < plan->count; i++)
            wide |= plan->columns[i].dtype != SPS_F32 && sps_dtype_size(plan->columns[i].dtype) >= 4;
        for (int i = 0; i < plan->count; i++)
            written.columns[i].dtype = wide ? SPS_F64 : SPS_F32;
        append_type(type, wide ? SPS_F64 : SPS_F32);
        write_header(stream, type, SPS_SHAPE(points, plan->count));
    } else {
        for (int i = 0; i < plan->count; i++) {
            sps_append(type, sizeof type, "%s('%.64s', ", i ? "" : "[", plan->columns[i].name);
            append_type(type, plan->columns[i].dtype);
            sps_append(type, sizeof type, ")%s", i + 1 < plan->count ? ", " : "]");
        }
        write_header(stream, type, SPS_SHAPE(points));
    }
    sps_write_records(stream, &written);
}

static sps_status write_tensor(const char *path, const sps_tensor *tensor, sps_arena *arena, sps_error *err) {
    const int64_t count = sps_shape_count(tensor->shape);
    const size_t size = sps_dtype_size(tensor->dtype);
    if (tensor->dtype == SPS_BF16 || size == 0 || count == SPS_UNKNOWN)
        return sps_invalid(err, "NumPy has no type for %s, or the tensor has no definite size",
                           sps_dtype_name(tensor->dtype));
    sps_tensor dense = *tensor;
    if (!sps_tensor_is_contiguous(tensor)) {
        dense = sps_tensor_view(sps_arena_reserve(arena, (size_t)count, size), tensor->dtype, tensor->shape);
        SPS_TRY(SPS_ALLOCATED(dense.data, err));
        SPS_TRY(sps_tensor_copy(&dense, tensor, 1, err));
    }
    sps_output output;
    SPS_TRY(sps_output_open(&output, path, err));
    char type[HEADER_SIZE] = "";
    append_type(type, dense.dtype);
    write_header(output.stream, type, dense.shape);
    if (count > 0)
        fwrite(dense.data, size, (size_t)count, output.stream);
    return sps_output_close(&output, SPS_OK, err);
}

sps_status sps_write_npy(const char *path, const sps_tensor *tensor, sps_error *err) {
    sps_arena arena = {0};
    const sps_status status = write_tensor(path, tensor, &arena, err);
    sps_arena_free(&arena);
    return sps_within(path, status, err);
}
