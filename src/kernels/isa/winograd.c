/* The three transforms of F(6x6, 3x3), from interpolation at 0, +-1, +-2, +-1/2 and infinity. Each is applied along
 * one axis and then the other, to a vector of channels at a time. */
#include "kernels/isa/vec.h"

enum { IN = SPS_TILE_IN, OUT = SPS_TILE_OUT };

INLINE vec times(float factor, vec a) {
    return vec_mul(vec_splat(factor), a);
}

INLINE vec times_plus(float factor, vec a, vec b) {
    return vec_fma(vec_splat(factor), a, b);
}

/* The values at a point and at its negative, from a polynomial's even and odd parts. */
INLINE void at_both_signs(vec *pair, vec even, vec odd) {
    pair[0] = vec_add(even, odd);
    pair[1] = vec_sub(even, odd);
}

INLINE void transform_weights(const vec *g, vec *u) {
    u[0] = g[0];
    at_both_signs(u + 1, times(-2.0F / 9, vec_add(g[0], g[2])), times(-2.0F / 9, g[1]));
    at_both_signs(u + 3, times(1.0F / 90, times_plus(4, g[2], g[0])), times(1.0F / 45, g[1]));
    at_both_signs(u + 5, times(8.0F / 45, times_plus(4, g[0], g[2])), times(16.0F / 45, g[1]));
    u[7] = g[2];
}

INLINE void transform_input(const vec *d, vec *v) {
    v[0] = times_plus(5.25F, vec_sub(d[4], d[2]), vec_sub(d[0], d[6]));
    at_both_signs(v + 1, times_plus(-4.25F, d[4], vec_add(d[2], d[6])), times_plus(-4.25F, d[3], vec_add(d[1], d[5])));
    at_both_signs(v + 3, times_plus(-1.25F, d[4], times_plus(0.25F, d[2], d[6])),
                  times_plus(0.5F, d[1], times_plus(-2.5F, d[3], vec_add(d[5], d[5]))));
    at_both_signs(v + 5, times_plus(-5, d[4], times_plus(4, d[2], d[6])),
                  times_plus(0.5F, d[5], times_plus(-2.5F, d[3], vec_add(d[1], d[1]))));
    v[7] = times_plus(5.25F, vec_sub(d[3], d[5]), vec_sub(d[7], d[1]));
}

INLINE void transform_output(const vec *m, vec *y) {
    vec one[2], two[2], half[2];
    at_both_signs(one, m[1], m[2]);
    at_both_signs(two, m[3], m[4]);
    at_both_signs(half, m[5], m[6]);
    y[0] = vec_add(vec_add(m[0], one[0]), vec_add(two[0], half[0]));
    y[1] = times_plus(0.5F, half[1], times_plus(2, two[1], one[1]));
    y[2] = times_plus(0.25F, half[0], times_plus(4, two[0], one[0]));
    y[3] = times_plus(0.125F, half[1], times_plus(8, two[1], one[1]));
    y[4] = times_plus(0.0625F, half[0], times_plus(16, two[0], one[0]));
    y[5] = times_plus(0.03125F, half[1], times_plus(32, two[1], vec_add(one[1], m[7])));
}

void KERNEL(winograd_weights)(const float *taps, float *positions, ptrdiff_t size, ptrdiff_t count) {
    for (ptrdiff_t at = 0; at < count; at += LANES) {
        vec columns[3][IN], line[IN];
        for (int j = 0; j < 3; j++) {
            const float *top = taps + j * size + at;
            transform_weights((vec[]){vec_load(top), vec_load(top + 3 * size), vec_load(top + 6 * size)}, columns[j]);
        }
        for (int i = 0; i < IN; i++) {
            transform_weights((vec[]){columns[0][i], columns[1][i], columns[2][i]}, line);
            for (int j = 0; j < IN; j++)
                vec_store(positions + (i * IN + j) * size + at, line[j]);
        }
    }
}

void KERNEL(winograd_input)(const float *const *cells, sps_tile tile, int width) {
    for (int channel = 0; channel < width; channel += LANES) {
        vec columns[IN][IN], before[IN], after[IN];
        for (int j = 0; j < IN; j++) {
            UNROLL
            for (int i = 0; i < IN; i++)
                before[i] = vec_load(cells[i * IN + j] + channel);
            transform_input(before, columns[j]);
        }
        for (int i = 0; i < IN; i++) {
            UNROLL
            for (int j = 0; j < IN; j++)
                before[j] = columns[j][i];
            transform_input(before, after);
            UNROLL
            for (int j = 0; j < IN; j++)
                vec_store(tile.data + i * tile.line + j * tile.cell + channel, after[j]);
        }
    }
}

void KERNEL(winograd_output)(sps_tile tile, const float *bias, bool relu, float *const *cells, int width) {
    const vec lowest = vec_splat(relu ? 0 : -__builtin_inff());
    for (int channel = 0; channel < width; channel += LANES) {
        vec columns[IN][OUT], before[IN], after[OUT];
        for (int j = 0; j < IN; j++) {
            UNROLL
            for (int i = 0; i < IN; i++)
                before[i] = vec_load(tile.data + i * tile.line + j * tile.cell + channel);
            transform_output(before, columns[j]);
        }
        const vec offset = vec_load(bias + channel);
        for (int i = 0; i < OUT; i++) {
            UNROLL
            for (int j = 0; j < IN; j++)
                before[j] = columns[j][i];
            transform_output(before, after);
            UNROLL
            for (int j = 0; j < OUT; j++)
                vec_store(cells[i * OUT + j] + channel, vec_max(vec_add(after[j], offset), lowest));
        }
    }
}
