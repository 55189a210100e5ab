/* Lines and words of a text file, as views into it. The file's content must be followed by a zero byte. */
#ifndef SPS_IO_TEXT_H
#define SPS_IO_TEXT_H

#include "base/arith.h"
#include "base/file.h"

typedef struct {
    const char *begin, *end;
} sps_span;

/* For "%.*s" in a message. */
#define SPS_QUOTE(span) (int)SPS_MIN((span).end - (span).begin, 60), (span).begin

typedef struct {
    const char *start; /* of the first line */
    const char *at, *end;
    char line_end; /* '\n', or '\r' in a file without one */
} sps_text;

/* Passes over a UTF-8 byte-order mark. */
sps_text sps_text_of(sps_bytes file);
/* The same, for files that are text throughout, and so may also be UTF-16 with its mark. */
sps_status sps_text_decode(sps_bytes file, sps_arena *arena, sps_text *text, sps_error *err);
/* The number of the line that holds a place. It counts from the start, so it is for messages only. */
size_t sps_line_number(const sps_text *text, const char *place);

/* Passes a failure on, with the line of a place before its message. */
sps_status sps_at_line(const sps_text *text, const char *place, sps_status status, sps_error *err);

/* The next line that is not blank, without the blanks around it. False at the end. */
bool sps_next_line(sps_text *text, sps_span *line);
/* The same, passing over lines that start with '#'. */
bool sps_next_content(sps_text *text, sps_span *line);
/* Takes the first word off a span. It is empty if there is none. */
sps_span sps_next_word(sps_span *span);
/* Takes the first cell off a span, without its blanks and quotes. `separator` ' ' stands for any run of blanks. */
sps_span sps_next_cell(sps_span *span, char separator);

static inline bool sps_is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r';
}

static inline bool sps_span_empty(sps_span span) {
    return span.begin == span.end;
}

sps_span sps_span_of(const char *text);
sps_span sps_span_trim(sps_span span);
/* Whether text opens with # or //, and not with a spreadsheet's error value such as #N/A. */
bool sps_is_comment(sps_span span);
/* In any letter case. */
bool sps_span_is(sps_span span, const char *word);
/* With a decimal point or a decimal comma. */
bool sps_span_number(sps_span span, double *value);
/* A whole number from 0 up. */
bool sps_span_count(sps_span span, int64_t *value);

#endif
