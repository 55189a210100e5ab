/* AVX-512 with VNNI, and for bf16 with AVX512-BF16. */
enum { GAIN = SPS_FORMAT == SPS_IN_INT8 ? 4 : 2, PRODUCT_ROWS = 6 };

INLINE vec_sum vec_dot(vec row, vec weights, vec_sum sum) {
#if SPS_FORMAT == SPS_IN_BF16
    return _mm512_dpbf16_ps(sum, (__m512bh)row, (__m512bh)weights);
#elif SPS_FORMAT == SPS_IN_INT16
    return (vec_sum)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)row, (__m512i)weights);
#else
    return (vec_sum)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)row, (__m512i)weights);
#endif
}

INLINE void store_narrow(void *to, const vec *values) {
#if SPS_FORMAT == SPS_IN_BF16
    _mm256_storeu_si256(to, (__m256i)_mm512_cvtneps_pbh(*values));
#elif SPS_FORMAT == SPS_IN_INT16
    _mm256_storeu_si256(to, _mm512_cvtepi32_epi16(_mm512_cvtps_epi32(*values)));
#else
    _mm_storeu_si128(to, _mm512_cvtepi32_epi8(_mm512_cvtps_epi32(*values)));
#endif
}

#define vec_total _mm512_reduce_add_ps
#define vec_peak _mm512_reduce_max_ps
#define vec_fused vec_fma
