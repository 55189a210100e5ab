/* Caffe's layers as nodes. */
#include <ctype.h>

#include "base/arith.h"
#include "import/caffe.h"
#include "ops/node.h"

/* What a name of Caffe's stands for at the moment. */
typedef struct {
    sps_name node; /* empty for labels */
    int depth;
    sps_value_kind kind;
} blob;

typedef struct {
    sps_caffe *model;
    const Caffe__Layer *layer;
    sps_name name;
    blob in, out;
    json_t *roles;
} step;

static sps_status find_blob(const sps_caffe *model, const char *name, blob *found, sps_error *err) {
    const char *node = NULL;
    int kind = 0;
    if (json_unpack(json_object_get(model->blobs, name), "[sii]", &node, &found->depth, &kind) != 0)
        return sps_invalid(err, "no earlier layer gives %s", name);
    found->node = sps_name_of("%s", node);
    found->kind = (sps_value_kind)kind;
    return SPS_OK;
}

static void name_blob(sps_caffe *model, const char *name, const blob *value) {
    model->builder.failed |=
        json_object_set_new_nocheck(model->blobs, name,
                                    json_pack("[sii]", value->node.text, value->depth, (int)value->kind)) != 0;
}

static sps_status emit(step *at, const char *op, json_t *settings) {
    json_t *inputs = json_array();
    blob input;
    for (size_t i = 0; i < at->layer->n_bottoms && find_blob(at->model, at->layer->bottoms[i], &input, NULL) == SPS_OK;
         i++)
        sps_builder_append(&at->model->builder, inputs, json_string(input.node.text));
    sps_builder_node(&at->model->builder, at->name.text, op, inputs, settings, json_incref(at->roles));
    at->out.node = at->name;
    return SPS_OK;
}

static sps_status read_blob(const step *at, size_t index, sps_dims *dims, const char *pattern, sps_tensor *tensor,
                            sps_error *err) {
    const Caffe__Blob *stored = index < at->layer->n_blobs ? at->layer->blobs[index] : NULL;
    if (!stored || !stored->shape || stored->shape->n_dims > SPS_MAX_RANK)
        return sps_invalid(err, "its weights are missing; a .caffemodel is needed, as Caffe has saved it since 2015");
    sps_shape shape = {(int)stored->shape->n_dims};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = SPS_MAX(stored->shape->dims[axis], 0);
    if (stored->n_values == 0 || sps_shape_count(shape) != (int64_t)stored->n_values)
        return sps_invalid(err, "its weights have %zu float values, which is not what their shape says",
                           stored->n_values);
    *tensor = sps_tensor_view(stored->values, SPS_F32, shape);
    return sps_check_shape(dims, "weights", shape, pattern, err);
}

static sps_status add_weight(const step *at, const char *role, const sps_tensor *tensor, sps_error *err) {
    const sps_name name = sps_name_of("%s.%s", at->name.text, role);
    sps_builder_merge(&at->model->builder, at->roles, json_pack("{ss}", role, name.text));
    return sps_weights_add_copy(at->model->weights, name.text, tensor, err);
}

static sps_status add_constant(const step *at, const char *role, float value, int64_t count, sps_error *err) {
    return add_weight(at, role, &(sps_tensor){&value, SPS_F32, .shape = SPS_SHAPE(count)}, err);
}

static sps_status add_bias(const step *at, const char *role, sps_dims *dims, sps_error *err) {
    sps_tensor bias;
    SPS_TRY(read_blob(at, 1, dims, "out", &bias, err));
    return add_weight(at, role, &bias, err);
}

static sps_status refuse_unless(bool is_usual, const char *setting, sps_error *err) {
    return is_usual ? SPS_OK : sps_unsupported(err, "its %s is not implemented", setting);
}

static sps_status check_all(const uint32_t *values, size_t count, uint32_t usual, const char *setting, sps_error *err) {
    for (size_t i = 0; i < count; i++)
        SPS_TRY(refuse_unless(values[i] == usual, setting, err));
    return SPS_OK;
}

