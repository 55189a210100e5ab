#include "support/random_model.h"

#include <stdio.h>

#define AT(stage, c, y, x) (stage)->values[((ptrdiff_t)(c) * (stage)->height + (y)) * (stage)->width + (x)]

enum { MAX_POINTS = 4, FEATURES = 10 };
static const double PILLAR = 0.5, LEFT = -3, BOTTOM = -5;

typedef struct {
    random_model *made;
    json_t *nodes;
    sps_weights weights;
} builder;

static const float *add_weight(builder *b, json_t *roles, const char *role, sps_shape shape, double min, double max) {
    char name[16];
    snprintf(name, sizeof name, "w%zu", b->weights.count);
    const sps_tensor tensor = sps_tensor_view(random_floats(sps_shape_count(shape), min, max), SPS_F32, shape);
    assert_ok(sps_weights_add_copy(&b->weights, name, &tensor, &err));
    json_object_set_new(roles, role, json_string(name));
    return tensor.data;
}

static void add_node(builder *b, const char *name, const char *op, json_t *inputs, json_t *settings, json_t *roles) {
    json_array_append_new(b->nodes, json_pack("{ss ss so so* so*}", "name", name, "op", op, "inputs", inputs,
                                              "settings", settings, "weights", roles));
}

static dense_stage *new_stage(builder *b, const char *name, int channels, int height, int width) {
    dense_stage *stage = &b->made->stages[b->made->stage_count++];
    *stage = (dense_stage){"", channels, height, width, scratch((int64_t)channels * height * width, sizeof(double))};
    snprintf(stage->name, sizeof stage->name, "n%d", b->made->stage_count);
    if (name)
        snprintf(stage->name, sizeof stage->name, "%s", name);
    return stage;
}

/* A few clusters, which leave empty space between them, and a point in one corner. No point is near a cell's edge. */
static void scatter_points(random_model *made, int height, int width) {
    made->point_count = 120;
    made->points = scratch(made->point_count, sizeof(float[4]));
    int y = 0, x = 0;
    for (int i = 0; i < made->point_count; i++) {
        if (i % 40 == 0) {
            y = random_int(0, height - 1);
            x = random_int(0, width - 1);
        }
        const int row = i == 0 ? random_int(0, 1) * (height - 1) : y + random_int(-1, 2);
        const int column = i == 0 ? random_int(0, 1) * (width - 1) : x + random_int(-2, 1);
        float *point = made->points + 4L * i;
        point[0] = (float)(LEFT + PILLAR * (column + random_real(0.1, 0.9)));
        point[1] = (float)(BOTTOM + PILLAR * (row + random_real(0.1, 0.9)));
        point[2] = (float)random_real(-1.9, 1.9);
        point[3] = (float)random_real(0, 1);
    }
}

static void encode_pillar(const random_model *made, dense_stage *out, int y, int x, const float *weight,
                          const float *bias) {
    const float *points[MAX_POINTS];
    int count = 0;
    for (const float *p = made->points; p < made->points + 4L * made->point_count && count < MAX_POINTS; p += 4)
        if (floor((p[0] - LEFT) / PILLAR) == x && floor((p[1] - BOTTOM) / PILLAR) == y)
            points[count++] = p;
    const double center[3] = {LEFT + PILLAR * (x + 0.5), BOTTOM + PILLAR * (y + 0.5), 0};
    for (int slot = 0; slot < MAX_POINTS && count > 0; slot++) {
        double features[FEATURES] = {0};
        for (int axis = 0; axis < 3 && slot < count; axis++) {
            features[axis] = features[4 + axis] = points[slot][axis];
            for (int i = 0; i < count; i++)
                features[4 + axis] -= (double)points[i][axis] / count;
            features[7 + axis] = points[slot][axis] - center[axis];
            features[3] = points[slot][3];
        }
        for (int c = 0; c < out->channels; c++) {
            double sum = bias[c];
            for (int f = 0; f < FEATURES; f++)
                sum += weight[c * FEATURES + f] * features[f];
            AT(out, c, y, x) = fmax(AT(out, c, y, x), sum);
        }
    }
}

