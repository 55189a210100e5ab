#include "base/json.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

void sps_json_describe_mismatch(const char *key, const json_t *value, const char *expected, sps_error *err) {
    if (!value) {
        sps_error_set(err, "%s is missing, expected %s", key, expected);
        return;
    }
    char found[100] = "";
    const size_t length = json_dumpb(value, found, sizeof found - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    sps_error_set(err, "%s: got %s%s, expected %s", key, found, length < sizeof found ? "" : "...", expected);
}

static bool is_within(const json_t *value, double min, double max) {
    return json_is_number(value) && json_number_value(value) >= min && json_number_value(value) <= max;
}

static sps_status read_int(const json_t *found, const char *key, int min, int max, int *value, sps_error *err) {
    if (is_within(found, min, max) && json_number_value(found) == floor(json_number_value(found))) {
        *value = (int)json_number_value(found);
        return SPS_OK;
    }
    char expected[64];
    snprintf(expected, sizeof expected, min == max ? "%d" : "a whole number from %d to %d", min, max);
    return sps_json_mismatch(key, found, expected, err);
}

sps_status sps_json_int(const json_t *object, const char *key, int min, int max, int *value, sps_error *err) {
    return read_int(json_object_get(object, key), key, min, max, value, err);
}

sps_status sps_json_number(const json_t *object, const char *key, double min, double max, double *value,
                           sps_error *err) {
    const json_t *found = json_object_get(object, key);
    *value = json_number_value(found);
    if (is_within(found, min, max))
        return SPS_OK;
    char expected[64];
    snprintf(expected, sizeof expected, "a number from %g to %g", min, max);
    return sps_json_mismatch(key, found, expected, err);
}

sps_status sps_json_bool(const json_t *object, const char *key, bool *value, sps_error *err) {
    const json_t *found = json_object_get(object, key);
    *value = json_is_true(found);
    return json_is_boolean(found) ? SPS_OK : sps_json_mismatch(key, found, "true or false", err);
}

sps_status sps_json_string(const json_t *object, const char *key, const char **value, sps_error *err) {
    const json_t *found = json_object_get(object, key);
    *value = json_string_value(found);
    return *value ? SPS_OK : sps_json_mismatch(key, found, "a name", err);
}

sps_status sps_json_object(const json_t *object, const char *key, json_t **value, sps_error *err) {
    *value = json_object_get(object, key);
    return json_is_object(*value) ? SPS_OK : sps_json_mismatch(key, *value, "a mapping", err);
}

static sps_status check_list(const json_t *list, const char *what, int min_count, int max_count, sps_error *err) {
    if (json_is_array(list) && json_array_size(list) >= (size_t)min_count && json_array_size(list) <= (size_t)max_count)
        return SPS_OK;
    char expected[64];
    snprintf(expected, sizeof expected, min_count == max_count ? "a list of %d" : "a list of %d to %d", min_count,
             max_count);
    return sps_json_mismatch(what, list, expected, err);
}

sps_status sps_json_list(const json_t *object, const char *key, int min_count, int max_count, json_t **value,
                         sps_error *err) {
    *value = json_object_get(object, key);
    return check_list(*value, key, min_count, max_count, err);
}

sps_status sps_json_string_list(const json_t *object, const char *key, int min_count, int max_count, json_t **value,
                                sps_error *err) {
    SPS_TRY(sps_json_list(object, key, min_count, max_count, value, err));
    for (size_t i = 0; i < json_array_size(*value); i++)
        if (!json_is_string(json_array_get(*value, i)))
            return sps_json_mismatch(key, json_array_get(*value, i), "a name", err);
    return SPS_OK;
}

sps_status sps_json_ints(const json_t *object, const char *key, int count, int min, int max, int *values,
                         sps_error *err) {
    json_t *list = NULL;
    SPS_TRY(sps_json_list(object, key, count, count, &list, err));
    for (int i = 0; i < count; i++)
        SPS_TRY(read_int(json_array_get(list, (size_t)i), key, min, max, &values[i], err));
    return SPS_OK;
}

sps_status sps_json_numbers(const json_t *list, const char *what, int count, double *values, sps_error *err) {
    SPS_TRY(check_list(list, what, count, count, err));
    for (int i = 0; i < count; i++) {
        const json_t *item = json_array_get(list, (size_t)i);
        if (!is_within(item, -FLT_MAX, FLT_MAX))
            return sps_json_mismatch(what, item, "a number", err);
        values[i] = json_number_value(item);
    }
    return SPS_OK;
}

int sps_word_index(const char *words, const char *word) {
    for (int index = 0; *words; index++) {
        const size_t length = strcspn(words, " ");
        if (strlen(word) == length && strncmp(words, word, length) == 0)
            return index;
        words += length + (words[length] == ' ');
    }
    return -1;
}

sps_status sps_json_choice(const json_t *object, const char *key, const char *words, int *index, sps_error *err) {
    const char *word = NULL;
    SPS_TRY(sps_json_string(object, key, &word, err));
    const int found = sps_word_index(words, word);
    if (found < 0)
        return sps_unsupported(err, "%s: %s is not implemented (implemented: %s)", key, word, words);
    if (index)
        *index = found;
    return SPS_OK;
}

sps_status sps_json_only_keys(const json_t *object, const char *words, sps_error *err) {
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach ((json_t *)object, key, value)
        if (sps_word_index(words, key) < 0)
            return sps_unsupported(err, "the setting %s is not implemented, and may change the results", key);
    return SPS_OK;
}
