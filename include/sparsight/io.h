/* Files of points, meshes, recordings and calibrations. Not part of the runtime-only build. */
#ifndef SPARSIGHT_IO_H
#define SPARSIGHT_IO_H

#include "sparsight/cloud.h"
#include "sparsight/frames.h"
#include "sparsight/octree.h"

SPS_BEGIN_DECLS

typedef struct sps_reader sps_reader;

/* Zero means the default for each. */
typedef struct {
    const char *fields; /* the columns of a file that does not name them, such as "x,y,z,intensity,ring:u16" */
    const char *topic;  /* of a recording that has several of type PointCloud2 */
    int threads;
} sps_read_options;

/* How an .octree file stores its tree. */
typedef struct {
    int key_bits;  /* 32 or 64; for writing, 0 takes the narrower if the tree fits */
    bool xyz_keys; /* instead of Morton codes */
    bool neighbors;
} sps_octree_format;

typedef struct {
    sps_cloud cloud;
    int64_t width;            /* points per row of an organised cloud, else 0 */
    const int32_t *triangles; /* of a mesh: three point indices each */
    int64_t triangle_count;
    const char *format;  /* such as "PCD binary" */
    const char *skipped; /* the file's fields that the cloud lacks, or "" */
    sps_octree *octree;  /* of an .octree file, whose leaves the cloud holds; else NULL */
    sps_octree_format octree_format;
    /* Only for a frame of a recording; else topic is NULL. */
    const char *topic, *frame_id;
    int64_t index, stamp_ns;
} sps_frame;

/* Opens a file or a bag folder. `options` may be NULL. */
SPS_API sps_status sps_reader_open(const char *path, const sps_read_options *options, sps_reader **reader,
                                   sps_error *err);
/* Gives a frame for the caller to free, or NULL after the last. After a failure, further calls give the frames that
 * can still be read. A recording that is cut off gives its whole frames, and then fails. */
SPS_API sps_status sps_reader_next(sps_reader *reader, sps_frame **frame, sps_error *err);
/* How much of the input has been read, from 0 to 1. */
SPS_API double sps_reader_progress(const sps_reader *reader);
SPS_API void sps_reader_close(sps_reader *reader);
SPS_API void sps_frame_free(sps_frame *frame);

/* The source's name without folder and extension, and for a frame of a recording its index: "drive_000012". */
typedef struct {
    char text[288];
} sps_frame_name;
SPS_API sps_frame_name sps_name_frame(const char *source, const sps_frame *frame);

typedef struct {
    char *path;
    int64_t bytes;
} sps_input;

typedef struct {
    sps_input *items;
    size_t count, capacity;
} sps_inputs;

/* Appends a file or a bag folder itself, and for any other folder its point files and bags, in natural order.
 * Start from {0}. */
SPS_API sps_status sps_inputs_add(sps_inputs *inputs, const char *path, sps_error *err);
SPS_API void sps_inputs_free(sps_inputs *inputs);
/* Whether a file's first bytes or its name are those of a format that sps_reader_open reads. */
SPS_API bool sps_is_point_file(const char *path);

/* Reads the whole input, and gives JSON text for the caller to free. If only a part of a recording is damaged, it
 * fails and still describes the rest. */
SPS_API sps_status sps_describe_points(const char *path, const sps_read_options *options, char **json, sps_error *err);

/* What a written file lacks, in words; empty if nothing. */
typedef struct {
    char text[768];
} sps_losses;

/* Writes .bin, .pcd.bin, .pcd, .ply, .npy, .csv or .points, by the path's ending. It fails rather than move a point by
 * more than 0.1 mm or alter a whole number. */
SPS_API sps_status sps_write_frame(const char *path, const sps_frame *frame, sps_losses *losses, sps_error *err);
SPS_API sps_status sps_write_npy(const char *path, const sps_tensor *tensor, sps_error *err);
/* Writes any bytes under a temporary name, and renames the file when it is whole. */
SPS_API sps_status sps_write_file(const char *path, const void *data, size_t size, sps_error *err);

/* The left colour camera of a KITTI calibration file, with an image of 1242 x 375. */
SPS_API sps_status sps_read_calibration(const char *path, sps_camera *camera, sps_error *err);

SPS_END_DECLS

#endif
