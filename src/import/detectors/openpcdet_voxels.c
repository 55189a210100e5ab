/* BACKBONE_3D: SECOND's sparse convolutions, plain or with residual blocks. */
#include "import/detectors/openpcdet.h"

enum { FIRST_WIDTH = 16, STAGES = 4, OUTPUT_WIDTH = 128 };

typedef struct {
    sps_detector *model;
    const char *layout;
    bool is_residual, has_bias;
} sparse_net;

/* A layer with as many inputs as outputs looks alike in two layouts, so the first one decides. */
static const char *find_layout(const sps_detector *model) {
    const sps_tensor *first = sps_weights_find(model->tensors, "backbone_3d.conv_input.0.weight");
    if (!first || first->shape.dims[0] == FIRST_WIDTH)
        return "out_zyx_in";
    return first->shape.dims[4] == FIRST_WIDTH ? "zyx_in_out" : "zyx_out_in";
}

static void add_submanifold(const sparse_net *net, sps_layer layer) {
    sps_detector *model = net->model;
    model->last =
        sps_add_layer(model, layer, "sparse_conv", json_pack("[s]", model->last.text),
                      json_pack("{si s[ii] ss}", "channels", model->channels, "kernel", 3, 3, "layout", net->layout));
}

static void add_strided(const sparse_net *net, const char *sequence, int pad_up, bool is_flat) {
    sps_detector *model = net->model;
    const sps_stencil up = {3, 2, pad_up, 1}, across = is_flat ? SPS_POINTWISE : (sps_stencil){3, 2, 1, 1};
    const sps_name voxels = sps_add_step(model, sps_name_of("%s.voxels", sequence), "stride_voxels", model->last,
                                         json_pack("{s[ii] s[ii] s[ii]}", "kernel", up.kernel, across.kernel, "stride",
                                                   up.stride, across.stride, "pad", up.pad, across.pad));
    model->last =
        sps_add_layer(model, sps_layer_at(sequence, 0), "sparse_conv", json_pack("[ss]", model->last.text, voxels.text),
                      json_pack("{si ss}", "channels", model->channels, "layout", net->layout));
    for (int axis = 0; axis < 3; axis++)
        model->grid[axis] = sps_stencil_extent(axis < 2 ? across : up, model->grid[axis]);
}

static void add_residual_block(const sparse_net *net, sps_name block) {
    sps_detector *model = net->model;
    const sps_name input = model->last, sum = sps_name_of("%s.sum", block.text);
    for (int i = 1; i <= 2; i++)
        add_submanifold(net, (sps_layer){sps_name_of("%s.conv%d", block.text, i), sps_name_of("%s.bn%d", block.text, i),
                                         i == 1 ? sps_name_of("%s.relu", block.text) : (sps_name){""}, net->has_bias,
                                         SPS_BACKBONE_EPSILON});
    sps_builder_node(&model->builder, sum.text, "add", json_pack("[ss]", model->last.text, input.text), json_object(),
                     json_object());
    model->last = sps_add_step(model, block, "relu", sum, json_object());
}

static void add_stage(const sparse_net *net, int stage) {
    const bool is_strided = stage > 1;
    net->model->channels = SPS_MIN(FIRST_WIDTH << (stage - 1), net->is_residual ? 128 : 64);
    if (is_strided)
        add_strided(net, sps_name_of("backbone_3d.conv%d.0", stage).text, stage < STAGES, false);
    for (int i = 0; i < (is_strided || net->is_residual ? 2 : 1); i++) {
        const sps_name block = sps_name_of("backbone_3d.conv%d.%d", stage, i + is_strided);
        if (net->is_residual)
            add_residual_block(net, block);
        else
            add_submanifold(net, sps_layer_at(block.text, 0));
    }
}

sps_status sps_openpcdet_sparse_backbone(sps_detector *model, const json_t *section, sps_error *err) {
    int kind = 0, last_pad = 0;
    SPS_TRY(sps_json_choice(section, "NAME", "VoxelBackBone8x VoxelResBackBone8x", &kind, err));
    SPS_TRY(sps_json_only_keys(section, "NAME USE_BIAS last_pad", err));
    SPS_TRY(SPS_OPTIONAL(sps_json_int, section, "last_pad", 0, 0, &last_pad, err));
    if (model->channels == FIRST_WIDTH)
        return sps_unsupported(err, "with %d point features, the layout of the weights cannot be told", FIRST_WIDTH);
    sparse_net net = {model, find_layout(model), .is_residual = kind == 1, .has_bias = true};
    SPS_TRY(sps_read_flag(section, "USE_BIAS", &net.has_bias, err));
    model->channels = FIRST_WIDTH;
    add_submanifold(&net, sps_layer_at("backbone_3d.conv_input", 0));
    for (int stage = 1; stage <= STAGES; stage++)
        add_stage(&net, stage);
    model->channels = OUTPUT_WIDTH;
    add_strided(&net, "backbone_3d.conv_out", last_pad, true);
    return model->grid[2] > 0 ? SPS_OK : sps_invalid(err, "the grid has too few cells along z for its four strides");
}
