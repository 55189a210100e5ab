/* From a file's content to a tree. Its neighbours are derived anew, so their section is not read. */
#include <float.h>
#include <math.h>

#include "base/parallel.h"
#include "geometry/octree/neighbors.h"
#include "io/octree/header.h"

typedef struct {
    sps_octree_header header;
    const uint8_t *data;
    sps_octree *tree;
} decoding;

static const uint8_t *level_data(const decoding *job, sps_octree_section section, int depth) {
    return job->data + sps_section_start(&job->header, section, depth);
}

static float float_at(const uint8_t *values, int64_t index) {
    float value = 0;
    memcpy(&value, values + index * 4, sizeof value);
    return value;
}

static bool is_occupied(const uint8_t *children, int64_t node) {
    return children[node * 4 + 3] < 0x80;
}

static sps_levels levels_of(const sps_octree_header *header, sps_octree_section section) {
    return !header->channels[section]                      ? SPS_ON_NO_LEVEL
           : header->locations[section] == SPS_EVERY_LEVEL ? SPS_ON_ALL_LEVELS
                                                           : SPS_ON_FINEST_LEVEL;
}

/* The header does not say whether the first channels are normals. Without them, a displacement's fourth channel is a
 * constant that no other displacement reaches. And normals have the length 1 or 0. */
static bool has_normals(const decoding *job, int channels) {
    const int depth = job->header.depth, nodes = job->header.nodes[depth];
    const uint8_t *values = level_data(job, SPS_SECTION_FEATURES, depth),
                  *children = level_data(job, SPS_SECTION_CHILDREN, depth);
    for (int64_t node = 0; channels >= 3 && node < nodes; node++) {
        if (job->header.has_displacement && is_occupied(children, node))
            return fabsf(float_at(values, 3 * (int64_t)nodes + node) - SPS_DISPLACEMENT_SCALE) > 1e-5F;
        const float x = float_at(values, node), y = float_at(values, nodes + node),
                    z = float_at(values, 2 * (int64_t)nodes + node);
        const float squared = x * x + y * y + z * z;
        if (!job->header.has_displacement && (squared != 0) & (fabsf(squared - 1) > 0.02F))
            return false;
    }
    return channels >= 3;
}

static bool has_data_in_empty_nodes(const decoding *job) {
    const int depth = job->header.depth, nodes = job->header.nodes[depth];
    const uint8_t *values = level_data(job, SPS_SECTION_FEATURES, depth),
                  *children = level_data(job, SPS_SECTION_CHILDREN, depth);
    int found = 0;
    for (int c = 0; c < job->header.channels[SPS_SECTION_FEATURES]; c++, values += 4 * (ptrdiff_t)nodes)
        for (int node = 0; node < nodes; node++)
            found |= (int)!is_occupied(children, node) & (float_at(values, node) != 0);
    return found;
}

static sps_status create_tree(decoding *job, sps_error *err) {
    const sps_octree_header *header = &job->header;
    const int stored = header->channels[SPS_SECTION_FEATURES], channels = stored - (header->has_means ? 3 : 0);
    if (stored > 0 && channels < (header->has_displacement ? 4 : 0))
        return sps_invalid(
            err, "features: %d channels are too few for the displacement or mean points that the header names", stored);
    sps_octree_info info = {
        header->samples,
        header->depth,
        header->full_depth,
        .normals = stored > 0 && has_normals(job, channels),
        .displacement = stored > 0 && header->has_displacement,
        .mean_points = stored > 0 && header->has_means,
        .all_levels = header->locations[SPS_SECTION_FEATURES] == SPS_EVERY_LEVEL,
        .extrapolated = header->extrapolated,
        .labels = levels_of(header, SPS_SECTION_LABELS),
        .splits = levels_of(header, SPS_SECTION_SPLITS),
    };
    info.features = stored > 0 ? channels - sps_features_start(&info) : 0;
    if (header->is_adaptive)
        info.adaptive = (sps_adaptive){header->adaptive_depth, header->distance, header->normal_error};
    SPS_TRY(sps_octree_create(&info, &job->tree, err));
    job->tree->has_means = info.mean_points;
    job->tree->may_lack_normals = info.normals && (!info.displacement || header->occupied[info.depth] == 0);
    job->tree->unused_adaptive_depth = header->adaptive_depth;
    job->tree->signal_by_node = info.all_levels || (stored > 0 && has_data_in_empty_nodes(job));
    for (int sample = 0; sample < info.samples; sample++)
        job->tree->boxes[sample] = header->box;
    return SPS_OK;
}

static sps_status read_children(const decoding *job, int depth, sps_error *err) {
    const sps_level *level = &job->tree->levels[depth];
    int rank = 0;
    memcpy(level->children, level_data(job, SPS_SECTION_CHILDREN, depth),
           (size_t)level->nodes * sizeof *level->children);
    for (int node = 0; node < level->nodes; node++) {
        const int child = level->children[node];
        if ((child != -1) & (child != rank))
            return sps_invalid(err, "node %d has the child %d, expected -1 or %d", node, child, rank);
        rank += child >= 0;
    }
    if (rank != level->occupied)
        return sps_invalid(err, "%d nodes are occupied, but the header counts %d", rank, level->occupied);
    return SPS_OK;
}

