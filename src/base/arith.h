/* Small integer helpers. */
#ifndef SPS_BASE_ARITH_H
#define SPS_BASE_ARITH_H

#include <stdint.h>
#include <string.h>

/* Marks a function that the CPU and CUDA kernels both run. It is written in what C and C++ have in common. */
#ifdef __CUDACC__
#define SPS_SHARED static inline __host__ __device__
#else
#define SPS_SHARED static inline
#endif

/* For plain loops, which give the same bits on vectors of any width. */
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define SPS_WIDE_VECTORS __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define SPS_WIDE_VECTORS
#endif

#define SPS_COUNT(array) ((int)(sizeof(array) / sizeof(__typeof__(*(array)))))
#define SPS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SPS_MAX(a, b) ((a) > (b) ? (a) : (b))
/* For a >= 0 and b > 0. */
#define SPS_CEIL_DIV(a, b) (((a) + (b)-1) / (b))
#define SPS_ROUND_UP(a, b) (SPS_CEIL_DIV(a, b) * (b))

/* Where share `part` of `parts` near-equal shares of `total` begins. */
SPS_SHARED int64_t sps_share_start(int64_t total, int64_t part, int64_t parts) {
    return total / parts * part + SPS_MIN(part, total % parts);
}

SPS_SHARED uint32_t sps_bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SPS_SHARED float sps_float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The builtin is a library call on baseline x86-64; compilers turn this into one instruction where there is one. */
SPS_SHARED int sps_popcount(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return __popcll(bits);
#else
    bits -= (bits >> 1) & UINT64_C(0x5555555555555555);
    bits = (bits & UINT64_C(0x3333333333333333)) + ((bits >> 2) & UINT64_C(0x3333333333333333));
    return (int)((((bits + (bits >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f)) * UINT64_C(0x0101010101010101)) >> 56);
#endif
}

/* Of bits that are not all zero. */
SPS_SHARED int sps_lowest_bit(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return __ffsll((long long)bits) - 1;
#else
    return __builtin_ctzll(bits);
#endif
}

#endif
