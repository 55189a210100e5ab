/* The meaning of shape patterns: evaluating, solving and matching. */
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "base/error.h"
#include "tensor/pattern.h"

typedef enum { MATCHED, MISMATCHED, UNSOLVABLE } outcome;

/* The name's place, else the first free one, else -1. */
static int place_of(const sps_dims *dims, const char *name) {
    for (int i = 0; dims && i < SPS_MAX_DIM_NAMES; i++)
        if (!dims->bound[i].name[0] || strncmp(dims->bound[i].name, name, SPS_DIM_NAME_SIZE) == 0)
            return i;
    return -1;
}

int64_t sps_dim(const sps_dims *dims, const char *name) {
    const int place = place_of(dims, name);
    return place >= 0 && dims->bound[place].name[0] ? dims->bound[place].value : SPS_UNKNOWN;
}

static bool apply(char kind, int64_t a, int64_t b, int64_t *result) {
    switch (kind) {
    case '+': return !__builtin_add_overflow(a, b, result);
    case '-': return !__builtin_sub_overflow(a, b, result);
    case '*': return !__builtin_mul_overflow(a, b, result);
    case '/': *result = b > 0 ? a / b : 0; return b > 0;
    default: return false;
    }
}

/* False where the term has no single known value. */
static bool evaluate(const sps_term *term, const sps_dims *dims, int64_t *value) {
    int64_t a = 0, b = 0;
    switch (term->kind) {
    case '#': *value = term->number; return true;
    case 'n': *value = sps_dim(dims, term->name); return *value != SPS_UNKNOWN;
    case '?': return false;
    default: return evaluate(term->left, dims, &a) && evaluate(term->right, dims, &b) && apply(term->kind, a, b, value);
    }
}

static outcome bind(const sps_term *term, sps_dims *dims, int64_t value) {
    const int place = place_of(dims, term->name);
    if (place < 0)
        return UNSOLVABLE;
    if (value < 0)
        return MISMATCHED;
    memcpy(dims->bound[place].name, term->name, SPS_DIM_NAME_SIZE);
    dims->bound[place].value = value;
    return MATCHED;
}

static outcome solve(const sps_term *term, sps_dims *dims, int64_t target) {
    int64_t known = 0, rest = 0;
    if (evaluate(term, dims, &known))
        return known == target ? MATCHED : MISMATCHED;
    switch (term->kind) {
    case '?': return target >= 0 ? MATCHED : MISMATCHED;
    case 'n': return bind(term, dims, target);
    case '|': {
        const outcome first = solve(term->left, dims, target);
        return first == MISMATCHED ? solve(term->right, dims, target) : first;
    }
    case '+':
    case '-':
        if (evaluate(term->right, dims, &known))
            return apply(term->kind == '+' ? '-' : '+', target, known, &rest) ? solve(term->left, dims, rest)
                                                                              : MISMATCHED;
        if (!evaluate(term->left, dims, &known))
            return UNSOLVABLE;
        if (term->kind == '+' ? apply('-', target, known, &rest) : apply('-', known, target, &rest))
            return solve(term->right, dims, rest);
        return MISMATCHED;
    default: return UNSOLVABLE;
    }
}

/* Ignores or folds the surplus axes, leaving one extent for each axis of the pattern. */
static bool reduce(const sps_pattern *pattern, sps_shape shape, int64_t *extents) {
    const int surplus = shape.rank - pattern->rank;
    if (surplus < 0 || (surplus > 0 && pattern->surplus == SPS_SURPLUS_NONE))
        return false;
    const bool leading = pattern->surplus == SPS_IGNORE_LEADING || pattern->surplus == SPS_FOLD_LEADING;
    memcpy(extents, shape.dims + (leading ? surplus : 0), (size_t)pattern->rank * sizeof *extents);
    if (pattern->surplus == SPS_FOLD_LEADING || pattern->surplus == SPS_FOLD_TRAILING) {
        const int axis = leading ? 0 : pattern->rank - 1;
        sps_shape folded = {.rank = surplus + 1};
        memcpy(folded.dims, shape.dims + axis, (size_t)folded.rank * sizeof *extents);
        extents[axis] = sps_shape_count(folded);
    }
    return true;
}

static sps_status report_mismatch(const sps_dims *dims, const char *what, sps_shape shape, const char *text,
                                  sps_error *err) {
    char got[SPS_MAX_RANK * 24] = "", expected[sizeof err->message / 2] = "";
    for (int axis = 0; axis < shape.rank; axis++)
        sps_append(got, sizeof got, shape.dims[axis] == SPS_UNKNOWN ? "%s?" : "%s%" PRId64, axis ? ", " : "",
                   shape.dims[axis]);
    sps_pattern_show(text, dims, expected, sizeof expected);
    return sps_invalid(err, "%s: got [%s], expected [%s]", what, got, expected);
}

sps_status sps_check_shape(sps_dims *dims, const char *what, sps_shape shape, const char *text, sps_error *err) {
    if (shape.rank < 0 || shape.rank > SPS_MAX_RANK)
        return sps_invalid(err, "%s: got %d axes, expected at most %d", what, shape.rank, SPS_MAX_RANK);
    sps_pattern pattern;
    SPS_TRY(sps_within(what, sps_pattern_parse(&pattern, text, err), err));
    sps_dims trial = dims ? *dims : (sps_dims){0};
    int64_t extents[SPS_MAX_RANK];
    if (!reduce(&pattern, shape, extents))
        return report_mismatch(&trial, what, shape, text, err);
    bool matched = true;
    for (int axis = 0; axis < pattern.rank; axis++) {
        const outcome result =
            extents[axis] == SPS_UNKNOWN ? MATCHED : solve(pattern.axes[axis], &trial, extents[axis]);
        if (result == UNSOLVABLE && matched)
            return sps_invalid(err, "%s: axis %d of the pattern \"%s\" has too many unknowns or no value", what, axis,
                               text);
        matched &= result == MATCHED;
    }
    if (!matched)
        return report_mismatch(&trial, what, shape, text, err);
    if (dims)
        *dims = trial;
    return SPS_OK;
}

sps_status sps_make_shape(const sps_dims *dims, const char *text, sps_shape *shape, sps_error *err) {
    sps_pattern pattern;
    SPS_TRY(sps_pattern_parse(&pattern, text, err));
    if (pattern.surplus != SPS_SURPLUS_NONE)
        return sps_invalid(err, "the shape pattern \"%s\" has no fixed rank", text);
    *shape = (sps_shape){.rank = pattern.rank};
    for (int axis = 0; axis < pattern.rank; axis++) {
        if (!evaluate(pattern.axes[axis], dims, &shape->dims[axis]))
            shape->dims[axis] = SPS_UNKNOWN;
        else if (shape->dims[axis] < 0)
            return sps_invalid(err, "axis %d of the shape pattern \"%s\" is negative", axis, text);
    }
    return SPS_OK;
}
