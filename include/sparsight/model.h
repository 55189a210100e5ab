/* A model is what a file holds. A plan is a model prepared for one device. Both are immutable, so threads may share
 * them. A runner holds the memory for running a plan, and serves one caller at a time. */
#ifndef SPARSIGHT_MODEL_H
#define SPARSIGHT_MODEL_H

#include "sparsight/tensor.h"

SPS_BEGIN_DECLS

typedef struct sps_model sps_model;
typedef struct sps_plan sps_plan;
typedef struct sps_runner sps_runner;

/* Opens a file that sps_model_save or `sparsight import` wrote. */
SPS_API sps_status sps_model_load(const char *path, sps_model **model, sps_error *err);
/* The same from the file's content, which it copies. */
SPS_API sps_status sps_model_read(const void *data, size_t size, sps_model **model, sps_error *err);
/* From a description in JSON, as docs/model-file.md gives it. The tensors are copied. */
SPS_API sps_status sps_model_define(const char *description, const sps_named_tensor *tensors, int count,
                                    sps_model **model, sps_error *err);
SPS_API sps_status sps_model_save(const sps_model *model, const char *path, sps_error *err);
SPS_API void sps_model_free(sps_model *model);
/* Gives that JSON text, for the caller to free. */
SPS_API sps_status sps_model_description(const sps_model *model, char **json, sps_error *err);
/* A line that its users should see, such as its licence; or NULL. */
SPS_API const char *sps_model_notice(const sps_model *model);

/* Zero means the default for each. */
typedef struct {
    const char *device;    /* "cpu", or "cuda" for the calling thread's current device */
    const char *precision; /* "fp32", "bf16", or for a calibrated model "int8" */
    const char *isa;       /* the best instruction set to use; by default the variable SPARSIGHT_ISA, if set */
    int threads;           /* for the planning itself; by default all cores */
    bool keep_stages;      /* compute every stage in full, so that an observer can compare it with the framework's */
} sps_plan_options;

/* `options` may be NULL. The plan does not need the model afterwards. */
SPS_API sps_status sps_plan_create(const sps_model *model, const sps_plan_options *options, sps_plan **plan,
                                   sps_error *err);
SPS_API void sps_plan_free(sps_plan *plan);
/* The instruction set in use, such as "avx2". docs/precision.md lists them. */
SPS_API const char *sps_plan_isa(const sps_plan *plan);
/* If this processor lacks the instructions of the plan's precision, a sentence on what runs instead. Else NULL. */
SPS_API const char *sps_plan_note(const sps_plan *plan);
/* A bare graph has no task around it. */
typedef enum { SPS_TASK_DETECT, SPS_TASK_CLASSIFY, SPS_TASK_SEGMENT, SPS_TASK_NONE } sps_task;
SPS_API sps_task sps_model_task(const sps_model *model);
SPS_API sps_task sps_plan_task(const sps_plan *plan);
/* Class names in order; NULL past the last. */
SPS_API const char *sps_plan_class(const sps_plan *plan, int index);

/* `threads` = 0 takes all cores. The plan must outlive the runner. */
SPS_API sps_status sps_runner_create(const sps_plan *plan, int threads, sps_runner **runner, sps_error *err);
SPS_API void sps_runner_free(sps_runner *runner);

typedef struct {
    int count;
    sps_tensor tensors[16]; /* strided float32 views, valid until the runner's next run */
} sps_graph_outputs;

typedef struct {
    const char *name, *op;
    double ms;
    int64_t computed, capacity; /* cells of a grid; else rows, pillars, candidates or boxes */
    const char *format;         /* of its products: "fp32", "bf16", "int16" or "int8" */
} sps_stage;

/* One stage of the runner's last run; false past the last stage. */
SPS_API bool sps_runner_stage(const sps_runner *runner, int index, sps_stage *stage);

/* Receives each stage's output as a dense tensor, valid during the call. A failure ends the run. */
typedef sps_status sps_stage_observer(void *context, const char *name, const sps_tensor *output, sps_error *err);

SPS_END_DECLS

#endif
