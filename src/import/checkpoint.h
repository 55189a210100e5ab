/* A file of weights, in any container. */
#ifndef SPS_IMPORT_CHECKPOINT_H
#define SPS_IMPORT_CHECKPOINT_H

#include "base/file.h"
#include "base/json.h"
#include "ops/weights.h"

typedef struct {
    sps_arena arena;
    sps_bytes file;
    sps_weights tensors;    /* views, of any type */
    json_t *metadata;       /* of a safetensors file */
    bool is_caffe, is_onnx; /* then the tensors are not listed */
} sps_checkpoint;

/* Start from {0}, and free it even after a failure. The message leaves out the path. */
sps_status sps_checkpoint_read(sps_checkpoint *checkpoint, const char *path, sps_error *err);
void sps_checkpoint_free(sps_checkpoint *checkpoint);

#endif
