/* The Point Cloud Library's format: a text header, then text, records, or columns compressed with LZF. */
#include <lzf.h>

#include "io/formats/formats.h"
#include "io/table.h"

typedef struct {
    sps_span fields, sizes, types, counts, viewpoint, data;
    int64_t width, height, points;
} header;

static sps_status read_header(sps_text *text, header *out, sps_error *err) {
    *out = (header){.width = -1, .height = 1, .points = -1};
    const struct {
        const char *key;
        sps_span *words;
        int64_t *number;
    } entries[] = {{"FIELDS", &out->fields},       {"COLUMNS", &out->fields},
                   {"SIZE", &out->sizes},          {"TYPE", &out->types},
                   {"COUNT", &out->counts},        {"DATA", &out->data},
                   {"WIDTH", NULL, &out->width},   {"HEIGHT", NULL, &out->height},
                   {"POINTS", NULL, &out->points}, {"VERSION"},
                   {"VIEWPOINT", &out->viewpoint}};
    for (sps_span line; !out->data.begin;) {
        if (!sps_next_content(text, &line))
            return sps_invalid(err, "is empty, or cut off before the header's DATA line");
        const sps_span key = sps_next_word(&line), rest = sps_span_trim(line);
        int entry = 0;
        while (entry < SPS_COUNT(entries) && !sps_span_is(key, entries[entry].key))
            entry++;
        if (entry == SPS_COUNT(entries) || (entries[entry].number && !sps_span_count(rest, entries[entry].number)))
            return sps_invalid(err, "line %zu is no entry of a PCD header: \"%.*s\"", sps_line_number(text, key.begin),
                               SPS_QUOTE(((sps_span){key.begin, line.end})));
        if (entries[entry].words)
            *entries[entry].words = rest;
    }
    const int64_t cells = sps_shape_count(SPS_SHAPE(out->width, out->height));
    out->points = out->points < 0 ? cells : out->points;
    if (out->points < 0 || (out->width > 0 && cells != out->points))
        return sps_invalid(err, "its header's WIDTH, HEIGHT and POINTS are missing or disagree");
    return SPS_OK;
}

/* Early files leave out SIZE, TYPE and COUNT. */
static sps_span next_or(sps_span *list, const char *usual) {
    return list->begin ? sps_next_word(list) : sps_span_of(usual);
}

/* `lengths` gets the bytes that each column's PCD field takes in a record, at the field's first column. */
static sps_status read_schema(sps_schema *schema, header head, size_t *lengths, sps_error *err) {
    for (sps_span name; head.fields.begin && !sps_span_empty(name = sps_next_word(&head.fields));) {
        const sps_span type = next_or(&head.types, "F");
        int64_t size = 0, count = 0;
        sps_dtype dtype;
        if (!sps_span_count(next_or(&head.sizes, "4"), &size) || !sps_span_count(next_or(&head.counts, "1"), &count) ||
            type.end - type.begin != 1 || !sps_dtype_from(*type.begin, size, &dtype))
            return sps_invalid(err, "its header has no valid SIZE, TYPE and COUNT for the field %.*s", SPS_QUOTE(name));
        const int first = schema->count;
        SPS_TRY(sps_schema_add(schema, name, dtype, count, err));
        if (schema->count > first)
            lengths[first] = (size_t)(size * count);
    }
    return SPS_OK;
}

static bool is_padding(const sps_column *column) {
    return strcmp(column->name, "_") == 0;
}

static sps_status decompress(sps_draft *draft, sps_bytes stored, sps_bytes *data, sps_error *err) {
    enum { BEST_RATIO = 88 }; /* three bytes copy at most 264 */
    sps_cursor in = {.bytes = stored};
    const uint64_t packed_size = sps_take_number(&in, 4), size = sps_take_number(&in, 4);
    const sps_bytes packed = sps_take(&in, packed_size);
    if (in.overran)
        return sps_invalid(err, "is cut off at byte %zu, within its compressed data", draft->file.size);
    if (size > BEST_RATIO * packed_size)
        return sps_invalid(err, "claims %" PRIu64 " bytes from only %" PRIu64 " compressed ones", size, packed_size);
    uint8_t *unpacked = NULL;
    SPS_TRY(SPS_RESERVE(&draft->arena, unpacked, size, err));
    if (size > 0 && lzf_decompress(packed.data, (unsigned)packed.size, unpacked, (unsigned)size) != size)
        return sps_invalid(err, "its compressed data, from byte %td on, is damaged", packed.data - draft->file.data);
    *data = (sps_bytes){unpacked, size};
    return SPS_OK;
}

