/* The one name that the rest of the library knows of CUDA. */
#ifndef SPS_CUDA_BACKEND_H
#define SPS_CUDA_BACKEND_H

#include "ops/backend.h"

sps_status sps_cuda_backend(const sps_backend **backend, sps_error *err);

#endif
