/* Preparing a model for int8 on the user's own data. */
#ifndef SPARSIGHT_CALIBRATE_H
#define SPARSIGHT_CALIBRATE_H

#include "sparsight/model.h"

SPS_BEGIN_DECLS

/* Runs the runner on the data with sps_detect, sps_segment or the like: on the same inputs, in the same order, at
 * every call. It may stop after `limit` of them. A failure ends the calibration. */
typedef sps_status sps_calibration_feed(void *context, sps_runner *runner, int limit, sps_error *err);

enum { SPS_MAX_CALIBRATION_INPUTS = 100 };

/* A result is a confident box, a label, or a row of a bare graph's output. docs/precision.md says when one counts as
 * changed. */
typedef struct {
    int runs;
    int layers, promoted;     /* that could run in int8, and those of them that keep more bits */
    int64_t results, changed; /* in int8 on this processor, against fp32 */
} sps_calibration_report;

/* Gives a copy of the model that can also be planned in int8. `threads` = 0 takes all cores. */
SPS_API sps_status sps_model_calibrate(const sps_model *model, sps_calibration_feed *feed, void *context, int threads,
                                       sps_model **calibrated, sps_calibration_report *report, sps_error *err);

SPS_END_DECLS

#endif
