/* Rows of numbers in text, parsed on all threads. Every text format reads its points through this. */
#ifndef SPS_IO_TABLE_H
#define SPS_IO_TABLE_H

#include "io/frame.h"

typedef struct {
    char separator;   /* ' ' stands for any run of blanks */
    bool allows_more; /* cells beyond the schema's are passed over */
    /* A column other than x, y, z and intensity is left out if it holds words, and is whole numbers if a double would
     * round them. */
    bool is_untyped;
    const char *prefix; /* if set, only the lines that start with this word are rows */
    int64_t *counted;   /* if set, a line with one whole number is no row, and adds to this */
} sps_table_style;

/* Makes the draft's schema the fields of the rows from `text.at` to `text.end`. Blank lines, comments and rows of
 * empty cells are passed over, and an empty cell is NaN. Coordinates are kept as doubles where floats would lose more
 * than a tenth of a millimetre, whatever type the schema gives them. */
sps_status sps_read_table(sps_draft *draft, sps_text text, sps_table_style style, sps_error *err);

/* The same for just the next `count` rows, which it moves past. */
sps_status sps_read_rows(sps_draft *draft, sps_text *text, int64_t count, sps_table_style style, sps_error *err);

#endif
