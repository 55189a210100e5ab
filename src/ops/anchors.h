/* What the operators of a detector's head share. */
#ifndef SPS_OPS_ANCHORS_H
#define SPS_OPS_ANCHORS_H

#include "base/json.h"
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

/* Reads the setting "anchors": each is the nine numbers above. */
sps_status sps_read_anchors(const json_t *settings, sps_anchor *anchors, int *count, sps_error *err);
sps_scored_box sps_place_anchor(const sps_anchor *anchor, int y, int x);

/* Converts a box whose sizes are width, length and height, and whose angle turns clockwise from -y. */
void sps_box_from_clockwise(sps_scored_box *box);
bool sps_box_is_finite(const sps_scored_box *box);

#endif
