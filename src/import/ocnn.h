/* State dicts of ocnn-pytorch's LeNet, ResNet, HRNet, SegNet and UNet. */
#ifndef SPS_IMPORT_OCNN_H
#define SPS_IMPORT_OCNN_H

#include "import/presets.h"
#include "ops/weights.h"

typedef struct {
    sps_builder builder;
    const sps_weights *weights;
    int depth;
    double epsilon;
    const char *interp;
} sps_ocnn;

typedef struct {
    const char *name;
    const char *sign;        /* a tensor that only this network has */
    const char *first_layer; /* the module that reads the features */
    const char *stages;      /* the list of modules that has one for each stage, but for `extra_stages` */
    int extra_stages;
    bool segments;
    bool ends_at_depth_2; /* so that its depth follows from its stages */
    /* Adds the nodes after the input, whose widths and counts come from the weights. */
    void (*translate)(sps_ocnn *model, sps_name input);
} sps_ocnn_network;

/* NULL if the weights are those of none. */
const sps_ocnn_network *sps_ocnn_network_of(const sps_weights *weights);
/* The number of modules "list.0", "list.1" and so on. */
int sps_ocnn_count(const sps_weights *weights, const char *list);
/* 1 if there is no such tensor or axis, which validation then reports. */
int sps_ocnn_extent(const sps_weights *weights, const char *module, const char *tensor, int axis);

/* Whether any tensor is an octree convolution's. */
bool sps_is_ocnn(const sps_weights *weights);
sps_status sps_ocnn_describe(const sps_weights *weights, const sps_import_options *options, json_t **description,
                             sps_error *err);

#endif
