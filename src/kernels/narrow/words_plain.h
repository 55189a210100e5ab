/* The twins of the others, without intrinsics. */
#include <math.h>

#include "kernels/narrow/rounding.h"

enum { GAIN = 2, PRODUCT_ROWS = TILE_ROWS };

/* One of the channels in each word, with its sign. */
INLINE vec_bits channel_of(vec words, int channel) {
    return (vec_bits)((vec_int)((vec_bits)words << (32 - BITS * (channel + 1))) >> (32 - BITS));
}

INLINE vec_sum vec_dot(vec row, vec weights, vec_sum sum) {
    UNROLL
    for (int channel = 0; channel < PER_WORD; channel++) {
        const vec_bits a = channel_of(row, channel), b = channel_of(weights, channel);
        sum += IS_WHOLE ? (vec_sum)(a * b) : (vec_sum)((vec)(a << 16) * (vec)(b << 16));
    }
    return sum;
}

INLINE void store_narrow(void *to, const vec *values) {
    vec_bits words[ALIGN_VECS / PER_WORD] = {0};
    for (int c = 0; c < SPS_ROW_ALIGN; c++)
        words[c / PER_WORD / LANES][c / PER_WORD % LANES] |= round_narrow(values[c / LANES])[c % LANES]
                                                             << c % PER_WORD * BITS;
    memcpy(to, words, sizeof words);
}

/* clang-format off */
INLINE float vec_total(vec a) { return a[0] + a[1] + a[2] + a[3]; }
INLINE float vec_peak(vec a) { return fmaxf(fmaxf(a[0], a[1]), fmaxf(a[2], a[3])); }
/* clang-format on */

INLINE vec vec_fused(vec a, vec b, vec c) {
    return (vec){fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]), fmaf(a[3], b[3], c[3])};
}
