/* AVX2, with or without AVX-VNNI. */
#if defined(__AVXVNNI__)
#define GAIN (SPS_FORMAT == SPS_IN_INT8 ? 4 : 2)
enum { PRODUCT_ROWS = 6 };
#else
#define GAIN (SPS_FORMAT == SPS_IN_INT8 ? 1.9 : 1.5) /* the sums take instructions of their own */
enum { PRODUCT_ROWS = SPS_FORMAT == SPS_IN_INT8 ? 5 : 6 };
#endif

INLINE vec_sum vec_dot(vec row, vec weights, vec_sum sum) {
    const __m256i a = (__m256i)row, b = (__m256i)weights;
#if defined(__AVXVNNI__)
    sum = (vec_sum)(SPS_FORMAT == SPS_IN_INT8 ? _mm256_dpbusd_avx_epi32((__m256i)sum, a, b)
                                              : _mm256_dpwssd_avx_epi32((__m256i)sum, a, b));
#else
    sum += (vec_sum)(SPS_FORMAT == SPS_IN_INT8 ? _mm256_madd_epi16(_mm256_maddubs_epi16(a, b), _mm256_set1_epi16(1))
                                               : _mm256_madd_epi16(a, b));
#endif
    __asm__ volatile("" : "+x"(sum)); /* or the compiler holds several products at once, and runs out of registers */
    return sum;
}

INLINE void store_narrow(void *to, const vec *values) {
    const __m256i shorts = _mm256_permute4x64_epi64(
        _mm256_packs_epi32(_mm256_cvtps_epi32(values[0]), _mm256_cvtps_epi32(values[1])), _MM_SHUFFLE(3, 1, 2, 0));
    if (SPS_FORMAT == SPS_IN_INT8)
        _mm_storeu_si128(to, _mm_packs_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1)));
    else
        _mm256_storeu_si256(to, shorts);
}

INLINE float fold_lanes(vec a, vec (*join)(vec, vec)) {
    a = join(a, _mm256_permute2f128_ps(a, a, 1));
    a = join(a, _mm256_permute_ps(a, _MM_SHUFFLE(1, 0, 3, 2)));
    return _mm256_cvtss_f32(join(a, _mm256_permute_ps(a, _MM_SHUFFLE(2, 3, 0, 1))));
}

#define vec_total(a) fold_lanes(a, vec_add)
#define vec_peak(a) fold_lanes(a, vec_max)
#define vec_fused vec_fma
