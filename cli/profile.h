/* --profile: stage times summed over a run. */
#ifndef CLI_PROFILE_H
#define CLI_PROFILE_H

#include "engine.h"

typedef struct {
    sps_stage *sums;
    int stages, scans;
} profile;

/* Adds the runner's last run. False when out of memory. */
bool profile_add(profile *totals, const sps_runner *runner);
/* Prints the means to standard error, if there was a run, and frees the sums. */
void profile_finish(profile *totals, const sps_plan *plan);

#endif
