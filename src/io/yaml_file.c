#include "io/yaml_file.h"

#include <math.h>
#include <string.h>
#include <yaml.h>

#include "base/file.h"
#include "base/number.h"

enum { MAX_BYTES = 1 << 20, MAX_DEPTH = 32, MAX_VALUES = 200000 };

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    json_t *anchors;    /* name: [value, how many values it expands to] */
    json_int_t values;
} reader;

static sps_status advance(reader *in, sps_error *err) {
    yaml_event_delete(&in->event);
    if (yaml_parser_parse(&in->parser, &in->event))
        return SPS_OK;
    if (in->parser.error == YAML_MEMORY_ERROR)
        return sps_no_memory(err);
    if (in->parser.error == YAML_READER_ERROR)
        return sps_invalid(err, "is not YAML in UTF-8 or UTF-16: %s at byte %zu", in->parser.problem,
                           in->parser.problem_offset);
    return sps_invalid(err, "line %zu is not valid YAML: %s", in->parser.problem_mark.line + 1, in->parser.problem);
}

static size_t line_of(const reader *in) {
    return in->event.start_mark.line + 1;
}

static json_t *scalar_value(const yaml_event_t *event) {
    const char *text = (const char *)event->data.scalar.value, *tag = (const char *)event->data.scalar.tag;
    double number = 0;
    if (event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE || (tag && strcmp(tag, YAML_STR_TAG) == 0))
        return json_string(text);
    if (!*text || sps_word_index("~ null Null NULL", text) >= 0)
        return json_null();
    if (sps_word_index("true True TRUE yes Yes YES on On ON", text) >= 0)
        return json_true();
    if (sps_word_index("false False FALSE no No NO off Off OFF", text) >= 0)
        return json_false();
    if (!sps_parse_number(text, strlen(text), &number) || !isfinite(number))
        return json_string(text);
    return strpbrk(text, ".eE") || fabs(number) > 1e15 ? json_real(number) : json_integer((json_int_t)number);
}

static sps_status read_value(reader *in, int depth, json_t **value, sps_error *err);

static sps_status read_items(reader *in, int depth, json_t *list, sps_error *err) {
    SPS_TRY(advance(in, err));
    while (in->event.type != YAML_SEQUENCE_END_EVENT) {
        json_t *item = NULL;
        SPS_TRY(read_value(in, depth + 1, &item, err));
        SPS_TRY(SPS_ALLOCATED(json_array_append_new(list, item) == 0, err));
    }
    return SPS_OK;
}

/* The key << brings in a mapping, or a list of them, without overriding anything. */
static bool merge_into(json_t *mapping, json_t *from) {
    for (size_t i = 0; i < json_array_size(from); i++)
        if (json_object_update_missing(mapping, json_array_get(from, i)) != 0)
            return false;
    return json_is_array(from) || json_object_update_missing(mapping, from) == 0;
}

static sps_status read_pair(reader *in, int depth, json_t *mapping, const char *key, sps_error *err) {
    const size_t line = line_of(in);
    json_t *value = NULL;
    SPS_TRY(advance(in, err));
    SPS_TRY(read_value(in, depth + 1, &value, err));
    if (strcmp(key, "<<") != 0)
        return SPS_ALLOCATED(json_object_set_new(mapping, key, value) == 0, err);
    const bool merged = merge_into(mapping, value);
    json_decref(value);
    return merged ? SPS_OK : sps_invalid(err, "line %zu merges something that is no mapping", line);
}

static sps_status read_pairs(reader *in, int depth, json_t *mapping, sps_error *err) {
    SPS_TRY(advance(in, err));
    while (in->event.type != YAML_MAPPING_END_EVENT) {
        if (in->event.type != YAML_SCALAR_EVENT)
            return sps_invalid(err, "line %zu has a key that is no plain name", line_of(in));
        char *key = strdup((const char *)in->event.data.scalar.value);
        SPS_TRY(SPS_ALLOCATED(key, err));
        const sps_status status = read_pair(in, depth, mapping, key, err);
        free(key);
        SPS_TRY(status);
    }
    return SPS_OK;
}

