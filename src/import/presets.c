#include "import/presets.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "graph/preparation.h"
#include "io/label_sets.h"
#include "io/yaml_file.h"

#define TASK_KEYS "classes label_ids intensity " SPS_PREPARATION_KEYS
#define NETWORK_KEYS "depth features nempty epsilon interp"
#define PRESET_NAMES "modelnet40, shapenetpart, scannet and semantickitti"

typedef struct {
    const char *name;
    const char *for_caffe, *for_ocnn;
    const char *by_network; /* what holds only for a network that the project trains */
    const char *classes;    /* separated by spaces, unless it has a label set of its name */
} preset;

/* The values of ocnn's projects, whose batch norms have had this epsilon since February 2024. Quotes are single. */
static const preset PRESETS[] = {
    {"modelnet40", "{'up': 'z'}",
     "{'up': 'z', 'full_depth': 2, 'center': 'box', 'fit': 1, 'orient_normal': 'xyz', 'mesh_points': 8000, 'features': "
     "'ND', 'nempty': false, 'epsilon': 1e-5}",
     "{'lenet': {}, 'resnet': {'depth': 5}, 'hrnet': {'depth': 6}}",
     "airplane bathtub bed bench bookshelf bottle bowl car chair cone cup curtain desk door dresser flower_pot "
     "glass_box guitar keyboard lamp laptop mantel monitor night_stand person piano plant radio range_hood sink sofa "
     "stairs stool table tent toilet tv_stand vase wardrobe xbox"},
    {"shapenetpart", NULL,
     "{'up': 'y', 'full_depth': 2, 'center': 'box', 'fit': 0.8, 'orient_normal': 'xyz', 'features': 'ND', 'nempty': "
     "false, 'epsilon': 1e-5, 'interp': 'linear'}",
     "{'segnet': {}}"},
    {"scannet", NULL,
     "{'up': 'z', 'full_depth': 2, 'center': ['box', 'box', 0.5], 'scale': 10.24, 'orient_normal': 'none', 'features': "
     "'NDF', 'fields': ['red', 'green', 'blue'], 'nempty': true, 'epsilon': 1e-5, 'interp': 'nearest'}",
     "{'unet': {'depth': 10}}"},
    {"semantickitti", NULL,
     "{'up': 'z', 'full_depth': 2, 'center': 'box', 'scale': 100, 'features': 'PF', 'fields': ['intensity'], "
     "'intensity': 'unit', 'nempty': true, 'epsilon': 1e-5, 'interp': 'nearest'}",
     "{'unet': {'depth': 12}}"},
};

static int add_classes(const preset *chosen, json_t *settings) {
    const sps_label_set *set = sps_label_set_named(chosen->name);
    json_t *names = json_array(), *ids = json_array();
    int failed = 0;
    for (int i = 0; set && i < set->class_count; i++)
        failed |= json_array_append_new(names, json_string(set->classes[i].name)) |
                  json_array_append_new(ids, json_integer(set->classes[i].id));
    for (const char *word = chosen->classes; word && *word; word += strspn(word, " ")) {
        failed |= json_array_append_new(names, json_stringn(word, strcspn(word, " ")));
        word += strcspn(word, " ");
    }
    if (set || chosen->classes)
        failed |= json_object_set(settings, "classes", names);
    if (set)
        failed |= json_object_set(settings, "label_ids", ids);
    json_decref(names);
    json_decref(ids);
    return failed;
}

static sps_status apply_preset(const char *name, const char *network, json_t *settings, sps_error *err) {
    const preset *chosen = PRESETS;
    while (strcasecmp(chosen->name, name) != 0)
        if (++chosen == PRESETS + SPS_COUNT(PRESETS))
            return sps_invalid(err, "--preset: got %s, expected one of " PRESET_NAMES, name);
    if (!network && !chosen->for_caffe)
        return sps_invalid(err, "--preset %s is for ocnn-pytorch's models, not Caffe's", name);
    json_t *networks = sps_json_quoted(chosen->by_network), *own = json_object_get(networks, network ? network : "");
    const bool failed =
        !networks ||
        json_object_update_new(settings, sps_json_quoted(network ? chosen->for_ocnn : chosen->for_caffe)) ||
        (own && json_object_update(settings, own)) || add_classes(chosen, settings);
    json_decref(networks);
    return SPS_ALLOCATED(!failed, err);
}

/* YAML 1.1 takes 1e-5 for text. */
static sps_status set(json_t *settings, const char *key, json_t *value, sps_error *err) {
    double number = 0;
    const bool is_number = json_is_string(value) && sps_word_index("epsilon scale fit clip offset", key) >= 0 &&
                           sps_parse_number(json_string_value(value), json_string_length(value), &number) &&
                           isfinite(number);
    if (!value)
        return SPS_OK;
    return SPS_ALLOCATED(json_object_set_new(settings, key, is_number ? json_real(number) : json_incref(value)) == 0,
                         err);
}

