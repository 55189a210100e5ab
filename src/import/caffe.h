/* O-CNN's .caffemodel files, which hold a network's layers with their weights. */
#ifndef SPS_IMPORT_CAFFE_H
#define SPS_IMPORT_CAFFE_H

#include "base/file.h"
#include "import/caffe.pb-c.h"
#include "import/presets.h"
#include "ops/weights.h"

bool sps_looks_like_caffe(sps_bytes file);
/* Gives the description, and adds the tensors that it names to `weights`, laid out as the operators take them. */
sps_status sps_caffe_describe(sps_bytes file, const sps_import_options *options, json_t **description,
                              sps_weights *weights, sps_error *err);

typedef struct {
    sps_builder builder;
    sps_weights *weights;
    sps_arena *arena;
    json_t *blobs; /* for each of Caffe's names, the node that last wrote it, its depth and its kind */
    int depth;     /* of the input */
    const char *output;
} sps_caffe;

sps_status sps_caffe_add_layer(sps_caffe *model, const Caffe__Layer *layer, sps_error *err);
/* Makes the last node the network's output, for each point if it is not for each sample. */
sps_status sps_caffe_finish(sps_caffe *model, bool *segments, sps_error *err);

#endif
