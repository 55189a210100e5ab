#include "import/caffe.h"

#include <libdeflate.h>

#include "base/arith.h"
#include "import/protobuf.h"
#include "io/cursor.h"
#include "ops/node.h"

enum { MAX_LAYERS = 1024 };

/* The last layer of O-CNN's published ocnn_M40_6, whose classes are in an order that was never published. */
#define SHUFFLED_MODELNET_CRC UINT32_C(0x3ad21d1e)

/* It opens with the network's name, or with a layer. */
bool sps_looks_like_caffe(sps_bytes file) {
    return sps_starts_with(file, "\n") || sps_starts_with(file, "\xa2\x06");
}

static bool is_type(const Caffe__Layer *layer, const char *type) {
    return strcmp(layer->type, type) == 0;
}

static int64_t blob_extent(const Caffe__Layer *layer, size_t axis) {
    const Caffe__Shape *shape = layer->n_blobs ? layer->blobs[0]->shape : NULL;
    return shape && axis < shape->n_dims ? shape->dims[axis] : 0;
}

/* The first published models state no depth, but the size of the volume that their dense layer reads gives it. */
static sps_status find_depth(const Caffe__Net *net, int *depth, sps_error *err) {
    int64_t channels = 0;
    *depth = 0;
    for (size_t i = 0; i < net->n_layers; i++) {
        const Caffe__Layer *layer = net->layers[i];
        if (layer->octree && layer->octree->has_curr_depth) {
            *depth += (int)SPS_MIN(layer->octree->curr_depth, SPS_MAX_OCTREE_DEPTH + 1);
            return SPS_OK;
        }
        *depth += is_type(layer, "OctreePooling");
        channels = is_type(layer, "OctreeConv") ? blob_extent(layer, 0) : channels;
        if (is_type(layer, "InnerProduct") && channels > 0) {
            for (int64_t voxels = blob_extent(layer, 1) / channels; voxels >= 8; voxels /= 8)
                ++*depth;
            return SPS_OK;
        }
    }
    return sps_unsupported(err, "is a Caffe model, but no octree network: no layer has a depth");
}

static sps_status check_class_order(const Caffe__Net *net, const sps_import_options *options, sps_error *err) {
    for (size_t i = 0; options->preset && i < net->n_layers; i++) {
        const Caffe__Blob *blob = net->layers[i]->n_blobs ? net->layers[i]->blobs[0] : NULL;
        if (blob && libdeflate_crc32(0, blob->values, blob->n_values * sizeof *blob->values) == SHUFFLED_MODELNET_CRC)
            return sps_invalid(err, "is O-CNN's ocnn_M40_6, whose classes are in an unpublished order, so the preset's "
                                    "names would be wrong; leave --preset out");
    }
    return SPS_OK;
}

static sps_status translate(sps_caffe *model, sps_bytes file, const sps_import_options *options, json_t *settings,
                            sps_error *err) {
    bool segments = false;
    ProtobufCMessage *message = NULL;
    SPS_TRY(sps_protobuf_unpack(&caffe__net__descriptor, file, model->arena, &message, err));
    const Caffe__Net *net = (const Caffe__Net *)message;
    if (!net || net->n_layers == 0)
        return sps_invalid(
            err, net && net->n_old_layers
                     ? "has Caffe's layers from before 2015, and no octree layer"
                     : "is a damaged Caffe model, or neither that, a PyTorch checkpoint nor a safetensors file");
    if (net->n_layers > MAX_LAYERS)
        return sps_unsupported(err, "has %zu layers; the limit is %d", net->n_layers, MAX_LAYERS);
    SPS_TRY(SPS_ALLOCATED(model->blobs, err));
    SPS_TRY(sps_gather_settings(options, NULL, settings, err));
    SPS_TRY(check_class_order(net, options, err));
    SPS_TRY(find_depth(net, &model->depth, err));
    for (size_t i = 0; i < net->n_layers; i++)
        SPS_TRY(sps_within(net->layers[i]->name, sps_caffe_add_layer(model, net->layers[i], err), err));
    SPS_TRY(sps_caffe_finish(model, &segments, err));
    sps_set_octree_task(&model->builder, segments, settings);
    return SPS_OK;
}

sps_status sps_caffe_describe(sps_bytes file, const sps_import_options *options, json_t **description,
                              sps_weights *weights, sps_error *err) {
    sps_arena arena = {0};
    sps_caffe model = {{.nodes = json_array()}, weights, &arena, json_object()};
    /* What O-CNN's builder does unless it is told otherwise. */
    json_t *settings = json_pack("{si ss si sf}", "full_depth", 2, "center", "sphere", "fit", 1, "offset", 0.55);
    const sps_status status = translate(&model, file, options, settings, err);
    json_decref(settings);
    json_decref(model.blobs);
    sps_arena_free(&arena);
    return sps_builder_finish(&model.builder, status, description, err);
}
