/* Bounded reading of little-endian binary data. Reading past the end gives zeros, and is remembered. */
#ifndef SPS_IO_CURSOR_H
#define SPS_IO_CURSOR_H

#include "base/file.h"

typedef struct {
    sps_bytes bytes;
    size_t at;
    bool overran;
} sps_cursor;

static inline size_t sps_cursor_left(const sps_cursor *cursor) {
    return cursor->bytes.size - cursor->at;
}

static inline sps_bytes sps_take(sps_cursor *cursor, uint64_t size) {
    cursor->overran |= size > sps_cursor_left(cursor);
    if (cursor->overran)
        return (sps_bytes){(const uint8_t *)"", 0};
    cursor->at += size;
    return (sps_bytes){cursor->bytes.data + cursor->at - size, size};
}

/* An unsigned number of up to eight bytes. */
static inline uint64_t sps_take_number(sps_cursor *cursor, size_t size) {
    const sps_bytes bytes = sps_take(cursor, size);
    uint64_t number = 0;
    memcpy(&number, bytes.data, bytes.size);
    return number;
}

static inline uint64_t sps_number_at(sps_bytes bytes, size_t offset, size_t size) {
    sps_cursor cursor = {.bytes = bytes};
    sps_take(&cursor, offset);
    return sps_take_number(&cursor, size);
}

static inline bool sps_starts_with(sps_bytes bytes, const char *text) {
    return bytes.size >= strlen(text) && memcmp(bytes.data, text, strlen(text)) == 0;
}

static inline bool sps_bytes_are(sps_bytes bytes, const char *text) {
    return bytes.size == strlen(text) && sps_starts_with(bytes, text);
}

static inline void sps_reverse_bytes(uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size / 2; i++) {
        const uint8_t kept = bytes[i];
        bytes[i] = bytes[size - 1 - i];
        bytes[size - 1 - i] = kept;
    }
}

#endif
