/* What the operators of an anchor head share. */
#ifndef SPS_OPS_ANCHORS_H
#define SPS_OPS_ANCHORS_H

enum { SPS_MAX_ANCHORS_PER_CELL = 120, SPS_MAX_CANDIDATES = 100000 };

/* The params of select_anchors, whose output has one channel for each anchor of a cell. */
typedef struct {
    int classes;
    float min_score;
} sps_anchor_selection;

#endif
