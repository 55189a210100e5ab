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

void KERNEL(depthwise)(const float *const *rows, const float *const *weights, int count, const float *bias, float *out,
                       int width) {
    for (int channel = 0; channel < width; channel += LANES) {
        vec total = vec_load(bias + channel);
        for (int r = 0; r < count; r++)
            total = vec_fma(vec_load(rows[r] + channel), vec_load(weights[r] + channel), total);
        vec_store(out + channel, total);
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