static const dense_stage *encoder(builder *b, int channels, int height, int width) {
    add_node(b, "pillars", "pillarize", json_array(),
             json_pack("{s[ffiffi] s[ffi] sb si si si}", "range", LEFT, BOTTOM, -2, LEFT + PILLAR * width,
                       BOTTOM + PILLAR * height, 2, "size", PILLAR, PILLAR, 4, "clip_to_range", 1, "features", 4,
                       "max_points", MAX_POINTS, "max_pillars", 200),
             NULL);
    json_t *roles = json_object();
    const float *weight = add_weight(b, roles, "weight", SPS_SHAPE(channels, FEATURES), -0.2, 0.2);
    const float *bias = add_weight(b, roles, "bias", SPS_SHAPE(channels), -1, 1);
    dense_stage *out = new_stage(b, "encoder", channels, height, width);
    add_node(b, out->name, "pillar_encoder", json_pack("[s]", "pillars"),
             json_pack("{s[ssss] s[{si so}]}", "describe", "xyz", "extra", "from_mean", "from_center", "layers",
                       "channels", channels, "weights", roles),
             NULL);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            encode_pillar(b->made, out, y, x, weight, bias);
    return out;
}

static const dense_stage *conv(builder *b, const char *name, const dense_stage *in, int channels, int kernel,
                               int stride, int pad) {
    json_t *roles = json_object();
    const double bound = sqrt(4.0 / (in->channels * kernel * kernel));
    const float *weight =
        add_weight(b, roles, "weight", SPS_SHAPE(channels, in->channels, kernel, kernel), -bound, bound);
    const float *bias = add_weight(b, roles, "bias", SPS_SHAPE(channels), -0.5, 0.5);
    dense_stage *out = new_stage(b, name, channels, (in->height + 2 * pad - kernel) / stride + 1,
                                 (in->width + 2 * pad - kernel) / stride + 1);
    add_node(b, out->name, "conv2d", json_pack("[s]", in->name),
             json_pack("{si si si si}", "channels", channels, "kernel", kernel, "stride", stride, "pad", pad), roles);
    for (int cell = 0; cell < out->height * out->width; cell++) {
        const int y = cell / out->width, x = cell % out->width;
        for (int c = 0; c < channels; c++) {
            double sum = bias[c];
            for (int tap = 0; tap < kernel * kernel; tap++) {
                const int in_y = y * stride - pad + tap / kernel, in_x = x * stride - pad + tap % kernel;
                for (int k = 0; k < in->channels && in_y >= 0 && in_y < in->height && in_x >= 0 && in_x < in->width;
                     k++)
                    sum += weight[(c * in->channels + k) * kernel * kernel + tap] * AT(in, k, in_y, in_x);
            }
            AT(out, c, y, x) = sum;
        }
    }
    return out;
}

static const dense_stage *upconv(builder *b, const dense_stage *in, int channels, int stride) {
    json_t *roles = json_object();
    const double bound = sqrt(4.0 / in->channels);
    const float *weight =
        add_weight(b, roles, "weight", SPS_SHAPE(in->channels, channels, stride, stride), -bound, bound);
    dense_stage *out = new_stage(b, NULL, channels, in->height * stride, in->width * stride);
    add_node(b, out->name, "upconv2d", json_pack("[s]", in->name),
             json_pack("{si si}", "channels", channels, "stride", stride), roles);
    for (int c = 0; c < channels; c++)
        for (int y = 0; y < out->height; y++)
            for (int x = 0; x < out->width; x++)
                for (int k = 0; k < in->channels; k++)
                    AT(out, c, y, x) += weight[((k * channels + c) * stride + y % stride) * stride + x % stride] *
                                        AT(in, k, y / stride, x / stride);
    return out;
}

static const dense_stage *norm(builder *b, const dense_stage *in) {
    json_t *roles = json_object();
    const float *scale = add_weight(b, roles, "norm_scale", SPS_SHAPE(in->channels), -1.5, 1.5);
    const float *shift = add_weight(b, roles, "norm_shift", SPS_SHAPE(in->channels), -1, 1);
    const float *mean = add_weight(b, roles, "norm_mean", SPS_SHAPE(in->channels), -0.5, 0.5);
    const float *variance = add_weight(b, roles, "norm_variance", SPS_SHAPE(in->channels), 0.5, 1.5);
    dense_stage *out = new_stage(b, NULL, in->channels, in->height, in->width);
    add_node(b, out->name, "batch_norm", json_pack("[s]", in->name), json_pack("{sf}", "epsilon", 0.01), roles);
    for (int i = 0; i < in->channels * in->height * in->width; i++) {
        const int c = i / (in->height * in->width);
        out->values[i] = (in->values[i] - mean[c]) / sqrt(variance[c] + 0.01) * scale[c] + shift[c];
    }
    return out;
}

static const dense_stage *relu(builder *b, const dense_stage *in) {
    dense_stage *out = new_stage(b, NULL, in->channels, in->height, in->width);
    add_node(b, out->name, "relu", json_pack("[s]", in->name), NULL, NULL);
    for (int i = 0; i < in->channels * in->height * in->width; i++)
        out->values[i] = fmax(in->values[i], 0);
    return out;
}

