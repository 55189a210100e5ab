/* The safetensors container: a 64-bit length, a JSON header of that length, and the tensors' bytes. */
#ifndef SPS_GRAPH_SAFETENSORS_H
#define SPS_GRAPH_SAFETENSORS_H

#include "base/file.h"
#include "base/json.h"
#include "ops/weights.h"

bool sps_is_safetensors(sps_bytes file);
/* Adds views into `file`. Gives a new reference to the metadata, or NULL if there is none. */
sps_status sps_safetensors_parse(sps_bytes file, sps_weights *weights, json_t **metadata, sps_error *err);
/* As a list; NULL when out of memory. */
json_t *sps_shape_json(sps_shape shape);
/* The tensors must be contiguous. The caller checks the stream for errors. */
sps_status sps_safetensors_write(FILE *stream, const sps_weights *weights, json_t *metadata, sps_error *err);

#endif
