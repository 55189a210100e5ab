/* From a trial's nodes to a model with seeded weights. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "selftest/trials.h"

enum { MOST_TENSORS = 64, LONGEST_TEXT = 1024 };

float next_random(uint32_t *state) {
    *state = *state * 1664525 + 1013904223;
    return (float)(*state >> 8) / (1 << 23) - 1;
}

static json_t *object_of(const char *inside) {
    char text[LONGEST_TEXT];
    snprintf(text, sizeof text, "{%s}", inside ? inside : "");
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json_loads(text, 0, NULL);
}

static json_t *words_of(const char *text) {
    json_t *words = json_array();
    for (size_t length = 0; (length = strcspn(text, " ")) > 0; text += length + (text[length] == ' '))
        json_array_append_new(words, json_stringn(text, length));
    return words;
}

/* Adds, as keys, the names under every "weights" within a value. */
static void find_tensors(json_t *value, bool is_weight, json_t *names) {
    const char *key = NULL;
    json_t *inner = NULL;
    if (is_weight && json_is_string(value))
        json_object_set_new(names, json_string_value(value), json_null());
    for (size_t i = 0; i < json_array_size(value); i++)
        find_tensors(json_array_get(value, i), false, names);
    json_object_foreach (value, key, inner)
        find_tensors(inner, is_weight || strcmp(key, "weights") == 0, names);
}

/* Scaled so that values neither die out nor explode on their way through the layers. */
static sps_tensor seeded_tensor(const char *name, uint32_t *state) {
    sps_shape shape = {0};
    for (char *next = (char *)name; *next; next += *next == 'x')
        shape.dims[shape.rank++] = strtol(next, &next, 10);
    const int64_t count = sps_shape_count(shape);
    float *values = calloc((size_t)count, sizeof *values);
    for (int64_t i = 0; values && i < count; i++)
        values[i] = *name == '+' ? 1 + next_random(state) / 2
                                 : next_random(state) / (shape.rank > 1 ? powf((float)count, 0.25F) : 4);
    return sps_tensor_view(values, SPS_F32, shape);
}

sps_status define_trial(const trial *chosen, sps_model **model, sps_error *err) {
    json_t *nodes = json_array(), *names = json_object(), *unused = NULL;
    for (const trial_node *node = chosen->nodes; node->name; node++)
        json_array_append_new(nodes, json_pack("{ss ss so so so}", "name", node->name, "op", node->op, "inputs",
                                               words_of(node->inputs ? node->inputs : node[-1].name), "settings",
                                               object_of(node->settings), "weights", object_of(node->weights)));
    find_tensors(nodes, false, names);
    json_t *task = chosen->input == ON_SCANS ? object_of("'type': 'detect', 'classes': ['a', 'b', 'c'], 'fields': "
                                                         "['x', 'y', 'z', 'intensity'], 'intensity': 'unit'")
                                             : NULL;
    json_t *description = json_pack("{si so* so}", "version", 1, "task", task, "nodes", nodes);
    char *text = json_dumps(description, 0);

    sps_named_tensor tensors[MOST_TENSORS];
    const char *name = NULL;
    int count = 0;
    uint32_t state = 1;
    bool is_whole = text != NULL;
    json_object_foreach (names, name, unused) {
        tensors[count] = (sps_named_tensor){name, seeded_tensor(name, &state)};
        is_whole &= tensors[count++].tensor.data != NULL;
    }
    const sps_status status =
        is_whole ? sps_model_define(text, tensors, count, model, err) : invalid(err, "out of memory");
    while (count > 0)
        free(tensors[--count].tensor.data);
    free(text);
    json_decref(description);
    json_decref(names);
    return status;
}
