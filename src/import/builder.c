#include "import/builder.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "graph/model.h"

sps_name sps_name_of(const char *format, ...) {
    sps_name name;
    va_list args;
    va_start(args, format);
    vsnprintf(name.text, sizeof name.text, format, args);
    va_end(args);
    return name;
}

json_t *sps_json_quoted(const char *text) {
    char json[2048] = "";
    sps_append(json, sizeof json, "%s", text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json_loads(json, 0, NULL);
}

void sps_builder_append(sps_builder *builder, json_t *list, json_t *item) {
    builder->failed |= json_array_append_new(list, item) != 0;
}

void sps_builder_merge(sps_builder *builder, json_t *object, json_t *more) {
    builder->failed |= json_object_update_new(object, more) != 0;
}

void sps_builder_node(sps_builder *builder, const char *name, const char *op, json_t *inputs, json_t *settings,
                      json_t *weights) {
    sps_builder_append(builder, builder->nodes,
                       json_pack("{ss ss so so so}", "name", name, "op", op, "inputs", inputs, "settings", settings,
                                 "weights", weights));
}

json_t *sps_linear_roles(const char *module, bool has_bias) {
    if (has_bias)
        return json_pack("{ss+ ss+}", "weight", module, ".weight", "bias", module, ".bias");
    return json_pack("{ss+}", "weight", module, ".weight");
}

json_t *sps_norm_roles(const char *module) {
    return json_pack("{ss+ ss+ ss+ ss+}", "norm_scale", module, ".weight", "norm_shift", module, ".bias", "norm_mean",
                     module, ".running_mean", "norm_variance", module, ".running_var");
}

sps_status sps_builder_finish(sps_builder *builder, sps_status status, json_t **description, sps_error *err) {
    *description = NULL;
    if (status == SPS_OK && !builder->failed)
        *description =
            json_pack("{si sO* sO}", "version", SPS_MODEL_VERSION, "task", builder->task, "nodes", builder->nodes);
    json_decref(builder->task);
    json_decref(builder->nodes);
    return status == SPS_OK ? SPS_ALLOCATED(*description, err) : status;
}
