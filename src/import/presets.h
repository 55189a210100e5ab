/* What a file of octree weights does not record: from a preset, ocnn's YAML and a config's own keys, in rising order
 * of precedence. docs/octree-models.md lists the keys. */
#ifndef SPS_IMPORT_PRESETS_H
#define SPS_IMPORT_PRESETS_H

#include "import/builder.h"
#include "sparsight/import.h"

/* Adds to `settings`, which holds the framework's own defaults. `network` is ocnn's name of it, or NULL for Caffe. */
sps_status sps_gather_settings(const sps_import_options *options, const char *network, json_t *settings,
                               sps_error *err);
/* Asks for those of `keys` that the settings lack. "a|b" needs one of the two. */
sps_status sps_require_settings(const json_t *settings, const char *const *keys, int count, sps_error *err);
/* Moves the settings that belong to the task into the builder's. */
void sps_set_octree_task(sps_builder *builder, bool segments, json_t *settings);

#endif