/* These describe the network, and the importer checks them against the weights. */
#define CHECKED_KEYS "name stages channel nout resblock_num"

static sps_status read_ocnn_model(const json_t *model, json_t *settings, sps_error *err) {
    SPS_TRY(sps_json_only_keys(
        model, CHECKED_KEYS " feature nempty interp upsample sync_bn use_checkpoint find_unused_parameters", err));
    SPS_TRY(set(settings, "MODEL", (json_t *)model, err));
    SPS_TRY(set(settings, "features", json_object_get(model, "feature"), err));
    SPS_TRY(set(settings, "interp", json_object_get(model, "interp"), err));
    json_t *nempty = json_object_get(model, "nempty"); /* a whole section leaves out what has the solver's default */
    return set(settings, "nempty", nempty || !json_object_get(model, "name") ? nempty : json_false(), err);
}

static sps_status read_ocnn_data(const json_t *data, json_t *settings, sps_error *err) {
    const json_t *test = json_object_get(data, "test");
    const json_t *split = json_object_get(test, "depth") && !json_is_true(json_object_get(test, "disable"))
                              ? test
                              : json_object_get(data, "train");
    json_t *orient = json_object_get(split, "orient_normal");
    SPS_TRY(set(settings, "depth", json_object_get(split, "depth"), err));
    SPS_TRY(set(settings, "full_depth", json_object_get(split, "full_depth"), err));
    if (json_string_length(orient) > 0)
        return set(settings, "orient_normal", orient, err);
    return SPS_ALLOCATED(!json_object_get(split, "depth") ||
                             json_object_set_new(settings, "orient_normal", json_string("none")) == 0,
                         err);
}

static sps_status apply_config(json_t *config, const char *network, json_t *settings, sps_error *err) {
    const json_t *base = json_object_get(config, "BASE");
    SPS_TRY(sps_json_only_keys(
        config, network ? TASK_KEYS " fields " NETWORK_KEYS " MODEL DATA SOLVER LOSS SYS BASE" : TASK_KEYS, err));
    if (json_string_length(json_is_array(base) ? json_array_get(base, 0) : base) > 0)
        return sps_unsupported(err,
                               "BASE is not followed; use the all_configs.yaml that training wrote beside its logs");
    if (json_object_get(config, "MODEL"))
        SPS_TRY(sps_within("MODEL", read_ocnn_model(json_object_get(config, "MODEL"), settings, err), err));
    SPS_TRY(read_ocnn_data(json_object_get(config, "DATA"), settings, err));
    if (json_object_get(config, "scale") || json_object_get(config, "fit")) {
        json_object_del(settings, "scale");
        json_object_del(settings, "fit");
    }
    if (json_object_get(config, "classes"))
        json_object_del(settings, "label_ids");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (config, key, value)
        SPS_TRY(set(settings, key, value, err));
    return SPS_OK;
}

sps_status sps_gather_settings(const sps_import_options *options, const char *network, json_t *settings,
                               sps_error *err) {
    json_t *config = NULL;
    SPS_TRY(SPS_ALLOCATED(settings, err));
    if (options->preset)
        SPS_TRY(apply_preset(options->preset, network, settings, err));
    if (!options->config)
        return SPS_OK;
    SPS_TRY(sps_within(options->config, sps_yaml_read(options->config, &config, err), err));
    const sps_status status = sps_within(options->config, apply_config(config, network, settings, err), err);
    json_decref(config);
    return status;
}

sps_status sps_require_settings(const json_t *settings, const char *const *keys, int count, sps_error *err) {
    char missing[256] = "";
    for (int i = 0; i < count; i++) {
        const char *key = keys[i], *other = key ? strchr(key, '|') : NULL;
        const int length = key ? (int)strcspn(key, "|") : 0;
        if (key && !json_object_getn(settings, key, (size_t)length) && !(other && json_object_get(settings, other + 1)))
            sps_append(missing, sizeof missing, "%s%.*s%s%s", missing[0] ? ", " : "", length, key, other ? " or " : "",
                       other ? other + 1 : "");
    }
    if (missing[0])
        return sps_invalid(err,
                           "a state dict does not record these: %s. Give them in --config, or take those of one of "
                           "ocnn's projects with --preset: " PRESET_NAMES,
                           missing);
    return SPS_OK;
}

void sps_set_octree_task(sps_builder *builder, bool segments, json_t *settings) {
    const char *key = NULL, *features = json_string_value(json_object_get(settings, "features"));
    json_t *value = NULL, *fields = json_pack("[sss]", "x", "y", "z");
    if (features && strpbrk(features, "Ff"))
        builder->failed |= json_array_extend(fields, json_object_get(settings, "fields")) != 0;
    builder->task =
        json_pack("{ss so ss}", "type", segments ? "segment" : "classify", "fields", fields, "intensity", "raw");
    json_object_foreach (settings, key, value)
        if (sps_word_index(TASK_KEYS, key) >= 0)
            builder->failed |= json_object_set(builder->task, key, value) != 0;
}
