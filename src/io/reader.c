/* KITTI's binary scans: four little-endian floats a point, and nothing else. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "sparsight/io.h"

#define MAX_SCAN_BYTES ((size_t)4 << 30)

struct sps_reader {
    sps_arena arena;
    sps_frame frame;
    bool done;
};

static bool ends_with(const char *path, const char *suffix) {
    return strlen(path) >= strlen(suffix) && strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

static sps_status read_scan(sps_reader *reader, const char *path, sps_error *err) {
    const size_t point_size = sizeof(float[4]);
    sps_bytes file;
    SPS_TRY(sps_read_file(path, MAX_SCAN_BYTES, &reader->arena, &file, err));
    if (!ends_with(path, ".bin") || ends_with(path, ".pcd.bin"))
        return sps_unsupported(err, "only KITTI's .bin scans can be read");
    if (file.size % point_size != 0)
        return sps_invalid(err, "is cut off, or not x, y, z and intensity as floats: %zu bytes are no multiple of %zu",
                           file.size, point_size);
    reader->frame.cloud = sps_cloud_xyzi((const void *)file.data, (int64_t)(file.size / point_size));
    return SPS_OK;
}

sps_status sps_reader_open(const char *path, sps_reader **reader, sps_error *err) {
    SPS_TRY(SPS_ALLOCATED(*reader = calloc(1, sizeof **reader), err));
    const sps_status status = read_scan(*reader, path, err);
    if (status != SPS_OK) {
        sps_reader_close(*reader);
        *reader = NULL;
    }
    return sps_within(path, status, err);
}

sps_status sps_reader_next(sps_reader *reader, const sps_frame **frame, sps_error *err) {
    (void)err;
    *frame = reader->done ? NULL : &reader->frame;
    reader->done = true;
    return SPS_OK;
}

void sps_reader_close(sps_reader *reader) {
    if (reader)
        sps_arena_free(&reader->arena);
    free(reader);
}
