/* The data of a PLY file: its vertices and faces. Other elements are passed over. */
#include "io/formats/formats.h"
#include "io/formats/ply_header.h"
#include "io/table.h"
#include "tensor/dtype.h"

typedef struct {
    sps_draft *draft;
    sps_ply_header header;
    sps_text text; /* its position serves binary files too */
    sps_span line; /* the rest of the current one */
    sps_polygon polygon;
} ply;

static size_t bytes_left(const ply *in) {
    return (size_t)(in->text.end - in->text.at);
}

static sps_status read_value(ply *in, sps_dtype dtype, double *value, sps_error *err) {
    if (in->header.encoding == SPS_PLY_ASCII) {
        if (sps_span_empty(in->line) && !sps_next_line(&in->text, &in->line))
            return sps_invalid(err, "the file is cut off");
        const sps_span word = sps_next_word(&in->line);
        if (!sps_span_number(word, value))
            return sps_invalid(err, "line %zu: got \"%.*s\", expected a number", sps_line_number(&in->text, word.begin),
                               SPS_QUOTE(word));
        return SPS_OK;
    }
    uint8_t bytes[sizeof(uint64_t)];
    const size_t size = sps_dtype_size(dtype);
    if (size > bytes_left(in))
        return sps_invalid(err, "the file is cut off at byte %zu", in->draft->file.size);
    const void *stored = in->text.at;
    if (in->header.encoding == SPS_PLY_BIG_ENDIAN) {
        stored = memcpy(bytes, stored, size);
        sps_reverse_bytes(bytes, size);
    }
    in->text.at += size;
    sps_cast_row(value, SPS_F64, 0, stored, dtype, 0, 1);
    return SPS_OK;
}

static sps_status read_list(ply *in, const sps_ply_property *property, bool is_polygon, sps_error *err) {
    double length = 0, value = 0;
    SPS_TRY(read_value(in, property->length_type, &length, err));
    if (!(length >= 0 && length <= INT32_MAX))
        return sps_invalid(err, "a list has the length %g", length);
    in->polygon.corners = 0;
    for (int i = 0; i < (int)length; i++) {
        SPS_TRY(read_value(in, property->dtype, &value, err));
        if (is_polygon)
            SPS_TRY(sps_draft_corner(in->draft, &in->polygon, value, err));
    }
    return SPS_OK;
}

/* Reads items value by value. Their single values go to `kept` unless that is NULL. */
static sps_status walk_items(ply *in, const sps_ply_element *element, double *kept, sps_error *err) {
    int corners = -1;
    for (int p = 0; p < element->property_count && sps_span_is(element->name, "face"); p++)
        if (sps_span_is(element->properties[p].name, "vertex_indices") ||
            sps_span_is(element->properties[p].name, "vertex_index"))
            corners = p;
    for (int64_t item = 0; item < element->count && element->property_count > 0; item++) {
        sps_status status = SPS_OK;
        for (int p = 0; p < element->property_count && status == SPS_OK; p++) {
            const sps_ply_property *property = &element->properties[p];
            status = property->is_list ? read_list(in, property, p == corners, err)
                                       : read_value(in, property->dtype, kept ? kept++ : &(double){0}, err);
        }
        if (status != SPS_OK) {
            char place[128];
            snprintf(place, sizeof place, "%.*s %" PRId64 " of %" PRId64, SPS_QUOTE(element->name), item + 1,
                     element->count);
            return sps_within(place, status, err);
        }
    }
    return SPS_OK;
}

static sps_status walk_vertices(ply *in, const sps_ply_element *element, sps_error *err) {
    sps_draft *draft = in->draft;
    const size_t least = in->header.encoding == SPS_PLY_ASCII ? (size_t)element->property_count : element->least_size;
    SPS_TRY(sps_check_room((uint64_t)element->count, "points", least, bytes_left(in), err));
    double *values = NULL;
    SPS_TRY(SPS_RESERVE(&draft->arena, values, element->count * draft->schema.count, err));
    SPS_TRY(walk_items(in, element, values, err));
    const sps_bytes records = {(const uint8_t *)values, (size_t)element->count * draft->schema.record_size};
    return sps_draft_records(draft, records, (uint64_t)element->count, draft->schema.record_size, err);
}

static sps_status read_vertices(ply *in, const sps_ply_element *element, sps_error *err) {
    sps_draft *draft = in->draft;
    for (int p = 0; p < element->property_count; p++) {
        const sps_ply_property *property = &element->properties[p];
        if (property->is_list)
            sps_draft_skip(draft, "a list");
        else
            SPS_TRY(
                sps_schema_add(&draft->schema, property->name, element->has_lists ? SPS_F64 : property->dtype, 1, err));
    }
    if (element->has_lists)
        return walk_vertices(in, element, err);
    if (in->header.encoding == SPS_PLY_ASCII)
        return sps_read_rows(draft, &in->text, element->count, (sps_table_style){.separator = ' '}, err);
    SPS_TRY(sps_draft_records(draft, (sps_bytes){(const uint8_t *)in->text.at, bytes_left(in)},
                              (uint64_t)element->count, element->least_size, err));
    in->text.at += (size_t)element->count * element->least_size;
    for (int i = 0; i < draft->frame.cloud.field_count && in->header.encoding == SPS_PLY_BIG_ENDIAN; i++)
        sps_draft_swap(draft, i);
    return SPS_OK;
}

sps_status sps_read_ply(sps_draft *draft, sps_error *err) {
    static const char *const FORMATS[] = {"PLY ascii", "PLY binary", "PLY binary big-endian"};
    ply in = {.draft = draft, .text = sps_text_of(draft->file)};
    SPS_TRY(sps_ply_read_header(&in.text, &in.header, err));
    draft->frame.format = FORMATS[in.header.encoding];
    const sps_ply_element *elements = in.header.elements, *end = elements + in.header.element_count,
                          *vertices = elements;
    while (vertices < end && !sps_span_is(vertices->name, "vertex"))
        vertices++;
    if (vertices == end)
        return sps_invalid(err, "its header has no element \"vertex\"");
    in.polygon.vertices = vertices->count;
    for (const sps_ply_element *element = elements; element < end; element++)
        SPS_TRY(element == vertices ? read_vertices(&in, element, err) : walk_items(&in, element, NULL, err));
    if (in.header.encoding != SPS_PLY_ASCII && bytes_left(&in) >= vertices->least_size)
        return sps_invalid(err, "its last %zu bytes go beyond what the header counts", bytes_left(&in));
    if (in.header.encoding == SPS_PLY_ASCII && sps_next_content(&in.text, &in.line))
        return sps_invalid(err, "line %zu goes beyond what the header counts",
                           sps_line_number(&in.text, in.line.begin));
    return SPS_OK;
}
