#include <arm_neon.h>

#define ISA neon
typedef float32x4_t vec;
enum { LANES = 4, TILE_ROWS = 5, TILE_VECS = 4 };

/* clang-format off */
INLINE vec vec_load(const float *from) { return vld1q_f32(from); }
INLINE void vec_store(float *to, vec a) { vst1q_f32(to, a); }
INLINE vec vec_splat(float value) { return vdupq_n_f32(value); }
INLINE vec vec_add(vec a, vec b) { return vaddq_f32(a, b); }
INLINE vec vec_sub(vec a, vec b) { return vsubq_f32(a, b); }
INLINE vec vec_mul(vec a, vec b) { return vmulq_f32(a, b); }
INLINE vec vec_max(vec a, vec b) { return vmaxq_f32(a, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }
INLINE unsigned lane_bits(uint32x4_t mask) { return vaddvq_u32(vandq_u32(mask, (uint32x4_t){1, 2, 4, 8})); }
INLINE unsigned vec_nonzero(vec a) { return lane_bits(vtstq_u32((uint32x4_t)a, (uint32x4_t)a)); }
INLINE unsigned vec_at_least(vec a, vec b) { return lane_bits(vcgeq_f32(a, b)); }
/* clang-format on */
