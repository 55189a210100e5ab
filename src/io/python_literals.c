#include "io/python_literals.h"

#include <ctype.h>
#include <math.h>

#include "base/number.h"
#include "io/text.h"

enum { MAX_BYTES = 1 << 22, MAX_DEPTH = 64, MAX_TEXT = 4096 };

typedef struct {
    const char *at;
    int depth;
} parser;

static char peek(parser *in) {
    for (;; in->at++) {
        if (*in->at == '#')
            in->at += strcspn(in->at, "\r\n");
        if (!*in->at || !strchr(" \t\r\n\f\\", *in->at))
            return *in->at;
    }
}

static bool take(parser *in, char wanted) {
    const bool is_next = peek(in) == wanted;
    in->at += is_next;
    return is_next;
}

static sps_span take_name(parser *in) {
    peek(in);
    sps_span name = {in->at, in->at};
    while (isalpha((unsigned char)*name.end) || *name.end == '_' ||
           (name.end > name.begin && isdigit((unsigned char)*name.end)))
        name.end++;
    in->at = name.end;
    return name;
}

static bool is_name(sps_span name, const char *word) {
    return (size_t)(name.end - name.begin) == strlen(word) && memcmp(name.begin, word, strlen(word)) == 0;
}

static sps_status unexpected(const parser *in, const char *expected, sps_error *err) {
    if (!*in->at)
        return sps_invalid(err, "ends where %s is expected", expected);
    return sps_invalid(
        err, "got \"%.*s\", expected %s; only literals and dict(...) are read, as in the config that training dumps",
        (int)SPS_MIN(strcspn(in->at, "\r\n"), 40), in->at, expected);
}

/* Strings that follow each other are one. Escapes other than of quotes and backslashes stay as they are written. */
static sps_status read_text(parser *in, json_t **value, sps_error *err) {
    char text[MAX_TEXT];
    size_t length = 0;
    for (char quote; (quote = peek(in)) == '\'' || quote == '"'; in->at++) {
        for (in->at++; *in->at != quote; in->at++) {
            if (!*in->at || *in->at == '\n' || length == sizeof text)
                return sps_invalid(err, "a string does not end on its line, or passes %d bytes", MAX_TEXT);
            in->at += *in->at == '\\' && in->at[1] && strchr("'\"\\", in->at[1]);
            text[length++] = *in->at;
        }
    }
    return (*value = json_stringn(text, length)) ? SPS_OK : sps_invalid(err, "a string is not UTF-8");
}

static sps_status read_number(parser *in, json_t **value, sps_error *err) {
    double number = 0;
    const char *end = sps_scan_number(in->at, '.', &number);
    if (!end || !isfinite(number))
        return unexpected(in, "a value", err);
    const bool is_whole = strspn(in->at, "+-0123456789") >= (size_t)(end - in->at) && fabs(number) < 0x1p53;
    in->at = end;
    return SPS_ALLOCATED(*value = is_whole ? json_integer((json_int_t)number) : json_real(number), err);
}

static sps_status read_value(parser *in, json_t **value, sps_error *err);

/* name = value */
static sps_status read_assignment(parser *in, json_t *names, sps_error *err) {
    const sps_span name = take_name(in);
    json_t *value = NULL;
    if (sps_span_empty(name) || !take(in, '=')) {
        in->at = name.begin;
        return unexpected(in, "name = value", err);
    }
    const sps_status status = read_value(in, &value, err);
    const bool failed = json_object_setn_new(names, name.begin, (size_t)(name.end - name.begin), value) != 0;
    return status == SPS_OK ? SPS_ALLOCATED(!failed, err) : status;
}

/* key: value. Keys that are no strings, as in maps of labels, are read and left out. */
static sps_status read_pair(parser *in, json_t *mapping, sps_error *err) {
    json_t *key = NULL, *value = NULL;
    sps_status status = read_value(in, &key, err);
    if (status == SPS_OK)
        status = take(in, ':') ? read_value(in, &value, err) : unexpected(in, "a colon", err);
    if (status == SPS_OK && json_is_string(key))
        status = SPS_ALLOCATED(json_object_set(mapping, json_string_value(key), value) == 0, err);
    json_decref(key);
    json_decref(value);
    return status;
}