/* Each field's values stand together. PCL leaves padding out of them, and other writers keep it. */
static sps_status read_compressed(sps_draft *draft, sps_bytes stored, uint64_t points, const size_t *lengths,
                                  sps_error *err) {
    const sps_schema *schema = &draft->schema;
    sps_bytes data = {stored.data, 0};
    if (points > 0)
        SPS_TRY(decompress(draft, stored, &data, err));
    const bool padded = points > 0 && data.size / points >= schema->record_size;
    size_t record_size = schema->record_size;
    for (int i = 0; i < schema->count && !padded; i++)
        record_size -= is_padding(&schema->columns[i]) ? lengths[i] : 0;
    SPS_TRY(sps_draft_records(draft, data, points, record_size, err));
    sps_field *field = draft->frame.cloud.fields;
    size_t start = 0, length = 0, first_offset = 0;
    for (int i = 0; i < schema->count && points > 0; i++) {
        const sps_column *column = &schema->columns[i];
        if (lengths[i] > 0) {
            start += length * points;
            length = is_padding(column) && !padded ? 0 : lengths[i];
            first_offset = column->offset;
        }
        if (column->kept)
            *field++ = (sps_field){column->name, column->dtype, data.data + start + column->offset - first_offset,
                                   (ptrdiff_t)length};
    }
    return SPS_OK;
}

static sps_status read_ascii(sps_draft *draft, sps_text text, int64_t points, sps_error *err) {
    for (int i = 0; i < draft->schema.count; i++) /* padding has no text */
        draft->schema.columns[i].cells *= !is_padding(&draft->schema.columns[i]);
    SPS_TRY(sps_read_table(draft, text, (sps_table_style){.separator = ' '}, err));
    if (draft->frame.cloud.count != points)
        return sps_invalid(err,
                           "is cut off, or its header is wrong: that counts %" PRId64 " points, but %" PRId64 " follow",
                           points, draft->frame.cloud.count);
    return SPS_OK;
}

/* A position, and a quaternion with its real part first. */
static bool is_at_origin(sps_span viewpoint) {
    double value = 0;
    for (int i = 0; viewpoint.begin && sps_span_number(sps_next_word(&viewpoint), &value); i++)
        if (value != (i == 3))
            return false;
    return true;
}

sps_status sps_read_pcd(sps_draft *draft, sps_error *err) {
    sps_text text = sps_text_of(draft->file);
    header head;
    size_t lengths[SPS_MAX_COLUMNS] = {0};
    SPS_TRY(read_header(&text, &head, err));
    SPS_TRY(read_schema(&draft->schema, head, lengths, err));
    if (!is_at_origin(head.viewpoint))
        sps_draft_skip(draft, "the viewpoint");
    draft->frame.width = head.height > 1 ? SPS_MAX(head.width, 0) : 0;
    const sps_bytes data = {(const uint8_t *)text.at, (size_t)(text.end - text.at)};
    if (sps_span_is(head.data, "ascii")) {
        draft->frame.format = "PCD ascii";
        return read_ascii(draft, text, head.points, err);
    }
    if (sps_span_is(head.data, "binary")) {
        draft->frame.format = "PCD binary";
        return sps_draft_records(draft, data, (uint64_t)head.points, draft->schema.record_size, err);
    }
    draft->frame.format = "PCD compressed";
    if (sps_span_is(head.data, "binary_compressed"))
        return read_compressed(draft, data, (uint64_t)head.points, lengths, err);
    return sps_invalid(err, "DATA: got \"%.*s\", expected ascii, binary or binary_compressed", SPS_QUOTE(head.data));
}
