/* Stands in for the back end in a build without CUDA. */
#include "cuda/backend.h"

sps_status sps_cuda_backend(const sps_backend **backend, sps_error *err) {
    *backend = NULL;
    return sps_unsupported(err, "this build has no back end for the device cuda; `make CUDA=1` builds one");
}
