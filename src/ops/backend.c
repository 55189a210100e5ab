#include "ops/backend.h"

#include <string.h>

#define ADDRESS(name) &sps_cpu_##name,
static const sps_implementation *const ON_CPU[] = {SPS_OPERATORS(ADDRESS)};
static const sps_backend CPU = {"cpu", ON_CPU, SPS_COUNT(ON_CPU)};

sps_status sps_backend_named(const char *device, const sps_backend **backend, sps_error *err) {
    if (device && strcmp(device, CPU.name) != 0)
        return sps_unsupported(err, "this build has no back end for the device %s, only for cpu", device);
    *backend = &CPU;
    return SPS_OK;
}

sps_status sps_backend_find(const sps_backend *backend, const sps_operator *op, const sps_implementation **found,
                            sps_error *err) {
    for (int i = 0; i < backend->count; i++) {
        *found = backend->implementations[i];
        if ((*found)->op == op)
            return SPS_OK;
    }
    return sps_unsupported(err, "the %s back end lacks the operator %s", backend->name, op->name);
}
