/* Rounding to SPS_FORMAT on any instruction set. */
#ifndef SPS_KERNELS_NARROW_ROUNDING_H
#define SPS_KERNELS_NARROW_ROUNDING_H

#include "kernels/isa/vec.h"

enum { BITS = SPS_FORMAT == SPS_IN_INT8 ? 8 : 16, PER_WORD = 32 / BITS };

/* To the nearest, and on ties to even. Each lane's low BITS hold the result, and the others are zero. */
INLINE vec_bits round_narrow(vec a) {
    if (SPS_FORMAT == SPS_IN_BF16)
        return ((vec_bits)a + 0x7fff + ((vec_bits)a >> 16 & 1)) >> 16;
    return (vec_bits)vec_add(a, vec_splat(ROUNDER)) & ((1U << BITS) - 1);
}

#endif
