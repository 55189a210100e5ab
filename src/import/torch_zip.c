/* A zip archive with one folder, which holds data.pkl and each storage as data/KEY. */
#include <string.h>
#include <zip.h>

#include "import/state_dict.h"
#include "import/torch_file.h"

enum { MAX_EXPANSION = 16 }; /* torch.save does not compress, and weights hardly shrink */

typedef struct {
    zip_t *archive;
    const char *folder;
    sps_bytes *loaded; /* by entry; tensors may share a storage */
    size_t room;       /* bytes that may still be unpacked */
    sps_arena *arena;
} container;

bool sps_is_torch_zip(sps_bytes file) {
    return file.size >= 4 && memcmp(file.data, "PK\3\4", 4) == 0;
}

static sps_status unpack(container *in, zip_uint64_t index, sps_bytes *bytes, sps_error *err) {
    zip_stat_t entry;
    if (zip_stat_index(in->archive, index, 0, &entry) != 0)
        return sps_invalid(err, "the zip archive is damaged: %s", zip_strerror(in->archive));
    if (entry.size > in->room)
        return sps_unsupported(err, "the archive unpacks to more than %d times its size", MAX_EXPANSION);
    in->room -= entry.size;
    uint8_t *data = NULL;
    SPS_TRY(SPS_RESERVE(in->arena, data, entry.size + 1, err));
    zip_file_t *stream = zip_fopen_index(in->archive, index, 0);
    if (!stream)
        return sps_invalid(err, "cannot read %s: %s", entry.name, zip_strerror(in->archive));
    /* Only reading past the end makes libzip compare the checksum. */
    const bool whole =
        zip_fread(stream, data, entry.size) == (zip_int64_t)entry.size && zip_fread(stream, data + entry.size, 1) == 0;
    const sps_status status =
        whole ? SPS_OK : sps_invalid(err, "%s is damaged: %s", entry.name, zip_file_strerror(stream));
    zip_fclose(stream);
    *bytes = (sps_bytes){data, entry.size};
    return status;
}

/* An entry that is missing gives no data. */
static sps_status read_entry(container *in, const char *prefix, const char *name, sps_bytes *bytes, sps_error *err) {
    const char *path = sps_arena_format(in->arena, "%s%s%s", in->folder, prefix, name);
    SPS_TRY(SPS_ALLOCATED(path, err));
    const zip_int64_t index = zip_name_locate(in->archive, path, 0);
    if (index >= 0 && !in->loaded[index].data)
        SPS_TRY(unpack(in, (zip_uint64_t)index, &in->loaded[index], err));
    *bytes = index >= 0 ? in->loaded[index] : (sps_bytes){0};
    return SPS_OK;
}

static sps_status load_storage(void *context, const sps_storage *storage, sps_bytes *bytes, sps_error *err) {
    SPS_TRY(read_entry(context, "data/", storage->key, bytes, err));
    return bytes->data ? SPS_OK : sps_invalid(err, "its storage %s is missing", storage->key);
}

static sps_status read_container(container *in, sps_weights *weights, sps_error *err) {
    const zip_int64_t pickled = zip_name_locate(in->archive, "data.pkl", ZIP_FL_NODIR);
    const char *path = pickled < 0 ? NULL : zip_get_name(in->archive, (zip_uint64_t)pickled, 0);
    if (!path)
        return sps_invalid(err, "is a zip archive without data.pkl, so no PyTorch checkpoint");
    in->folder = sps_arena_format(in->arena, "%.*s", (int)(basename(path) - path), path);
    SPS_TRY(SPS_ALLOCATED(in->folder, err));
    SPS_TRY(SPS_NEW(in->arena, in->loaded, zip_get_num_entries(in->archive, 0), err));

    sps_bytes order, content;
    SPS_TRY(read_entry(in, "", "byteorder", &order, err));
    if (order.size > 0 && order.data[0] != 'l')
        return sps_unsupported(err, "was saved on a big-endian machine");
    SPS_TRY(unpack(in, (zip_uint64_t)pickled, &content, err));
    sps_pickle pickle;
    size_t at = 0;
    SPS_TRY(sps_unpickle(content, &at, in->arena, &pickle, err));
    return sps_read_state_dict(pickle.root, load_storage, in, weights, err);
}

sps_status sps_read_torch_zip(sps_bytes file, sps_weights *weights, sps_error *err) {
    zip_error_t problem;
    zip_error_init(&problem);
    zip_source_t *source = zip_source_buffer_create(file.data, file.size, 0, &problem);
    container in = {.archive = source ? zip_open_from_source(source, ZIP_RDONLY, &problem) : NULL,
                    .room = MAX_EXPANSION * file.size,
                    .arena = &weights->arena};
    sps_status status = SPS_OK;
    if (in.archive) {
        status = read_container(&in, weights, err);
        zip_discard(in.archive);
    } else {
        status = sps_invalid(err, "the zip archive is cut off or damaged (%s)", zip_error_strerror(&problem));
        zip_source_free(source);
    }
    zip_error_fini(&problem);
    return status;
}
