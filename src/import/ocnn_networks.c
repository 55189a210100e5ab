/* ocnn's modules and networks as nodes. A module's output has the module's name. */
#include <string.h>

#include "base/arith.h"
#include "import/ocnn.h"
#include "ops/node.h"

enum { MOST_MODULES = 64, MOST_BRANCHES = 4, LAST_DEPTH = 2 };

static bool has_module(const sps_weights *weights, const char *module) {
    const size_t length = strlen(module);
    for (size_t i = 0; i < weights->count; i++)
        if (strncmp(weights->items[i].name, module, length) == 0 && weights->items[i].name[length] == '.')
            return true;
    return false;
}

int sps_ocnn_count(const sps_weights *weights, const char *list) {
    int count = 0;
    while (count < MOST_MODULES && has_module(weights, sps_name_of("%s.%d", list, count).text))
        count++;
    return count;
}

int sps_ocnn_extent(const sps_weights *weights, const char *module, const char *tensor, int axis) {
    const sps_tensor *found = sps_weights_find(weights, sps_name_of("%s.%s", module, tensor).text);
    return found && axis < found->shape.rank ? (int)SPS_MIN(found->shape.dims[axis], INT32_MAX) : 1;
}

static sps_name part(sps_name module, const char *child) {
    return sps_name_of("%s.%s", module.text, child);
}

static sps_name layer(sps_ocnn *model, sps_name name, const char *op, sps_name input, json_t *settings,
                      json_t *weights) {
    sps_builder_node(&model->builder, name.text, op, json_pack("[s]", input.text), settings, weights);
    return name;
}

static sps_name plain(sps_ocnn *model, sps_name name, const char *op, sps_name input) {
    return layer(model, name, op, input, json_object(), json_object());
}

static sps_name join(sps_ocnn *model, sps_name name, const char *op, const sps_name *inputs, int count) {
    if (count == 1)
        return *inputs;
    json_t *names = json_array();
    for (int i = 0; i < count; i++)
        sps_builder_append(&model->builder, names, json_string(inputs[i].text));
    sps_builder_node(&model->builder, name.text, op, names, json_object(), json_object());
    return name;
}

static sps_name normalise(sps_ocnn *model, sps_name module, sps_name input, bool with_relu) {
    const sps_name norm = part(module, "bn");
    const sps_name output = layer(model, with_relu ? norm : module, "batch_norm", input,
                                  json_pack("{sf}", "epsilon", model->epsilon), sps_norm_roles(norm.text));
    return with_relu ? plain(model, module, "relu", output) : output;
}

/* `kind` is "conv" or "deconv". The kernel is 3 at stride 1, and 2 at stride 2. */
static sps_name convolve(sps_ocnn *model, sps_name module, const char *kind, int stride, sps_name input,
                         bool with_relu) {
    const sps_name name = part(module, kind);
    const int kernel = 4 - stride,
              channels = sps_ocnn_extent(model->weights, name.text, "weights", strcmp(kind, "conv") == 0 ? 2 : 1);
    layer(model, name, sps_name_of("octree_%s", kind).text, input,
          json_pack("{si s[iii] si}", "channels", channels, "kernel", kernel, kernel, kernel, "stride", stride),
          json_pack("{ss+}", "weight", name.text, ".weights"));
    return normalise(model, module, name, with_relu);
}

static sps_name conv_bn_relu(sps_ocnn *model, sps_name module, sps_name input) {
    return convolve(model, module, "conv", 1, input, true);
}

static sps_name linear(sps_ocnn *model, sps_name module, sps_name input, bool has_bias) {
    return layer(model, module, "dense", input,
                 json_pack("{si}", "channels", sps_ocnn_extent(model->weights, module.text, "weight", 0)),
                 sps_linear_roles(module.text, has_bias));
}

static sps_name pointwise(sps_ocnn *model, sps_name module, sps_name input, bool with_relu) {
    return normalise(model, module, linear(model, part(module, "conv.linear"), input, false), with_relu);
}

static sps_name fc_bn_relu(sps_ocnn *model, sps_name module, sps_name input) {
    return normalise(model, module, linear(model, part(module, "fc"), input, false), true);
}

