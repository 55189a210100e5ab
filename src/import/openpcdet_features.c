/* VFE, MAP_TO_BEV and BACKBONE_2D: from pillars to the features that a head reads. Nodes take their modules' names. */
#include <math.h>

#include "import/openpcdet.h"
#include "ops/convolution.h"

enum { MAX_ENCODER_LAYERS = 4, MAX_BLOCKS = SPS_MAX_INPUTS, MAX_BLOCK_LAYERS = 64 };

static const double NORM_EPSILON = 1e-3; /* fixed in OpenPCDet's code, and absent from checkpoints */

static json_t *point_description(sps_builder *builder, bool absolute, bool distance) {
    json_t *parts = absolute ? json_pack("[s]", "xyz") : json_array();
    static const char *const REST[] = {"extra", "from_mean", "from_center", "distance"};
    for (int i = 0; i < SPS_COUNT(REST) - !distance; i++)
        sps_builder_append(builder, parts, json_string(REST[i]));
    return parts;
}

sps_status sps_openpcdet_encoder(sps_openpcdet *model, const json_t *section, sps_error *err) {
    bool distance = false, absolute = false, norm = false;
    json_t *list = NULL;
    int widths[MAX_ENCODER_LAYERS];
    SPS_TRY(sps_json_choice(section, "NAME", "PillarVFE", NULL, err));
    SPS_TRY(sps_json_only_keys(section, "NAME WITH_DISTANCE USE_ABSLOTE_XYZ USE_NORM NUM_FILTERS", err));
    SPS_TRY(sps_json_bool(section, "WITH_DISTANCE", &distance, err));
    SPS_TRY(sps_json_bool(section, "USE_ABSLOTE_XYZ", &absolute, err));
    SPS_TRY(sps_json_bool(section, "USE_NORM", &norm, err));
    SPS_TRY(sps_json_list(section, "NUM_FILTERS", 1, MAX_ENCODER_LAYERS, &list, err));
    const int count = (int)json_array_size(list);
    SPS_TRY(sps_json_ints(section, "NUM_FILTERS", count, 1, SPS_MAX_CHANNELS / 2, widths, err));

    sps_builder *builder = &model->builder;
    json_t *layers = json_array();
    for (int i = 0; i < count; i++) {
        model->channels = i + 1 < count ? widths[i] / 2 : widths[i];
        json_t *roles = sps_linear_roles(sps_name_of("vfe.pfn_layers.%d.linear", i).text, !norm);
        if (norm)
            sps_builder_merge(builder, roles, sps_norm_roles(sps_name_of("vfe.pfn_layers.%d.norm", i).text));
        sps_builder_append(
            builder, layers,
            json_pack("{si sf so}", "channels", model->channels, "epsilon", NORM_EPSILON, "weights", roles));
    }
    json_t *settings =
        json_pack("{so so}", "describe", point_description(builder, absolute, distance), "layers", layers);
    sps_builder_node(builder, "vfe", "pillar_encoder", json_pack("[s]", model->last.text), settings, json_object());
    model->last = sps_name_of("vfe");
    return SPS_OK;
}

sps_status sps_openpcdet_scatter(sps_openpcdet *model, const json_t *section, sps_error *err) {
    int channels = 0;
    SPS_TRY(sps_json_choice(section, "NAME", "PointPillarScatter", NULL, err));
    SPS_TRY(sps_json_only_keys(section, "NAME NUM_BEV_FEATURES", err));
    return sps_json_int(section, "NUM_BEV_FEATURES", model->channels, model->channels, &channels, err);
}

/* A convolution at `index` of a Sequential, and the batch norm and ReLU after it. Gives the last one's name. */
static sps_name add_layer(sps_builder *builder, const char *input, const char *sequence, int index, const char *op,
                          json_t *settings) {
    const sps_name conv = sps_name_of("%s.%d", sequence, index), norm = sps_name_of("%s.%d", sequence, index + 1),
                   relu = sps_name_of("%s.%d", sequence, index + 2);
    sps_builder_node(builder, conv.text, op, json_pack("[s]", input), settings, sps_linear_roles(conv.text, false));
    sps_builder_node(builder, norm.text, "batch_norm", json_pack("[s]", conv.text),
                     json_pack("{sf}", "epsilon", NORM_EPSILON), sps_norm_roles(norm.text));
    sps_builder_node(builder, relu.text, "relu", json_pack("[s]", norm.text), json_object(), json_object());
    return relu;
}

static json_t *conv_settings(int channels, int kernel, int stride, int pad) {
    return json_pack("{si si si si}", "channels", channels, "kernel", kernel, "stride", stride, "pad", pad);
}

typedef struct {
    int blocks, layers[MAX_BLOCKS], strides[MAX_BLOCKS], widths[MAX_BLOCKS];
    int upsamplers, upsample_widths[MAX_BLOCKS + 1];
    double scales[MAX_BLOCKS + 1];
    bool conv_for_no_stride;
} backbone;

