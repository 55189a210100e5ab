/* Arm's dot product, i8mm and bf16. */
#if SPS_FORMAT == SPS_IN_BF16
#define ROW_PAIRS
enum { GAIN = 4, PRODUCT_ROWS = 6 };

INLINE vec_sum vec_mmla(vec rows, vec weights, vec_sum sums) {
    return vbfmmlaq_f32(sums, vreinterpretq_bf16_f32(rows), vreinterpretq_bf16_f32(weights));
}

INLINE void store_narrow(void *to, const vec *values) {
    for (ptrdiff_t v = 0; v < ALIGN_VECS; v += 2)
        vec_store((float *)to + v * LANES / 2,
                  vreinterpretq_f32_bf16(vcvtq_high_bf16_f32(vcvtq_low_bf16_f32(values[v]), values[v + 1])));
}
#else
#if defined(__ARM_FEATURE_MATMUL_INT8)
#define ROW_PAIRS
enum { GAIN = 8, PRODUCT_ROWS = 6 };

INLINE vec_sum vec_mmla(vec rows, vec weights, vec_sum sums) {
    return vmmlaq_s32(sums, (int8x16_t)rows, (int8x16_t)weights);
}
#else
enum { GAIN = 4, PRODUCT_ROWS = TILE_ROWS };

INLINE vec_sum vec_dot(vec row, vec weights, vec_sum sum) {
    return vdotq_s32(sum, (int8x16_t)row, (int8x16_t)weights);
}
#endif

INLINE int8x16_t round_to_shorts(const vec *two) {
    return (int8x16_t)vuzp1q_s16((int16x8_t)vcvtnq_s32_f32(two[0]), (int16x8_t)vcvtnq_s32_f32(two[1]));
}

INLINE void store_narrow(void *to, const vec *values) {
    vst1q_s8(to, vuzp1q_s8(round_to_shorts(values), round_to_shorts(values + 2)));
}
#endif

#define vec_total vaddvq_f32
#define vec_peak vmaxvq_f32
#define vec_fused vec_fma
