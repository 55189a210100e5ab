#include "io/octree/header.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static sps_status check_range(const char *what, int64_t value, int64_t min, int64_t max, sps_error *err) {
    if (value >= min && value <= max)
        return SPS_OK;
    return min == max
               ? sps_invalid(err, "%s: got %" PRId64 ", expected %" PRId64, what, value, min)
               : sps_invalid(err, "%s: got %" PRId64 ", expected %" PRId64 " to %" PRId64, what, value, min, max);
}

static sps_status check_level(const sps_octree_header *header, int depth, sps_error *err) {
    const int64_t nodes = depth ? (int64_t)SPS_SIBLINGS * header->occupied[depth - 1] : header->samples;
    const int64_t before = depth ? (int64_t)header->nodes_before[depth - 1] + header->nodes[depth - 1] : 0;
    SPS_TRY(check_range("nodes", header->nodes[depth], nodes, nodes, err));
    SPS_TRY(check_range("occupied nodes", header->occupied[depth], depth < header->full_depth ? nodes : 0, nodes, err));
    return check_range("nodes before it", header->nodes_before[depth], before, before, err);
}

static sps_status check_counts(const sps_octree_header *header, sps_error *err) {
    SPS_TRY(check_range("batch size", header->samples, 1, SPS_MAX_OCTREE_SAMPLES, err));
    SPS_TRY(check_range("depth", header->depth, 1, SPS_DEEPEST_FILE, err));
    if (header->depth > 8 && sps_key_bits(header) == 32)
        return sps_invalid(err, "has the depth %d, but its 32-bit keys reach only depth 8", header->depth);
    SPS_TRY(check_range("full depth", header->full_depth, 0, header->depth, err));
    if (header->is_adaptive)
        SPS_TRY(check_range("first adaptive depth", header->adaptive_depth, SPS_MAX(header->full_depth, 1),
                            header->depth, err));
    for (int depth = 0; depth <= header->depth; depth++) {
        char place[16];
        if (check_level(header, depth, err) != SPS_OK) {
            snprintf(place, sizeof place, "level %d", depth);
            return sps_within(place, SPS_INVALID, err);
        }
    }
    const int64_t total = (int64_t)header->nodes_before[header->depth] + header->nodes[header->depth];
    SPS_TRY(check_range("nodes in all", header->nodes_before[header->depth + 1], total, total, err));
    return check_range("capacity", header->nodes_before[header->depth + 2], total, INT32_MAX, err);
}

static sps_status check_section(const sps_octree_header *header, sps_octree_section section, size_t file_size,
                                sps_error *err) {
    static const int MOST_CHANNELS[] = {2, 1, 8, SPS_MAX_OCTREE_FEATURES + 7, 1, 1};
    const bool is_there = header->flags >> section & 1;
    if (!is_there && section == SPS_SECTION_CHILDREN)
        return sps_invalid(err, "are missing");
    SPS_TRY(check_range("channels", header->channels[section], is_there, is_there ? MOST_CHANNELS[section] : 0, err));
    if (!is_there)
        return SPS_OK;
    const int finest = section < SPS_SECTION_FEATURES ? SPS_EVERY_LEVEL : header->depth;
    if (header->locations[section] != SPS_EVERY_LEVEL)
        SPS_TRY(check_range("level", header->locations[section], finest, finest, err));
    SPS_TRY(check_range("offset", header->offsets[section], sizeof *header, INT32_MAX, err));
    const int64_t end = header->offsets[section] + sps_section_size(header, section);
    if (end > (int64_t)file_size)
        return sps_invalid(err, "end at byte %" PRId64 ", but the file is cut off at %zu", end, file_size);
    for (int later = (int)section + 1; later <= SPS_SECTION_COUNT; later++)
        SPS_TRY(check_range("a later offset", header->offsets[later], end, INT32_MAX, err));
    return SPS_OK;
}

sps_status sps_read_octree_header(sps_bytes file, sps_octree_header *header, sps_error *err) {
    static const char *const NAMES[] = {"keys", "children", "neighbours", "features", "labels", "splits"};
    *header = (sps_octree_header){0};
    memcpy(header, file.data, SPS_MIN(file.size, sizeof *header));
    if (strncmp(header->magic, SPS_OCTREE_MAGIC_32, sizeof header->magic) != 0 && sps_key_bits(header) != 64)
        return sps_invalid(err, "is no octree, or one from before October 2018, which O-CNN's upgrade_octree converts");
    if (file.size < sizeof *header)
        return sps_invalid(err, "is cut off at byte %zu, within its header", file.size);
    SPS_TRY(check_counts(header, err));
    for (sps_octree_section section = 0; section < SPS_SECTION_COUNT; section++)
        SPS_TRY(sps_within(NAMES[section], check_section(header, section, file.size, err), err));
    const float *box = header->box.min, *upper = header->box.max;
    for (int axis = 0; axis < 3; axis++)
        if (!(fabsf(box[axis]) <= FLT_MAX && upper[axis] - box[axis] >= 0 && upper[axis] - box[axis] <= FLT_MAX))
            return sps_invalid(err, "box: got %g to %g, expected a finite, rising range", box[axis], upper[axis]);
    if (header->is_adaptive && !(isfinite(header->distance) && isfinite(header->normal_error)))
        return sps_invalid(err, "its adaptive thresholds are not finite");
    return SPS_OK;
}
