#include <immintrin.h>

#define ISA avx512
typedef __m512 vec;
enum { LANES = 16, TILE_ROWS = 6, TILE_VECS = 4 };

/* clang-format off */
INLINE vec vec_load(const float *from) { return _mm512_loadu_ps(from); }
INLINE void vec_store(float *to, vec a) { _mm512_storeu_ps(to, a); }
INLINE vec vec_splat(float value) { return _mm512_set1_ps(value); }
INLINE vec vec_add(vec a, vec b) { return _mm512_add_ps(a, b); }
INLINE vec vec_sub(vec a, vec b) { return _mm512_sub_ps(a, b); }
INLINE vec vec_mul(vec a, vec b) { return _mm512_mul_ps(a, b); }
INLINE vec vec_max(vec a, vec b) { return _mm512_max_ps(a, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE unsigned vec_nonzero(vec a) { return _mm512_test_epi32_mask((__m512i)a, (__m512i)a); }
INLINE unsigned vec_at_least(vec a, vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ); }
#define vec_compress(a, bits) _mm512_maskz_compress_ps((__mmask16)(bits), a)
/* clang-format on */