static sps_status check_convolution(const Caffe__Convolution *settings, uint32_t kernel, sps_error *err) {
    if (!settings)
        return SPS_OK;
    SPS_TRY(check_all(settings->kernel_size, settings->n_kernel_size, kernel, "kernel_size", err));
    SPS_TRY(check_all(settings->stride, settings->n_stride, 1, "stride", err));
    SPS_TRY(check_all(settings->pad, settings->n_pad, 0, "pad", err));
    SPS_TRY(check_all(settings->dilation, settings->n_dilation, 1, "dilation", err));
    SPS_TRY(refuse_unless(settings->stride_h == 1 && settings->stride_w == 1, "stride", err));
    SPS_TRY(refuse_unless(settings->pad_h == 0 && settings->pad_w == 0, "pad", err));
    return refuse_unless(settings->group == 1, "group", err);
}

static sps_status features(step *at, sps_error *err) {
    const Caffe__Octree *settings = at->layer->octree;
    const uint32_t channels = settings ? settings->signal_channel : 3;
    const bool is_property = strcmp(at->layer->type, "OctreeProperty") == 0;
    at->out = (blob){.depth = settings && settings->has_curr_depth ? (int)SPS_MIN(settings->curr_depth, 99)
                                                                   : at->model->depth,
                     .kind = SPS_VALUE_NODES};
    if (is_property && settings && strcmp(settings->content_flag, "label") == 0)
        return SPS_OK;
    SPS_TRY(refuse_unless(!is_property || (settings && strcmp(settings->content_flag, "feature") == 0), "content_flag",
                          err));
    SPS_TRY(refuse_unless(channels == 3 || channels == 4, "signal_channel", err));
    return emit(at, "octree_features",
                json_pack("{ss ss si sb si}", "features", channels == 3 ? "N" : "ND", "convention", "o-cnn", "depth",
                          at->out.depth, "occupied", false, "channels", (int)channels));
}

static sps_status octree_conv(step *at, sps_error *err) {
    sps_dims dims = {0};
    sps_tensor stored, weight;
    SPS_TRY(check_convolution(at->layer->convolution, 3, err));
    SPS_TRY(read_blob(at, 0, &dims, "out, in, 27, 1", &stored, err));
    stored.shape.rank = 3;
    SPS_TRY(sps_tensor_transpose(&stored, (const int[]){2, 1, 0}, &weight, err));
    SPS_TRY(add_weight(at, "weight", &weight, err));
    if (at->layer->n_blobs > 1)
        SPS_TRY(add_bias(at, "bias", &dims, err));
    return emit(at, "octree_conv",
                json_pack("{sI s[iii]}", "channels", (json_int_t)sps_dim(&dims, "out"), "kernel", 3, 3, 3));
}

/* Caffe flattens a volume with its channels first, and the operator with them last. */
static sps_status dense(step *at, sps_error *err) {
    const Caffe__InnerProduct *settings = at->layer->inner_product;
    const bool is_pointwise = strcmp(at->layer->type, "Convolution") == 0;
    const int64_t voxels =
        at->in.kind == SPS_VALUE_VOXELS ? INT64_C(1) << 3 * SPS_MIN(SPS_MAX(at->in.depth, 0), SPS_MAX_OCTREE_DEPTH) : 1;
    sps_dims dims = {0};
    sps_tensor stored, turned, copy;
    SPS_TRY(check_convolution(at->layer->convolution, 1, err));
    SPS_TRY(refuse_unless(!settings || (settings->axis == 1 && !settings->transpose), "axis or transpose", err));
    SPS_TRY(refuse_unless(is_pointwise == (at->in.kind == SPS_VALUE_NODES), "use on this input", err));
    SPS_TRY(read_blob(at, 0, &dims, is_pointwise ? "out, in, 1, 1" : "out, in", &stored, err));
    const int64_t out = sps_dim(&dims, "out"), channels = sps_dim(&dims, "in") / voxels;
    SPS_TRY(refuse_unless(channels * voxels == sps_dim(&dims, "in"), "input's size", err));
    stored = sps_tensor_view(stored.data, SPS_F32, SPS_SHAPE(out, channels, voxels));
    SPS_TRY(sps_tensor_transpose(&stored, (const int[]){0, 2, 1}, &turned, err));
    copy = sps_tensor_view(sps_arena_reserve(at->model->arena, (size_t)(out * channels * voxels), sizeof(float)),
                           SPS_F32, turned.shape);
    SPS_TRY(SPS_ALLOCATED(copy.data, err));
    SPS_TRY(sps_tensor_copy(&copy, &turned, 1, err));
    copy = sps_tensor_view(copy.data, SPS_F32, SPS_SHAPE(out, channels * voxels));
    SPS_TRY(add_weight(at, "weight", &copy, err));
    if (at->layer->n_blobs > 1)
        SPS_TRY(add_bias(at, "bias", &dims, err));
    at->out.kind = is_pointwise ? SPS_VALUE_NODES : SPS_VALUE_SAMPLES;
    return emit(at, "dense", json_pack("{sI}", "channels", (json_int_t)out));
}

