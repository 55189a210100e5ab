#include "tensor/pattern.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"

enum { MAX_NESTING = 16 };

/* Operators by rising precedence. */
static const char *const LEVELS[] = {"|", "+-", "*/"};

typedef struct {
    sps_pattern *pattern;
    const char *at;
    int nesting;
} parser;

static char peek(parser *p) {
    p->at += strspn(p->at, " ");
    return *p->at;
}

static bool accept(parser *p, const char *token) {
    const bool found = peek(p) && strncmp(p->at, token, strlen(token)) == 0;
    p->at += found ? strlen(token) : 0;
    return found;
}

static size_t name_length(const char *text) {
    size_t length = 0;
    while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
           (length && isdigit((unsigned char)text[length])))
        length++;
    return length;
}

static const sps_term *add_term(parser *p, sps_term term) {
    if (p->pattern->term_count == SPS_COUNT(p->pattern->terms))
        return NULL;
    p->pattern->terms[p->pattern->term_count] = term;
    return &p->pattern->terms[p->pattern->term_count++];
}

static const sps_term *parse_level(parser *p, int level);

static const sps_term *parse_atom(parser *p) {
    if (accept(p, "(")) {
        const sps_term *inner = ++p->nesting <= MAX_NESTING ? parse_level(p, 0) : NULL;
        p->nesting--;
        return accept(p, ")") ? inner : NULL;
    }
    if (accept(p, "?"))
        return add_term(p, (sps_term){.kind = '?'});
    if (isdigit((unsigned char)peek(p))) {
        char *end = NULL;
        const int64_t number = strtoll(p->at, &end, 10);
        p->at = end;
        return add_term(p, (sps_term){.kind = '#', .number = number});
    }
    const size_t length = name_length(p->at);
    if (length == 0 || length >= SPS_DIM_NAME_SIZE)
        return NULL;
    sps_term term = {.kind = 'n'};
    memcpy(term.name, p->at, length);
    p->at += length;
    return add_term(p, term);
}

static const sps_term *parse_level(parser *p, int level) {
    if (level == SPS_COUNT(LEVELS))
        return parse_atom(p);
    const sps_term *left = parse_level(p, level + 1);
    while (left && peek(p) && strchr(LEVELS[level], *p->at)) {
        const char kind = *p->at++;
        const sps_term *right = parse_level(p, level + 1);
        left = right ? add_term(p, (sps_term){.kind = kind, .left = left, .right = right}) : NULL;
    }
    return left;
}

/* "..." stands alone or after an expression, once, in the first or the last item. */
static bool parse_item(parser *p) {
    sps_pattern *pattern = p->pattern;
    const bool first = pattern->rank == 0 && pattern->surplus == SPS_SURPLUS_NONE;
    const bool ignores = accept(p, "...");
    if (!ignores) {
        if (pattern->rank == SPS_MAX_RANK || !(pattern->axes[pattern->rank++] = parse_level(p, 0)))
            return false;
        if (!accept(p, "..."))
            return true;
    }
    if (pattern->surplus != SPS_SURPLUS_NONE || !(first || peek(p) == '\0'))
        return false;
    if (first)
        pattern->surplus = ignores ? SPS_IGNORE_LEADING : SPS_FOLD_LEADING;
    else
        pattern->surplus = ignores ? SPS_IGNORE_TRAILING : SPS_FOLD_TRAILING;
    return true;
}

sps_status sps_pattern_parse(sps_pattern *pattern, const char *text, sps_error *err) {
    pattern->rank = pattern->term_count = 0;
    pattern->surplus = SPS_SURPLUS_NONE;
    parser p = {pattern, text, 0};
    bool parsed = peek(&p) == '\0' || parse_item(&p);
    while (parsed && accept(&p, ","))
        parsed = parse_item(&p);
    if (!parsed || peek(&p) != '\0')
        return sps_invalid(err, "the shape pattern \"%s\" is malformed at character %td", text, p.at - text + 1);
    return SPS_OK;
}

void sps_pattern_show(const char *text, const sps_dims *dims, char *shown, size_t size) {
    while (*text) {
        const size_t length = name_length(text);
        if (length == 0) {
            sps_append(shown, size, "%c", *text++);
            continue;
        }
        char name[SPS_DIM_NAME_SIZE] = "";
        sps_append(name, sizeof name, "%.*s", (int)length, text);
        if (sps_dim(dims, name) == SPS_UNKNOWN)
            sps_append(shown, size, "%s(?)", name);
        else
            sps_append(shown, size, "%s(%" PRId64 ")", name, sps_dim(dims, name));
        text += length;
    }
}
