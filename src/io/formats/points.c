/* O-CNN's .points. */
#include "io/formats/points.h"

#include "io/formats/formats.h"

static sps_status read_section(sps_draft *draft, const sps_points_header *header, int section, size_t *end,
                               sps_error *err) {
    static const char *const NAMES[][3] = {{"x", "y", "z"}, {"nx", "ny", "nz"}, {NULL}, {"label"}};
    const int channels = header->channels[section], expected = section == SPS_POINTS_LABELS ? 1 : 3;
    const int32_t offset = header->offsets[section];
    if (section == SPS_POINTS_FEATURES ? channels < 1 || channels > SPS_MAX_OCTREE_FEATURES : channels != expected)
        return sps_invalid(err, "have %d channels", channels);
    if (offset < 0 || (size_t)offset < *end || (size_t)offset > draft->file.size)
        return sps_invalid(err, "begin at byte %d, expected %zu to the file's end at %zu", offset, *end,
                           draft->file.size);
    const size_t stride = (size_t)channels * sizeof(float);
    const uint8_t *data = draft->file.data + offset;
    SPS_TRY(sps_check_room((uint64_t)header->count, "points", stride, draft->file.size - (size_t)offset, err));
    *end = (size_t)offset + stride * (size_t)header->count;
    if (section == SPS_POINTS_FEATURES)
        return sps_draft_features(draft, data, channels, err);
    for (int c = 0; c < channels; c++)
        sps_draft_field(draft, NAMES[section][c], SPS_F32, data + (size_t)c * sizeof(float), stride);
    return SPS_OK;
}

sps_status sps_read_points(sps_draft *draft, sps_error *err) {
    static const char *const SECTIONS[] = {"positions", "normals", "features", "labels"};
    sps_points_header header;
    size_t end = sizeof header;
    if (!sps_starts_with(draft->file, SPS_POINTS_MAGIC))
        return sps_invalid(
            err, "is no .points file, or one from before October 2018, which O-CNN's upgrade_points converts");
    if (draft->file.size < sizeof header)
        return sps_invalid(err, "is cut off at byte %zu, within its header", draft->file.size);
    memcpy(&header, draft->file.data, sizeof header);
    if (header.count < 0 || !(header.flags & 1))
        return sps_invalid(err, "counts %d points, %s positions", header.count, header.flags & 1 ? "with" : "without");
    draft->frame.format = "O-CNN points";
    draft->frame.cloud.count = header.count;
    for (int section = 0; section < SPS_POINTS_SECTIONS; section++)
        if (header.flags >> section & 1)
            SPS_TRY(sps_within(SECTIONS[section], read_section(draft, &header, section, &end, err), err));
    return SPS_OK;
}
