/* Points as lines of text (XYZ, PTS, CSV): finding the separator, the header and the first row. */
#include "io/formats/formats.h"
#include "io/table.h"

enum { MAX_PREAMBLE = 200, LONGEST_LINE = 1 << 16, EXACT_DIGITS = 15 };

/* A comma comes after the separators with which it could be a decimal mark instead. */
static const char SEPARATORS[] = ";\t|, ";

typedef struct {
    char separator;
    sps_span cells[SPS_MAX_COLUMNS];
    int count;
} row;

static bool is_number(sps_span cell) {
    double value = 0;
    return sps_span_number(cell, &value);
}

static void split(sps_span line, char separator, row *out) {
    out->separator = separator;
    for (out->count = 0; !sps_span_empty(line) && out->count < SPS_MAX_COLUMNS;) {
        const sps_span cell = sps_next_cell(&line, separator);
        /* Between blanks, the unit of "X (m)" would pass for a column. */
        if (separator == ' ' && out->count > 0 && (*cell.begin == '(' || *cell.begin == '['))
            out->cells[out->count - 1].end = cell.end;
        else
            out->cells[out->count++] = cell;
    }
    while (out->count > 0 && sps_span_empty(out->cells[out->count - 1]))
        out->count--;
}

static int count_numbers(const row *cells) {
    int numbers = 0;
    for (int i = 0; i < cells->count; i++)
        numbers += is_number(cells->cells[i]);
    return numbers;
}

static sps_span without_comment_mark(sps_span line) {
    while (line.begin < line.end &&
           (*line.begin == '#' || *line.begin == '/' || *line.begin == '%' || *line.begin == ' '))
        line.begin++;
    return line;
}

static sps_status add_names(sps_schema *schema, const row *names, sps_error *err) {
    schema->count = 0;
    for (int i = 0; i < names->count; i++)
        SPS_TRY(sps_schema_add(schema, names->cells[i], SPS_F64, 1, err));
    return SPS_OK;
}

/* Fills the schema, and says whether the line names all three coordinates with this separator. */
static bool is_header(sps_span line, char separator, sps_schema *schema) {
    row names;
    split(without_comment_mark(line), separator, &names);
    add_names(schema, &names, NULL);
    unsigned roles = 0;
    for (int i = 0; i < schema->count; i++)
        roles |= 1U << (sps_role_of(schema->columns[i].name) + 1);
    return (roles >> 1 & 7) == 7;
}

/* Splits a line by the separator that gives it most numbers. It is a row if it has several and opens with one, which
 * keeps a damaged row from passing for a title. */
static bool is_row(sps_span line, bool has_names, row *best) {
    int most = 0;
    for (const char *separator = SEPARATORS; *separator; separator++) {
        row cells;
        split(line, *separator, &cells);
        const int numbers = count_numbers(&cells);
        if (numbers > most && cells.count >= 2) {
            most = numbers;
            *best = cells;
        }
    }
    if (most < 2 || sps_is_comment(line) || *line.begin == '%')
        return false;
    return is_number(best->cells[0]) || *line.begin == '#' || (has_names && most >= 3);
}

typedef struct {
    sps_span above, header; /* the line before the first row; the last one that names the coordinates */
    sps_text rows;
    row first;
    int64_t counted;
} layout;

static bool is_any_header(sps_span line, sps_schema *schema) {
    for (const char *separator = SEPARATORS; *separator; separator++)
        if (is_header(line, *separator, schema))
            return true;
    return false;
}

static sps_status find_rows(sps_draft *draft, sps_text text, layout *out, sps_error *err) {
    bool has_count = false;
    sps_span line;
    for (int lines = 0; lines < MAX_PREAMBLE; lines++) {
        out->rows = text;
        if (!sps_next_line(&text, &line)) {
            if (lines == 0 || out->header.begin || has_count)
                return SPS_OK; /* no points */
            break;
        }
        if (line.end - line.begin > LONGEST_LINE || memchr(line.begin, 0, (size_t)(line.end - line.begin)))
            return sps_invalid(err, "line %zu is binary data, expected text", sps_line_number(&text, line.begin));
        if (is_row(line, out->header.begin || draft->options.fields, &out->first))
            return SPS_OK;
        out->first.count = 0;
        if (is_any_header(line, &draft->schema))
            out->header = line;
        if (sps_span_count(line, &out->counted))
            has_count = true;
        else if (strspn(line.begin, ",;|\t \"") < (size_t)(line.end - line.begin))
            out->above = line;
    }
    return sps_invalid(err, "has no line of coordinates among its first %d", MAX_PREAMBLE);
}

