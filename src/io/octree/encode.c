/* From a tree to a file's content. */
#include <inttypes.h>
#include <stdlib.h>

#include "geometry/octree/neighbors.h"
#include "io/octree/header.h"

enum { FIRST_OFFSET = 720, NARROW_DEPTH = 8, NARROW_SAMPLES = 256, EXACT_IN_FLOAT = 1 << 24 };

/* What O-CNN's builder writes for a tree that is not adaptive. */
static const sps_adaptive UNUSED_THRESHOLDS = {4, 2, 0.1F};

static sps_status choose_keys(const sps_octree_info *info, int *bits, sps_error *err) {
    const bool fits_narrow = info->depth <= NARROW_DEPTH && info->samples <= NARROW_SAMPLES;
    if (*bits != 0 && *bits != 32 && *bits != 64)
        return sps_invalid(err, "key bits: got %d, expected 32 or 64", *bits);
    if (info->depth < 1 || info->depth > SPS_DEEPEST_FILE)
        return sps_unsupported(err, "a file holds the depths 1 to %d, and the tree has %d", SPS_DEEPEST_FILE,
                               info->depth);
    if (*bits == 32 && !fits_narrow)
        return sps_unsupported(
            err, "32-bit keys reach depth %d and %d samples, and the tree has depth %d and %d; use --key-bits 64",
            NARROW_DEPTH, NARROW_SAMPLES, info->depth, info->samples);
    *bits = *bits ? *bits : fits_narrow ? 32 : 64;
    return SPS_OK;
}

static void add_section(sps_octree_header *header, sps_octree_section section, int channels, sps_levels levels) {
    if (levels == SPS_ON_NO_LEVEL)
        return;
    header->flags |= (channels > 0) << section;
    header->channels[section] = channels;
    header->locations[section] = levels == SPS_ON_ALL_LEVELS ? SPS_EVERY_LEVEL : header->depth;
}

static sps_status make_header(const sps_octree *tree, sps_octree_format format, sps_octree_header *header,
                              sps_error *err) {
    const sps_octree_info *info = &tree->info;
    sps_adaptive adaptive = info->adaptive.depth ? info->adaptive : UNUSED_THRESHOLDS;
    if (!info->adaptive.depth && tree->unused_adaptive_depth)
        adaptive.depth = tree->unused_adaptive_depth;
    SPS_TRY(choose_keys(info, &format.key_bits, err));
    *header = (sps_octree_header){SPS_OCTREE_MAGIC_32,
                                  info->samples,
                                  info->depth,
                                  info->full_depth,
                                  adaptive.depth,
                                  info->adaptive.depth > 0,
                                  .distance = adaptive.distance,
                                  .normal_error = adaptive.normal_error,
                                  .xyz_keys = format.xyz_keys,
                                  .has_displacement = info->displacement,
                                  .box = tree->boxes[0],
                                  .extrapolated = info->extrapolated,
                                  .has_means = info->mean_points};
    if (format.key_bits == 64)
        memcpy(header->magic, SPS_OCTREE_MAGIC_64, sizeof SPS_OCTREE_MAGIC_64);
    int64_t total = 0, size = FIRST_OFFSET;
    for (int depth = 0; depth <= info->depth; depth++) {
        total += header->nodes[depth] = tree->levels[depth].nodes;
        header->occupied[depth] = tree->levels[depth].occupied;
        header->nodes_before[depth + 1] = header->nodes_before[depth + 2] = (int32_t)SPS_MIN(total, INT32_MAX);
    }
    /* O-CNN gives deep coordinate keys twice their room, and merges only files that do. */
    add_section(header, SPS_SECTION_KEYS, format.xyz_keys && info->depth > NARROW_DEPTH ? 2 : 1, SPS_ON_ALL_LEVELS);
    add_section(header, SPS_SECTION_CHILDREN, 1, SPS_ON_ALL_LEVELS);
    add_section(header, SPS_SECTION_NEIGHBORS, SPS_BLOCK_CELLS / SPS_SIBLINGS,
                format.neighbors ? SPS_ON_ALL_LEVELS : SPS_ON_NO_LEVEL);
    add_section(header, SPS_SECTION_FEATURES, sps_signal_channels(info) + 3 * info->mean_points,
                info->all_levels ? SPS_ON_ALL_LEVELS : SPS_ON_FINEST_LEVEL);
    add_section(header, SPS_SECTION_LABELS, 1, info->labels);
    add_section(header, SPS_SECTION_SPLITS, 1, info->splits);
    for (sps_octree_section section = 0; section <= SPS_SECTION_COUNT; section++) {
        header->offsets[section] = (int32_t)SPS_MIN(size, INT32_MAX);
        size += sps_section_size(header, section);
    }
    if (size > INT32_MAX)
        return sps_unsupported(err, "the tree needs %" PRId64 " bytes, and a file holds at most 2 GiB", size);
    return SPS_OK;
}

