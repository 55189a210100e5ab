/* OpenPCDet's YAML, with each _BASE_CONFIG_ merged in. */
#ifndef SPS_IMPORT_DETECTORS_OPENPCDET_CONFIG_H
#define SPS_IMPORT_DETECTORS_OPENPCDET_CONFIG_H

#include "base/json.h"

/* Gives a new reference. The message leaves out the path. */
sps_status sps_openpcdet_read_config(const char *path, json_t **config, sps_error *err);

#endif
