/* A frame while a format's reader fills it. */
#ifndef SPS_IO_FRAME_H
#define SPS_IO_FRAME_H

#include <inttypes.h>

#include "io/schema.h"
#include "sparsight/io.h"

typedef struct {
    sps_frame frame; /* first, so that the public pointer is the draft's */
    sps_arena arena;
    sps_bytes file; /* in the arena, and followed by a zero byte */
    const char *path;
    sps_read_options options;
    sps_schema schema;
    char skipped[256];
    int32_t *corners;
    size_t corner_capacity;
} sps_draft;

sps_status sps_draft_create(sps_draft **draft, const char *path, sps_read_options options, sps_error *err);

/* Adds a field. The name must live as long as the frame. */
void sps_draft_field(sps_draft *draft, const char *name, sps_dtype dtype, const void *data, size_t stride);
/* Adds rows of `count` floats as the fields feature_0, feature_1 and so on. */
sps_status sps_draft_features(sps_draft *draft, const void *rows, int count, sps_error *err);
/* Notes a field of the file that the frame will lack. */
void sps_draft_skip(sps_draft *draft, const char *name);
/* Settles the schema, and notes the columns that are not kept. */
sps_status sps_draft_settle(sps_draft *draft, sps_error *err);
/* Fails unless `available` bytes hold `count` records of `size`. */
sps_status sps_check_room(uint64_t count, const char *what, size_t size, size_t available, sps_error *err);
/* Makes the schema's columns the fields of `count` records, `stride` bytes apart. */
sps_status sps_draft_records(sps_draft *draft, sps_bytes data, uint64_t count, size_t stride, sps_error *err);
/* Turns a field of the draft's own memory from big-endian to the processor's order. */
void sps_draft_swap(sps_draft *draft, int field);

/* Takes the corners of polygons one by one, and cuts them into fans of triangles. */
typedef struct {
    int64_t vertices; /* how many the mesh has */
    int64_t corners;  /* of this polygon so far; set to 0 to start the next */
    int32_t first, last;
} sps_polygon;

sps_status sps_draft_corner(sps_draft *draft, sps_polygon *polygon, double index, sps_error *err);

#endif
