/* Finding the separator, the header and the first row of a text file of points. */
#ifndef SPS_IO_FORMATS_TEXT_LAYOUT_H
#define SPS_IO_FORMATS_TEXT_LAYOUT_H

#include "io/schema.h"

typedef struct {
    char separator;
    sps_span cells[SPS_MAX_COLUMNS];
    int count; /* without the empty ones at its end */
} sps_text_row;

typedef struct {
    sps_text rows;      /* from the first on */
    sps_text_row first; /* without cells if there are no rows */
    int64_t counted;    /* by a line with one whole number */
    bool is_named;      /* by a header, which is then in the schema */
    bool has_index;     /* the first column only numbers the rows */
} sps_text_layout;

/* Unless the caller `has_names` for the columns, this refuses a header that it cannot follow. */
sps_status sps_find_text_layout(sps_text text, bool has_names, sps_schema *schema, sps_text_layout *layout,
                                sps_error *err);

#endif
