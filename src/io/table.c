#include "io/table.h"

#include <math.h>

#include "base/number.h"
#include "base/parallel.h"
#include "tensor/dtype.h"

enum { PART_BYTES = 1 << 20, SEEN_POINT = 1, SEEN_COMMA = 2 };

/* Below this, a float is within 0.1 mm of any number. */
static const double FLOAT_COORDINATES = 2048;

/* A kept value takes eight bytes. A narrower type stands in the first of them. */
typedef union {
    double f64;
    float f32;
    uint64_t bits;
} cell;

typedef struct {
    sps_text whole, text;     /* the second is what is left */
    uint64_t worded, rounded; /* a bit for each kept column */
    int64_t first, capacity, rows, counted;
    double farthest;   /* coordinate */
    const char *comma; /* a decimal one */
    unsigned marks;
    sps_status status;
    sps_error err;
} part;

typedef struct {
    const sps_schema *schema;
    sps_table_style style;
    bool is_coordinate[SPS_MAX_COLUMNS], is_open[SPS_MAX_COLUMNS]; /* the second: its type may yet change */
    int width;
    cell *cells;
    part *parts;
} table;

static void count_rows(void *context, int64_t index, int worker) {
    (void)worker;
    const table *job = context;
    part *piece = &job->parts[index];
    const char *text = piece->whole.at, line_end = piece->whole.line_end;
    const int64_t size = piece->whole.end - text;
    int64_t lines = size > 0 && text[size - 1] != line_end;
    for (int64_t done = 0; done < size; done += UINT8_MAX) { /* a byte-wide sum vectorises best */
        uint8_t found = 0;
        for (int64_t i = done; i < SPS_MIN(done + UINT8_MAX, size); i++)
            found = (uint8_t)(found + (text[i] == line_end));
        lines += found;
    }
    piece->capacity = SPS_MIN(lines, size / job->width + 1); /* blank lines take no room */
}

static bool fits_integer(double value, sps_dtype dtype) {
    const bool is_signed = sps_dtype_name(dtype)[0] == 'I';
    const double past = (double)(UINT64_C(1) << (8 * sps_dtype_size(dtype) - 1)) * (is_signed ? 1 : 2);
    return value >= (is_signed ? -past : 0) && value < past && fabs(value) <= 0x1p53 && (double)(int64_t)value == value;
}

static bool store(const table *job, part *piece, int index, double value, sps_span text, cell *to) {
    const sps_dtype dtype = job->schema->columns[index].dtype;
    if (dtype == SPS_F64 || job->is_coordinate[index]) {
        to->f64 = value;
        if (dtype != SPS_F64 && fabs(value) > piece->farthest)
            piece->farthest = fabs(value);
    } else if (!sps_dtype_is_integer(dtype)) {
        if (!sps_is_packed_colour(job->schema->columns[index].name, dtype) ||
            sps_scan_integer(text.begin, false, &to->bits) != text.end)
            to->f32 = (float)value;
    } else if (sps_dtype_size(dtype) < 8 || sps_scan_integer(text.begin, dtype == SPS_I64, &to->bits) != text.end) {
        if (!fits_integer(value, dtype))
            return false;
        to->bits = (uint64_t)(int64_t)value;
    }
    return true;
}

/* Most cells are a bare number with a decimal point, right up to the separator. */
static inline bool take_plain(sps_span *line, char separator, double *value, sps_span *text) {
    const char *begin = line->begin;
    while (begin < line->end && (*begin == ' ' || (*begin == '\t' && separator != '\t')))
        begin++;
    const char *end = begin < line->end ? sps_scan_number(begin, '.', value) : NULL;
    if (!end || !(end == line->end || *end == separator || (separator == ' ' && *end == '\t')))
        return false;
    *text = (sps_span){begin, end};
    line->begin = end + (end < line->end);
    return true;
}

static bool take_other(part *piece, sps_span *line, char separator, double *value, sps_span *text) {
    *text = sps_next_cell(line, separator);
    *value = NAN;
    if (sps_span_empty(*text))
        return true;
    if (!sps_span_number(*text, value))
        return false;
    if (!(piece->marks & SEEN_COMMA) && memchr(text->begin, ',', (size_t)(text->end - text->begin))) {
        piece->marks |= SEEN_COMMA;
        piece->comma = text->begin;
    }
    return true;
}

/* Whether nothing is left but separators and a comment. */
static bool has_only(sps_span line, char separator) {
    for (const char *at = line.begin; at < line.end; at++)
        if (*at != separator && *at != '"' && !sps_is_blank(*at))
            return sps_is_comment((sps_span){at, line.end});
    return true;
}

static sps_status refuse_cell(const sps_column *column, sps_span text, sps_error *err) {
    if (sps_dtype_is_integer(column->dtype))
        return sps_invalid(err, "%s: got \"%.*s\", expected a whole number of type %s", column->name, SPS_QUOTE(text),
                           sps_dtype_name(column->dtype));
    return sps_invalid(err, "%s: got \"%.*s\", expected a number", column->name, SPS_QUOTE(text));
}