/* Only the cell counts: O-CNN lets the sample's number overflow, and once stored the depth in its place. */
static sps_status check_keys(const decoding *job, int depth, sps_error *err) {
    const uint8_t *keys = level_data(job, SPS_SECTION_KEYS, depth);
    const int bits = sps_key_bits(&job->header);
    const uint64_t mask = (UINT64_C(1) << bits / 4 * 3) - 1;
    for (ptrdiff_t node = 0; node < job->header.nodes[depth]; node++) {
        uint64_t stored = 0;
        if (bits == 64)
            memcpy(&stored, keys + node * 8, 8);
        else
            memcpy(&stored, keys + node * 4, 4);
        if ((stored ^ sps_stored_key(sps_node_key(job->tree, depth, (int)node), bits, job->header.xyz_keys)) & mask)
            return sps_invalid(err, "the key of node %td is not that of its place in the tree", node);
    }
    return SPS_OK;
}

static sps_status read_whole_numbers(const decoding *job, sps_octree_section section, int depth, int32_t *to,
                                     sps_error *err) {
    for (int node = 0; to && node < job->header.nodes[depth]; node++) {
        const float value = float_at(level_data(job, section, depth), node);
        if (!(fabsf(value) < 0x1p31F) || (float)(to[node] = (int32_t)value) != value)
            return sps_invalid(err, "node %d has the %s %g, expected a whole number", node,
                               section == SPS_SECTION_LABELS ? "label" : "split", value);
    }
    return SPS_OK;
}

static sps_status read_channels(const decoding *job, int depth, int first, int count, float limit, float *rows,
                                sps_error *err) {
    const sps_level *level = &job->tree->levels[depth];
    const bool by_node = job->tree->signal_by_node;
    for (int c = 0; c < count; c++) {
        const uint8_t *values =
            level_data(job, SPS_SECTION_FEATURES, depth) + 4 * (ptrdiff_t)level->nodes * (first + c);
        for (ptrdiff_t row = 0; row < (by_node ? level->nodes : level->occupied); row++) {
            const float value = rows[row * count + c] = float_at(values, by_node ? row : level->node_of[row]);
            if (!(fabsf(value) <= limit))
                return sps_invalid(err, "a node has %g in its feature %d", value, first + c);
        }
    }
    return SPS_OK;
}

static sps_status read_level(const decoding *job, int depth, int threads, sps_error *err) {
    sps_level *level = &job->tree->levels[depth];
    const int channels = sps_signal_channels(&job->tree->info);
    SPS_TRY(sps_level_reserve(job->tree, depth, job->header.nodes[depth], job->header.occupied[depth], level, err));
    SPS_TRY(read_children(job, depth, err));
    SPS_TRY(sps_octree_index_level(job->tree, depth, threads, err));
    if (job->header.channels[SPS_SECTION_KEYS])
        SPS_TRY(check_keys(job, depth, err));
    SPS_TRY(read_whole_numbers(job, SPS_SECTION_LABELS, depth, level->labels, err));
    SPS_TRY(read_whole_numbers(job, SPS_SECTION_SPLITS, depth, level->splits, err));
    if (level->signal)
        SPS_TRY(read_channels(job, depth, 0, channels, FLT_MAX, level->signal, err));
    return level->means ? read_channels(job, depth, channels, 3, 2 << SPS_MAX_OCTREE_DEPTH, level->means, err) : SPS_OK;
}

static sps_status decode(decoding *job, int threads, sps_error *err) {
    SPS_TRY(create_tree(job, err));
    for (int depth = 0; depth <= job->header.depth; depth++) {
        const sps_status status = read_level(job, depth, threads, err);
        char place[16] = "";
        if (status != SPS_OK) {
            sps_append(place, sizeof place, "level %d", depth);
            return sps_within(place, status, err);
        }
    }
    return SPS_OK;
}

sps_status sps_decode_unlinked(sps_bytes file, int threads, sps_octree **tree, sps_octree_format *format,
                               sps_error *err) {
    decoding job = {.data = file.data};
    *tree = NULL;
    SPS_TRY(sps_read_octree_header(file, &job.header, err));
    const sps_status status = decode(&job, threads, err);
    if (format)
        *format = (sps_octree_format){sps_key_bits(&job.header), job.header.xyz_keys,
                                      job.header.channels[SPS_SECTION_NEIGHBORS] > 0};
    *tree = job.tree;
    return sps_octree_keep_if(status, tree);
}

sps_status sps_octree_decode(const void *data, size_t size, int threads, sps_octree **tree, sps_octree_format *format,
                             sps_error *err) {
    *tree = NULL;
    SPS_TRY(sps_resolve_threads(&threads, err));
    SPS_TRY(sps_decode_unlinked((sps_bytes){data, size}, threads, tree, format, err));
    return sps_octree_keep_if(sps_octree_link(*tree, threads, err), tree);
}

sps_status sps_octree_load(const char *path, int threads, sps_octree **tree, sps_octree_format *format,
                           sps_error *err) {
    sps_arena arena = {0};
    sps_bytes file;
    *tree = NULL;
    sps_status status = sps_read_file(path, INT32_MAX, &arena, &file, err);
    if (status == SPS_OK)
        status = sps_octree_decode(file.data, file.size, threads, tree, format, err);
    sps_arena_free(&arena);
    return sps_within(path, status, err);
}
