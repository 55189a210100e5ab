/* Recognises a pillar encoder among traced nodes, so that it runs on the points that are there, not on padded slots. */
#include "import/onnx/describe.h"

enum { MAX_LAYERS = 4, MAX_TERM = 64, MAX_TERM_DEPTH = 12 };

static const json_t *setting(const json_t *node, const char *key) {
    return json_object_get(json_object_get(node, "settings"), key);
}

static bool is_op(const json_t *node, const char *op) {
    return node && strcmp(json_string_value(json_object_get(node, "op")), op) == 0;
}

static bool reduces(const json_t *node, const char *mode) {
    return is_op(node, "reduce_lines") && strcmp(json_string_value(setting(node, "mode")), mode) == 0;
}

static int position_of(const sps_onnx *onnx, const json_t *node, size_t input) {
    const json_t *name = json_array_get(json_object_get(node, "inputs"), input);
    for (size_t i = 0; name && i < json_array_size(onnx->builder.nodes); i++)
        if (json_equal(json_object_get(json_array_get(onnx->builder.nodes, i), "name"), name))
            return (int)i;
    return -1;
}

static json_t *input_of(const sps_onnx *onnx, const json_t *node, size_t input) {
    return json_array_get(onnx->builder.nodes, (size_t)position_of(onnx, node, input));
}

/* Writes one channel of a node as a formula in the graph's inputs, which go by their numbers. */
static void write_term(const sps_onnx *onnx, const json_t *node, int channel, int depth, char *term) {
    const int sign =
        node ? sps_word_index("subtract multiply divide", json_string_value(json_object_get(node, "op"))) : -1;
    size_t input = 0;
    if (depth > MAX_TERM_DEPTH || !node)
        return sps_append(term, MAX_TERM, "?");
    if (is_op(node, "grid_input"))
        return sps_append(term, MAX_TERM, "%d%s", (int)json_integer_value(setting(node, "index")), channel ? "?" : "");
    if (is_op(node, "pick_channels")) {
        const json_t *pick = json_array_get(setting(node, "channels"), (size_t)channel);
        input = (size_t)json_integer_value(json_array_get(pick, 0));
        channel = (int)json_integer_value(json_array_get(pick, 1));
    } else if (is_op(node, "concat")) {
        for (int from; (from = position_of(onnx, node, input)) >= 0 && channel >= onnx->channels[from]; input++)
            channel -= onnx->channels[from];
    } else if (!is_op(node, "repeat_lines")) {
        sps_append(term, MAX_TERM, sign >= 0 ? "(" : reduces(node, "sum") ? "sum " : "?");
    }
    write_term(onnx, input_of(onnx, node, input), channel, depth + 1, term);
    if (sign >= 0) {
        sps_append(term, MAX_TERM, "%c", "-*/"[sign]);
        write_term(onnx, input_of(onnx, node, 1), channel, depth + 1, term);
        sps_append(term, MAX_TERM, ")");
    }
}

/* Autoware's inputs are x, y, z, intensity, the count, the centre's x and y, and a mask of the real points. */
static bool is_autoware_description(const sps_onnx *onnx, const json_t *layer) {
    static const char *const TERMS[] = {
        "(0*7)",     "(1*7)",    "(2*7)", "(3*7)", "((0-(sum 0/4))*7)", "((1-(sum 1/4))*7)", "((2-(sum 2/4))*7)",
        "((0-5)*7)", "((1-6)*7)"};
    bool agrees = onnx->channels[position_of(onnx, layer, 0)] == SPS_COUNT(TERMS);
    for (int channel = 0; channel < SPS_COUNT(TERMS) && agrees; channel++) {
        char term[MAX_TERM] = "";
        write_term(onnx, input_of(onnx, layer, 0), channel, 0, term);
        agrees = strcmp(term, TERMS[channel]) == 0;
    }
    return agrees;
}

static sps_status refuse(const json_t *node, const char *expected, sps_error *err) {
    return sps_unsupported(err, "its pillar encoder is of no known kind: it has %s where %s is expected",
                           node ? json_string_value(json_object_get(node, "op")) : "nothing", expected);
}

/* Puts the layer that ends in `relu` before the others. Gives its linear node. */
static sps_status read_layer(const sps_onnx *onnx, const json_t *relu, json_t *layers, const json_t **linear,
                             sps_error *err) {
    const json_t *norm = is_op(input_of(onnx, relu, 0), "batch_norm") ? input_of(onnx, relu, 0) : NULL;
    *linear = input_of(onnx, norm ? norm : relu, 0);
    if (!is_op(relu, "relu"))
        return refuse(relu, "a ReLU", err);
    if (!is_op(*linear, "conv2d") || json_integer_value(setting(*linear, "kernel")) != 1 ||
        json_integer_value(setting(*linear, "stride")) != 1 || json_integer_value(setting(*linear, "groups")) != 1)
        return refuse(*linear, "a linear layer", err);
    json_t *roles = json_copy(json_object_get(*linear, "weights"));
    const bool failed = norm && json_object_update(roles, json_object_get(norm, "weights")) != 0;
    json_t *layer = json_pack("{sO sO* so}", "channels", setting(*linear, "channels"), "epsilon",
                              setting(norm, "epsilon"), "weights", roles);
    return SPS_ALLOCATED(json_array_insert_new(layers, 0, layer) == 0 && !failed, err);
}

sps_status sps_onnx_recognise_encoder(const sps_onnx *onnx, int pooled, json_t *settings, sps_error *err) {
    json_t *node = json_array_get(onnx->builder.nodes, (size_t)pooled), *layers = json_array();
    SPS_TRY(SPS_ALLOCATED(json_object_set_new(settings, "layers", layers) == 0, err));
    if (is_op(node, "weigh_slots")) {
        json_t *slots = json_object_get(node, "settings");
        SPS_TRY(SPS_ALLOCATED(json_object_set(slots, "weights", json_object_get(node, "weights")) == 0 &&
                                  json_object_set(settings, "slots", slots) == 0,
                              err));
    } else if (!reduces(node, "max")) {
        return refuse(node, "the largest over a pillar's points", err);
    }
    for (node = input_of(onnx, node, 0); json_array_size(layers) < MAX_LAYERS; node = input_of(onnx, node, 0)) {
        const json_t *linear = NULL;
        SPS_TRY(read_layer(onnx, node, layers, &linear, err));
        node = input_of(onnx, linear, 0);
        if (is_op(node, "grid_input") && json_integer_value(setting(node, "index")) == 0)
            return SPS_OK;
        if (is_autoware_description(onnx, linear))
            return SPS_ALLOCATED(
                json_object_set_new(settings, "describe",
                                    json_pack("[ssss]", "xyz", "extra", "from_mean", "xy_from_center")) == 0,
                err);
        const json_t *repeated = input_of(onnx, node, 1), *largest = input_of(onnx, repeated, 0);
        if (!is_op(node, "concat") || input_of(onnx, node, 2) || !is_op(repeated, "repeat_lines") ||
            !reduces(largest, "max") || input_of(onnx, largest, 0) != input_of(onnx, node, 0))
            return refuse(node, "the described points, or a layer joined with its largest values", err);
    }
    return sps_unsupported(err, "its pillar encoder has more than %d layers", MAX_LAYERS);
}
