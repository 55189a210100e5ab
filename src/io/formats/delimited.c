/* Points as lines of text: XYZ, PTS and CSV. */
#include "io/formats/formats.h"
#include "io/formats/text_layout.h"
#include "io/kinds.h"
#include "io/table.h"

static sps_status name_columns(sps_draft *draft, const sps_text_layout *layout, bool is_pts, sps_error *err) {
    sps_schema *schema = &draft->schema;
    const int count = layout->first.count - layout->has_index;
    if (layout->is_named)
        return SPS_OK;
    if (draft->options.fields)
        return sps_schema_parse(schema, draft->options.fields, SPS_F64, err);
    if (layout->has_index)
        SPS_TRY(sps_schema_parse(schema, "_", SPS_F64, err));
    if (count == 6 && sps_has_suffix(draft->path, ".xyzn .xyzrgb"))
        return sps_schema_parse(
            schema, sps_has_suffix(draft->path, ".xyzn") ? "x,y,z,nx,ny,nz" : "x,y,z,red,green,blue", SPS_F64, err);
    if (is_pts && (count == 6 || count == 7))
        return sps_schema_parse(
            schema, count == 7 ? "x,y,z,intensity,red:u8,green:u8,blue:u8" : "x,y,z,red:u8,green:u8,blue:u8", SPS_F64,
            err);
    return sps_schema_by_position(schema, SPS_MAX(count, 3), SPS_F64, err);
}

static sps_status read_text(sps_draft *draft, bool is_pts, sps_error *err) {
    sps_text text;
    sps_text_layout layout;
    draft->frame.format = is_pts ? "PTS" : "text";
    SPS_TRY(sps_text_decode(draft->file, &draft->arena, &text, err));
    if (sps_starts_with(draft->file, "source,frame,stamp_ns,frame_id,label,score,"))
        return sps_invalid(err, "holds the boxes of `sparsight detect`, not points");
    SPS_TRY(sps_find_text_layout(text, draft->options.fields != NULL, &draft->schema, &layout, err));
    SPS_TRY(name_columns(draft, &layout, is_pts, err));
    const sps_table_style style = {
        .separator = layout.first.separator, .is_untyped = true, .counted = is_pts ? &layout.counted : NULL};
    SPS_TRY(sps_read_table(draft, layout.rows, style, err));
    if (is_pts && layout.counted > 0 && layout.counted != draft->frame.cloud.count)
        return sps_invalid(err,
                           "is cut off, or its count is wrong: that says %" PRId64 " points, but %" PRId64 " follow",
                           layout.counted, draft->frame.cloud.count);
    return SPS_OK;
}

sps_status sps_read_delimited(sps_draft *draft, sps_error *err) {
    return read_text(draft, false, err);
}

sps_status sps_read_pts(sps_draft *draft, sps_error *err) {
    return read_text(draft, true, err);
}