/* Its mean and variance are sums, to be divided by its third blob. */
static sps_status batch_norm(step *at, sps_error *err) {
    const Caffe__BatchNorm *settings = at->layer->batch_norm;
    sps_dims dims = {0};
    sps_tensor factor, sums;
    SPS_TRY(refuse_unless(!settings || settings->use_global_stats, "use_global_stats: false", err));
    SPS_TRY(refuse_unless(!settings || (settings->eps >= 0 && settings->eps <= 1), "eps", err));
    SPS_TRY(read_blob(at, 2, &dims, "1", &factor, err));
    const float divisor = *(const float *)factor.data;
    for (size_t index = 0; index < 2; index++) {
        SPS_TRY(read_blob(at, index, &dims, "out", &sums, err));
        for (float *value = sums.data; value < (float *)sums.data + sums.shape.dims[0]; value++)
            *value = divisor == 0 ? 0 : *value / divisor;
        SPS_TRY(add_weight(at, index ? "norm_variance" : "norm_mean", &sums, err));
    }
    SPS_TRY(add_constant(at, "norm_scale", 1, sps_dim(&dims, "out"), err));
    SPS_TRY(add_constant(at, "norm_shift", 0, sps_dim(&dims, "out"), err));
    return emit(at, "batch_norm", json_pack("{sf}", "epsilon", settings ? settings->eps : 1e-5));
}

static sps_status scale(step *at, sps_error *err) {
    sps_dims dims = {0};
    sps_tensor factors;
    SPS_TRY(refuse_unless(!at->layer->scale || at->layer->scale->axis == 1, "axis", err));
    SPS_TRY(read_blob(at, 0, &dims, "out", &factors, err));
    SPS_TRY(add_weight(at, "norm_scale", &factors, err));
    SPS_TRY(at->layer->n_blobs > 1 ? add_bias(at, "norm_shift", &dims, err)
                                   : add_constant(at, "norm_shift", 0, sps_dim(&dims, "out"), err));
    SPS_TRY(add_constant(at, "norm_mean", 0, sps_dim(&dims, "out"), err));
    SPS_TRY(add_constant(at, "norm_variance", 1, sps_dim(&dims, "out"), err));
    return emit(at, "batch_norm", json_pack("{si}", "epsilon", 0));
}

static sps_status relu(step *at, sps_error *err) {
    SPS_TRY(refuse_unless(!at->layer->relu || at->layer->relu->negative_slope == 0, "negative_slope", err));
    return emit(at, "relu", json_object());
}

static sps_status eltwise(step *at, sps_error *err) {
    enum { SUM = 1, MAX = 2 };
    const Caffe__Eltwise *settings = at->layer->eltwise;
    const uint32_t operation = settings ? settings->operation : SUM;
    SPS_TRY(refuse_unless(operation == SUM || operation == MAX, "operation", err));
    SPS_TRY(refuse_unless(!settings || settings->n_coeff == 0, "coeff", err));
    return emit(at, operation == SUM ? "add" : "maximum", json_object());
}

static sps_status pool(step *at, sps_error *err) {
    (void)err;
    at->out.depth--;
    return emit(at, "octree_max_pool", json_object());
}