/* Where the first column may hold words, "#12,1,2,3" is a row. */
static bool is_row(const table *job, sps_span line) {
    const char separator = job->style.separator;
    if (!has_only(line, separator))
        return true;
    if (!job->is_open[0] || separator == ' ' || *line.begin != '#' || sps_is_blank(line.begin[1]))
        return false;
    int cells = 0;
    for (; !sps_span_empty(line); cells++)
        sps_next_cell(&line, separator);
    return cells == job->schema->count;
}

static sps_status read_row(const table *job, part *piece, sps_span whole, cell *to) {
    const char separator = job->style.separator;
    sps_span line = whole, text = {line.begin, line.begin};
    for (int index = 0, slot = 0; index < job->schema->count; index++) {
        const sps_column *column = &job->schema->columns[index];
        /* Only a separator at the line's very end leaves one more, empty cell. */
        if (sps_span_empty(line) && column->cells > 0 &&
            (separator == ' ' || whole.end[-1] != separator || text.begin == whole.end))
            return sps_invalid(&piece->err, "has %d values, expected %d", index, job->schema->count);
        double value = 0;
        if (!column->kept) {
            for (int64_t i = 0; i < column->cells; i++)
                text = sps_next_cell(&line, separator);
            continue;
        }
        const uint64_t bit = UINT64_C(1) << slot;
        const bool is_number =
            take_plain(&line, separator, &value, &text) || take_other(piece, &line, separator, &value, &text);
        if (!is_number && job->is_open[index]) {
            piece->worded |= bit;
            slot++;
            continue;
        }
        if (!is_number || !store(job, piece, index, value, text, &to[slot++]))
            return refuse_cell(column, text, &piece->err);
        if (job->is_open[index] && fabs(value) >= 0x1p53 &&
            sps_scan_integer(text.begin, true, &(uint64_t){0}) == text.end)
            piece->rounded |= bit;
        if (!(piece->marks & SEEN_POINT) && memchr(text.begin, '.', (size_t)(text.end - text.begin)))
            piece->marks |= SEEN_POINT;
    }
    if (!sps_span_empty(line) && !job->style.allows_more && !has_only(line, separator))
        return sps_invalid(&piece->err, "has more than the %d values expected", job->schema->count);
    return SPS_OK;
}

/* Unlike sps_next_line, this keeps a tab that marks an empty first or last cell. */
static bool next_row(const table *job, part *piece, sps_span *line) {
    const sps_table_style style = job->style;
    for (sps_text *text = &piece->text; text->at < text->end;) {
        const char *end = memchr(text->at, text->line_end, (size_t)(text->end - text->at));
        *line = (sps_span){text->at, end ? end : text->end};
        text->at = end ? end + 1 : text->end;
        while (line->end > line->begin && sps_is_blank(line->end[-1]) &&
               (line->end[-1] != '\t' || style.separator != '\t'))
            line->end--;
        int64_t count = 0;
        if (style.counted && sps_span_count(sps_span_trim(*line), &count))
            piece->counted += SPS_MIN(count, INT32_MAX);
        else if (style.prefix ? sps_span_is(sps_next_word(line), style.prefix) : is_row(job, *line))
            return true;
    }
    return false;
}

static void read_part(void *context, int64_t index, int worker) {
    (void)worker;
    const table *job = context;
    part *piece = &job->parts[index];
    *piece = (part){piece->whole, piece->whole, .first = piece->first, .capacity = piece->capacity};
    for (sps_span line; piece->status == SPS_OK && next_row(job, piece, &line);) {
        cell spare[SPS_MAX_FIELDS]; /* a row beyond the capacity is too short to be valid */
        const bool has_room = piece->rows < piece->capacity;
        piece->status =
            read_row(job, piece, line, has_room ? job->cells + (piece->first + piece->rows) * job->width : spare);
        piece->rows += has_room;
        if (piece->status != SPS_OK)
            piece->text.at = line.begin;
    }
}

static sps_status cut_into_parts(table *job, sps_text text, int64_t count, sps_arena *arena, sps_error *err) {
    SPS_TRY(SPS_NEW(arena, job->parts, count, err));
    for (int64_t i = 0; i < count; i++) {
        const char *from = text.at + SPS_MIN(text.end - text.at, PART_BYTES);
        const char *end = memchr(from, text.line_end, (size_t)(text.end - from));
        job->parts[i].whole = text;
        job->parts[i].whole.end = text.at = end ? end + 1 : text.end;
    }
    return SPS_OK;
}

