#include "import/pickle.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_OPERATIONS = 4000000, MAX_MARKS = 256 };

typedef enum {
    UNKNOWN,
    PASS,
    STOP,
    MARK,
    PUSH_OTHER,
    PUSH_NONE,
    PUSH_INT,
    PUSH_SIGNED, /* the argument is bytes in two's complement */
    PUSH_TEXT,
    PUSH_GLOBAL,
    COLLECT, /* objects into a new one */
    EXTEND,  /* objects into the one below them */
    DROP,
    DUPLICATE,
    MEMO_PUT,
    MEMO_ADD,
    MEMO_GET,
} action;

enum { TO_MARK = -1 };

typedef struct {
    action does;
    int bytes;    /* of the number that follows the opcode */
    bool counted; /* that number counts further bytes */
    int lines;    /* of text that follow the opcode */
    int objects;  /* taken from the stack */
    sps_py_kind kind;
} opcode;

/* The binary protocols, 2 to 5, as CPython's pickletools lists them. */
static const opcode OPCODES[256] = {
    [0x80] = {PASS, 1}, /* PROTO */
    [0x95] = {PASS, 8}, /* FRAME */
    ['.'] = {STOP},
    ['('] = {MARK},
    ['N'] = {PUSH_NONE},
    [0x88] = {PUSH_OTHER},                                  /* NEWTRUE */
    [0x89] = {PUSH_OTHER},                                  /* NEWFALSE */
    ['G'] = {PUSH_OTHER, 8},                                /* BINFLOAT */
    [0x82] = {PUSH_OTHER, 1},                               /* EXT1 */
    [0x83] = {PUSH_OTHER, 2},                               /* EXT2 */
    [0x84] = {PUSH_OTHER, 4},                               /* EXT4 */
    [0x8f] = {PUSH_OTHER},                                  /* EMPTY_SET */
    ['I'] = {PUSH_OTHER, .lines = 1},                       /* INT */
    ['K'] = {PUSH_INT, 1},                                  /* BININT1 */
    ['M'] = {PUSH_INT, 2},                                  /* BININT2 */
    ['J'] = {PUSH_SIGNED, 4},                               /* BININT */
    [0x8a] = {PUSH_SIGNED, 1, true},                        /* LONG1 */
    [0x8b] = {PUSH_SIGNED, 4, true},                        /* LONG4 */
    ['U'] = {PUSH_TEXT, 1, true},                           /* SHORT_BINSTRING */
    ['T'] = {PUSH_TEXT, 4, true},                           /* BINSTRING */
    ['C'] = {PUSH_TEXT, 1, true},                           /* SHORT_BINBYTES */
    ['B'] = {PUSH_TEXT, 4, true},                           /* BINBYTES */
    [0x8e] = {PUSH_TEXT, 8, true},                          /* BINBYTES8 */
    [0x96] = {PUSH_TEXT, 8, true},                          /* BYTEARRAY8 */
    [0x8c] = {PUSH_TEXT, 1, true},                          /* SHORT_BINUNICODE */
    ['X'] = {PUSH_TEXT, 4, true},                           /* BINUNICODE */
    [0x8d] = {PUSH_TEXT, 8, true},                          /* BINUNICODE8 */
    ['c'] = {PUSH_GLOBAL, .lines = 2},                      /* GLOBAL */
    [0x93] = {COLLECT, .objects = 2, SPS_PY_GLOBAL},        /* STACK_GLOBAL */
    [')'] = {COLLECT, .objects = 0, SPS_PY_SEQUENCE},       /* EMPTY_TUPLE */
    [']'] = {COLLECT, .objects = 0, SPS_PY_SEQUENCE},       /* EMPTY_LIST */
    [0x85] = {COLLECT, .objects = 1, SPS_PY_SEQUENCE},      /* TUPLE1 */
    [0x86] = {COLLECT, .objects = 2, SPS_PY_SEQUENCE},      /* TUPLE2 */
    [0x87] = {COLLECT, .objects = 3, SPS_PY_SEQUENCE},      /* TUPLE3 */
    ['t'] = {COLLECT, .objects = TO_MARK, SPS_PY_SEQUENCE}, /* TUPLE */
    ['l'] = {COLLECT, .objects = TO_MARK, SPS_PY_SEQUENCE}, /* LIST */
    ['}'] = {COLLECT, .objects = 0, SPS_PY_DICT},           /* EMPTY_DICT */
    ['d'] = {COLLECT, .objects = TO_MARK, SPS_PY_DICT},     /* DICT */
    ['R'] = {COLLECT, .objects = 2, SPS_PY_CALL},           /* REDUCE */
    ['Q'] = {COLLECT, .objects = 1, SPS_PY_PERSISTENT},     /* BINPERSID */
    [0x81] = {COLLECT, .objects = 2, SPS_PY_OTHER},         /* NEWOBJ */
    [0x92] = {COLLECT, .objects = 3, SPS_PY_OTHER},         /* NEWOBJ_EX */
    ['o'] = {COLLECT, .objects = TO_MARK, SPS_PY_OTHER},    /* OBJ */
    [0x91] = {COLLECT, .objects = TO_MARK, SPS_PY_OTHER},   /* FROZENSET */
    ['a'] = {EXTEND, .objects = 1, SPS_PY_SEQUENCE},        /* APPEND */
    ['e'] = {EXTEND, .objects = TO_MARK, SPS_PY_SEQUENCE},  /* APPENDS */
    ['s'] = {EXTEND, .objects = 2, SPS_PY_DICT},            /* SETITEM */
    ['u'] = {EXTEND, .objects = TO_MARK, SPS_PY_DICT},      /* SETITEMS */
    [0x90] = {DROP, .objects = TO_MARK},                    /* ADDITEMS */
    ['b'] = {DROP, .objects = 1},                           /* BUILD: an object's attributes */
    ['0'] = {DROP, .objects = 1},                           /* POP */
    ['1'] = {DROP, .objects = TO_MARK},                     /* POP_MARK */
    ['2'] = {DUPLICATE},
    ['q'] = {MEMO_PUT, 1}, /* BINPUT */
    ['r'] = {MEMO_PUT, 4}, /* LONG_BINPUT */
    [0x94] = {MEMO_ADD},   /* MEMOIZE */
    ['h'] = {MEMO_GET, 1}, /* BINGET */
    ['j'] = {MEMO_GET, 4}, /* LONG_BINGET */
};

