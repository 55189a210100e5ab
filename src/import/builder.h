/* Writes a model's description, node by node, from PyTorch modules. Running out of memory is remembered and
 * reported once, by sps_builder_finish. */
#ifndef SPS_IMPORT_BUILDER_H
#define SPS_IMPORT_BUILDER_H

#include "base/arena.h"
#include "base/json.h"

typedef struct {
    json_t *task, *nodes;
    bool failed;
} sps_builder;

typedef struct {
    char text[96];
} sps_name;

sps_name sps_name_of(const char *format, ...) SPS_PRINTF(1);

/* Parses JSON that is written with single quotes, as suits a C string. */
json_t *sps_json_quoted(const char *text);

/* These take over their JSON arguments, which may be NULL after a failed allocation. */
void sps_builder_append(sps_builder *builder, json_t *list, json_t *item);
void sps_builder_merge(sps_builder *builder, json_t *object, json_t *more);
void sps_builder_node(sps_builder *builder, const char *name, const char *op, json_t *inputs, json_t *settings,
                      json_t *weights);

/* The roles of a linear module's tensors, and of a batch norm's. */
json_t *sps_linear_roles(const char *module, bool has_bias);
json_t *sps_norm_roles(const char *module);

/* Gives the description if `status` is SPS_OK, and releases everything else. */
sps_status sps_builder_finish(sps_builder *builder, sps_status status, json_t **description, sps_error *err);

#endif
