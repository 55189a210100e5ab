#include "io/text.h"

#include <iconv.h>
#include <strings.h>

#include "base/number.h"
#include "io/cursor.h"

sps_text sps_text_of(sps_bytes file) {
    const char *data = (const char *)file.data, *start = data + (sps_starts_with(file, "\xef\xbb\xbf") ? 3 : 0);
    return (sps_text){start, start, data + file.size, memchr(data, '\n', file.size) ? '\n' : '\r'};
}

sps_status sps_text_decode(sps_bytes file, sps_arena *arena, sps_text *text, sps_error *err) {
    if (sps_starts_with(file, "\xff\xfe") || sps_starts_with(file, "\xfe\xff")) {
        size_t room = 2 * file.size, left = file.size;
        char *utf8 = NULL, *from = (char *)file.data;
        SPS_TRY(SPS_RESERVE(arena, utf8, room + 1, err));
        char *to = utf8;
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        if ((intptr_t)converter == -1)
            return sps_io_failure("convert from UTF-16", err);
        iconv(converter, &from, &left, &to, &room);
        iconv_close(converter);
        if (left > 0)
            return sps_invalid(err, "its UTF-16 is damaged at byte %zu", file.size - left);
        *to = '\0';
        file = (sps_bytes){(const uint8_t *)utf8, (size_t)(to - utf8)};
    }
    *text = sps_text_of(file);
    return SPS_OK;
}

size_t sps_line_number(const sps_text *text, const char *place) {
    size_t number = 1;
    for (const char *at = text->start; at < place; at++)
        number += *at == text->line_end;
    return number;
}

sps_status sps_at_line(const sps_text *text, const char *place, sps_status status, sps_error *err) {
    char line[32];
    snprintf(line, sizeof line, "line %zu", sps_line_number(text, place));
    return sps_within(line, status, err);
}

sps_span sps_span_of(const char *text) {
    return (sps_span){text, text + strlen(text)};
}

sps_span sps_span_trim(sps_span span) {
    while (span.begin < span.end && sps_is_blank(*span.begin))
        span.begin++;
    while (span.begin < span.end && sps_is_blank(span.end[-1]))
        span.end--;
    return span;
}

bool sps_next_line(sps_text *text, sps_span *line) {
    while (text->at < text->end) {
        const char *end = memchr(text->at, text->line_end, (size_t)(text->end - text->at));
        *line = sps_span_trim((sps_span){text->at, end ? end : text->end});
        text->at = end ? end + 1 : text->end;
        if (!sps_span_empty(*line))
            return true;
    }
    return false;
}

bool sps_next_content(sps_text *text, sps_span *line) {
    while (sps_next_line(text, line))
        if (*line->begin != '#')
            return true;
    return false;
}

sps_span sps_next_word(sps_span *span) {
    while (span->begin < span->end && sps_is_blank(*span->begin))
        span->begin++;
    const char *begin = span->begin;
    while (span->begin < span->end && !sps_is_blank(*span->begin))
        span->begin++;
    return (sps_span){begin, span->begin};
}

sps_span sps_next_cell(sps_span *span, char separator) {
    if (separator == ' ')
        *span = sps_span_trim(*span);
    const char *at = span->begin;
    const bool opens_quote = at < span->end && at[strspn(at, " ")] == '"'; /* elsewhere it may mean inches */
    for (bool quoted = false; at < span->end && (quoted || (separator == ' ' ? !sps_is_blank(*at) : *at != separator));
         at++)
        quoted ^= opens_quote && *at == '"';
    const sps_span cell = sps_span_trim((sps_span){span->begin, at});
    span->begin = at + (at < span->end);
    const bool in_quotes = cell.end - cell.begin >= 2 && *cell.begin == '"' && cell.end[-1] == '"';
    return in_quotes ? sps_span_trim((sps_span){cell.begin + 1, cell.end - 1}) : cell;
}

bool sps_is_comment(sps_span span) {
    static const char *const ERRORS[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"};
    const sps_bytes text = {(const uint8_t *)span.begin, (size_t)(span.end - span.begin)};
    if (!sps_starts_with(text, "#"))
        return sps_starts_with(text, "//");
    for (int i = 0; i < SPS_COUNT(ERRORS); i++)
        if (sps_starts_with(text, ERRORS[i]))
            return false;
    return true;
}

bool sps_span_is(sps_span span, const char *word) {
    return (size_t)(span.end - span.begin) == strlen(word) && strncasecmp(span.begin, word, strlen(word)) == 0;
}

bool sps_span_number(sps_span span, double *value) {
    const bool has_comma = memchr(span.begin, ',', (size_t)(span.end - span.begin));
    return !sps_span_empty(span) && sps_scan_number(span.begin, has_comma ? ',' : '.', value) == span.end;
}

bool sps_span_count(sps_span span, int64_t *value) {
    uint64_t bits = 0;
    const bool whole = !sps_span_empty(span) && sps_scan_integer(span.begin, true, &bits) == span.end;
    *value = (int64_t)bits;
    return whole && *value >= 0;
}
