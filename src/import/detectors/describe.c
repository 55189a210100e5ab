#include "import/detectors/describe.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "import/detectors/openpcdet.h"
#include "import/detectors/openpcdet_config.h"
#include "io/python_literals.h"
#include "io/yaml_file.h"

static sps_status read_settings(const sps_import_options *options, json_t **config, json_t **settings, sps_error *err) {
    const char *extension = strrchr(options->config, '.');
    if (extension && strcasecmp(extension, ".py") == 0) {
        if (options->preset)
            return sps_invalid(err, "describes the whole model, and takes no --preset");
        SPS_TRY(sps_python_read(options->config, config, err));
        return sps_mmdet3d_settings(*config, settings, err);
    }
    if (extension && sps_word_index(".config .proto", extension) >= 0)
        return sps_unsupported(
            err, "second.pytorch's configs are not read; give --preset, and any changes as in docs/models.md");
    SPS_TRY(sps_yaml_read(options->config, config, err));
    if (json_object_get(*config, "model") || json_object_get(*config, "MODEL"))
        return sps_unsupported(err, "this framework's config is not read with these weights; give --preset, and any "
                                    "changes as in docs/models.md");
    return sps_detector_settings(options->preset, *config, settings, err);
}

sps_status sps_read_detector_settings(const sps_import_options *options, json_t **settings, sps_error *err) {
    json_t *config = NULL;
    if (!options->config)
        return sps_detector_settings(options->preset, NULL, settings, err);
    const sps_status status = sps_within(options->config, read_settings(options, &config, settings, err), err);
    json_decref(config);
    return status;
}

static sps_status describe_openpcdet(const sps_weights *tensors, const sps_import_options *options,
                                     json_t **description, sps_error *err) {
    json_t *config = NULL;
    if (options->preset)
        return sps_invalid(err, "%s: its tensors' names belong to no framework that has presets", options->weights);
    if (!options->config)
        return sps_invalid(err, "%s: holds only weights, and needs the config that they were trained with (--config)",
                           options->weights);
    sps_status status = sps_openpcdet_read_config(options->config, &config, err);
    if (status == SPS_OK)
        status = sps_openpcdet_describe(config, tensors, description, err);
    json_decref(config);
    return sps_within(options->config, status, err);
}

static sps_status add_nodes(sps_detector *model, const json_t *settings, const sps_dialect *dialect, sps_error *err) {
    SPS_TRY(sps_settings_pillars(model, settings, err));
    return sps_settings_network(model, settings, dialect, err);
}

static bool fits(const sps_dialect *dialect, const char *preset) {
    char name[64] = "";
    for (size_t i = 0; preset[i] && i + 1 < sizeof name; i++)
        name[i] = (char)tolower((unsigned char)preset[i]);
    return sps_word_index(dialect->presets, name) >= 0;
}

sps_status sps_describe_detector(const sps_weights *tensors, const sps_import_options *options, json_t **description,
                                 sps_error *err) {
    const sps_dialect *dialect = sps_dialect_of(tensors);
    if (!dialect)
        return describe_openpcdet(tensors, options, description, err);
    if (!options->config && !options->preset)
        return sps_invalid(err,
                           "%s: holds only weights, which do not tell how points and boxes were encoded; give "
                           "--config, or as --preset one of: %s",
                           options->weights, dialect->presets);
    json_t *settings = NULL;
    sps_detector model = sps_detector_begin(tensors);
    sps_status status = sps_read_detector_settings(options, &settings, err);
    const char *preset = options->preset ? options->preset : json_string_value(json_object_get(settings, "preset"));
    if (status == SPS_OK && preset && !fits(dialect, preset))
        status = sps_invalid(err, "%s: its tensors' names do not fit the preset %s, only: %s", options->weights, preset,
                             dialect->presets);
    if (status == SPS_OK)
        status = sps_within(options->config ? options->config : preset, add_nodes(&model, settings, dialect, err), err);
    status = sps_builder_finish(&model.builder, status, description, err);
    json_decref(settings);
    return status;
}
