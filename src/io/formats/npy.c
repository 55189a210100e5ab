/* NumPy's .npy: a Python literal that describes the array, and its elements. Either the last axis holds the fields, or
 * the elements are records with named ones. */
#include <stdlib.h>

#include "io/formats/formats.h"

typedef struct {
    bool big_endian[SPS_MAX_COLUMNS];
    bool fortran_order;
    sps_shape shape;
} array;

/* These read a literal whose end is a zero byte. */
static bool accept(const char **at, char token) {
    *at += strspn(*at, " ");
    return **at == token && ++*at;
}

static bool take_string(const char **at, sps_span *text) {
    const char *end = accept(at, '\'') || accept(at, '"') ? strchr(*at, (*at)[-1]) : NULL;
    *text = (sps_span){*at, end ? end : *at};
    *at = end ? end + 1 : *at;
    return end != NULL;
}

static bool take_shape(const char **at, sps_shape *shape) {
    *shape = (sps_shape){0};
    if (!accept(at, '('))
        return false;
    while (!accept(at, ')')) {
        char *end = NULL;
        const int64_t extent = strtoll(*at, &end, 10);
        if (end == *at || extent < 0 || shape->rank == SPS_MAX_RANK)
            return false;
        shape->dims[shape->rank++] = extent;
        *at = end + (*end == 'L');
        accept(at, ',');
    }
    return sps_shape_count(*shape) != SPS_UNKNOWN;
}

static const char *value_of(const char *header, const char *quoted_key) {
    const char *at = strstr(header, quoted_key);
    at = at ? at + strlen(quoted_key) : "";
    return accept(&at, ':') ? at + strspn(at, " ") : "";
}

static sps_status damaged(sps_error *err) {
    return sps_invalid(err, "its header is damaged, or has nested records");
}

/* A type such as "<f4". Booleans count as bytes, and text or padding as `size` bytes that are not kept. */
static sps_status parse_type(sps_span text, sps_dtype *dtype, int64_t *opaque, sps_error *err) {
    int64_t size = 0;
    *dtype = SPS_U8;
    *opaque = 0;
    if (text.end - text.begin >= 3 && sps_span_count((sps_span){text.begin + 2, text.end}, &size) && size < 1 << 16) {
        const char kind = text.begin[1];
        if (kind == 'V' || kind == 'S' || kind == 'U')
            *opaque = kind == 'U' ? 4 * size : size;
        if (*opaque || kind == 'b' || (kind >= 'a' && sps_dtype_from(kind, size, dtype)))
            return SPS_OK;
    }
    return sps_unsupported(err, "has elements of type %.*s, expected real numbers", SPS_QUOTE(text));
}

static sps_status read_named_field(sps_draft *draft, const char **at, array *out, sps_error *err) {
    sps_span name, type;
    sps_shape shape = {0};
    sps_dtype dtype;
    int64_t opaque = 0;
    if (!take_string(at, &name) || !accept(at, ',') || !take_string(at, &type) ||
        (accept(at, ',') && !take_shape(at, &shape)) || !accept(at, ')'))
        return damaged(err);
    SPS_TRY(parse_type(type, &dtype, &opaque, err));
    const int first = draft->schema.count;
    const int64_t repeat = SPS_MIN(sps_shape_count(shape), INT32_MAX);
    SPS_TRY(sps_schema_add(&draft->schema, opaque ? sps_span_of("_") : name, dtype, repeat * SPS_MAX(opaque, 1), err));
    if (opaque && !sps_span_empty(name))
        sps_draft_skip(draft, "text");
    for (int i = first; i < draft->schema.count; i++)
        out->big_endian[i] = *type.begin == '>';
    return SPS_OK;
}

static sps_status read_named_fields(sps_draft *draft, const char *at, array *out, sps_error *err) {
    for (; accept(&at, '('); accept(&at, ','))
        SPS_TRY(read_named_field(draft, &at, out, err));
    return accept(&at, ']') ? SPS_OK : damaged(err);
}

