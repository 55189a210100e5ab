/* A model's run over all frames of a command's inputs. A command puts this first in a struct of its own. */
#ifndef CLI_BATCH_H
#define CLI_BATCH_H

#include "engine.h"
#include "feed.h"
#include "profile.h"
#include "progress.h"
#include "sensor.h"

typedef struct batch batch;

struct batch {
    const arguments *args;
    sps_task task;
    sensor sensor;
    int format;
    const char *out;               /* for the results; NULL for standard output */
    const sps_model *to_calibrate; /* if set, the frames calibrate it, and no results are written */
    /* Optional. Before anything is read, and after the model is loaded. Both give an exit status. */
    int (*check)(batch *job);
    int (*begin)(batch *job);
    /* Fills in the result. Its message leaves out the source. A failure gives up the rest of the input. */
    sps_status (*infer)(batch *job, const sps_cloud *cloud, sps_result *result, sps_error *err);
    /* Optional. For an input's first frame, before each result is written, and after it. */
    sps_status (*enter)(batch *job, const char *path, sps_error *err);
    sps_status (*keep)(batch *job, const sps_result *result, sps_error *err);
    sps_status (*show)(batch *job, const sps_result *result, double done, sps_error *err);

    sps_inputs inputs;
    engine engine;
    sps_results *results;
    profile profile;
    progress progress;
    bool cannot_go_on, has_finished;
    size_t input;                  /* the current one */
    sps_intensity_range intensity; /* that its frames have shown */
};

/* Reads --format, whose default follows from the name of `out`. Prints a usage error if it gives false. */
bool parse_result_format(batch *job);
/* The observer for --dump, with the batch as its context; or NULL. */
sps_stage_observer *stage_dumper(const batch *job);
/* Runs the model on a frame of an input. */
sps_status infer_frame(batch *job, size_t input, sps_result *result, sps_error *err);
/* Gives the exit status. Call finish_batch afterwards, which ends the program if it was interrupted. */
int run_batch(batch *job);
void finish_batch(batch *job);

/* The commands that are batches. `to_calibrate` may be NULL. */
int run_detection(const arguments *args, const sps_model *to_calibrate);
int run_prediction(const arguments *args, sps_task task, const sps_model *to_calibrate);

#endif
