/* A grid's values in an empty scene. */
#ifndef SPS_GRAPH_BACKGROUND_H
#define SPS_GRAPH_BACKGROUND_H

#include "ops/backend.h"

/* Runs a planned step, with empty inputs, on one cell of each class, and keeps the rows as the step's background. */
sps_status sps_compute_background(sps_step *step, const sps_planner *planner, sps_error *err);

#endif
