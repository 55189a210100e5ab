/* Element-by-element work on rows. */
#include "kernels/isa/vec.h"

enum { DEPTHWISE_VECS = 4 };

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

INLINE void weigh(const float *const *rows, const float *const *weights, int count, const float *bias, float *out,
                  ptrdiff_t channel, int vecs) {
    vec sums[DEPTHWISE_VECS];
    UNROLL
    for (ptrdiff_t i = 0; i < vecs; i++)
        sums[i] = vec_load(bias + channel + i * LANES);
    for (int r = 0; r < count; r++) {
        UNROLL
        for (ptrdiff_t i = 0; i < vecs; i++)
            sums[i] =
                vec_fma(vec_load(rows[r] + channel + i * LANES), vec_load(weights[r] + channel + i * LANES), sums[i]);
    }
    store_sums(out + channel, sums, vecs, false);
}

void KERNEL(depthwise)(const float *const *rows, const float *const *weights, int count, const float *bias, float *out,
                       int width) {
    int channel = 0;
    for (; channel + DEPTHWISE_VECS * LANES <= width; channel += DEPTHWISE_VECS * LANES)
        weigh(rows, weights, count, bias, out, channel, DEPTHWISE_VECS);
    for (; channel + 2 * LANES <= width; channel += 2 * LANES)
        weigh(rows, weights, count, bias, out, channel, 2);
    if (channel < width)
        weigh(rows, weights, count, bias, out, channel, 1);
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
