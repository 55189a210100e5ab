/* Typed reads from JSON objects. A failure names the key, the value found and what was expected. */
#ifndef SPS_BASE_JSON_H
#define SPS_BASE_JSON_H

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

/* The failure for a value (NULL if missing) that is not `expected`. */
void sps_json_describe_mismatch(const char *key, const json_t *value, const char *expected, sps_error *err);
#define sps_json_mismatch(key, value, expected, err) \
    (sps_json_describe_mismatch(key, value, expected, err), SPS_INVALID)

sps_status sps_json_int(const json_t *object, const char *key, int min, int max, int *value, sps_error *err);
sps_status sps_json_number(const json_t *object, const char *key, double min, double max, double *value,
                           sps_error *err);
sps_status sps_json_bool(const json_t *object, const char *key, bool *value, sps_error *err);
sps_status sps_json_string(const json_t *object, const char *key, const char **value, sps_error *err);
sps_status sps_json_object(const json_t *object, const char *key, json_t **value, sps_error *err);
sps_status sps_json_list(const json_t *object, const char *key, int min_count, int max_count, json_t **value,
                         sps_error *err);
sps_status sps_json_string_list(const json_t *object, const char *key, int min_count, int max_count, json_t **value,
                                sps_error *err);
/* A list of exactly `count` whole numbers. */
sps_status sps_json_ints(const json_t *object, const char *key, int count, int min, int max, int *values,
                         sps_error *err);
/* A list of exactly `count` numbers that fit a float. `what` names the list. */
sps_status sps_json_numbers(const json_t *list, const char *what, int count, double *values, sps_error *err);

/* Makes one of these reads, unless the key is absent: SPS_OPTIONAL(sps_json_bool, object, "wrap", &wrap, err). */
#define SPS_OPTIONAL(read, object, key, ...) (json_object_get(object, key) ? read(object, key, __VA_ARGS__) : SPS_OK)

/* The position of `word` in a list separated by single spaces, or -1. */
int sps_word_index(const char *words, const char *word);
/* A string that is one of `words`. `index` may be NULL. */
sps_status sps_json_choice(const json_t *object, const char *key, const char *words, int *index, sps_error *err);
/* Refuses, by name, the first key that is not one of `words`. */
sps_status sps_json_only_keys(const json_t *object, const char *words, sps_error *err);

#endif
