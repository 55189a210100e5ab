/* Files with a label for each point, and their IoU. Not part of the runtime-only build. */
#ifndef SPARSIGHT_LABELS_H
#define SPARSIGHT_LABELS_H

#include "sparsight/io.h"
#include "sparsight/shapes.h"

SPS_BEGIN_DECLS

/* Writes a SemanticKITTI .label file, or any format of sps_write_frame that takes the added fields label, score, red,
 * green and blue. A point without a class has the label 0 in the first, and -1 in the others. */
SPS_API sps_status sps_write_point_labels(const char *path, const sps_frame *frame, const sps_prediction *prediction,
                                          sps_losses *losses, sps_error *err);
/* 0xRRGGBB; grey for a negative class. */
SPS_API unsigned sps_label_colour(int class_index);

typedef struct {
    int id;
    char name[32];
    int64_t hits, labelled, predicted; /* points */
    double iou;                        /* in percent */
} sps_class_iou;

typedef struct {
    sps_class_iou *classes; /* those that occur, for the caller to free */
    int class_count;
    const char *label_set; /* that was applied, or "none" */
    double mean_iou, accuracy;
    int64_t points, ignored;
    int scenes, without_results, without_labels;
} sps_segmentation_score;

/* Whether a path is a file with a label for each point, or a folder with such files. */
SPS_API bool sps_holds_point_labels(const char *path);
/* Compares two files, or two folders' files of the same stem: .label, or clouds with a field "label". `label_set` is
 * "semantickitti", "scannet" or "none", or NULL for the first if the truth is in .label files, and else the last. */
SPS_API sps_status sps_score_point_labels(const char *labels, const char *results, const char *label_set,
                                          sps_segmentation_score *score, sps_error *err);

SPS_END_DECLS

#endif
