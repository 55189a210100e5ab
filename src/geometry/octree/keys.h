/* Morton codes: bit i of x, y and z stands at 3i + 2, 3i + 1 and 3i. */
#ifndef SPS_GEOMETRY_OCTREE_KEYS_H
#define SPS_GEOMETRY_OCTREE_KEYS_H

#include "base/arith.h"
#include "sparsight/octree.h"

#define SPS_CODE_MASK ((UINT64_C(1) << SPS_KEY_SAMPLE_BIT) - 1)

extern const uint32_t sps_spread_byte[256];

SPS_SHARED uint64_t sps_spread(int coordinate) {
#ifdef SPS_IN_KERNEL /* which cannot read the host's table */
    uint64_t code = 0;
    for (int bit = 0; bit < 16; bit++)
        code |= (uint64_t)(coordinate >> bit & 1) << 3 * bit;
    return code;
#else
    return sps_spread_byte[coordinate & 0xff] | (uint64_t)sps_spread_byte[coordinate >> 8 & 0xff] << 24;
#endif
}

SPS_SHARED uint64_t sps_morton(int x, int y, int z) {
    return sps_spread(x) << 2 | sps_spread(y) << 1 | sps_spread(z);
}

SPS_SHARED int sps_key_sample(uint64_t key) {
    return (int)(key >> SPS_KEY_SAMPLE_BIT);
}

static inline uint64_t sps_child_key(uint64_t parent, int slot) {
    return (parent & ~SPS_CODE_MASK) | (parent & SPS_CODE_MASK) << 3 | (uint64_t)slot;
}

#endif