static sps_status read_plain_fields(sps_draft *draft, const char *at, array *out, sps_error *err) {
    sps_span type;
    sps_dtype dtype;
    int64_t opaque = 0;
    if (!take_string(&at, &type))
        return damaged(err);
    SPS_TRY(parse_type(type, &dtype, &opaque, err));
    if (opaque)
        return sps_unsupported(err, "holds text, expected numbers");
    sps_dims dims = {0};
    SPS_TRY(sps_check_shape(&dims, "the array", out->shape, "points..., fields", err));
    const int64_t fields = sps_dim(&dims, "fields");
    if (fields > SPS_MAX_FIELDS)
        return sps_invalid(
            err, "its last axis has %" PRId64 " values, expected the fields of one point; transpose the array", fields);
    if (draft->options.fields)
        SPS_TRY(sps_schema_parse(&draft->schema, draft->options.fields, dtype, err));
    else
        SPS_TRY(sps_schema_by_position(&draft->schema, fields, dtype, err));
    SPS_TRY(sps_check_shape(&dims, "--fields", SPS_SHAPE(draft->schema.count), "fields", err));
    for (int i = 0; i < draft->schema.count; i++) {
        out->big_endian[i] = *type.begin == '>';
        if (draft->schema.columns[i].dtype != dtype)
            return sps_invalid(err, "--fields gives a type, but the array's is %s", sps_dtype_name(dtype));
    }
    out->shape.rank--;
    return SPS_OK;
}

static sps_status read_header(sps_draft *draft, sps_cursor *in, array *out, bool *named, sps_error *err) {
    const bool has_magic = sps_bytes_are(sps_take(in, 6), "\x93NUMPY");
    const size_t length_size = (sps_take_number(in, 2) & 0xff) == 1 ? 2 : 4;
    const sps_bytes text = sps_take(in, sps_take_number(in, length_size));
    if (!has_magic || in->overran)
        return sps_invalid(err, "is no .npy file, or is cut off within its header");
    const char *header = sps_arena_format(&draft->arena, "%.*s", (int)SPS_MIN(text.size, 1 << 20), text.data);
    SPS_TRY(SPS_ALLOCATED(header, err));
    const char *shape = value_of(header, "'shape'"), *type = value_of(header, "'descr'");
    out->fortran_order = *value_of(header, "'fortran_order'") == 'T';
    if (!take_shape(&shape, &out->shape))
        return damaged(err);
    *named = accept(&type, '[');
    return *named ? read_named_fields(draft, type, out, err) : read_plain_fields(draft, type, out, err);
}

sps_status sps_read_npy(sps_draft *draft, sps_error *err) {
    sps_cursor in = {.bytes = draft->file};
    array header = {0};
    bool named = false;
    draft->frame.format = "NumPy";
    SPS_TRY(read_header(draft, &in, &header, &named, err));
    const sps_bytes data = sps_take(&in, sps_cursor_left(&in));
    const int64_t count = sps_shape_count(header.shape);
    SPS_TRY(sps_draft_records(draft, data, (uint64_t)count, draft->schema.record_size, err));

    sps_cloud *cloud = &draft->frame.cloud;
    if (header.shape.rank >= 2)
        draft->frame.width = header.shape.dims[header.fortran_order ? 0 : header.shape.rank - 1];
    for (int i = 0, field = 0; i < draft->schema.count; field += draft->schema.columns[i++].kept) {
        const sps_column *column = &draft->schema.columns[i];
        if (column->kept && header.fortran_order && !named) {
            cloud->fields[field].data = data.data + column->offset * (size_t)count;
            cloud->fields[field].stride = (ptrdiff_t)sps_dtype_size(column->dtype);
        }
        if (column->kept && header.big_endian[i])
            sps_draft_swap(draft, field);
    }
    return SPS_OK;
}
