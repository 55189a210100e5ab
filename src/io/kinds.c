#include "io/kinds.h"

#include <strings.h>

#include "io/recordings/point_cloud2.h"

/* A suffix stands before any shorter one that ends it. */
static const sps_file_kind KINDS[] = {
    {".pcd.bin", NULL, sps_read_nuscenes},
    {".bin", NULL, sps_read_kitti},
    {".npy", "\x93NUMPY", sps_read_npy},
    {".pcd", "# .PCD", sps_read_pcd},
    {".ply", "ply\nformat", sps_read_ply},
    {".off", NULL, sps_read_off},
    {".obj", NULL, sps_read_obj},
    {".las .laz", "LASF", sps_read_las},
    {".pts", NULL, sps_read_pts},
    {".xyz .csv .tsv .txt .asc .xyzn .xyzrgb", NULL, sps_read_delimited},
    {".points", "_POINTS_", sps_read_points},
    {".octree", "_OCTREE_", sps_read_octree},
    {".cdr", NULL, sps_read_cdr},
    {".mcap", "\x89MCAP0\r\n", .storage = &sps_mcap_storage},
    {".db3", "SQLite format 3", .storage = &sps_sqlite_storage},
    {".bag", "#ROSBAG", .refusal = "is a ROS 1 bag; `mcap convert` turns it into MCAP, which can be read"},
    {".zstd .zst", "\x28\xb5\x2f\xfd", .refusal = "is compressed as a whole; unpack it with `zstd -d`"},
    {"", "PK\3\4", .refusal = "is a zip archive, such as a checkpoint, a workbook or an .npz file, and no point file"},
};

bool sps_has_suffix(const char *path, const char *suffixes) {
    const size_t length = strlen(path);
    for (sps_span rest = sps_span_of(suffixes); !sps_span_empty(rest);) {
        const sps_span suffix = sps_next_word(&rest);
        const size_t size = (size_t)(suffix.end - suffix.begin);
        if (size <= length && strncasecmp(path + length - size, suffix.begin, size) == 0)
            return true;
    }
    return false;
}

const sps_file_kind *sps_kind_by_name(const char *path) {
    for (int i = 0; i < SPS_COUNT(KINDS); i++)
        if (sps_has_suffix(path, KINDS[i].suffixes))
            return &KINDS[i];
    return NULL;
}

sps_status sps_kind_of(const char *path, const sps_file_kind **kind, sps_error *err) {
    uint8_t first[16];
    sps_bytes start;
    size_t size = 0;
    SPS_TRY(sps_read_start(path, first, sizeof first, &start, &size, err));
    *kind = sps_kind_by_name(path);
    for (int i = 0; i < SPS_COUNT(KINDS); i++)
        if (KINDS[i].magic && sps_starts_with(start, KINDS[i].magic))
            *kind = &KINDS[i];
    return SPS_OK;
}

bool sps_is_point_file(const char *path) {
    const sps_file_kind *kind = NULL;
    return sps_kind_of(path, &kind, NULL) == SPS_OK && kind && kind->suffixes[0];
}