typedef struct {
    sps_py **items;
    size_t count, capacity;
} object_list;

typedef struct {
    sps_bytes input;
    size_t at;
    sps_arena *arena;
    object_list stack, memo;
    size_t marks[MAX_MARKS];
    int mark_count;
    const sps_py *persistent;
} machine;

typedef struct {
    uint64_t number;
    sps_bytes bytes, lines[2];
} argument;

static sps_status damaged(const machine *vm, sps_error *err) {
    return sps_invalid(err, "the pickle is damaged before byte %zu", vm->at);
}

static sps_status take(machine *vm, uint64_t size, sps_bytes *bytes, sps_error *err) {
    if (size > vm->input.size - vm->at)
        return sps_invalid(err, "the file is cut off: its pickle goes on past byte %zu", vm->input.size);
    *bytes = (sps_bytes){vm->input.data + vm->at, size};
    vm->at += size;
    return SPS_OK;
}

static sps_status read_argument(machine *vm, const opcode *op, argument *arg, sps_error *err) {
    SPS_TRY(take(vm, (uint64_t)op->bytes, &arg->bytes, err));
    memcpy(&arg->number, arg->bytes.data, arg->bytes.size);
    if (op->counted)
        SPS_TRY(take(vm, arg->number, &arg->bytes, err));
    for (int line = 0; line < op->lines; line++) {
        const uint8_t *start = vm->input.data + vm->at, *end = memchr(start, '\n', vm->input.size - vm->at);
        SPS_TRY(take(vm, end ? (uint64_t)(end - start) + 1 : UINT64_MAX, &arg->lines[line], err));
        arg->lines[line].size--;
    }
    return SPS_OK;
}

