#include "io/folders.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/kinds.h"
#include "io/yaml_file.h"

bool sps_is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

/* Runs of digits compare as numbers. glibc's versionsort takes those with leading zeros for fractions. */
static int in_natural_order(const struct dirent **first, const struct dirent **second) {
    static const char DIGITS[] = "0123456789";
    for (const char *a = (*first)->d_name, *b = (*second)->d_name; *a || *b;) {
        size_t length = 1;
        if (strspn(a, DIGITS) && strspn(b, DIGITS)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            length = strspn(a, DIGITS);
            if (length != strspn(b, DIGITS))
                return length < strspn(b, DIGITS) ? -1 : 1;
        }
        const int order = strncmp(a, b, length);
        if (order != 0)
            return order;
        a += length;
        b += length;
    }
    return strcmp((*first)->d_name, (*second)->d_name);
}

static sps_status describe_entry(const char *folder, const char *name, sps_arena *arena, sps_entry *entry,
                                 sps_error *err) {
    const char *path = sps_arena_format(arena, "%s%s%s", folder, sps_has_suffix(folder, "/") ? "" : "/", name);
    SPS_TRY(SPS_ALLOCATED(path, err));
    struct stat info;
    const bool exists = stat(path, &info) == 0;
    *entry = (sps_entry){path, basename(path), exists ? info.st_size : 0, exists && S_ISDIR(info.st_mode)};
    return SPS_OK;
}

sps_status sps_list_folder(const char *path, sps_arena *arena, sps_listing *listing, sps_error *err) {
    struct dirent **found = NULL;
    listing->count = scandir(path, &found, is_visible, in_natural_order);
    if (listing->count < 0)
        return sps_io_failure("list the folder", err);
    sps_status status = SPS_NEW(arena, listing->entries, listing->count, err);
    for (int i = 0; i < listing->count; i++) {
        if (status == SPS_OK)
            status = describe_entry(path, found[i]->d_name, arena, &listing->entries[i], err);
        free(found[i]);
    }
    free(found);
    return status;
}

static const sps_storage_format *storage_of(const char *name) {
    const sps_file_kind *kind = sps_kind_by_name(name);
    return kind ? kind->storage : NULL;
}

/* The length of NAME in "NAME_12.mcap", or 0. */
static size_t length_before_number(const char *name) {
    const char *mark = strrchr(name, '_');
    return mark && isdigit((unsigned char)mark[1]) && mark + 1 + strspn(mark + 1, "0123456789") == strrchr(name, '.')
               ? (size_t)(mark - name)
               : 0;
}

/* A recorder that crashed leaves no metadata, only NAME_0, NAME_1 and so on. */
static bool is_numbered_series(const sps_part *parts, int count) {
    const char *first = basename(parts[0].path);
    const size_t length = length_before_number(first);
    for (int i = 0; i < count; i++) {
        const char *name = basename(parts[i].path);
        if (length == 0 || length_before_number(name) != length || strncmp(name, first, length) != 0 ||
            strtol(name + length + 1, NULL, 10) != i)
            return false;
    }
    return true;
}

/* The metadata's own list, so that a file which has gone missing is reported. */
static sps_status use_listed_parts(const char *folder, const json_t *files, sps_arena *arena, sps_part **parts,
                                   int *count, sps_error *err) {
    *count = (int)json_array_size(files);
    SPS_TRY(SPS_NEW(arena, *parts, *count, err));
    for (int i = 0; i < *count; i++) {
        const char *name = json_string_value(json_array_get(files, (size_t)i));
        const sps_file_kind *kind = name ? sps_kind_by_name(name) : NULL;
        sps_entry entry;
        if (!kind || !(kind->storage || kind->refusal))
            return sps_invalid(err, "entry %d of its metadata's relative_file_paths is neither MCAP nor SQLite", i + 1);
        SPS_TRY(
            describe_entry(folder, basename(name), arena, &entry, err)); /* old versions put the folder's name first */
        if (kind->refusal && sps_has_suffix(name, ".zstd")) {
            *strrchr(entry.path, '.') = '\0';
            if (access(entry.path, F_OK) != 0)
                return sps_unsupported(err, "%s: %s", name, kind->refusal);
        }
        (*parts)[i] = (sps_part){entry.path, storage_of(entry.path), entry.bytes};
        if (!(*parts)[i].storage)
            return sps_unsupported(err, "%s: is neither MCAP nor SQLite", name);
    }
    return SPS_OK;
}

sps_status sps_find_parts(const char *folder, sps_arena *arena, sps_part **parts, int *count, sps_error *err) {
    sps_listing listing;
    const char *metadata_path = NULL;
    bool has_others = false;
    SPS_TRY(sps_list_folder(folder, arena, &listing, err));
    SPS_TRY(SPS_NEW(arena, *parts, listing.count, err));
    *count = 0;
    for (const sps_entry *entry = listing.entries; entry < listing.entries + listing.count; entry++) {
        if (strcmp(entry->name, "metadata.yaml") == 0)
            metadata_path = entry->path;
        else if (!entry->is_folder && storage_of(entry->name))
            (*parts)[(*count)++] = (sps_part){entry->path, storage_of(entry->name), entry->bytes};
        else
            has_others |= entry->is_folder || (sps_kind_by_name(entry->name) && !sps_has_suffix(entry->name, ".txt"));
    }
    json_t *metadata = NULL;
    if (metadata_path)
        sps_yaml_read(metadata_path, &metadata, NULL); /* one that a crash left empty counts as none */
    const json_t *files =
        json_object_get(json_object_get(metadata, "rosbag2_bagfile_information"), "relative_file_paths");
    sps_status status = SPS_OK;
    if (json_array_size(files) > 0)
        status = use_listed_parts(folder, files, arena, parts, count, err);
    else if (*count > 0 && (has_others || !is_numbered_series(*parts, *count)))
        *count = 0;
    json_decref(metadata);
    return status;
}
