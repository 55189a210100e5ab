/* Interleaving groups of channels. With the group count and element size as constants, the compiler makes vector
 * shuffles of these loops. */
#include "kernels/isa/vec.h"

enum { CHUNK_BYTES = 16 };

#define DEFINE(bits)                                                                                            \
    typedef uint##bits##_t __attribute__((aligned(1), may_alias)) element##bits;                                \
    INLINE void chunk##bits(element##bits *restrict out, const element##bits *restrict in, ptrdiff_t groups,    \
                            ptrdiff_t size, ptrdiff_t count) {                                                  \
        _Pragma("GCC unroll 1") for (ptrdiff_t i = 0; i < count; i++) for (ptrdiff_t group = 0; group < groups; \
                                                                           group++) out[i * groups + group] =   \
            in[group * size + i];                                                                               \
    }                                                                                                           \
    INLINE void cells##bits(element##bits *out, const element##bits *in, ptrdiff_t cells, ptrdiff_t groups,     \
                            ptrdiff_t size, ptrdiff_t chunk) {                                                  \
        for (; cells > 0; cells--, in += groups * size, out += groups * size) {                                 \
            for (ptrdiff_t at = 0; at < size - chunk; at += chunk)                                              \
                chunk##bits(out + at * groups, in + at, groups, size, chunk);                                   \
            chunk##bits(out + (size - chunk) * groups, in + size - chunk, groups, size,                         \
                        chunk); /* may overlap the last */                                                      \
        }                                                                                                       \
    }                                                                                                           \
    static void interleave##bits(void *out, const void *in, ptrdiff_t cells, int groups, int size) {            \
        enum { CHUNK = 8 * CHUNK_BYTES / (bits) };                                                              \
        switch (size < CHUNK ? 0 : groups) {                                                                    \
        case 2: return cells##bits(out, in, cells, 2, size, CHUNK);                                             \
        case 3: return cells##bits(out, in, cells, 3, size, CHUNK);                                             \
        case 4: return cells##bits(out, in, cells, 4, size, CHUNK);                                             \
        case 8: return cells##bits(out, in, cells, 8, size, CHUNK);                                             \
        default: return cells##bits(out, in, cells, groups, size, 1);                                           \
        }                                                                                                       \
    }

DEFINE(8)
DEFINE(16)
DEFINE(32)
DEFINE(64)

void KERNEL(interleave)(void *out, const void *in, ptrdiff_t cells, int groups, int size, size_t element) {
    (element == 1   ? interleave8
     : element == 2 ? interleave16
     : element == 4 ? interleave32
                    : interleave64)(out, in, cells, groups, size);
}
