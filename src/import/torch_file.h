/* The two containers that torch.save writes. */
#ifndef SPS_IMPORT_TORCH_FILE_H
#define SPS_IMPORT_TORCH_FILE_H

#include "base/file.h"
#include "ops/weights.h"

bool sps_is_torch_zip(sps_bytes file);
bool sps_is_torch_legacy(sps_bytes file);

/* Both add the state dict's tensors. These may be views into `file`. */
sps_status sps_read_torch_zip(sps_bytes file, sps_weights *weights, sps_error *err);
sps_status sps_read_torch_legacy(sps_bytes file, sps_weights *weights, sps_error *err);

#endif
