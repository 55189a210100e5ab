/* The header of a PLY file, and its type names. */
#ifndef SPS_IO_FORMATS_PLY_HEADER_H
#define SPS_IO_FORMATS_PLY_HEADER_H

#include "io/schema.h"

enum { SPS_PLY_MAX_ELEMENTS = 32 };

typedef struct {
    sps_span name;
    sps_dtype dtype, length_type;
    bool is_list;
} sps_ply_property;

typedef struct {
    sps_span name;
    int64_t count;
    const sps_ply_property *properties;
    int property_count;
    bool has_lists;
    size_t least_size; /* of one item in a binary file: all of it, if it has no lists */
} sps_ply_element;

typedef struct {
    enum { SPS_PLY_ASCII, SPS_PLY_LITTLE_ENDIAN, SPS_PLY_BIG_ENDIAN } encoding;
    sps_ply_element elements[SPS_PLY_MAX_ELEMENTS];
    sps_ply_property properties[SPS_MAX_COLUMNS];
    int element_count, property_count;
} sps_ply_header;

/* Leaves `text` at the data. */
sps_status sps_ply_read_header(sps_text *text, sps_ply_header *header, sps_error *err);
/* NULL for a type that the format does not define. */
const char *sps_ply_type_name(sps_dtype dtype);

#endif
