/* YAML as JSON values, typed as PyYAML types them, with aliases and merge keys. */
#ifndef SPS_IO_YAML_FILE_H
#define SPS_IO_YAML_FILE_H

#include "base/json.h"

/* The file must hold one mapping. Gives a new reference. The message leaves out the path. */
sps_status sps_yaml_read(const char *path, json_t **root, sps_error *err);

#endif
