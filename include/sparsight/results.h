/* Files of boxes: results and labels. Not part of the runtime-only build. */
#ifndef SPARSIGHT_RESULTS_H
#define SPARSIGHT_RESULTS_H

#include "sparsight/detect.h"
#include "sparsight/evaluate.h"
#include "sparsight/io.h"
#include "sparsight/shapes.h"

SPS_BEGIN_DECLS

/* The last two are a folder with one file a frame. */
typedef enum {
    SPS_RESULTS_TABLE,
    SPS_RESULTS_JSONL,
    SPS_RESULTS_CSV,
    SPS_RESULTS_KITTI,
    SPS_RESULTS_LIDAR
} sps_result_format;

typedef struct {
    const char *source;
    const sps_frame *frame;
    const sps_camera *camera; /* KITTI's format needs one */
    sps_detections found;
    /* Instead of boxes, as a table or JSONL: the classes of shapes, or how many points have each. */
    const sps_prediction *prediction;
    const sps_plan *plan;
} sps_result;

typedef struct sps_results sps_results;

/* Writes to `descriptor` if `path` is NULL. Otherwise the output grows as "path.partial". */
SPS_API sps_status sps_results_open(sps_result_format format, const char *path, int descriptor, sps_results **results,
                                    sps_error *err);
/* A frame's lines are written whole, and at once. */
SPS_API sps_status sps_results_write(sps_results *results, const sps_result *result, sps_error *err);
/* Only a finished output takes its name. An unfinished one stays as it is, or goes if it has no frame. `others` gets
 * the number of files in a finished folder that were there before. */
SPS_API sps_status sps_results_close(sps_results *results, bool finished, int *others, sps_error *err);

/* KITTI's boxes are in its camera's frame, and come with the axes renamed to x forward, y left and z up. */
typedef enum { SPS_LABELS_UNKNOWN, SPS_LABELS_KITTI, SPS_LABELS_LIDAR } sps_label_style;

typedef struct {
    sps_objects labels, results;
    sps_label_style style;
    int scenes;
    int without_results, without_labels; /* scenes; the second kind is left out */
} sps_evaluation;

/* `labels` is a folder of .txt files. `results` is another, or a JSONL file. Free it even after a failure. */
SPS_API sps_status sps_evaluation_read(const char *labels, const char *results, sps_evaluation *evaluation,
                                       sps_error *err);
SPS_API void sps_evaluation_free(sps_evaluation *evaluation);

/* One file's true boxes in the LiDAR's frame. KITTI's need `camera`. Free `items` even after a failure. */
SPS_API sps_status sps_read_labels(const char *path, const sps_camera *camera, sps_objects *labels, sps_error *err);

SPS_END_DECLS

#endif
