/* From the paths that a user gives to the inputs that they mean. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "io/folders.h"
#include "io/kinds.h"

static sps_status append(sps_inputs *inputs, const char *path, int64_t bytes, sps_error *err) {
    SPS_TRY(SPS_GROW(inputs->items, inputs->capacity, inputs->count + 1, err));
    char *copy = strdup(path);
    SPS_TRY(SPS_ALLOCATED(copy, err));
    inputs->items[inputs->count++] = (sps_input){copy, bytes};
    return SPS_OK;
}

/* A folder that cannot be examined counts as a bag too, so that opening it reports why. */
static bool is_bag(const char *folder, int64_t *bytes) {
    sps_arena arena = {0};
    sps_part *parts = NULL;
    int count = 0;
    const bool examined = sps_find_parts(folder, &arena, &parts, &count, NULL) == SPS_OK;
    *bytes = 0;
    for (int i = 0; i < count && examined; i++)
        *bytes += parts[i].bytes;
    sps_arena_free(&arena);
    return !examined || count > 0;
}

/* Beside binary scans, or beside a text scan of the same name, a .txt file is a label, a calibration or a note. */
static bool is_companion(sps_listing listing, int index, bool has_binary) {
    const char *name = listing.entries[index].name;
    if (!sps_has_suffix(name, ".txt"))
        return false;
    bool has_namesake = false;
    for (int i = SPS_MAX(index - 4, 0); i < SPS_MIN(index + 5, listing.count); i++) /* they sort together */
        has_namesake |= i != index && sps_kind_by_name(listing.entries[i].name) &&
                        strncmp(listing.entries[i].name, name, strlen(name) - strlen("txt")) == 0;
    return has_binary || has_namesake;
}

static sps_status add_folder(sps_inputs *inputs, const char *path, sps_arena *arena, sps_error *err) {
    sps_listing listing;
    bool *is_input = NULL, has_binary = false;
    SPS_TRY(sps_list_folder(path, arena, &listing, err));
    SPS_TRY(SPS_NEW(arena, is_input, listing.count, err));
    for (int i = 0; i < listing.count; i++) {
        sps_entry *entry = &listing.entries[i];
        const sps_file_kind *kind = entry->is_folder ? NULL : sps_kind_by_name(entry->name);
        is_input[i] = entry->is_folder ? is_bag(entry->path, &entry->bytes) : kind != NULL;
        has_binary |= is_input[i] && !(kind && kind->read == sps_read_delimited);
    }
    const size_t before = inputs->count;
    for (int i = 0; i < listing.count; i++)
        if (is_input[i] && !is_companion(listing, i, has_binary))
            SPS_TRY(append(inputs, listing.entries[i].path, listing.entries[i].bytes, err));
    return inputs->count > before ? SPS_OK : sps_invalid(err, "the folder holds no point files");
}

sps_status sps_inputs_add(sps_inputs *inputs, const char *path, sps_error *err) {
    struct stat info;
    int64_t bytes = stat(path, &info) == 0 ? info.st_size : 0;
    if (!sps_is_folder(path) || is_bag(path, &bytes))
        return append(inputs, path, bytes, err);
    sps_arena arena = {0};
    const sps_status status = add_folder(inputs, path, &arena, err);
    sps_arena_free(&arena);
    return sps_within(path, status, err);
}

void sps_inputs_free(sps_inputs *inputs) {
    for (size_t i = 0; i < inputs->count; i++)
        free(inputs->items[i].path);
    free(inputs->items);
    *inputs = (sps_inputs){0};
}

sps_frame_name sps_name_frame(const char *source, const sps_frame *frame) {
    sps_frame_name name = {""};
    size_t end = strlen(source);
    while (end > 1 && source[end - 1] == '/')
        end--;
    const char *slash = memrchr(source, '/', end), *start = slash ? slash + 1 : source;
    sps_append(name.text, NAME_MAX + 1, "%.*s", (int)(source + end - start), start);
    char *dot = strrchr(name.text, '.');
    const bool is_recorded = frame && frame->topic;
    if (dot && (!is_recorded || sps_kind_by_name(name.text))) /* a bag folder's name may hold dots */
        *(sps_has_suffix(name.text, ".pcd.bin") ? dot - strlen(".pcd") : dot) = '\0';
    if (is_recorded)
        sps_append(name.text, sizeof name.text, "_%06" PRId64, frame->index);
    return name;
}