static const dense_stage *add(builder *b, const dense_stage *first, const dense_stage *second) {
    dense_stage *out = new_stage(b, NULL, first->channels, first->height, first->width);
    add_node(b, out->name, "add", json_pack("[ss]", first->name, second->name), NULL, NULL);
    for (int i = 0; i < out->channels * out->height * out->width; i++)
        out->values[i] = first->values[i] + second->values[i];
    return out;
}

static const dense_stage *concat(builder *b, const dense_stage *const *parts, int count) {
    int channels = 0;
    for (int i = 0; i < count; i++)
        channels += parts[i]->channels;
    dense_stage *out = new_stage(b, NULL, channels, parts[0]->height, parts[0]->width);
    json_t *inputs = json_array();
    for (int i = 0, c = 0; i < count; c += parts[i++]->channels) {
        json_array_append_new(inputs, json_string(parts[i]->name));
        memcpy(&AT(out, c, 0, 0), parts[i]->values,
               sizeof(double) * (size_t)(parts[i]->channels * out->height * out->width));
    }
    add_node(b, out->name, "concat", inputs, NULL, NULL);
    return out;
}

/* Mostly the usual layer; sometimes one whose norm or ReLU cannot be folded. */
static const dense_stage *same_size_layer(builder *b, const dense_stage *in) {
    switch (random_int(0, 7)) {
    case 0: return relu(b, add(b, in, conv(b, NULL, in, in->channels, 3, 1, 1)));
    case 1: return norm(b, relu(b, conv(b, NULL, in, in->channels, 5, 1, 2)));
    default: return relu(b, norm(b, conv(b, NULL, in, in->channels + random_int(0, 1) * 9, 3, 1, 1)));
    }
}

/* Anchors stand at (column, line), with sides of 1 and no yaw. */
static void head(builder *b, const dense_stage *in) {
    conv(b, "scores", in, ANCHORS * CLASSES, 1, 1, 0);
    conv(b, "residuals", in, ANCHORS * 7, 1, 1, 0);
    add_node(b, "candidates", "select_anchors", json_pack("[s]", "scores"),
             json_pack("{si si si sf}", "anchors", ANCHORS, "classes", CLASSES, "keep", 300, "min_score", 0.3), NULL);
    json_t *anchor = json_pack("[iiiiiiiii]", 0, 0, 0, 1, 1, 1, 1, 1, 0);
    add_node(b, "decoded", "decode_anchors", json_pack("[ss]", "candidates", "residuals"),
             json_pack("{s[Oo] s[ii] si}", "anchors", anchor, anchor, "grid", in->height, in->width, "layers", 1),
             NULL);
}

random_model *make_random_model(int seed_value, int side, int min_channels, int max_channels) {
    seed((uint64_t)seed_value);
    builder b = {.made = scratch(1, sizeof *b.made), .nodes = json_array()};
    const int drawn = random_int(1, 3), blocks = drawn < 2 ? 1 : SPS_MIN(drawn, 3),
              strides[3] = {random_int(1, 2), random_int(2, 3), 2};
    int scales[3] = {1, strides[1], strides[1] * strides[2]};
    const int unit = strides[0] * scales[blocks - 1];
    /* One less than a multiple of the stride still gives branches of one size. */
    const int height = SPS_ROUND_UP(random_int(side / 2, side), unit) - random_int(0, strides[0] - 1);
    const int width = SPS_ROUND_UP(random_int(side, 3 * side / 2), unit) - random_int(0, strides[0] - 1);
    scatter_points(b.made, height, width);

    const dense_stage *last = encoder(&b, random_int(1, 40), height, width), *branches[3] = {last, last, last};
    for (int block = 0; block < blocks; block++) {
        last = relu(&b, norm(&b, conv(&b, NULL, last, random_int(min_channels, max_channels), 3, strides[block], 1)));
        for (int layers = random_int(1, 2); layers > 0; layers--)
            last = same_size_layer(&b, last);
        branches[block] = block == 0 && random_int(0, 3) == 0
                              ? last
                              : relu(&b, norm(&b, upconv(&b, last, random_int(1, 40), scales[block])));
    }
    head(&b, concat(&b, branches, blocks));
    json_t *description =
        json_pack("{si s{ss s[sss] s[ssss] ss} so}", "version", 1, "task", "type", "detect", "classes", "a", "b", "c",
                  "fields", "x", "y", "z", "intensity", "intensity", "unit", "nodes", b.nodes);
    assert_ok(sps_model_create(description, &b.weights, &b.made->model, &err));
    return b.made;
}

const dense_stage *find_stage(const random_model *made, const char *name) {
    for (int i = 0; i < made->stage_count; i++)
        if (strcmp(made->stages[i].name, name) == 0)
            return &made->stages[i];
    return NULL;
}
