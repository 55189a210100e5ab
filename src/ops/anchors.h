/* What the operators of a detector's head share. */
#ifndef SPS_OPS_ANCHORS_H
#define SPS_OPS_ANCHORS_H

#include <math.h>

#include "base/json.h"
#include "geometry/occupancy.h"
#include "ops/value.h"

enum { SPS_MAX_ANCHORS_PER_CELL = 120, SPS_MAX_CANDIDATES = 100000, SPS_MAX_CLASSES = 1024 };

/* What competes to be kept: anchors, under their best class; each class of each anchor; anchors by their best class,
 * which then bring all classes that pass; or anchors within each class. */
#define SPS_PICKS "best each all_of_best per_class"
typedef enum { SPS_PICK_BEST, SPS_PICK_EACH, SPS_PICK_ALL_OF_BEST, SPS_PICK_PER_CLASS } sps_pick;

/* The params of select_anchors, whose output has one channel for each anchor of a cell. */
typedef struct {
    int classes, keep;
    float min_score;
    sps_pick pick;
    int labels[SPS_MAX_CLASSES]; /* the model's class for each of this head's */
} sps_anchor_selection;

typedef struct {
    double center[3]; /* in cell (0, 0) */
    double step[2];   /* its move from cell to cell */
    double size[3], yaw;
} sps_anchor;

/* The params of anchor_mask. An anchor's columns depend only on its own column, and its lines on its line. */
typedef struct {
    sps_cell_run *spans[2]; /* [anchors, extent] along x and y */
    int threshold;
} sps_masking;

/* Reads the setting "anchors": each is the nine numbers above. */
sps_status sps_read_anchors(const json_t *settings, sps_anchor *anchors, int *count, sps_error *err);

SPS_SHARED float sps_score_of(float logit) {
    return 1 / (1 + expf(-logit));
}

/* The first of the largest. */
SPS_SHARED int sps_best_of(const float *logits, int count) {
    int best = 0;
    for (int other = 1; other < count; other++)
        best = logits[other] > logits[best] ? other : best;
    return best;
}

#endif
