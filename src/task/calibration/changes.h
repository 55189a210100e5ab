/* Keeps the results of a series of runs, and counts how those of a later series differ. */
#ifndef SPS_TASK_CALIBRATION_CHANGES_H
#define SPS_TASK_CALIBRATION_CHANGES_H

#include "graph/runner.h"

typedef struct {
    int64_t results, changed;
    double error; /* grows with every difference, however small */
} sps_changes;

typedef struct {
    sps_arena arena;
    struct sps_kept_output *outputs;
    size_t count, capacity, next;
    double best_score; /* of any box */
} sps_baseline;

/* Both come after a run's last node. Set `next` to 0 before each series that is compared. */
sps_status sps_baseline_keep(sps_baseline *baseline, const sps_runner *runner, sps_error *err);
sps_status sps_baseline_compare(sps_baseline *baseline, const sps_runner *runner, sps_changes *changes, sps_error *err);
void sps_baseline_free(sps_baseline *baseline);

#endif
