/* A model: a description in JSON, and the weights that it names. docs/model-file.md has the format. */
#ifndef SPS_GRAPH_MODEL_H
#define SPS_GRAPH_MODEL_H

#include "base/file.h"
#include "graph/task_settings.h"
#include "sparsight/model.h"

enum { SPS_MODEL_VERSION = 1 };

struct sps_model {
    json_t *description;
    sps_weights weights; /* contiguous float32 */
    sps_task task;
};

/* Validates. It takes over the description and the weights, even when it fails. */
sps_status sps_model_create(json_t *description, sps_weights *weights, sps_model **model, sps_error *err);
/* The same with copies of tensors of any type. The description may be NULL after a failed allocation. */
sps_status sps_model_assemble(json_t *description, const sps_named_tensor *tensors, size_t count, sps_model **model,
                              sps_error *err);
/* Whether a safetensors file's metadata is that of a model file. */
bool sps_describes_model(const json_t *metadata);
/* From the content of a model file. */
sps_status sps_model_decode(sps_bytes file, sps_model **model, sps_error *err);

sps_status sps_model_parse(const sps_model *model, sps_arena *arena, sps_graph *graph, sps_task_settings *task,
                           sps_error *err);

#endif
