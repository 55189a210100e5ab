#include "import/ocnn.h"

#include <string.h>
#include <strings.h>

#include "base/arith.h"
#include "ops/node.h"

bool sps_is_ocnn(const sps_weights *weights) {
    for (size_t i = 0; i < weights->count; i++)
        if (strstr(weights->items[i].name, "conv.weights"))
            return true;
    return false;
}

static sps_status ask_for_missing(const json_t *settings, const sps_ocnn_network *network, sps_error *err) {
    const char *features = json_string_value(json_object_get(settings, "features"));
    const json_t *fields = json_object_get(settings, "fields");
    const bool has_own = features && strpbrk(features, "Ff");
    bool has_intensity = false;
    for (size_t i = 0; has_own && i < json_array_size(fields); i++)
        has_intensity |= json_is_string(json_array_get(fields, i)) &&
                         strcasecmp(json_string_value(json_array_get(fields, i)), "intensity") == 0;
    const char *const keys[] = {"depth",
                                "full_depth",
                                "features",
                                "nempty",
                                "epsilon",
                                "center",
                                "scale|fit",
                                network->segments ? "interp" : NULL,
                                !features || strpbrk(features, "NDnd") ? "orient_normal" : NULL,
                                has_own ? "fields" : NULL,
                                has_intensity ? "intensity" : NULL};
    SPS_TRY(sps_require_settings(settings, keys, SPS_COUNT(keys), err));
    json_t *list = NULL;
    return has_own ? sps_json_string_list(settings, "fields", 1, SPS_MAX_CHANNELS, &list, err) : SPS_OK;
}

static sps_status check_number(const json_t *section, const char *key, int found, sps_error *err) {
    const json_t *value = json_object_get(section, key);
    return !value || json_integer_value(value) == found
               ? SPS_OK
               : sps_json_mismatch(key, value, sps_name_of("%d, as in the weights", found).text, err);
}

/* ocnn's own YAML, if there is one, must be that of these weights. */
static sps_status check_yaml(const sps_ocnn *model, const sps_ocnn_network *network, const json_t *section,
                             sps_error *err) {
    const json_t *name = json_object_get(section, "name"), *nodes = model->builder.nodes;
    const json_t *first = json_object_get(json_array_get(nodes, 0), "settings"),
                 *last = json_object_get(json_array_get(nodes, json_array_size(nodes) - 1), "settings");
    if (name && !(json_is_string(name) && strcasecmp(json_string_value(name), network->name) == 0))
        return sps_json_mismatch("name", name, sps_name_of("%s, as in the weights", network->name).text, err);
    if (network->stages)
        SPS_TRY(check_number(section, "stages", sps_ocnn_count(model->weights, network->stages) + network->extra_stages,
                             err));
    if (sps_ocnn_count(model->weights, "resblocks") > 0)
        SPS_TRY(check_number(section, "resblock_num", sps_ocnn_count(model->weights, "resblocks.0.resblks"), err));
    SPS_TRY(check_number(section, "channel", (int)json_integer_value(json_object_get(first, "channels")), err));
    return check_number(section, "nout", (int)json_integer_value(json_object_get(last, "channels")), err);
}

static sps_status translate(sps_ocnn *model, const sps_import_options *options, json_t *settings, sps_error *err) {
    const sps_ocnn_network *network = sps_ocnn_network_of(model->weights);
    const char *features = NULL;
    bool nempty = false;
    if (!network)
        return sps_unsupported(err, "is an octree network, but none of ocnn's LeNet, ResNet, HRNet, SegNet and UNet");
    SPS_TRY(sps_gather_settings(options, network->name, settings, err));
    /* LeNet's dense layer needs that depth, and the ShapeNet project chooses SegNet's stages by it. */
    const bool is_stock_segnet =
        network->segments && network->stages && options->preset && strcasecmp(options->preset, "shapenetpart") == 0;
    if (!json_object_get(settings, "depth") && (network->ends_at_depth_2 || is_stock_segnet))
        sps_builder_merge(&model->builder, settings,
                          json_pack("{si}", "depth", sps_ocnn_count(model->weights, network->stages) + 2));
    SPS_TRY(ask_for_missing(settings, network, err));
    SPS_TRY(sps_json_int(settings, "depth", 1, SPS_MAX_OCTREE_DEPTH, &model->depth, err));
    SPS_TRY(sps_json_string(settings, "features", &features, err));
    SPS_TRY(sps_json_bool(settings, "nempty", &nempty, err));
    SPS_TRY(sps_json_number(settings, "epsilon", 0, 1, &model->epsilon, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_choice, settings, "interp", "nearest linear", NULL, err));
    model->interp = json_string_value(json_object_get(settings, "interp"));
    sps_set_octree_task(&model->builder, network->segments, settings);
    sps_builder_node(&model->builder, "input", "octree_features", json_array(),
                     json_pack("{ss ss si sb si}", "features", features, "convention", "ocnn-pytorch", "depth",
                               model->depth, "occupied", nempty, "channels",
                               sps_ocnn_extent(model->weights, network->first_layer, "conv.weights", 1)),
                     json_object());
    network->translate(model, sps_name_of("input"));
    return sps_within("MODEL", check_yaml(model, network, json_object_get(settings, "MODEL"), err), err);
}

sps_status sps_ocnn_describe(const sps_weights *weights, const sps_import_options *options, json_t **description,
                             sps_error *err) {
    sps_ocnn model = {{.nodes = json_array()}, weights};
    json_t *settings = json_pack("{sf}", "clip", 0.99); /* ocnn's Transform does this for every data set */
    const sps_status status = translate(&model, options, settings, err);
    json_decref(settings);
    return sps_builder_finish(&model.builder, status, description, err);
}
