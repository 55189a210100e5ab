/* Five pickles (magic number, version, system, content, storage keys), then each storage as a count and its bytes. */
#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "import/state_dict.h"
#include "import/torch_file.h"

typedef struct {
    sps_bytes file;
    json_t *element_sizes, *places; /* by storage key; a place is [offset, bytes] */
} container;

bool sps_is_torch_legacy(sps_bytes file) {
    static const uint8_t MAGIC[] = {0x8a, 0x0a, 0x6c, 0xfc, 0x9c, 0x46, 0xf9, 0x20, 0x6a, 0xa8, 0x50, 0x19};
    return file.size > 32 && file.data[0] == 0x80 && memmem(file.data, 32, MAGIC, sizeof MAGIC);
}

static sps_status locate_storages(container *in, const sps_py *persistent, const sps_py *keys, size_t at,
                                  sps_error *err) {
    for (sps_storage storage; persistent; persistent = persistent->next_persistent)
        if (sps_storage_of(persistent, &storage))
            SPS_TRY(SPS_ALLOCATED(json_object_set_new_nocheck(in->element_sizes, storage.key,
                                                              json_integer((json_int_t)storage.element_size)) == 0,
                                  err));
    for (size_t i = 0; sps_py_item(keys, SPS_PY_SEQUENCE, i); i++) {
        const sps_py *key = keys->items[i];
        const size_t size =
            key->kind == SPS_PY_TEXT
                ? (size_t)json_integer_value(json_object_getn(in->element_sizes, key->text, key->length))
                : 0;
        if (size == 0)
            return sps_unsupported(err, "storage %zu has an unknown element type", i + 1);
        uint64_t count = UINT64_MAX;
        if (in->file.size - at >= sizeof count) {
            memcpy(&count, in->file.data + at, sizeof count);
            at += sizeof count;
        }
        if (count > (in->file.size - at) / size)
            return sps_invalid(err, "the file is cut off: it ends at byte %zu, within storage %zu of %zu",
                               in->file.size, i + 1, keys->length);
        json_t *place = json_pack("[II]", (json_int_t)at, (json_int_t)count * (json_int_t)size);
        SPS_TRY(SPS_ALLOCATED(json_object_setn_new_nocheck(in->places, key->text, key->length, place) == 0, err));
        at += count * size;
    }
    return SPS_OK;
}

static sps_status load_storage(void *context, const sps_storage *storage, sps_bytes *bytes, sps_error *err) {
    const container *in = context;
    const json_t *place = json_object_get(in->places, storage->key);
    if (!place)
        return sps_invalid(err, "its storage %s is missing", storage->key);
    *bytes = (sps_bytes){in->file.data + json_integer_value(json_array_get(place, 0)),
                         (size_t)json_integer_value(json_array_get(place, 1))};
    return SPS_OK;
}

static sps_status read_container(container *in, sps_arena *arena, sps_weights *weights, sps_error *err) {
    enum { CONTENT = 3, KEYS, PICKLES };
    sps_pickle pickles[PICKLES];
    size_t at = 0;
    for (int i = 0; i < PICKLES; i++)
        SPS_TRY(sps_unpickle(in->file, &at, arena, &pickles[i], err));
    SPS_TRY(locate_storages(in, pickles[CONTENT].persistent, pickles[KEYS].root, at, err));
    return sps_read_state_dict(pickles[CONTENT].root, load_storage, in, weights, err);
}

sps_status sps_read_torch_legacy(sps_bytes file, sps_weights *weights, sps_error *err) {
    sps_arena arena = {0};
    container in = {file, json_object(), json_object()};
    const sps_status status = read_container(&in, &arena, weights, err);
    json_decref(in.element_sizes);
    json_decref(in.places);
    sps_arena_free(&arena);
    return status;
}
