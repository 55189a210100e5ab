/* Files of points, calibrations and results. Not part of the runtime-only build. */
#ifndef SPARSIGHT_IO_H
#define SPARSIGHT_IO_H

#include <stdio.h>

#include "sparsight/detect.h"

SPS_BEGIN_DECLS

typedef struct sps_reader sps_reader;

typedef struct {
    sps_cloud cloud;
} sps_frame;

SPS_API sps_status sps_reader_open(const char *path, sps_reader **reader, sps_error *err);
/* Gives NULL after the last frame. A frame is valid until the next call. */
SPS_API sps_status sps_reader_next(sps_reader *reader, const sps_frame **frame, sps_error *err);
SPS_API void sps_reader_close(sps_reader *reader);

/* The left colour camera of a KITTI calibration file, with an image of 1242 x 375. */
SPS_API sps_status sps_read_calibration(const char *path, sps_camera *camera, sps_error *err);

SPS_API sps_status sps_write_npy(const char *path, const sps_tensor *tensor, sps_error *err);

typedef enum { SPS_RESULTS_TABLE, SPS_RESULTS_JSONL } sps_result_format;

/* Writes one scan's boxes and flushes the stream. */
SPS_API sps_status sps_write_detections(FILE *stream, sps_result_format format, const char *source,
                                        const sps_detections *detections, sps_error *err);

SPS_END_DECLS

#endif
