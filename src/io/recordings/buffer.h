/* A reusable buffer, and decompression into it. */
#ifndef SPS_IO_RECORDINGS_BUFFER_H
#define SPS_IO_RECORDINGS_BUFFER_H

#include "base/file.h"

typedef struct {
    uint8_t *data;
    size_t size, capacity;
} sps_buffer;

sps_status sps_buffer_resize(sps_buffer *buffer, size_t size, sps_error *err);

/* These unpack as much as the input yields, so also the start of one that is cut off. The buffer grows with the
 * output and not by a stated size, and up to `limit` bytes. */
sps_status sps_unpack_zstd(sps_bytes packed, size_t limit, sps_buffer *out, sps_error *err);
sps_status sps_unpack_lz4(sps_bytes packed, size_t limit, sps_buffer *out, sps_error *err);

#endif
