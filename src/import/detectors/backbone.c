/* Blocks of 3x3 convolutions, each resampled to one size, and joined. */
#include <math.h>

#include "import/detectors/parts.h"
#include "ops/convolution.h"

enum { MAX_BLOCK_LAYERS = 64 };

typedef struct {
    int blocks, layers[SPS_MAX_BLOCKS], strides[SPS_MAX_BLOCKS], widths[SPS_MAX_BLOCKS];
    int upsamplers, upsample_widths[SPS_MAX_BLOCKS + 1];
    double scales[SPS_MAX_BLOCKS + 1];
    bool conv_for_no_stride;
    const sps_backbone_names *names;
} backbone;

static sps_status read_upsamplers(backbone *net, const json_t *section, sps_error *err) {
    json_t *scales = json_object_get(section, net->names->upsample_strides);
    if (!scales || json_is_null(scales) || (json_is_array(scales) && json_array_size(scales) == 0))
        return SPS_OK;
    SPS_TRY(sps_json_list(section, net->names->upsample_strides, net->blocks, net->blocks + 1, &scales, err));
    net->upsamplers = (int)json_array_size(scales);
    SPS_TRY(sps_json_numbers(scales, net->names->upsample_strides, net->upsamplers, net->scales, err));
    for (int i = 0; i < net->upsamplers; i++) {
        const double scale = net->scales[i];
        if (scale < 1.0 / SPS_MAX_KERNEL || scale > SPS_MAX_KERNEL || (scale > 1 && scale != floor(scale)))
            return sps_json_mismatch(net->names->upsample_strides, scales,
                                     "whole numbers up to 16, or their reciprocals", err);
    }
    return sps_json_ints(section, net->names->upsample_widths, net->upsamplers, 0, SPS_MAX_CHANNELS,
                         net->upsample_widths, err);
}

static sps_status read_backbone(backbone *net, const json_t *section, sps_error *err) {
    json_t *list = NULL;
    SPS_TRY(sps_json_list(section, net->names->layers, 1, SPS_MAX_BLOCKS, &list, err));
    net->blocks = (int)json_array_size(list);
    SPS_TRY(sps_json_ints(section, net->names->layers, net->blocks, 0, MAX_BLOCK_LAYERS, net->layers, err));
    SPS_TRY(sps_json_ints(section, net->names->strides, net->blocks, 1, SPS_MAX_KERNEL, net->strides, err));
    SPS_TRY(sps_json_ints(section, net->names->widths, net->blocks, 1, SPS_MAX_CHANNELS, net->widths, err));
    SPS_TRY(sps_read_flag(section, net->names->conv_for_no_stride, &net->conv_for_no_stride, err));
    return read_upsamplers(net, section, err);
}

static sps_name add_upsampler(sps_detector *model, const backbone *net, int index, int channels) {
    const sps_layer layer =
        sps_layer_at(sps_name_of("%s%d", net->names->upsampler, net->names->first_number + index).text, 0);
    const double scale = net->scales[index];
    json_t *inputs = json_pack("[s]", model->last.text);
    if (scale > 1 || (scale == 1 && (!net->conv_for_no_stride || index == net->blocks)))
        return sps_add_layer(model, layer, "upconv2d", inputs,
                             json_pack("{si si}", "channels", channels, "stride", (int)scale));
    const int stride = (int)nearbyint(1 / scale);
    return sps_add_layer(model, layer, "conv2d", inputs, sps_conv_settings(channels, stride, stride, 0));
}

static int scaled_extent(const backbone *net, int upsampler, int extent) {
    const double scale = upsampler < net->upsamplers ? net->scales[upsampler] : 1;
    return scale >= 1 ? extent * (int)scale : extent / (int)nearbyint(1 / scale);
}

static sps_status find_extents(sps_detector *model, const backbone *net, sps_error *err) {
    for (int axis = 0; axis < 2; axis++) {
        int extent = model->grid[axis];
        for (int block = 0; block < net->blocks; block++) {
            extent = SPS_CEIL_DIV(extent, net->strides[block]);
            const int branch = scaled_extent(net, block, extent);
            if (block > 0 && branch != model->extents[axis])
                return sps_invalid(err,
                                   "the range and the cell size give %d cells along %c, which %s and %s turn into "
                                   "branches of %d and %d",
                                   model->grid[axis], axis ? 'y' : 'x', net->names->strides,
                                   net->names->upsample_strides, model->extents[axis], branch);
            model->extents[axis] = branch;
        }
        model->extents[axis] = scaled_extent(net, net->blocks, model->extents[axis]);
    }
    return SPS_OK;
}

sps_status sps_add_backbone(sps_detector *model, const json_t *section, const sps_backbone_names *names,
                            sps_error *err) {
    backbone net = {.names = names};
    SPS_TRY(read_backbone(&net, section, err));
    SPS_TRY(find_extents(model, &net, err));
    json_t *branches = json_array();
    int joined = 0;
    for (int block = 0; block < net.blocks; block++) {
        const sps_name sequence = sps_name_of("%s%d", names->block, names->first_number + block);
        for (int layer = 0; layer <= net.layers[block]; layer++)
            model->last =
                sps_add_layer(model, sps_layer_at(sequence.text, names->first_conv + 3 * layer), "conv2d",
                              json_pack("[s]", model->last.text),
                              sps_conv_settings(net.widths[block], 3, layer == 0 ? net.strides[block] : 1, 1));
        const sps_name branch =
            net.upsamplers ? add_upsampler(model, &net, block, net.upsample_widths[block]) : model->last;
        sps_builder_append(&model->builder, branches, json_string(branch.text));
        joined += net.upsample_widths[block];
    }
    model->last = sps_name_of("%s%s", names->output, net.upsamplers > net.blocks ? ".joined" : "");
    sps_builder_node(&model->builder, model->last.text, "concat", branches, json_object(), json_object());
    if (net.upsamplers > net.blocks)
        model->last = add_upsampler(model, &net, net.blocks, joined);
    return SPS_OK;
}
