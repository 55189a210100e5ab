/* Element-by-element work on rows. */
#include "kernels/isa/vec.h"

INLINE void combine(const float *const *rows, int count, float *out, int width, bool largest) {
    for (int channel = 0; channel < width; channel += LANES) {
        vec total = vec_load(rows[0] + channel);
        for (int r = 1; r < count; r++) {
            const vec next = vec_load(rows[r] + channel);
            total = largest ? vec_max(total, next) : vec_add(total, next);
        }
        vec_store(out + channel, total);
    }
}

void KERNEL(sum)(const float *const *rows, int count, float *out, int width) {
    combine(rows, count, out, width, false);
}

void KERNEL(largest)(const float *const *rows, int count, float *out, int width) {
    combine(rows, count, out, width, true);
}

void KERNEL(blend)(const float *const *rows, const float *weights, int count, float *out, int width) {
    for (int channel = 0; channel < width; channel += LANES) {
        vec total = vec_splat(0);
        for (int r = 0; r < count; r++)
            total = vec_fma(vec_load(rows[r] + channel), vec_splat(weights[r]), total);
        vec_store(out + channel, total);
    }
}

/* e^x = 2^n e^r, with r within half of ln 2, where the series to the seventh power is exact enough. */
void KERNEL(exponential)(const float *row, float shift, float *out, int width) {
    static const float TERMS[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    for (int channel = 0; channel < width; channel += LANES) {
        const vec above = vec_max(vec_splat(-87), vec_sub(vec_load(row + channel), vec_splat(shift)));
        const vec x = -vec_max(vec_splat(-87), -above);
        const vec rounded = vec_fma(x, vec_splat(1.44269504F), vec_splat(ROUNDER)),
                  n = vec_sub(rounded, vec_splat(ROUNDER));
        const vec r = vec_fma(n, vec_splat(2.12194440e-4F), vec_fma(n, vec_splat(-0.693359375F), x));
        vec series = vec_splat(1.0F / 5040);
        UNROLL
        for (int i = 0; i < SPS_COUNT(TERMS); i++)
            series = vec_fma(series, r, vec_splat(TERMS[i]));
        vec_store(out + channel, vec_mul(series, (vec)(((vec_bits)rounded + 127) << 23)));
    }
}

void KERNEL(relu)(const float *row, float *out, ptrdiff_t width) {
    for (ptrdiff_t channel = 0; channel < width; channel += LANES)
        vec_store(out + channel, vec_max(vec_load(row + channel), vec_splat(0)));
}

bool KERNEL(reaches)(const float *row, int channels, float bound) {
    unsigned reached = 0;
    for (int channel = 0; channel < channels; channel += LANES) {
        const unsigned real = (1U << SPS_MIN(channels - channel, LANES)) - 1;
        reached |= vec_at_least(vec_load(row + channel), vec_splat(bound)) & real;
    }
    return reached != 0;
}
