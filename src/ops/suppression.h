/* When one box suppresses another. */
#ifndef SPS_OPS_SUPPRESSION_H
#define SPS_OPS_SUPPRESSION_H

#include "geometry/boxes.h"
#include "ops/value.h"

typedef struct {
    double max_iou;      /* of the rotated footprints */
    double hull_margin;  /* if not negative: of their axis-aligned hulls instead, with this added to each side */
    double min_distance; /* if not negative: between centres, instead of any overlap */
    bool per_class;      /* classes neither suppress each other nor share `keep` */
    bool greedy;         /* else a box that goes still removes others */
    int exempt;          /* a class that is compared only with itself, or -1 */
    int keep;
} sps_suppression;

typedef struct {
    sps_footprint footprint;
    int label;
} sps_rival;

SPS_SHARED sps_footprint sps_rival_footprint(const sps_suppression *params, const sps_scored_box *box) {
    const double x = box->center[0], y = box->center[1], length = box->size[0], width = box->size[1];
    if (params->hull_margin < 0)
        return sps_footprint_of(x, y, length, width, box->yaw);
    const double along = fabsf(cosf(box->yaw)), across = fabsf(sinf(box->yaw));
    return sps_footprint_of(x, y, along * length + across * width + params->hull_margin,
                            across * length + along * width + params->hull_margin, 0);
}

SPS_SHARED bool sps_is_too_close(const sps_suppression *params, const sps_footprint *a, const sps_footprint *b) {
    if (params->min_distance >= 0)
        return (a->x - b->x) * (a->x - b->x) + (a->y - b->y) * (a->y - b->y) <=
               params->min_distance * params->min_distance;
    return sps_footprints_near(a, b) && sps_footprint_iou(a, b) > params->max_iou;
}

/* Apart from the limit on each class. */
SPS_SHARED bool sps_removes(const sps_suppression *params, const sps_rival *better, const sps_rival *box) {
    if (better->label != box->label &&
        (params->per_class || better->label == params->exempt || box->label == params->exempt))
        return false;
    return sps_is_too_close(params, &better->footprint, &box->footprint);
}

#endif
