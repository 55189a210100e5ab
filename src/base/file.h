/* Reading whole files, and writing files so that a failure never leaves half of one. Messages leave out the path:
 * callers add it with sps_within. */
#ifndef SPS_BASE_FILE_H
#define SPS_BASE_FILE_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "file readers and writers assume a little-endian processor"
#endif

typedef struct {
    const uint8_t *data;
    size_t size;
} sps_bytes;

/* The failure that errno describes, after "cannot `action`". */
#define sps_io_failure(action, err) sps_fail(err, SPS_IO_ERROR, "cannot %s: %s", action, strerror(errno))

/* Opens a regular file. */
sps_status sps_open_input(const char *path, FILE **stream, size_t *size, sps_error *err);

/* The first bytes of a regular file, in the caller's buffer, and the size of the whole. */
sps_status sps_read_start(const char *path, uint8_t *buffer, size_t capacity, sps_bytes *start, size_t *size,
                          sps_error *err);

/* Reads a regular file of at most `limit` bytes. A zero byte follows the content. */
sps_status sps_read_file_with(int threads, const char *path, size_t limit, sps_arena *arena, sps_bytes *content,
                              sps_error *err);
#define sps_read_file(...) sps_read_file_with(1, __VA_ARGS__)

/* Opens a file or folder with open()'s flags, and fails if another writer holds it. */
sps_status sps_open_locked(const char *path, int flags, int *descriptor, sps_error *err);

typedef struct {
    FILE *stream;
    char *path, *temporary;
    bool replaces; /* then the content must reach the disk before the name does */
} sps_output;

/* Opens "path.partial" for writing. A device or pipe, which cannot be renamed over, is opened itself. */
sps_status sps_output_open(sps_output *output, const char *path, sps_error *err);
/* If `status` is SPS_OK and every write succeeded, renames the file into place; else removes it. */
sps_status sps_output_close(sps_output *output, sps_status status, sps_error *err);
/* Closes the file and leaves it under its temporary name. */
void sps_output_abandon(sps_output *output);

#endif