static sps_status read_upsamplers(backbone *net, const json_t *section, sps_error *err) {
    json_t *scales = json_object_get(section, "UPSAMPLE_STRIDES");
    if (!scales || json_is_null(scales) || (json_is_array(scales) && json_array_size(scales) == 0))
        return SPS_OK;
    SPS_TRY(sps_json_list(section, "UPSAMPLE_STRIDES", net->blocks, net->blocks + 1, &scales, err));
    net->upsamplers = (int)json_array_size(scales);
    SPS_TRY(sps_json_numbers(scales, "UPSAMPLE_STRIDES", net->upsamplers, net->scales, err));
    for (int i = 0; i < net->upsamplers; i++) {
        const double scale = net->scales[i];
        if (scale < 1.0 / SPS_MAX_KERNEL || scale > SPS_MAX_KERNEL || (scale > 1 && scale != floor(scale)))
            return sps_json_mismatch("UPSAMPLE_STRIDES", scales, "whole numbers up to 16, or their reciprocals", err);
    }
    return sps_json_ints(section, "NUM_UPSAMPLE_FILTERS", net->upsamplers, 0, SPS_MAX_CHANNELS, net->upsample_widths,
                         err);
}

static sps_status read_backbone(backbone *net, const json_t *section, sps_error *err) {
    json_t *list = NULL;
    SPS_TRY(sps_json_choice(section, "NAME", "BaseBEVBackbone", NULL, err));
    SPS_TRY(sps_json_only_keys(
        section,
        "NAME LAYER_NUMS LAYER_STRIDES NUM_FILTERS UPSAMPLE_STRIDES NUM_UPSAMPLE_FILTERS USE_CONV_FOR_NO_STRIDE", err));
    SPS_TRY(sps_json_list(section, "LAYER_NUMS", 1, MAX_BLOCKS, &list, err));
    net->blocks = (int)json_array_size(list);
    SPS_TRY(sps_json_ints(section, "LAYER_NUMS", net->blocks, 0, MAX_BLOCK_LAYERS, net->layers, err));
    SPS_TRY(sps_json_ints(section, "LAYER_STRIDES", net->blocks, 1, SPS_MAX_KERNEL, net->strides, err));
    SPS_TRY(sps_json_ints(section, "NUM_FILTERS", net->blocks, 1, SPS_MAX_CHANNELS, net->widths, err));
    SPS_TRY(sps_openpcdet_flag(section, "USE_CONV_FOR_NO_STRIDE", &net->conv_for_no_stride, err));
    return read_upsamplers(net, section, err);
}

static sps_name add_upsampler(sps_builder *builder, const backbone *net, int index, const char *input, int channels) {
    const sps_name sequence = sps_name_of("backbone_2d.deblocks.%d", index);
    const double scale = net->scales[index];
    if (scale > 1 || (scale == 1 && (!net->conv_for_no_stride || index == net->blocks)))
        return add_layer(builder, input, sequence.text, 0, "upconv2d",
                         json_pack("{si si}", "channels", channels, "stride", (int)scale));
    const int stride = (int)nearbyint(1 / scale);
    return add_layer(builder, input, sequence.text, 0, "conv2d", conv_settings(channels, stride, stride, 0));
}

static int scaled_extent(const backbone *net, int upsampler, int extent) {
    const double scale = upsampler < net->upsamplers ? net->scales[upsampler] : 1;
    return scale >= 1 ? extent * (int)scale : extent / (int)nearbyint(1 / scale);
}

static sps_status find_extents(sps_openpcdet *model, const backbone *net, sps_error *err) {
    for (int axis = 0; axis < 2; axis++) {
        int extent = model->grid[axis];
        for (int block = 0; block < net->blocks; block++) {
            extent = SPS_CEIL_DIV(extent, net->strides[block]);
            const int branch = scaled_extent(net, block, extent);
            if (block > 0 && branch != model->extents[axis])
                return sps_invalid(err,
                                   "POINT_CLOUD_RANGE and VOXEL_SIZE give %d cells along %c, which LAYER_STRIDES and "
                                   "UPSAMPLE_STRIDES turn into branches of %d and %d",
                                   model->grid[axis], "xy"[axis], model -> extents[axis], branch);
            model->extents[axis] = branch;
        }
        model->extents[axis] = scaled_extent(net, net->blocks, model->extents[axis]);
    }
    return SPS_OK;
}

sps_status sps_openpcdet_backbone(sps_openpcdet *model, const json_t *section, sps_error *err) {
    backbone net = {0};
    SPS_TRY(read_backbone(&net, section, err));
    SPS_TRY(find_extents(model, &net, err));
    sps_builder *builder = &model->builder;
    json_t *branches = json_array();
    int joined = 0;
    for (int block = 0; block < net.blocks; block++) {
        const sps_name sequence = sps_name_of("backbone_2d.blocks.%d", block);
        for (int layer = 0; layer <= net.layers[block]; layer++) /* index 0 is the padding module */
            model->last = add_layer(builder, model->last.text, sequence.text, 1 + 3 * layer, "conv2d",
                                    conv_settings(net.widths[block], 3, layer == 0 ? net.strides[block] : 1, 1));
        const sps_name branch = net.upsamplers
                                    ? add_upsampler(builder, &net, block, model->last.text, net.upsample_widths[block])
                                    : model->last;
        sps_builder_append(builder, branches, json_string(branch.text));
        joined += net.upsample_widths[block];
    }
    model->last = sps_name_of(net.upsamplers > net.blocks ? "backbone_2d.joined" : "backbone_2d");
    sps_builder_node(builder, model->last.text, "concat", branches, json_object(), json_object());
    if (net.upsamplers > net.blocks)
        model->last = add_upsampler(builder, &net, net.blocks, model->last.text, joined);
    return SPS_OK;
}
