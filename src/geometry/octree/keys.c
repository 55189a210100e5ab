#include "geometry/octree/keys.h"

/* Each step doubles the table, with one more bit set in its second half. */
#define SPREAD_2(high) (high), (high) + 1, (high) + 8, (high) + 9
#define SPREAD_4(high) SPREAD_2(high), SPREAD_2((high) + 0100), SPREAD_2((high) + 01000), SPREAD_2((high) + 01100)
#define SPREAD_6(high) SPREAD_4(high), SPREAD_4((high) + 010000), SPREAD_4((high) + 0100000), SPREAD_4((high) + 0110000)

const uint32_t sps_spread_byte[256] = {SPREAD_6(0), SPREAD_6(01000000), SPREAD_6(010000000), SPREAD_6(011000000)};

static int every_third_bit(uint64_t bits) {
    bits &= UINT64_C(0x249249249249);
    bits = (bits | bits >> 2) & UINT64_C(0x0c30c30c30c3);
    bits = (bits | bits >> 4) & UINT64_C(0x00f00f00f00f);
    bits = (bits | bits >> 8) & UINT64_C(0x0000ff0000ff);
    return (int)((bits | bits >> 16) & 0xffff);
}

uint64_t sps_octree_key(int sample, int x, int y, int z) {
    return (uint64_t)sample << SPS_KEY_SAMPLE_BIT | sps_morton(x, y, z);
}

void sps_octree_cell(uint64_t key, int *sample, int xyz[3]) {
    if (sample)
        *sample = sps_key_sample(key);
    for (int axis = 0; axis < 3; axis++)
        xyz[axis] = every_third_bit(key >> (2 - axis));
}
