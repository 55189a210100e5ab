/* No intrinsics: the compiler maps its own vector type to whatever the target has, scalars included. */
#include <string.h>

#define ISA plain
typedef float vec __attribute__((vector_size(16)));
typedef int vec_mask __attribute__((vector_size(16)));
enum { LANES = 4, TILE_ROWS = 3, TILE_VECS = 4 };

/* clang-format off */
INLINE vec vec_load(const float *from) { vec a; memcpy(&a, from, sizeof a); return a; }
INLINE void vec_store(float *to, vec a) { memcpy(to, &a, sizeof a); }
INLINE vec vec_splat(float value) { return (vec){value, value, value, value}; }
INLINE vec vec_add(vec a, vec b) { return a + b; }
INLINE vec vec_sub(vec a, vec b) { return a - b; }
INLINE vec vec_mul(vec a, vec b) { return a * b; }
INLINE vec vec_max(vec a, vec b) { return (vec)(((a > b) & (vec_mask)a) | (~(a > b) & (vec_mask)b)); }
INLINE vec vec_fma(vec a, vec b, vec c) { return a * b + c; }
INLINE unsigned lane_bits(vec_mask m) { return (unsigned)((m[0] & 1) | (m[1] & 2) | (m[2] & 4) | (m[3] & 8)); }
INLINE unsigned vec_nonzero(vec a) { return lane_bits((vec_mask)a != 0); }
INLINE unsigned vec_at_least(vec a, vec b) { return lane_bits(a >= b); }
/* clang-format on */