/* Closes the gaps that lines without a row have left, and sums the parts up into the first. */
static sps_status join_parts(const table *job, int64_t count, sps_error *err) {
    part *total = &job->parts[0];
    for (const part *piece = total; piece < job->parts + count; piece++) {
        if (piece->status != SPS_OK)
            return sps_fail(err, piece->status, "line %zu: %s", sps_line_number(&piece->text, piece->text.at),
                            piece->err.message);
        if (piece == total)
            continue;
        if (total->rows != piece->first)
            memmove(job->cells + total->rows * job->width, job->cells + piece->first * job->width,
                    (size_t)(piece->rows * job->width) * sizeof(cell));
        total->rows += piece->rows;
        total->counted += piece->counted;
        total->marks |= piece->marks;
        total->worded |= piece->worded;
        total->rounded |= piece->rounded;
        total->comma = total->comma ? total->comma : piece->comma;
        total->farthest = fmax(total->farthest, piece->farthest);
    }
    if (total->marks == (SEEN_POINT | SEEN_COMMA))
        return sps_invalid(
            err, "line %zu has a comma in a number and others have points, so it could mark decimals or thousands",
            sps_line_number(&total->text, total->comma));
    return SPS_OK;
}

static void narrow_coordinates(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const table *job = context;
    for (int index = 0, slot = 0; index < job->schema->count; slot += job->schema->columns[index++].kept)
        for (int64_t row = first; row < first + count && job->is_coordinate[index]; row++)
            job->cells[row * job->width + slot] = (cell){.f32 = (float)job->cells[row * job->width + slot].f64};
}

static void add_fields(sps_draft *draft, table *job) {
    enum { BLOCK = 4096 };
    const int64_t rows = draft->frame.cloud.count = job->parts[0].rows;
    const bool narrow = job->parts[0].farthest > 0 && job->parts[0].farthest < FLOAT_COORDINATES;
    if (narrow)
        sps_parallel_blocks(draft->options.threads, rows, BLOCK, BLOCK, narrow_coordinates, job);
    for (int i = 0, slot = 0; i < job->schema->count; slot += job->schema->columns[i++].kept) {
        const sps_column *column = &job->schema->columns[i];
        const bool is_small_float = column->dtype == SPS_F16 || column->dtype == SPS_BF16;
        const sps_dtype dtype = job->is_coordinate[i] && !narrow ? SPS_F64 : is_small_float ? SPS_F32 : column->dtype;
        if (column->kept && job->parts[0].worded >> slot & 1)
            sps_draft_skip(draft, column->name);
        else if (column->kept)
            sps_draft_field(draft, column->name, dtype, job->cells + slot, (size_t)job->width * sizeof(cell));
    }
}

/* True if a column's type changed, so that the rows must be read again. */
static bool make_rounded_whole(table *job, sps_schema *schema) {
    const uint64_t rounded = job->parts[0].rounded & ~job->parts[0].worded;
    for (int i = 0, slot = 0; i < schema->count; slot += schema->columns[i++].kept) {
        if (schema->columns[i].kept && rounded >> slot & 1) {
            schema->columns[i].dtype = SPS_I64;
            job->is_open[i] = false;
        }
    }
    return rounded != 0;
}

sps_status sps_read_table(sps_draft *draft, sps_text text, sps_table_style style, sps_error *err) {
    SPS_TRY(sps_draft_settle(draft, err));
    table job = {.schema = &draft->schema, .style = style};
    for (int i = 0; i < job.schema->count; i++) {
        const sps_column *column = &job.schema->columns[i];
        job.width += column->kept;
        job.is_open[i] = style.is_untyped && column->dtype == SPS_F64 && sps_role_of(column->name) < 0;
        job.is_coordinate[i] =
            column->kept && column->dtype == SPS_F32 && strlen(column->name) == 1 && strchr("xyz", column->name[0]);
    }
    const int64_t parts = (text.end - text.at) / PART_BYTES + 1;
    SPS_TRY(cut_into_parts(&job, text, parts, &draft->arena, err));
    sps_parallel_for(draft->options.threads, parts, count_rows, &job);
    int64_t capacity = 0;
    for (int64_t i = 0; i < parts; capacity += job.parts[i++].capacity)
        job.parts[i].first = capacity;
    SPS_TRY(SPS_RESERVE(&draft->arena, job.cells, (capacity + 1) * job.width, err));
    do {
        sps_parallel_for(draft->options.threads, parts, read_part, &job);
        SPS_TRY(join_parts(&job, parts, err));
    } while (make_rounded_whole(&job, &draft->schema));
    if (style.counted)
        *style.counted += job.parts[0].counted;
    add_fields(draft, &job);
    return SPS_OK;
}

sps_status sps_read_rows(sps_draft *draft, sps_text *text, int64_t count, sps_table_style style, sps_error *err) {
    sps_text rows = *text;
    int64_t found = 0;
    for (sps_span line; found < count && sps_next_content(text, &line);)
        found++;
    rows.end = text->at;
    if (found == count) {
        SPS_TRY(sps_read_table(draft, rows, style, err));
        found = draft->frame.cloud.count;
    }
    if (found < count)
        return sps_invalid(err,
                           "is cut off, or its header is wrong: that counts %" PRId64 " points, but only %" PRId64
                           " follow up to line %zu",
                           count, found, sps_line_number(text, text->at - 1));
    return SPS_OK;
}