static sps_status append(object_list *list, sps_py *object, sps_error *err) {
    SPS_TRY(SPS_GROW(list->items, list->capacity, list->count + 1, err));
    list->items[list->count++] = object;
    return SPS_OK;
}

static sps_status push_new(machine *vm, sps_py value, sps_error *err) {
    sps_py *object = NULL;
    SPS_TRY(SPS_RESERVE(vm->arena, object, 1, err));
    *object = value;
    if (object->kind == SPS_PY_PERSISTENT) {
        object->next_persistent = vm->persistent;
        vm->persistent = object;
    }
    return append(&vm->stack, object, err);
}

static sps_status push_text(machine *vm, sps_bytes text, sps_error *err) {
    return push_new(vm, (sps_py){SPS_PY_TEXT, .text = (const char *)text.data, .length = text.size}, err);
}

static sps_status push_signed(machine *vm, sps_bytes bytes, sps_error *err) {
    if (bytes.size > sizeof(int64_t))
        return push_new(vm, (sps_py){SPS_PY_OTHER}, err);
    int64_t number = bytes.size > 0 && bytes.data[bytes.size - 1] & 0x80 ? -1 : 0;
    memcpy(&number, bytes.data, bytes.size);
    return push_new(vm, (sps_py){SPS_PY_INT, .number = number}, err);
}

/* Takes objects off the stack. They stay readable there until the next push. */
static sps_status pop(machine *vm, int objects, object_list *popped, sps_error *err) {
    size_t count = (size_t)objects;
    if (objects == TO_MARK)
        count = vm->mark_count > 0 ? vm->stack.count - vm->marks[--vm->mark_count] : SIZE_MAX;
    if (count > vm->stack.count)
        return damaged(vm, err);
    vm->stack.count -= count;
    *popped = (object_list){vm->stack.items + vm->stack.count, count};
    return SPS_OK;
}

static sps_status add_items(machine *vm, sps_py *object, object_list more, sps_error *err) {
    if (more.count == 0)
        return SPS_OK;
    if (!object->items || more.count > object->capacity - object->length) {
        sps_py **old = object->items;
        object->capacity = 2 * object->length + more.count;
        SPS_TRY(SPS_RESERVE(vm->arena, object->items, object->capacity, err));
        if (old)
            memcpy(object->items, old, object->length * sizeof(sps_py *));
    }
    memcpy(object->items + object->length, more.items, more.count * sizeof(sps_py *));
    object->length += more.count;
    return SPS_OK;
}

static sps_status collect(machine *vm, int objects, sps_py_kind kind, sps_error *err) {
    object_list popped;
    SPS_TRY(pop(vm, objects, &popped, err));
    sps_py object = {.kind = kind};
    SPS_TRY(add_items(vm, &object, popped, err));
    if (sps_py_is_global(sps_py_item(&object, SPS_PY_CALL, 0), "collections", "OrderedDict"))
        object = (sps_py){.kind = SPS_PY_DICT};
    return push_new(vm, object, err);
}

static sps_status top(const machine *vm, sps_py **object, sps_error *err) {
    if (vm->stack.count == 0)
        return damaged(vm, err);
    *object = vm->stack.items[vm->stack.count - 1];
    return SPS_OK;
}

static sps_status extend(machine *vm, const opcode *op, sps_error *err) {
    object_list popped;
    sps_py *container = NULL;
    SPS_TRY(pop(vm, op->objects, &popped, err));
    SPS_TRY(top(vm, &container, err));
    return container->kind == op->kind ? add_items(vm, container, popped, err) : SPS_OK;
}

static sps_status remember(machine *vm, uint64_t index, sps_error *err) {
    sps_py *object = NULL;
    SPS_TRY(top(vm, &object, err));
    if (index > MAX_OPERATIONS)
        return damaged(vm, err);
    while (vm->memo.count <= index)
        SPS_TRY(append(&vm->memo, NULL, err));
    vm->memo.items[index] = object;
    return SPS_OK;
}

