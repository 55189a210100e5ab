/* Models from the files of training frameworks. Not part of the runtime-only build. */
#ifndef SPARSIGHT_IMPORT_H
#define SPARSIGHT_IMPORT_H

#include "sparsight/model.h"

SPS_BEGIN_DECLS

typedef struct {
    const char *weights; /* a PyTorch checkpoint, a safetensors file, ONNX, a .caffemodel or a Sparsight model file */
    const char *config;  /* the framework's, or the settings of docs/models.md or docs/octree-models.md; may be NULL */
    const char *preset;  /* the settings of a stock model; may be NULL */
    const char *second_file; /* of a detector that is split into two ONNX files; else NULL */
} sps_import_options;

/* Executes nothing that the files contain. */
SPS_API sps_status sps_model_import(const sps_import_options *options, sps_model **model, sps_error *err);

/* Gives JSON text for the caller to free. Of weights without their config, it lists the tensors. */
SPS_API sps_status sps_describe_model(const sps_import_options *options, char **json, sps_error *err);

SPS_END_DECLS

#endif