static sps_name residual_block(sps_ocnn *model, sps_name block, sps_name input) {
    const bool has_bottleneck = has_module(model->weights, part(block, "conv1x1a").text);
    const sps_name shortcut = part(block, has_bottleneck ? "conv1x1c" : "conv1x1");
    sps_name paths[2];
    if (has_bottleneck) {
        paths[0] = conv_bn_relu(model, part(block, "conv3x3"), pointwise(model, part(block, "conv1x1a"), input, true));
        paths[0] = pointwise(model, part(block, "conv1x1b"), paths[0], false);
    } else {
        paths[0] = convolve(model, part(block, "conv3x3b"), "conv", 1,
                            conv_bn_relu(model, part(block, "conv3x3a"), input), false);
    }
    paths[1] = has_module(model->weights, shortcut.text) ? pointwise(model, shortcut, input, false) : input;
    return plain(model, block, "relu", join(model, part(block, "sum"), "add", paths, 2));
}

static sps_name residual_blocks(sps_ocnn *model, sps_name module, sps_name x) {
    const sps_name list = part(module, "resblks");
    for (int i = 0, count = sps_ocnn_count(model->weights, list.text); i < count; i++)
        x = residual_block(model, sps_name_of("%s.%d", list.text, i), x);
    return x;
}

/* Each step is `op`, one level up or down. */
static sps_name move_levels(sps_ocnn *model, sps_name module, const char *op, int steps, sps_name x) {
    for (int i = 0; i < SPS_MIN(steps, SPS_MAX_OCTREE_DEPTH); i++)
        x = layer(model, sps_name_of("%s.%d", module.text, i), op, x,
                  strstr(op, "pool") ? json_object() : json_pack("{ss}", "method", "nearest"), json_object());
    return x;
}

static sps_name pool(sps_ocnn *model, const char *list, int index, sps_name x) {
    return plain(model, sps_name_of("%s.%d", list, index), "octree_max_pool", x);
}

static void label_points(sps_ocnn *model, sps_name x) {
    x = layer(model, sps_name_of("octree_interp"), "octree_interpolate", x,
              json_pack("{ss sb}", "method", model->interp, "wrap", true), json_object());
    linear(model, sps_name_of("header.1.linear"), pointwise(model, sps_name_of("header.0"), x, true), true);
}

static void lenet(sps_ocnn *model, sps_name x) {
    for (int i = 0, stages = sps_ocnn_count(model->weights, "convs"); i < stages; i++)
        x = pool(model, "pools", i, conv_bn_relu(model, sps_name_of("convs.%d", i), x));
    x = plain(model, sps_name_of("octree2voxel"), "octree_voxels", x);
    linear(model, sps_name_of("header.3"), fc_bn_relu(model, sps_name_of("header.1"), x), true);
}

static void resnet(sps_ocnn *model, sps_name x) {
    x = plain(model, sps_name_of("pool1"), "octree_max_pool", conv_bn_relu(model, sps_name_of("conv1"), x));
    for (int i = 0, stages = sps_ocnn_count(model->weights, "resblocks"); i < stages; i++)
        x = pool(model, "pools", i, residual_blocks(model, sps_name_of("resblocks.%d", i), x));
    x = plain(model, sps_name_of("global_pool"), "octree_global_pool", x);
    linear(model, sps_name_of("header.2"), fc_bn_relu(model, sps_name_of("header.0"), x), true);
}

static void segnet(sps_ocnn *model, sps_name x) {
    const int stages = sps_ocnn_count(model->weights, "convs");
    for (int i = 0; i < stages; i++)
        x = pool(model, "pools", i, conv_bn_relu(model, sps_name_of("convs.%d", i), x));
    x = conv_bn_relu(model, sps_name_of("bottleneck"), x);
    for (int i = 0; i < stages; i++) {
        x = join(model, sps_name_of("unpools.%d", i), "octree_unpool",
                 (sps_name[]){x, sps_name_of("convs.%d", stages - 1 - i)}, 2);
        x = conv_bn_relu(model, sps_name_of("deconvs.%d", i), x);
    }
    label_points(model, x);
}

