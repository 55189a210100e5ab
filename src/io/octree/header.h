/* The header of an .octree file, as O-CNN's struct lies in memory. */
#ifndef SPS_IO_OCTREE_HEADER_H
#define SPS_IO_OCTREE_HEADER_H

#include "base/file.h"
#include "geometry/octree/tree.h"
#include "sparsight/octree_io.h"

#define SPS_OCTREE_MAGIC_32 "_OCTREE_1.0_"
#define SPS_OCTREE_MAGIC_64 "_OCTREE_2.0_"

/* The sums of nodes reach two places past the depth, in an array of 16. */
enum { SPS_DEEPEST_FILE = 13, SPS_EVERY_LEVEL = -1 };

typedef enum {
    SPS_SECTION_KEYS,
    SPS_SECTION_CHILDREN,
    SPS_SECTION_NEIGHBORS,
    SPS_SECTION_FEATURES,
    SPS_SECTION_LABELS,
    SPS_SECTION_SPLITS,
    SPS_SECTION_COUNT,
} sps_octree_section;

typedef struct {
    char magic[16];
    int32_t samples, depth, full_depth, adaptive_depth;
    uint8_t is_adaptive, padding[3];
    float distance, normal_error;
    uint8_t xyz_keys, has_displacement, more_padding[2];
    int32_t nodes[16], nodes_before[16], occupied[16]; /* nodes_before[depth + 2] is the sections' capacity */
    int32_t flags, channels[16], locations[16];
    sps_bounds box;
    uint8_t extrapolated, has_means, reserved[254];
    int32_t offsets[16];
} sps_octree_header;

_Static_assert(sizeof(sps_octree_header) == 716, "the header must have the file's layout");

static inline int sps_key_bits(const sps_octree_header *header) {
    return strncmp(header->magic, SPS_OCTREE_MAGIC_64, sizeof header->magic) == 0 ? 64 : 32;
}

/* For each node. */
static inline int64_t sps_section_bytes(const sps_octree_header *header, sps_octree_section section) {
    return (int64_t)header->channels[section] * (section == SPS_SECTION_KEYS ? sps_key_bits(header) / 8 : 4);
}

static inline int64_t sps_section_size(const sps_octree_header *header, sps_octree_section section) {
    const bool everywhere = header->locations[section] == SPS_EVERY_LEVEL;
    return sps_section_bytes(header, section) *
           (everywhere ? header->nodes_before[header->depth + 2] : header->nodes[header->depth]);
}

/* Where a level's part of a section begins. */
static inline int64_t sps_section_start(const sps_octree_header *header, sps_octree_section section, int depth) {
    const bool everywhere = header->locations[section] == SPS_EVERY_LEVEL;
    return header->offsets[section] +
           sps_section_bytes(header, section) * (everywhere ? header->nodes_before[depth] : 0);
}

/* A key as the file holds it: a Morton code or x, y and z, in the lower three quarters, and then the sample. */
static inline uint64_t sps_stored_key(uint64_t key, int key_bits, bool as_xyz) {
    const int quarter = key_bits / 4;
    uint64_t cell = key & SPS_CODE_MASK;
    if (as_xyz) {
        int xyz[3];
        sps_octree_cell(key, NULL, xyz);
        cell = (uint64_t)xyz[0] | (uint64_t)xyz[1] << quarter | (uint64_t)xyz[2] << 2 * quarter;
    }
    return (uint64_t)sps_key_sample(key) << 3 * quarter | cell;
}

/* Reads a header, and checks that its sections lie within the file. */
sps_status sps_read_octree_header(sps_bytes file, sps_octree_header *header, sps_error *err);
/* A tree that is indexed, but has no neighbours yet. */
sps_status sps_decode_unlinked(sps_bytes file, int threads, sps_octree **tree, sps_octree_format *format,
                               sps_error *err);

#endif