static void write_structure(const sps_octree *tree, const sps_octree_header *header, int depth, char *file) {
    const sps_level *level = &tree->levels[depth];
    const int bits = sps_key_bits(header);
    void *keys = file + sps_section_start(header, SPS_SECTION_KEYS, depth);
    for (int node = 0; node < level->nodes; node++) {
        const uint64_t key = sps_stored_key(sps_node_key(tree, depth, node), bits, header->xyz_keys);
        if (bits == 64)
            ((uint64_t *)keys)[node] = key;
        else
            ((uint32_t *)keys)[node] = (uint32_t)key;
    }
    memcpy(file + sps_section_start(header, SPS_SECTION_CHILDREN, depth), level->children,
           (size_t)level->nodes * sizeof *level->children);
    int32_t *blocks = (void *)(file + sps_section_start(header, SPS_SECTION_NEIGHBORS, depth));
    const bool has_blocks = header->channels[SPS_SECTION_NEIGHBORS] && depth > 0; /* the roots' entries stay zero */
    for (int group = 0; has_blocks && group < level->nodes / SPS_SIBLINGS; group++, blocks += SPS_BLOCK_CELLS)
        sps_octree_block(tree, (sps_nodes){depth}, group, blocks);
}

/* Gives the place of the next channel. */
static float *write_channels(const sps_octree *tree, const sps_level *level, const float *rows, int count, float *to) {
    const bool by_node = tree->signal_by_node;
    for (int c = 0; c < count; c++, to += level->nodes)
        for (ptrdiff_t row = 0; row < (by_node ? level->nodes : level->occupied); row++)
            to[by_node ? row : level->node_of[row]] = rows[row * count + c];
    return to;
}

static sps_status write_data(const sps_octree *tree, const sps_octree_header *header, int depth, char *file,
                             sps_error *err) {
    const sps_level *level = &tree->levels[depth];
    float *labels = (void *)(file + sps_section_start(header, SPS_SECTION_LABELS, depth));
    float *splits = (void *)(file + sps_section_start(header, SPS_SECTION_SPLITS, depth));
    float *features = (void *)(file + sps_section_start(header, SPS_SECTION_FEATURES, depth));
    for (int node = 0; level->labels && node < level->nodes; node++)
        if ((labels[node] = (float)level->labels[node]) > EXACT_IN_FLOAT)
            return sps_unsupported(err, "the label %d is past %d, up to which a file's floats are exact",
                                   level->labels[node], EXACT_IN_FLOAT);
    for (int node = 0; level->splits && node < level->nodes; node++)
        splits[node] = (float)level->splits[node];
    if (level->signal)
        features = write_channels(tree, level, level->signal, sps_signal_channels(&tree->info), features);
    if (level->means && tree->info.mean_points)
        write_channels(tree, level, level->means, 3, features);
    return SPS_OK;
}

sps_status sps_octree_encode(const sps_octree *tree, sps_octree_format format, void **data, size_t *size,
                             sps_error *err) {
    sps_octree_header header;
    *data = NULL;
    SPS_TRY(make_header(tree, format, &header, err));
    *size = (size_t)header.offsets[SPS_SECTION_COUNT];
    char *file = calloc(*size, 1);
    SPS_TRY(SPS_ALLOCATED(file, err));
    memcpy(file, &header, sizeof header);
    sps_status status = SPS_OK;
    for (int depth = 0; depth <= tree->info.depth && status == SPS_OK; depth++) {
        write_structure(tree, &header, depth, file);
        status = write_data(tree, &header, depth, file, err);
    }
    if (status == SPS_OK)
        *data = file;
    else
        free(file);
    return status;
}

sps_status sps_octree_save(const char *path, const sps_octree *tree, sps_octree_format format, sps_losses *losses,
                           sps_error *err) {
    void *data = NULL;
    size_t size = 0;
    losses->text[0] = '\0';
    for (int sample = 1; sample < tree->info.samples && !losses->text[0]; sample++)
        if (!sps_same_bounds(&tree->boxes[sample], tree->boxes))
            sps_append(losses->text, sizeof losses->text,
                       "the samples' boxes differ, and the format keeps only the first");
    SPS_TRY(sps_within(path, sps_octree_encode(tree, format, &data, &size, err), err));
    const sps_status status = sps_write_file(path, data, size, err);
    free(data);
    return status;
}