static sps_status read_alias(reader *in, json_t **value, sps_error *err) {
    const char *name = (const char *)in->event.data.alias.anchor;
    const json_t *anchored = json_object_get(in->anchors, name);
    if (!anchored)
        return sps_invalid(err, "line %zu refers to the unknown anchor %s", line_of(in), name);
    in->values += json_integer_value(json_array_get(anchored, 1));
    *value = json_incref(json_array_get(anchored, 0));
    return SPS_OK;
}

static const char *anchor_of(const yaml_event_t *event) {
    switch (event->type) {
    case YAML_SCALAR_EVENT: return (const char *)event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT: return (const char *)event->data.sequence_start.anchor;
    case YAML_MAPPING_START_EVENT: return (const char *)event->data.mapping_start.anchor;
    default: return NULL;
    }
}

static sps_status read_content(reader *in, int depth, json_t **value, sps_error *err) {
    switch (in->event.type) {
    case YAML_ALIAS_EVENT: return read_alias(in, value, err);
    case YAML_SCALAR_EVENT: return SPS_ALLOCATED(*value = scalar_value(&in->event), err);
    case YAML_SEQUENCE_START_EVENT:
        SPS_TRY(SPS_ALLOCATED(*value = json_array(), err));
        return read_items(in, depth, *value, err);
    default: SPS_TRY(SPS_ALLOCATED(*value = json_object(), err)); return read_pairs(in, depth, *value, err);
    }
}

/* Reads the value that starts at the current event, and moves past it. */
static sps_status read_value(reader *in, int depth, json_t **value, sps_error *err) {
    const json_int_t before = in->values++;
    if (depth > MAX_DEPTH || in->values > MAX_VALUES)
        return sps_unsupported(err, "line %zu passes the limit of %d levels or %d values", line_of(in), MAX_DEPTH,
                               MAX_VALUES);
    const char *name = anchor_of(&in->event);
    char *anchor = name ? strdup(name) : NULL;
    sps_status status = SPS_ALLOCATED(anchor || !name, err);
    if (status == SPS_OK)
        status = read_content(in, depth, value, err);
    if (status == SPS_OK && anchor)
        status = SPS_ALLOCATED(
            json_object_set_new(in->anchors, anchor, json_pack("[OI]", *value, in->values - before)) == 0, err);
    if (status == SPS_OK)
        status = advance(in, err);
    free(anchor);
    if (status != SPS_OK) {
        json_decref(*value);
        *value = NULL;
    }
    return status;
}

static sps_status read_document(reader *in, json_t **root, sps_error *err) {
    do
        SPS_TRY(advance(in, err));
    while (in->event.type == YAML_STREAM_START_EVENT || in->event.type == YAML_DOCUMENT_START_EVENT);
    if (in->event.type != YAML_MAPPING_START_EVENT)
        return sps_invalid(err, "is empty or no YAML mapping of keys to values");
    SPS_TRY(read_value(in, 0, root, err));
    SPS_TRY(advance(in, err));
    return in->event.type == YAML_STREAM_END_EVENT ? SPS_OK
                                                   : sps_invalid(err, "line %zu starts a second document", line_of(in));
}

sps_status sps_yaml_read(const char *path, json_t **root, sps_error *err) {
    *root = NULL;
    sps_arena arena = {0};
    sps_bytes text;
    reader in = {.anchors = json_object()};
    sps_status status = sps_read_file(path, MAX_BYTES, &arena, &text, err);
    if (status == SPS_OK)
        status = SPS_ALLOCATED(in.anchors && yaml_parser_initialize(&in.parser), err);
    if (status == SPS_OK) {
        yaml_parser_set_input_string(&in.parser, text.data, text.size);
        status = read_document(&in, root, err);
        yaml_event_delete(&in.event);
        yaml_parser_delete(&in.parser);
    }
    if (status != SPS_OK) {
        json_decref(*root);
        *root = NULL;
    }
    json_decref(in.anchors);
    sps_arena_free(&arena);
    return status;
}
