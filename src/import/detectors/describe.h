/* Chooses the dialect that describes a detector's checkpoint. */
#ifndef SPS_IMPORT_DETECTORS_DESCRIBE_H
#define SPS_IMPORT_DETECTORS_DESCRIBE_H

#include "import/detectors/settings.h"
#include "sparsight/import.h"

/* Reads a preset, Sparsight's own YAML or MMDetection3D's config. The caller releases `settings` even after a failure.
 */
sps_status sps_read_detector_settings(const sps_import_options *options, json_t **settings, sps_error *err);

sps_status sps_describe_detector(const sps_weights *tensors, const sps_import_options *options, json_t **description,
                                 sps_error *err);

#endif
