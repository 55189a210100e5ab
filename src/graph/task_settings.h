/* What a model says about the work around its graph. */
#ifndef SPS_GRAPH_TASK_SETTINGS_H
#define SPS_GRAPH_TASK_SETTINGS_H

#include "geometry/pillars.h"
#include "graph/graph.h"
#include "graph/preparation.h"
#include "sparsight/model.h"

/* The intensities that the model was trained on: 0-1, 0-255, the tanh of 0-1, or whatever the user's files held. */
#define SPS_INTENSITY_CONVENTIONS "unit byte tanh raw"
typedef enum { SPS_INTENSITY_UNIT, SPS_INTENSITY_BYTE, SPS_INTENSITY_TANH, SPS_INTENSITY_RAW } sps_intensity_convention;

#define SPS_DETECTOR_KEYS "classes fields intensity sweeps sweep_clearance sensor_height finds_ground"

typedef struct {
    sps_task type;
    const char **classes, **fields; /* the fields start with x, y and z */
    int class_count, field_count;
    sps_intensity_convention intensity;
    int sweeps;             /* that a detector with the field "age" was trained on; else 0 */
    double sweep_clearance; /* older sweeps lose their points this close along both x and y */
    double sensor_height;   /* of the origin above the ground in training; NaN if unknown */
    bool finds_ground;      /* in each scan, unless the caller knows the height */
    /* Of octree models. */
    int *label_ids; /* by class */
    sps_preparation preparation;
} sps_task_settings;

/* Reads the description's "task" into the graph's arena, and checks that the graph fits it. */
sps_status sps_task_settings_parse(sps_task_settings *task, const json_t *description, const sps_graph *graph,
                                   sps_error *err);

/* Fails with the command that the model does serve. */
sps_status sps_require_task(const sps_task_settings *task, sps_task wanted, sps_error *err);

#endif
