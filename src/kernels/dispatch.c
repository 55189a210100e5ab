/* Choosing an instruction set at run time. */
#include <stdlib.h>
#include <strings.h>

#include "kernels/kernels.h"

extern const sps_kernels sps_kernels_plain, sps_kernels_avx2, sps_kernels_avx512, sps_kernels_neon;

#if defined(__x86_64__)
static const sps_kernels *const BUILT[] = {&sps_kernels_plain, &sps_kernels_avx2, &sps_kernels_avx512};

static int count_available(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi"))
        return 1;
    return __builtin_cpu_supports("avx512f") ? 3 : 2;
}
#else
static const sps_kernels *const BUILT[] = {
    &sps_kernels_plain,
#if defined(__aarch64__)
    &sps_kernels_neon, /* part of the base architecture */
#endif
};

static int count_available(void) {
    return SPS_COUNT(BUILT);
}
#endif

const sps_kernels *sps_kernels_available(int index) {
    return index < count_available() ? BUILT[index] : NULL;
}

sps_status sps_kernels_choose(const char *cap, const sps_kernels **kernels, sps_error *err) {
    const char *source = cap ? "isa" : "SPARSIGHT_ISA";
    cap = cap ? cap : getenv("SPARSIGHT_ISA");
    if (!cap || !*cap)
        cap = BUILT[SPS_COUNT(BUILT) - 1]->name;
    char names[64] = "";
    for (int i = 0; i < SPS_COUNT(BUILT); i++) {
        if (strcasecmp(cap, BUILT[i]->name) == 0) {
            *kernels = BUILT[SPS_MIN(i, count_available() - 1)];
            return SPS_OK;
        }
        sps_append(names, sizeof names, " %s", BUILT[i]->name);
    }
    return sps_invalid(err, "%s: got %s, expected one of:%s", source, cap, names);
}
