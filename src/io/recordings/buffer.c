#include "io/recordings/buffer.h"

#include <lz4frame.h>
#include <zstd.h>

#include "base/arith.h"

/* Takes what it can of the input, and sets both sizes to the bytes that it used. Gives NULL or a problem. */
typedef const char *unpack_step(void *decoder, uint8_t *out, size_t *out_size, const uint8_t *in, size_t *in_size);

sps_status sps_buffer_resize(sps_buffer *buffer, size_t size, sps_error *err) {
    SPS_TRY(SPS_GROW(buffer->data, buffer->capacity, size, err));
    buffer->size = size;
    return SPS_OK;
}

static sps_status unpack(unpack_step *step, void *decoder, sps_bytes packed, size_t limit, sps_buffer *out,
                         sps_error *err) {
    enum { LEAST_ROOM = 1 << 20 };
    out->size = 0;
    SPS_TRY(SPS_ALLOCATED(decoder, err));
    for (size_t made = 1, used = 1; made > 0 || used > 0;) {
        SPS_TRY(SPS_GROW(out->data, out->capacity, SPS_MIN(out->size + LEAST_ROOM, limit + 1), err));
        made = SPS_MIN(out->capacity, limit + 1) - out->size;
        used = packed.size;
        const char *problem = step(decoder, out->data + out->size, &made, packed.data, &used);
        if (problem)
            return sps_invalid(err, "cannot be unpacked: %s", problem);
        out->size += made;
        packed = (sps_bytes){packed.data + used, packed.size - used};
        if (out->size > limit)
            return sps_invalid(err, "unpacks to more than %zu bytes", limit);
    }
    return SPS_OK;
}

static const char *step_zstd(void *decoder, uint8_t *out, size_t *out_size, const uint8_t *in, size_t *in_size) {
    ZSTD_outBuffer to = {out, *out_size, 0};
    ZSTD_inBuffer from = {in, *in_size, 0};
    const size_t code = ZSTD_decompressStream(decoder, &to, &from);
    *out_size = to.pos;
    *in_size = from.pos;
    return ZSTD_isError(code) ? ZSTD_getErrorName(code) : NULL;
}

sps_status sps_unpack_zstd(sps_bytes packed, size_t limit, sps_buffer *out, sps_error *err) {
    ZSTD_DCtx *decoder = ZSTD_createDCtx();
    const sps_status status = unpack(step_zstd, decoder, packed, limit, out, err);
    ZSTD_freeDCtx(decoder);
    return status;
}

static const char *step_lz4(void *decoder, uint8_t *out, size_t *out_size, const uint8_t *in, size_t *in_size) {
    const size_t code = LZ4F_decompress(decoder, out, out_size, in, in_size, NULL);
    return LZ4F_isError(code) ? LZ4F_getErrorName(code) : NULL;
}

sps_status sps_unpack_lz4(sps_bytes packed, size_t limit, sps_buffer *out, sps_error *err) {
    LZ4F_dctx *decoder = NULL;
    LZ4F_createDecompressionContext(&decoder, LZ4F_VERSION);
    const sps_status status = unpack(step_lz4, decoder, packed, limit, out, err);
    LZ4F_freeDecompressionContext(decoder);
    return status;
}
