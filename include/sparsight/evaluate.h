/* Average precision, as KITTI's object benchmark defines it. */
#ifndef SPARSIGHT_EVALUATE_H
#define SPARSIGHT_EVALUATE_H

#include "sparsight/frames.h"
#include "sparsight/tensor.h"

SPS_BEGIN_DECLS

/* A true or a detected object. Its box is as an sps_box, in any frame whose z points up. */
typedef struct {
    char label[64];
    int scene;
    double center[3], size[3], yaw;
    double score;
    /* Only where there is a camera. */
    double image_box[4]; /* left, top, right, bottom */
    double truncation, occlusion;
} sps_object;

/* In order of their scenes. */
typedef struct {
    sps_object *items;
    size_t count, capacity;
} sps_objects;

typedef enum { SPS_METRIC_2D, SPS_METRIC_BEV, SPS_METRIC_3D } sps_metric;
/* KITTI's levels need a camera. SPS_ALL_OBJECTS counts every object of the class, and excuses no other class. */
typedef enum { SPS_EASY, SPS_MODERATE, SPS_HARD, SPS_ALL_OBJECTS } sps_difficulty;

typedef struct {
    const char *label; /* in any letter case */
    sps_metric metric;
    sps_difficulty difficulty;
    double min_iou; /* a match must exceed it */
} sps_ap_query;

typedef struct {
    double r11, r40; /* in percent, over 11 and 40 recall points */
    int64_t objects; /* the true ones that count */
} sps_ap;

SPS_API sps_status sps_average_precision(const sps_objects *labels, const sps_objects *results,
                                         const sps_ap_query *query, sps_ap *ap, sps_error *err);
/* KITTI's 0.7 for cars and other large vehicles, and 0.5 for anything else. */
SPS_API double sps_usual_iou(const char *label);

SPS_END_DECLS

#endif
