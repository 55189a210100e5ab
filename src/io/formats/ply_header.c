#include "io/formats/ply_header.h"

/* The format's own names, and the sized ones that many writers use. */
static const char *const TYPE_NAMES[SPS_DTYPE_COUNT][2] = {
    [SPS_I8] = {"char", "int8"},      [SPS_U8] = {"uchar", "uint8"},     [SPS_I16] = {"short", "int16"},
    [SPS_U16] = {"ushort", "uint16"}, [SPS_I32] = {"int", "int32"},      [SPS_U32] = {"uint", "uint32"},
    [SPS_F32] = {"float", "float32"}, [SPS_F64] = {"double", "float64"}, [SPS_F16] = {NULL, "float16"},
    [SPS_I64] = {NULL, "int64"},      [SPS_U64] = {NULL, "uint64"},
};

const char *sps_ply_type_name(sps_dtype dtype) {
    return TYPE_NAMES[dtype][0];
}

static bool parse_type(sps_span word, sps_dtype *dtype) {
    for (*dtype = SPS_F32; *dtype < SPS_DTYPE_COUNT; (*dtype)++)
        for (int i = 0; i < 2; i++)
            if (TYPE_NAMES[*dtype][i] && sps_span_is(word, TYPE_NAMES[*dtype][i]))
                return true;
    return false;
}

static bool parse_format(sps_ply_header *header, sps_span line) {
    static const char *const NAMES[] = {"ascii", "binary_little_endian", "binary_big_endian"};
    const sps_span word = sps_next_word(&line);
    for (header->encoding = SPS_PLY_ASCII; header->encoding <= SPS_PLY_BIG_ENDIAN; header->encoding++)
        if (sps_span_is(word, NAMES[header->encoding]))
            return true;
    return false;
}

static bool parse_element(sps_ply_header *header, sps_span line) {
    if (header->element_count == SPS_PLY_MAX_ELEMENTS)
        return false;
    sps_ply_element *element = &header->elements[header->element_count++];
    *element =
        (sps_ply_element){.name = sps_next_word(&line), .properties = header->properties + header->property_count};
    return sps_span_count(sps_next_word(&line), &element->count);
}

static bool parse_property(sps_ply_header *header, sps_span line) {
    if (header->element_count == 0 || header->property_count == SPS_COUNT(header->properties))
        return false;
    sps_ply_element *element = &header->elements[header->element_count - 1];
    sps_ply_property *property = &header->properties[header->property_count++];
    sps_span word = sps_next_word(&line);
    property->is_list = sps_span_is(word, "list");
    if (property->is_list) {
        if (!parse_type(sps_next_word(&line), &property->length_type))
            return false;
        word = sps_next_word(&line);
    }
    property->name = sps_span_trim(line);
    if (!parse_type(word, &property->dtype))
        return false;
    element->property_count++;
    element->has_lists |= property->is_list;
    element->least_size += sps_dtype_size(property->is_list ? property->length_type : property->dtype);
    return true;
}

sps_status sps_ply_read_header(sps_text *text, sps_ply_header *header, sps_error *err) {
    sps_span line;
    if (!sps_next_line(text, &line) || !sps_span_is(line, "ply"))
        return sps_invalid(err, "line 1 is not \"ply\"");
    header->element_count = header->property_count = 0;
    for (bool has_format = false; sps_next_line(text, &line);) {
        sps_span rest = line;
        const sps_span key = sps_next_word(&rest);
        bool valid = sps_span_is(key, "comment") || sps_span_is(key, "obj_info");
        if (sps_span_is(key, "end_header"))
            return has_format ? SPS_OK : sps_invalid(err, "its header has no format line");
        if (sps_span_is(key, "format"))
            valid = has_format = parse_format(header, rest);
        else if (sps_span_is(key, "element"))
            valid = parse_element(header, rest);
        else if (sps_span_is(key, "property"))
            valid = parse_property(header, rest);
        if (!valid)
            return sps_invalid(err, "line %zu is no valid entry of a PLY header: \"%.*s\"",
                               sps_line_number(text, line.begin), SPS_QUOTE(line));
    }
    return sps_invalid(err, "is cut off before end_header");
}