static void unet(sps_ocnn *model, sps_name x) {
    const int down = sps_ocnn_count(model->weights, "downsample"),
              up = SPS_MIN(sps_ocnn_count(model->weights, "upsample"), down);
    sps_name skips[MOST_MODULES];
    x = conv_bn_relu(model, sps_name_of("conv1"), x);
    for (int i = 0; i < down; i++) {
        skips[i] = x;
        x = residual_blocks(model, sps_name_of("encoder.%d", i),
                            convolve(model, sps_name_of("downsample.%d", i), "conv", 2, x, true));
    }
    for (int i = 0; i < up; i++) {
        const sps_name both[] = {skips[down - 1 - i],
                                 convolve(model, sps_name_of("upsample.%d", i), "deconv", 2, x, true)};
        x = residual_blocks(model, sps_name_of("decoder.%d", i),
                            join(model, sps_name_of("skip.%d", i), "concat", both, 2));
    }
    label_points(model, x);
}

/* The layer that changes the width stands on the coarser of the two levels. */
static sps_name cross_branches(sps_ocnn *model, sps_name module, int from, int to, sps_name x) {
    x = move_levels(model, part(module, "maxpool"), "octree_max_pool", to - from, x);
    if (has_module(model->weights, module.text))
        x = pointwise(model, part(module, "conv1x1"), x, true);
    return move_levels(model, part(module, "upsample"), "octree_upsample", from - to, x);
}

static void mix_branches(sps_ocnn *model, int stage, sps_name *branches) {
    sps_name sources[MOST_BRANCHES], paths[MOST_BRANCHES];
    memcpy(sources, branches, sizeof sources);
    for (int to = 0; to < stage + 2; to++) {
        for (int from = 0; from <= stage; from++)
            paths[from] =
                cross_branches(model, sps_name_of("transitions.%d.trans_func.%d", stage, from * (stage + 2) + to), from,
                               to, sources[from]);
        branches[to] = join(model, sps_name_of("transitions.%d.sum.%d", stage, to), "add", paths, stage + 1);
    }
}

static void hrnet(sps_ocnn *model, sps_name x) {
    const int stages = SPS_MIN(sps_ocnn_count(model->weights, "branches"), MOST_BRANCHES);
    x = pool(model, "front.maxpool", 0, conv_bn_relu(model, sps_name_of("front.conv.0"), x));
    sps_name branches[MOST_BRANCHES] = {conv_bn_relu(model, sps_name_of("front.conv.1"), x)};
    for (int stage = 0; stage < stages; stage++) {
        for (int i = 0; i <= stage; i++)
            branches[i] = residual_blocks(model, sps_name_of("branches.%d.resblocks.%d", stage, i), branches[i]);
        if (stage + 1 < stages)
            mix_branches(model, stage, branches);
    }
    for (int i = 0; i < stages; i++)
        branches[i] = move_levels(model, sps_name_of("cls_header.pool.%d", i), "octree_max_pool",
                                  model->depth - 1 - i - LAST_DEPTH, branches[i]);
    x = pointwise(model, sps_name_of("cls_header.conv1x1"),
                  join(model, sps_name_of("cls_header.joined"), "concat", branches, stages), true);
    linear(model, sps_name_of("cls_header.header.1"),
           plain(model, sps_name_of("cls_header.global_pool"), "octree_global_pool", x), true);
}

const sps_ocnn_network *sps_ocnn_network_of(const sps_weights *weights) {
    static const sps_ocnn_network NETWORKS[] = {
        {"segnet", "bottleneck.conv.weights", "convs.0", "convs", 0, true, false, segnet},
        {"lenet", "convs.0.conv.weights", "convs.0", "convs", 0, false, true, lenet},
        {"resnet", "header.0.fc.weight", "conv1", "resblocks", 1, false, false, resnet},
        {"hrnet", "cls_header.header.1.weight", "front.conv.0", "branches", 0, false, false, hrnet},
        {"unet", "encoder.0.resblks.0.conv3x3a.conv.weights", "conv1", NULL, 0, true, false, unet},
        {"unet", "encoder.0.resblks.0.conv3x3.conv.weights", "conv1", NULL, 0, true, false, unet},
    };
    for (int i = 0; i < SPS_COUNT(NETWORKS); i++)
        if (sps_weights_find(weights, NETWORKS[i].sign))
            return &NETWORKS[i];
    return NULL;
}
