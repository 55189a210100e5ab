#include "io/formats/text_layout.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_PREAMBLE = 200, LONGEST_LINE = 1 << 16 };

/* A comma comes after the separators with which it could be a decimal mark instead. */
static const char SEPARATORS[] = ";\t|, ";

typedef struct {
    sps_text text;
    sps_schema *schema;
    sps_text_layout *out;
    bool has_names;
    sps_span preamble[MAX_PREAMBLE];
    int preamble_count;
    sps_span header; /* the last line that names all three coordinates */
    char header_separator;
} search;

static bool is_number(sps_span cell) {
    double value = 0;
    return sps_span_number(cell, &value);
}

static void split(sps_span line, char separator, sps_text_row *out) {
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

static int count_numbers(const sps_text_row *row) {
    int numbers = 0;
    for (int i = 0; i < row->count; i++)
        numbers += is_number(row->cells[i]);
    return numbers;
}

/* Splits by the separator that gives most numbers, and counts them. */
static int split_best(sps_span line, sps_text_row *best) {
    int most = 0;
    best->count = 0;
    for (const char *separator = SEPARATORS; *separator; separator++) {
        sps_text_row row;
        split(line, *separator, &row);
        if (count_numbers(&row) > most && row.count >= 2) {
            most = count_numbers(&row);
            *best = row;
        }
    }
    return most;
}

static bool is_comment(sps_span line) {
    return sps_is_comment(line) || *line.begin == '%';
}

static sps_span without_comment_mark(sps_span line) {
    while (line.begin < line.end &&
           (*line.begin == '#' || *line.begin == '/' || *line.begin == '%' || *line.begin == ' '))
        line.begin++;
    return line;
}

/* Fills the schema, and says whether the line names all three coordinates with this separator. */
static bool read_names(sps_span line, char separator, sps_schema *schema) {
    sps_text_row names;
    split(without_comment_mark(line), separator, &names);
    schema->count = 0;
    unsigned roles = 0;
    for (int i = 0; i < names.count && sps_schema_add(schema, names.cells[i], SPS_F64, 1, NULL) == SPS_OK; i++)
        roles |= 1U << (sps_role_of(schema->columns[i].name) + 1);
    return (roles >> 1 & 7) == 7;
}

/* The separator with which a line is a header, or 0. */
static char separator_of_header(sps_span line, sps_schema *schema) {
    const char *separator = SEPARATORS;
    while (*separator && !read_names(line, *separator, schema))
        separator++;
    return *separator;
}

static sps_status refuse_line(const search *job, sps_span line, const char *problem, sps_error *err) {
    return sps_invalid(err, "line %zu, \"%.*s\", %s", sps_line_number(&job->text, line.begin), SPS_QUOTE(line),
                       problem);
}

static bool is_unstated(sps_span unit) {
    return strspn(unit.begin, "-=[]") >= (size_t)(unit.end - unit.begin);
}

/* Under a header, a line of its width is a row, however damaged, unless it gives the units. */
static sps_status fits_header(search *job, sps_span line, bool *fits, sps_error *err) {
    sps_text_row *row = &job->out->first;
    read_names(job->header, job->header_separator, job->schema);
    split(line, job->header_separator, row);
    *fits = row->count == job->schema->count &&
            (!is_comment(line) || (!is_comment(job->header) && count_numbers(row) >= 3));
    if (!*fits || count_numbers(row) > 0)
        return SPS_OK;
    *fits = false;
    for (int i = 0; i < row->count; i++) {
        const int role = sps_role_of(job->schema->columns[i].name);
        if (role >= 0 && role < 3 && !is_unstated(row->cells[i]) && !sps_means_metres(row->cells[i]) && !job->has_names)
            return refuse_line(job, line, "holds no numbers, and does not give the coordinates in metres", err);
    }
    return SPS_OK;
}

/* pandas names columns 0, 1, 2 unless told otherwise, and puts an unnamed index before them. */
static bool is_numbered_header(const sps_text_row *row, sps_span next, bool *has_index) {
    const bool indexed = sps_span_empty(row->cells[0]);
    for (int i = indexed; i < row->count; i++) {
        int64_t number = 0;
        if (!sps_span_count(row->cells[i], &number) || number != i - indexed)
            return false;
    }
    *has_index |= indexed;
    return indexed || (next.begin && memchr(next.begin, '.', (size_t)(next.end - next.begin)));
}

/* A line with several numbers that opens with one is a row, which keeps a damaged row from passing for a title. But if
 * it also has words, and the next line is built otherwise, it is a title such as "2024 03 survey". */
static bool looks_like_row(search *job, sps_span line) {
    sps_text_row *row = &job->out->first, following;
    const int numbers = split_best(line, row);
    if (numbers < 2 || is_comment(line))
        return false;
    sps_text ahead = job->text;
    sps_span next = {0};
    if (!sps_next_content(&ahead, &next))
        next = (sps_span){0};
    if (row->separator != ' ' && row->count >= 3 && is_numbered_header(row, next, &job->out->has_index))
        return false;
    if (numbers == row->count || job->header.begin || (job->has_names && numbers >= 3))
        return true;
    const bool is_alike = !next.begin || (split_best(next, &following) >= 2 && following.separator == row->separator &&
                                          following.count == row->count);
    return is_alike ? numbers >= 3 || row->separator != ' ' || is_number(row->cells[0])
                    : numbers >= 3 && row->separator != ' ';
}

static sps_status find_first_row(search *job, sps_error *err) {
    bool has_count = false;
    for (sps_span line; job->preamble_count < MAX_PREAMBLE; job->preamble[job->preamble_count++] = line) {
        job->out->rows = job->text;
        job->out->first.count = 0;
        if (!sps_next_line(&job->text, &line)) {
            if (job->preamble_count == 0 || job->header.begin || has_count)
                return SPS_OK; /* no points */
            break;
        }
        if (line.end - line.begin > LONGEST_LINE || memchr(line.begin, 0, (size_t)(line.end - line.begin)))
            return sps_invalid(err, "line %zu is binary data, expected text", sps_line_number(&job->text, line.begin));
        const char separator = separator_of_header(line, job->schema);
        bool is_row = false;
        if (separator) {
            job->header = line;
            job->header_separator = separator;
        } else if (job->header.begin) {
            SPS_TRY(fits_header(job, line, &is_row, err));
        }
        if (is_row || (!separator && looks_like_row(job, line)))
            return SPS_OK;
        int64_t count = 0;
        if (sps_span_count(line, &count)) {
            job->out->counted = count;
            has_count = true;
        }
    }
    return sps_invalid(err, "has no line of coordinates among its first %d", MAX_PREAMBLE);
}

/* Such as "px" and "py", or "X (ft)" and "Y (ft)". */
static bool are_x_and_y(sps_span a, sps_span b) {
    int differences = 0;
    for (ptrdiff_t i = 0; i < a.end - a.begin && a.end - a.begin == b.end - b.begin; i++)
        if (a.begin[i] != b.begin[i])
            differences +=
                tolower((unsigned char)a.begin[i]) == 'x' && tolower((unsigned char)b.begin[i]) == 'y' ? 1 : 2;
    return differences == 1;
}

static bool names_coordinates(const sps_text_row *names) {
    for (int i = 0; i < names->count; i++) {
        const sps_span name = names->cells[i];
        if (sps_span_is(name, "lat") || strncasecmp(name.begin, "latitude", 8) == 0 ||
            strncasecmp(name.begin, "easting", 7) == 0 || (i > 0 && are_x_and_y(names->cells[i - 1], name)))
            return true;
    }
    return false;
}

/* Columns go by position only if no line before them suggests otherwise. */
static sps_status refuse_unknown_header(const search *job, sps_error *err) {
    const sps_text_row *first = &job->out->first;
    for (const sps_span *line = job->preamble; line < job->preamble + job->preamble_count; line++) {
        if (line->begin == job->header.begin)
            continue;
        sps_text_row names;
        split(without_comment_mark(*line), ' ', &names);
        bool is_header = names_coordinates(&names);
        split(without_comment_mark(*line), first->separator, &names);
        is_header |= names_coordinates(&names) ||
                     (first->separator != ' ' && names.count >= first->count && count_numbers(&names) == 0);
        if (is_header)
            return refuse_line(job, *line,
                               "seems to name the columns, but not x, y and z in metres; name them with --fields", err);
    }
    return SPS_OK;
}

static sps_status settle_names(search *job, sps_error *err) {
    const sps_text_row *first = &job->out->first;
    const sps_schema *schema = job->schema;
    if (!job->header.begin)
        return first->count ? refuse_unknown_header(job, err) : SPS_OK;
    /* The header's own separator may differ from the rows', as in "# x y z" above commas. */
    const bool is_alike = first->count > 0 && read_names(job->header, first->separator, job->schema);
    if (!is_alike)
        read_names(job->header, job->header_separator, job->schema);
    const bool is_prose =
        is_comment(job->header) || (job->header_separator == ' ' && sps_role_of(schema->columns[0].name) < 0);
    job->out->is_named =
        first->count == 0 || schema->count == first->count || (is_alike && (!is_prose || first->separator != ' '));
    if (job->out->is_named)
        return SPS_OK;
    /* A sentence that mentions x, y and z in this order, where they can only be the first columns. */
    int x = 0;
    while (sps_role_of(schema->columns[x].name) != 0)
        x++;
    const bool in_order = x + 2 < schema->count && sps_role_of(schema->columns[x + 1].name) == 1 &&
                          sps_role_of(schema->columns[x + 2].name) == 2;
    if (in_order && (x == 0 || first->count == 3))
        return refuse_unknown_header(job, err);
    return refuse_line(job, job->header, "does not match the columns of the rows; name them with --fields", err);
}

sps_status sps_find_text_layout(sps_text text, bool has_names, sps_schema *schema, sps_text_layout *layout,
                                sps_error *err) {
    *layout = (sps_text_layout){.first.separator = ' '};
    search job = {.text = text, .schema = schema, .out = layout, .has_names = has_names};
    SPS_TRY(find_first_row(&job, err));
    if (!has_names)
        SPS_TRY(settle_names(&job, err));
    if (!layout->is_named)
        schema->count = 0;
    return SPS_OK;
}
