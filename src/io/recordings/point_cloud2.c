#include "io/recordings/point_cloud2.h"

#include "io/cursor.h"

/* ROS 1 packs its values. ROS 2's CDR aligns them, ends strings with a zero, and may be big-endian. */
typedef struct {
    sps_cursor cursor;
    bool aligned, big_endian;
} message;

static uint32_t take_u32(message *in) {
    if (in->aligned)
        sps_take(&in->cursor, (0 - in->cursor.at) % 4);
    const uint32_t value = (uint32_t)sps_take_number(&in->cursor, 4);
    return in->big_endian ? __builtin_bswap32(value) : value;
}

static sps_span take_string(message *in) {
    const sps_bytes bytes = sps_take(&in->cursor, take_u32(in));
    const char *text = (const char *)bytes.data;
    return (sps_span){text, text + strnlen(text, bytes.size)};
}

static sps_status read_fields(message *in, sps_schema *schema, sps_error *err) {
    /* The last three were added in newer ROS 2 releases. */
    static const sps_dtype TYPES[] = {SPS_I8,  SPS_U8,  SPS_I16, SPS_U16, SPS_I32, SPS_U32,
                                      SPS_F32, SPS_F64, SPS_I64, SPS_U64, SPS_U8};
    for (uint32_t left = take_u32(in); left > 0; left--) {
        const sps_span name = take_string(in);
        schema->record_size = take_u32(in);
        const uint64_t type = sps_take_number(&in->cursor, 1);
        const uint32_t count = take_u32(in);
        if (in->cursor.overran)
            break;
        if (type < 1 || type > SPS_COUNT(TYPES))
            return sps_invalid(err, "the field %.*s has the unknown datatype %" PRIu64, SPS_QUOTE(name), type);
        SPS_TRY(sps_schema_add(schema, name, TYPES[type - 1], SPS_MAX(count, 1), err));
    }
    return SPS_OK;
}

static sps_status view_points(sps_draft *draft, sps_bytes data, uint64_t height, uint64_t width, uint64_t point_step,
                              uint64_t row_step, sps_error *err) {
    for (int i = 0; i < draft->schema.count; i++) {
        const sps_column *column = &draft->schema.columns[i];
        if (column->kept && column->offset + sps_dtype_size(column->dtype) > point_step)
            return sps_invalid(err, "the field %s at offset %zu does not fit a point_step of %" PRIu64, column->name,
                               column->offset, point_step);
    }
    SPS_TRY(sps_draft_records(draft, data, height * width, point_step, err));
    draft->frame.width = height > 1 ? (int64_t)width : 0;
    /* Many drivers leave row_step wrong, so it counts only if the data is longer than the points alone. */
    if (height > 1 && data.size > height * width * point_step && row_step > width * point_step) {
        if ((height - 1) * row_step > data.size - width * point_step)
            return sps_invalid(err, "%" PRIu64 " rows with a row_step of %" PRIu64 " do not fit its %zu bytes", height,
                               row_step, data.size);
        draft->frame.cloud.row_length = (int64_t)width;
        draft->frame.cloud.row_stride = (ptrdiff_t)row_step;
    }
    return SPS_OK;
}

sps_status sps_decode_point_cloud2(sps_draft *draft, bool is_ros1, sps_error *err) {
    message in = {.cursor.bytes = draft->file, .aligned = !is_ros1};
    /* ROS 1 opens with a sequence number, and CDR with its variant, whose lowest bit means little-endian. */
    const uint64_t opening = sps_take_number(&in.cursor, 4);
    in.big_endian = !is_ros1 && !(opening >> 8 & 1);
    if (!is_ros1 && (opening & 0xfeff) != 0 && (opening & 0xfeff) != 0x0600)
        return sps_invalid(err, "does not begin as a ROS 2 message in plain CDR does");
    const uint32_t seconds = take_u32(&in), nanoseconds = take_u32(&in);
    draft->frame.stamp_ns = (is_ros1 ? (int64_t)seconds : (int32_t)seconds) * 1000000000 + nanoseconds;
    const sps_span frame_id = take_string(&in);
    draft->frame.frame_id =
        sps_arena_format(&draft->arena, "%.*s", (int)(frame_id.end - frame_id.begin), frame_id.begin);
    SPS_TRY(SPS_ALLOCATED(draft->frame.frame_id, err));

    const uint64_t height = take_u32(&in), width = take_u32(&in);
    SPS_TRY(read_fields(&in, &draft->schema, err));
    const bool big_endian_points = sps_take_number(&in.cursor, 1);
    const uint64_t point_step = take_u32(&in), row_step = take_u32(&in);
    const sps_bytes data = sps_take(&in.cursor, take_u32(&in));
    if (in.cursor.overran)
        return sps_invalid(err, "the message is cut off or damaged after byte %zu of %zu", in.cursor.at,
                           draft->file.size);
    if (height * width == 0)
        return SPS_OK;
    SPS_TRY(view_points(draft, data, height, width, point_step, row_step, err));
    for (int i = 0; i < draft->frame.cloud.field_count && big_endian_points; i++)
        sps_draft_swap(draft, i);
    return SPS_OK;
}

sps_status sps_read_cdr(sps_draft *draft, sps_error *err) {
    draft->frame.format = "ROS 2 message";
    return sps_decode_point_cloud2(draft, false, err);
}
