/* Measures the input of each linear layer, over any number of runs. */
#ifndef SPS_TASK_CALIBRATION_SURVEY_H
#define SPS_TASK_CALIBRATION_SURVEY_H

#include "graph/runner.h"

typedef struct {
    float *range;
    int channels; /* 0 for a node that is no such layer */
    int64_t values, nonzero;
} sps_layer_survey;

typedef struct {
    sps_arena arena;
    sps_layer_survey layers[SPS_MAX_NODES]; /* by place in the model's description */
} sps_survey;

/* After a node of a plan that keeps its stages. */
sps_status sps_survey_node(sps_survey *survey, const sps_runner *runner, const sps_node *node, sps_error *err);
/* Enters the measurements into a model that has none, and allows int8 everywhere. */
sps_status sps_survey_store(const sps_survey *survey, int runs, sps_model *model, sps_error *err);
/* A copy of a model without any. */
sps_status sps_copy_unsurveyed(const sps_model *model, sps_model **copy, sps_error *err);
void sps_allow_int8(sps_model *model, int origin, bool allows);

#endif