static sps_status perform(machine *vm, const opcode *op, const argument *arg, sps_error *err) {
    object_list dropped;
    sps_py *object = NULL;
    switch (op->does) {
    case MARK:
        if (vm->mark_count == MAX_MARKS)
            return sps_unsupported(err, "the pickle nests deeper than %d levels", MAX_MARKS);
        vm->marks[vm->mark_count++] = vm->stack.count;
        return SPS_OK;
    case PUSH_OTHER: return push_new(vm, (sps_py){SPS_PY_OTHER}, err);
    case PUSH_NONE: return push_new(vm, (sps_py){.kind = SPS_PY_NONE}, err);
    case PUSH_INT: return push_new(vm, (sps_py){SPS_PY_INT, .number = (int64_t)arg->number}, err);
    case PUSH_SIGNED: return push_signed(vm, arg->bytes, err);
    case PUSH_TEXT: return push_text(vm, arg->bytes, err);
    case PUSH_GLOBAL:
        SPS_TRY(push_text(vm, arg->lines[0], err));
        SPS_TRY(push_text(vm, arg->lines[1], err));
        return collect(vm, 2, SPS_PY_GLOBAL, err);
    case COLLECT: return collect(vm, op->objects, op->kind, err);
    case EXTEND: return extend(vm, op, err);
    case DROP: return pop(vm, op->objects, &dropped, err);
    case DUPLICATE: SPS_TRY(top(vm, &object, err)); return append(&vm->stack, object, err);
    case MEMO_PUT: return remember(vm, arg->number, err);
    case MEMO_ADD: return remember(vm, vm->memo.count, err);
    case MEMO_GET:
        object = arg->number < vm->memo.count ? vm->memo.items[arg->number] : NULL;
        return object ? append(&vm->stack, object, err) : damaged(vm, err);
    default: return SPS_OK;
    }
}

static sps_status run(machine *vm, sps_py **root, sps_error *err) {
    SPS_TRY(SPS_GROW(vm->stack.items, vm->stack.capacity, 1, err));
    for (int operations = 0; operations < MAX_OPERATIONS; operations++) {
        sps_bytes code;
        SPS_TRY(take(vm, 1, &code, err));
        const opcode *op = &OPCODES[code.data[0]];
        if (op->does == UNKNOWN)
            return sps_invalid(err, "the pickle has the unknown opcode 0x%02x at byte %zu", code.data[0], vm->at - 1);
        if (op->does == STOP)
            return top(vm, root, err);
        argument arg = {0};
        SPS_TRY(read_argument(vm, op, &arg, err));
        SPS_TRY(perform(vm, op, &arg, err));
    }
    return sps_unsupported(err, "the pickle has more than %d operations", MAX_OPERATIONS);
}

sps_status sps_unpickle(sps_bytes input, size_t *offset, sps_arena *arena, sps_pickle *pickle, sps_error *err) {
    machine vm = {.input = input, .at = *offset, .arena = arena};
    sps_py *root = NULL;
    const sps_status status = run(&vm, &root, err);
    *pickle = (sps_pickle){root, vm.persistent};
    *offset = vm.at;
    free(vm.stack.items);
    free(vm.memo.items);
    return status;
}

const sps_py *sps_py_item(const sps_py *object, sps_py_kind kind, size_t index) {
    return object && object->kind == kind && index < object->length ? object->items[index] : NULL;
}

bool sps_py_is_text(const sps_py *object, const char *text) {
    return object && object->kind == SPS_PY_TEXT && object->length == strlen(text) &&
           memcmp(object->text, text, object->length) == 0;
}

bool sps_py_is_global(const sps_py *object, const char *module, const char *name) {
    return sps_py_is_text(sps_py_item(object, SPS_PY_GLOBAL, 0), module) &&
           sps_py_is_text(sps_py_item(object, SPS_PY_GLOBAL, 1), name);
}

const sps_py *sps_py_lookup(const sps_py *dict, const char *key) {
    for (size_t i = 0; sps_py_item(dict, SPS_PY_DICT, i); i += 2)
        if (sps_py_is_text(dict->items[i], key))
            return sps_py_item(dict, SPS_PY_DICT, i + 1);
    return NULL;
}
