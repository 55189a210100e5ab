#include <immintrin.h>

#define ISA avx2
typedef __m256 vec;
enum { LANES = 8, TILE_ROWS = 6, TILE_VECS = 2 };

/* clang-format off */
INLINE vec vec_load(const float *from) { return _mm256_loadu_ps(from); }
INLINE void vec_store(float *to, vec a) { _mm256_storeu_ps(to, a); }
INLINE vec vec_splat(float value) { return _mm256_set1_ps(value); }
INLINE vec vec_add(vec a, vec b) { return _mm256_add_ps(a, b); }
INLINE vec vec_sub(vec a, vec b) { return _mm256_sub_ps(a, b); }
INLINE vec vec_mul(vec a, vec b) { return _mm256_mul_ps(a, b); }
INLINE vec vec_max(vec a, vec b) { return _mm256_max_ps(a, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE unsigned vec_nonzero(vec a) { return 255 ^ (unsigned)_mm256_movemask_ps((vec)_mm256_cmpeq_epi32((__m256i)a, _mm256_setzero_si256())); }
INLINE unsigned vec_at_least(vec a, vec b) { return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GE_OQ)); }
/* clang-format on */
