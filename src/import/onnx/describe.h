/* From ONNX files to a model's description and weights. */
#ifndef SPS_IMPORT_ONNX_DESCRIBE_H
#define SPS_IMPORT_ONNX_DESCRIBE_H

#include "import/detectors/describe.h"
#include "import/onnx/trace.h"

#define SPS_ONNX_PRESETS "autoware-pointpillars, autoware-centerpoint, apollo or nvidia-pointpillars"

/* A bare graph, for sps_graph_run. */
sps_status sps_onnx_describe_graph(sps_bytes file, const char *path, json_t **description, sps_weights *weights,
                                   sps_error *err);
/* A pillar detector in one file, or in two in either order. `file` is the content of the first. */
sps_status sps_onnx_describe_detector(sps_bytes file, const sps_import_options *options, json_t **description,
                                      sps_weights *weights, sps_error *err);

/* Turns the traced nodes that lead to `pooled` into the settings of a pillar_encoder. */
sps_status sps_onnx_recognise_encoder(const sps_onnx *onnx, int pooled, json_t *settings, sps_error *err);

#endif
