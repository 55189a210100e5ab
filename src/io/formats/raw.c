/* Records without a header, as KITTI and nuScenes store their scans. */
#include "io/formats/formats.h"

static sps_status read_raw(sps_draft *draft, const char *format, const char *usual, sps_error *err) {
    const char *fields = draft->options.fields ? draft->options.fields : usual;
    draft->frame.format = draft->options.fields ? "raw" : format;
    SPS_TRY(sps_schema_parse(&draft->schema, fields, SPS_F32, err));
    const size_t size = SPS_MAX(draft->schema.record_size, 1), rest = draft->file.size % size;
    if (rest != 0)
        return sps_invalid(
            err, "is cut off at byte %zu, or has other --fields than %s: %zu bytes are left over after points of %zu",
            draft->file.size, fields, rest, size);
    return sps_draft_records(draft, draft->file, draft->file.size / size, size, err);
}

sps_status sps_read_kitti(sps_draft *draft, sps_error *err) {
    return read_raw(draft, "KITTI", "x,y,z,intensity", err);
}

sps_status sps_read_nuscenes(sps_draft *draft, sps_error *err) {
    return read_raw(draft, "nuScenes", "x,y,z,intensity,ring", err);
}