static sps_status read_item(parser *in, json_t *list, sps_error *err) {
    json_t *value = NULL;
    const sps_status status = read_value(in, &value, err);
    const bool failed = json_array_append_new(list, value) != 0;
    return status == SPS_OK ? SPS_ALLOCATED(!failed, err) : status;
}

/* Sets `has_comma`, which tells a tuple from a value in brackets. */
static sps_status read_all(parser *in, char closer, sps_status (*read)(parser *, json_t *, sps_error *), json_t *into,
                           bool *has_comma, sps_error *err) {
    SPS_TRY(SPS_ALLOCATED(into, err));
    if (++in->depth > MAX_DEPTH)
        return sps_unsupported(err, "is nested more than %d deep", MAX_DEPTH);
    while (!take(in, closer)) {
        SPS_TRY(read(in, into, err));
        if (take(in, ','))
            *has_comma = true;
        else if (peek(in) != closer)
            return unexpected(in, "a comma or a closing bracket", err);
    }
    in->depth--;
    return SPS_OK;
}

static sps_status read_named(parser *in, json_t **value, sps_error *err) {
    const sps_span name = take_name(in);
    bool has_comma = false;
    if (is_name(name, "dict") && take(in, '(')) {
        *value = json_object();
        if (peek(in) != '{')
            return read_all(in, ')', read_assignment, *value, &has_comma, err);
        json_decref(*value); /* dict({...}), for keys that are no names */
        SPS_TRY(read_value(in, value, err));
        return take(in, ')') ? SPS_OK : unexpected(in, "a closing bracket", err);
    }
    *value = is_name(name, "True")    ? json_true()
             : is_name(name, "False") ? json_false()
             : is_name(name, "None")  ? json_null()
                                      : NULL;
    in->at = *value ? in->at : name.begin;
    return *value ? SPS_OK : unexpected(in, "a value", err);
}

/* The caller releases `value` even after a failure. */
static sps_status read_value(parser *in, json_t **value, sps_error *err) {
    const char first = peek(in);
    bool has_comma = false;
    *value = NULL;
    if (first == '\'' || first == '"')
        return read_text(in, value, err);
    if (take(in, '{'))
        return read_all(in, '}', read_pair, *value = json_object(), &has_comma, err);
    if (take(in, '['))
        return read_all(in, ']', read_item, *value = json_array(), &has_comma, err);
    if (!take(in, '('))
        return isalpha((unsigned char)first) || first == '_' ? read_named(in, value, err) : read_number(in, value, err);
    SPS_TRY(read_all(in, ')', read_item, *value = json_array(), &has_comma, err));
    if (!has_comma && json_array_size(*value) == 1) {
        json_t *inner = json_incref(json_array_get(*value, 0));
        json_decref(*value);
        *value = inner;
    }
    return SPS_OK;
}

static sps_status read_file(const char *path, sps_arena *arena, json_t *names, sps_error *err) {
    sps_bytes file;
    sps_text text;
    SPS_TRY(SPS_ALLOCATED(names, err));
    SPS_TRY(sps_read_file(path, MAX_BYTES, arena, &file, err));
    SPS_TRY(sps_text_decode(file, arena, &text, err));
    if (memchr(text.start, 0, (size_t)(text.end - text.start)))
        return sps_invalid(err, "holds a zero byte, so it is no text");
    for (parser in = {text.start}; peek(&in);) {
        const sps_status status = read_assignment(&in, names, err);
        SPS_TRY(sps_at_line(&text, in.at, status, err));
    }
    return SPS_OK;
}

sps_status sps_python_read(const char *path, json_t **names, sps_error *err) {
    sps_arena arena = {0};
    const sps_status status = read_file(path, &arena, *names = json_object(), err);
    sps_arena_free(&arena);
    return status;
}
