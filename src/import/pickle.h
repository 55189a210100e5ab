/* Python's pickle format, read as data. Nothing is imported or called: a call is recorded as its callee and its
 * arguments, and the reader of the result decides which of those it understands. */
#ifndef SPS_IMPORT_PICKLE_H
#define SPS_IMPORT_PICKLE_H

#include <stdbool.h>

#include "base/file.h"

typedef enum {
    SPS_PY_OTHER, /* a float, a set, a huge integer: anything that cannot lead to weights */
    SPS_PY_NONE,
    SPS_PY_INT,
    SPS_PY_TEXT,       /* str or bytes */
    SPS_PY_SEQUENCE,   /* tuple or list */
    SPS_PY_DICT,       /* or OrderedDict; items alternate between keys and values */
    SPS_PY_GLOBAL,     /* items: module, name */
    SPS_PY_CALL,       /* items: callee, arguments */
    SPS_PY_PERSISTENT, /* items: the id of something stored outside the pickle */
} sps_py_kind;

typedef struct sps_py sps_py;
struct sps_py {
    sps_py_kind kind;
    int64_t number;
    const char *text; /* points into the input, and is not terminated */
    sps_py **items;
    size_t length, capacity; /* of the text or the items */
    const sps_py *next_persistent;
};

typedef struct {
    const sps_py *root;
    const sps_py *persistent; /* the first of all such objects */
} sps_pickle;

/* Reads the pickle that starts at `*offset`, and moves that past it. */
sps_status sps_unpickle(sps_bytes input, size_t *offset, sps_arena *arena, sps_pickle *pickle, sps_error *err);

/* These accept NULL, and give NULL or false for the wrong kind of object. */
const sps_py *sps_py_item(const sps_py *object, sps_py_kind kind, size_t index);
bool sps_py_is_text(const sps_py *object, const char *text);
bool sps_py_is_global(const sps_py *object, const char *module, const char *name);
const sps_py *sps_py_lookup(const sps_py *dict, const char *key);

#endif