static sps_status unpool(step *at, sps_error *err) {
    (void)err;
    at->out.depth++;
    return emit(at, "octree_unpool", json_object());
}

static sps_status voxels(step *at, sps_error *err) {
    (void)err;
    at->out.kind = SPS_VALUE_VOXELS;
    return emit(at, "octree_voxels", json_object());
}

static sps_status pass_on(step *at, sps_error *err) {
    (void)at, (void)err;
    return SPS_OK;
}

static sps_status judge(step *at, sps_error *err) {
    SPS_TRY(
        refuse_unless(!at->model->output || strcmp(at->model->output, at->in.node.text) == 0, "second output", err));
    return SPS_ALLOCATED(at->model->output = sps_arena_format(at->model->arena, "%s", at->in.node.text), err);
}

static sps_status translate(step *at, sps_error *err) {
    static const struct {
        const char *types;
        sps_status (*translate)(step *at, sps_error *err);
    } LAYERS[] = {{"OctreeDataBase OctreeProperty", features},
                  {"OctreeConv", octree_conv},
                  {"InnerProduct Convolution", dense},
                  {"BatchNorm", batch_norm},
                  {"Scale", scale},
                  {"ReLU", relu},
                  {"Eltwise", eltwise},
                  {"OctreePooling", pool},
                  {"OctreeUnpooling", unpool},
                  {"Octree2FullVoxel", voxels},
                  {"Split Dropout", pass_on},
                  {"SoftmaxWithLoss Softmax Accuracy ArgMax", judge}};
    const Caffe__Layer *layer = at->layer;
    for (size_t i = layer->n_bottoms; i-- > 0;)
        SPS_TRY(find_blob(at->model, layer->bottoms[i], &at->in, err));
    at->out = at->in;
    SPS_TRY(refuse_unless(!layer->octree || layer->octree->auto_pad, "auto_pad: false", err));
    if (layer->n_bottoms && layer->octree && layer->octree->has_curr_depth &&
        (int64_t)layer->octree->curr_depth != at->in.depth)
        return sps_invalid(err, "curr_depth: got %u, but its input has depth %d", layer->octree->curr_depth,
                           at->in.depth);
    for (int i = 0; i < SPS_COUNT(LAYERS); i++)
        if (sps_word_index(LAYERS[i].types, layer->type) >= 0)
            return LAYERS[i].translate(at, err);
    return sps_unsupported(err, "the layer type %s is not implemented", layer->type);
}

sps_status sps_caffe_add_layer(sps_caffe *model, const Caffe__Layer *layer, sps_error *err) {
    step at = {model, layer, sps_name_of("%.72s", layer->name), .roles = json_object()};
    for (char *c = at.name.text; *c; c++)
        if (!isascii(*c) || *c == '/')
            *c = '_';
    const sps_status status = translate(&at, err);
    json_decref(at.roles);
    /* A pool's second top is its mask, for which its input stands. A data layer's is the labels. */
    for (size_t i = 0; i < layer->n_tops; i++)
        name_blob(model, layer->tops[i], i == 0 ? &at.out : &at.in);
    if (at.out.node.text[0])
        name_blob(model, "", &at.out);
    return status;
}

sps_status sps_caffe_finish(sps_caffe *model, bool *segments, sps_error *err) {
    blob last;
    if (find_blob(model, "", &last, NULL) != SPS_OK)
        return sps_invalid(err, "has no layer that reads an octree");
    const json_t *final = json_array_get(model->builder.nodes, json_array_size(model->builder.nodes) - 1);
    const char *name = json_string_value(json_object_get(final, "name"));
    if (name && strcmp(name, model->output ? model->output : last.node.text) != 0)
        return sps_unsupported(err, "its output is not its last layer's, %s", name);
    *segments = last.kind == SPS_VALUE_NODES;
    if (*segments)
        sps_builder_node(&model->builder, "labels of the points", "octree_interpolate",
                         json_pack("[s]", last.node.text), json_pack("{ss}", "method", "nearest"), json_object());
    return SPS_OK;
}
