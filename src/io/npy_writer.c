/* NumPy's .npy format, version 1. */
#include <inttypes.h>
#include <string.h>

#include "base/arith.h"
#include "base/file.h"
#include "sparsight/io.h"

static void write_header(FILE *stream, const sps_tensor *tensor) {
    static const char MAGIC[] = "\x93NUMPY\1";
    char text[256] = "";
    sps_append(text, sizeof text, "{'descr': '<%c%zu', 'fortran_order': False, 'shape': (",
               sps_dtype_name(tensor->dtype)[0] - 'A' + 'a', sps_dtype_size(tensor->dtype));
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        sps_append(text, sizeof text, "%" PRId64 ", ", tensor->shape.dims[axis]);
    sps_append(text, sizeof text, ")}");
    const size_t before = sizeof MAGIC + sizeof(uint16_t);
    const uint16_t length = (uint16_t)(SPS_ROUND_UP(before + strlen(text) + 1, 64) - before);
    fwrite(MAGIC, sizeof MAGIC, 1, stream);
    fwrite(&length, sizeof length, 1, stream);
    fprintf(stream, "%-*s\n", length - 1, text);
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
    write_header(output.stream, &dense);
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
