/* The columns of a file's records, in the file's order. */
#ifndef SPS_IO_SCHEMA_H
#define SPS_IO_SCHEMA_H

#include "io/text.h"
#include "sparsight/cloud.h"

enum { SPS_MAX_COLUMNS = 512 };

typedef struct {
    char name[48]; /* printable ASCII without blanks, quotes or separators, so that any writer can use it */
    sps_dtype dtype;
    size_t offset; /* within a binary record */
    int64_t cells; /* of a text record that it takes up; more than one only if it is not kept */
    bool kept;
} sps_column;

typedef struct {
    sps_column columns[SPS_MAX_COLUMNS];
    int count;
    size_t record_size; /* where the next column goes */
} sps_schema;

/* Appends `repeat` values. A short vector becomes numbered columns. A long one is not kept, nor is padding, "_". */
sps_status sps_schema_add(sps_schema *schema, sps_span name, sps_dtype dtype, int64_t repeat, sps_error *err);
/* From "x,y,z,ring:u16"; `dtype` is for the names without one. */
sps_status sps_schema_parse(sps_schema *schema, const char *fields, sps_dtype dtype, sps_error *err);
/* For columns without names: x, y, z, and then intensity only if there are four. */
sps_status sps_schema_by_position(sps_schema *schema, int64_t count, sps_dtype dtype, sps_error *err);

/* Whether a name is as a column's may be. */
bool sps_is_plain_name(const char *name);
/* With or without brackets. */
bool sps_means_metres(sps_span unit);
/* PCL keeps a colour's four bytes in a float. Text holds them as a whole number, since many are NaN as floats. */
bool sps_is_packed_colour(const char *name, sps_dtype dtype);
/* 0 to 2 for the names that stand for x, y and z, 3 for those of intensity, else -1. */
int sps_role_of(const char *name);
/* Gives columns with a role their standard names, and makes names unique. Fails without x, y and z. */
sps_status sps_schema_settle(sps_schema *schema, sps_error *err);

/* From a kind, 'F', 'I' or 'U' in either case, and a size in bytes. */
bool sps_dtype_from(char kind, int64_t size, sps_dtype *dtype);

#endif
