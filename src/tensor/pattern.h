/* The syntax of shape patterns: text to expression trees. */
#ifndef SPS_TENSOR_PATTERN_H
#define SPS_TENSOR_PATTERN_H

#include <stddef.h>

#include "sparsight/shape.h"

typedef struct sps_term sps_term;
struct sps_term {
    char kind; /* '#' number, 'n' name, '?' anything, or one of the operators + - * / | */
    int64_t number;
    char name[SPS_DIM_NAME_SIZE];
    const sps_term *left, *right;
};

/* What happens to the axes that a shape has beyond the pattern's. */
typedef enum {
    SPS_SURPLUS_NONE,
    SPS_IGNORE_LEADING,
    SPS_IGNORE_TRAILING,
    SPS_FOLD_LEADING,
    SPS_FOLD_TRAILING
} sps_surplus;

typedef struct {
    int rank;
    const sps_term *axes[SPS_MAX_RANK];
    sps_surplus surplus;
    sps_term terms[64];
    int term_count;
} sps_pattern;

sps_status sps_pattern_parse(sps_pattern *pattern, const char *text, sps_error *err);
/* Appends the pattern's text to `shown`, with the value of each name after it: "out(64), in(?)". */
void sps_pattern_show(const char *text, const sps_dims *dims, char *shown, size_t size);

#endif
