#include "kernels/dispatch.h"

#include <stdlib.h>
#include <strings.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

extern const sps_kernels sps_kernels_plain, sps_kernels_avx2, sps_kernels_avx512, sps_kernels_neon;
extern const sps_narrow_kernels sps_plain_bf16, sps_plain_int16, sps_plain_int8, sps_avx2_int16, sps_avx2_int8,
    sps_avxvnni_int16, sps_avxvnni_int8, sps_avx512vnni_int16, sps_avx512vnni_int8, sps_avx512bf16_bf16,
    sps_dotprod_int8, sps_i8mm_int8, sps_armbf16_bf16;

enum { AVX2 = 1, AVX_VNNI = 2, AVX512 = 4, AVX512_VNNI = 8, AVX512_BF16 = 16, DOTPROD = 32, I8MM = 64, ARM_BF16 = 128 };

static const struct {
    int needs;
    sps_isa isa;
} BUILT[] = {
    {0, {SPS_REFERENCE_ISA, &sps_kernels_plain, {NULL, &sps_plain_bf16, &sps_plain_int16, &sps_plain_int8}}},
    {0, {"plain", &sps_kernels_plain}},
#if defined(__x86_64__)
    {AVX2, {"avx2", &sps_kernels_avx2, {NULL, NULL, &sps_avx2_int16, &sps_avx2_int8}}},
    {AVX2 | AVX_VNNI, {"avxvnni", &sps_kernels_avx2, {NULL, NULL, &sps_avxvnni_int16, &sps_avxvnni_int8}}},
    {AVX2 | AVX512, {"avx512", &sps_kernels_avx512}},
    {AVX2 | AVX512 | AVX512_VNNI,
     {"avx512vnni", &sps_kernels_avx512, {NULL, NULL, &sps_avx512vnni_int16, &sps_avx512vnni_int8}}},
    {AVX2 | AVX512 | AVX512_VNNI | AVX512_BF16,
     {"avx512bf16", &sps_kernels_avx512, {NULL, &sps_avx512bf16_bf16, &sps_avx512vnni_int16, &sps_avx512vnni_int8}}},
#elif defined(__aarch64__)
    {0, {"neon", &sps_kernels_neon}},
    {DOTPROD, {"dotprod", &sps_kernels_neon, {NULL, NULL, NULL, &sps_dotprod_int8}}},
    {DOTPROD | I8MM, {"i8mm", &sps_kernels_neon, {NULL, NULL, NULL, &sps_i8mm_int8}}},
    {DOTPROD | I8MM | ARM_BF16, {"armbf16", &sps_kernels_neon, {NULL, &sps_armbf16_bf16, NULL, &sps_i8mm_int8}}},
#endif
};

static int find_features(void) {
#if defined(__x86_64__)
    /* The builtin also asks whether the system saves the registers, but older compilers lack the newer names. */
    __builtin_cpu_init();
    enum { LEAF = 7, SUBLEAF = 1, AVX_VNNI_BIT = 4, AVX512_BF16_BIT = 5 };
    unsigned newer = 0, unused = 0;
    __get_cpuid_count(LEAF, SUBLEAF, &newer, &unused, &unused, &unused);
    return (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") ? AVX2
                                                                                                             : 0) |
           (__builtin_cpu_supports("avx512f") ? AVX512 : 0) |
           (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512vl")
                ? AVX512_VNNI
                : 0) |
           (newer >> AVX_VNNI_BIT & 1 ? AVX_VNNI : 0) | (newer >> AVX512_BF16_BIT & 1 ? AVX512_BF16 : 0);
#elif defined(__aarch64__)
    return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? DOTPROD : 0) | (getauxval(AT_HWCAP2) & HWCAP2_I8MM ? I8MM : 0) |
           (getauxval(AT_HWCAP2) & HWCAP2_BF16 ? ARM_BF16 : 0);
#else
    return 0;
#endif
}

/* Set once, since a virtual machine takes tens of microseconds to answer. */
static int features;

__attribute__((constructor)) static void learn_features(void) {
    features = find_features();
}

const sps_isa *sps_isa_available(int index) {

    for (int i = 0; i < SPS_COUNT(BUILT); i++)
        if (!(BUILT[i].needs & ~features) && index-- == 0)
            return &BUILT[i].isa;
    return NULL;
}

sps_status sps_isa_choose(const char *cap, const sps_isa **isa, sps_error *err) {
    const char *source = cap ? "isa" : "SPARSIGHT_ISA";
    cap = cap ? cap : getenv("SPARSIGHT_ISA");
    if (!cap || !*cap)
        cap = BUILT[SPS_COUNT(BUILT) - 1].isa.name;

    char names[128] = "";
    for (int i = 0; i < SPS_COUNT(BUILT); i++) {
        if (!(BUILT[i].needs & ~features))
            *isa = &BUILT[i].isa;
        if (strcasecmp(cap, BUILT[i].isa.name) == 0)
            return SPS_OK;
        sps_append(names, sizeof names, " %s", BUILT[i].isa.name);
    }
    return sps_invalid(err, "%s: got %s, expected one of:%s", source, cap, names);
}