/* Names that we do not know might put the coordinates anywhere. */
static sps_status refuse_unknown_header(const layout *found, sps_error *err) {
    if (!found->above.begin || without_comment_mark(found->above).begin != found->above.begin)
        return SPS_OK;
    row names;
    split(found->above, found->first.separator, &names);
    if (names.count != found->first.count || count_numbers(&names) > 0)
        return SPS_OK;
    return sps_invalid(
        err, "line %zu, \"%.*s\", seems to name the columns, but not x, y and z in metres; name them with --fields",
        sps_line_number(&found->rows, found->above.begin), SPS_QUOTE(found->above));
}

static sps_status name_columns(sps_draft *draft, layout *found, bool is_pts, sps_error *err) {
    sps_schema *schema = &draft->schema;
    const int count = found->first.count;
    if (!draft->options.fields && found->header.begin) {
        /* The header's own separator may differ from the rows', as in "# x y z" above commas. */
        if (count == 0 || !is_header(found->header, found->first.separator, schema))
            is_any_header(found->header, schema);
        const bool is_comment = without_comment_mark(found->header).begin != found->header.begin;
        if (!is_comment || count == 0 || schema->count == count)
            return SPS_OK;
    }
    schema->count = 0;
    if (draft->options.fields)
        return sps_schema_parse(schema, draft->options.fields, SPS_F64, err);
    SPS_TRY(refuse_unknown_header(found, err));
    if (is_pts && (count == 6 || count == 7))
        return sps_schema_parse(
            schema, count == 7 ? "x,y,z,intensity,red:u8,green:u8,blue:u8" : "x,y,z,red:u8,green:u8,blue:u8", SPS_F64,
            err);
    return sps_schema_by_position(schema, SPS_MAX(count, 3), SPS_F64, err);
}

/* By the first row: columns of words are left out, and whole numbers too long for a double stay whole. */
static void type_columns(sps_schema *schema, const row *first) {
    for (int i = 0; i < SPS_MIN(schema->count, first->count); i++) {
        sps_column *column = &schema->columns[i];
        const sps_span cell = first->cells[i];
        int64_t whole = 0;
        if (sps_role_of(column->name) < 0 && !sps_span_empty(cell) && !is_number(cell))
            column->kept = false;
        else if (column->dtype == SPS_F64 && cell.end - cell.begin > EXACT_DIGITS && sps_span_count(cell, &whole))
            column->dtype = SPS_I64;
    }
}

static sps_status read_text(sps_draft *draft, bool is_pts, sps_error *err) {
    sps_text text;
    layout found = {.first.separator = ' '};
    draft->frame.format = is_pts ? "PTS" : "text";
    SPS_TRY(sps_text_decode(draft->file, &draft->arena, &text, err));
    SPS_TRY(find_rows(draft, text, &found, err));
    SPS_TRY(name_columns(draft, &found, is_pts, err));
    type_columns(&draft->schema, &found.first);
    const sps_table_style style = {.separator = found.first.separator, .counted = is_pts ? &found.counted : NULL};
    SPS_TRY(sps_read_table(draft, found.rows, style, err));
    if (is_pts && found.counted > 0 && found.counted != draft->frame.cloud.count)
        return sps_invalid(err,
                           "is cut off, or its count is wrong: that says %" PRId64 " points, but %" PRId64 " follow",
                           found.counted, draft->frame.cloud.count);
    return SPS_OK;
}

sps_status sps_read_delimited(sps_draft *draft, sps_error *err) {
    return read_text(draft, false, err);
}

sps_status sps_read_pts(sps_draft *draft, sps_error *err) {
    return read_text(draft, true, err);
}
