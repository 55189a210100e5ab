#include "paths.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool ends_with(const char *path, const char *suffix) {
    return strlen(path) >= strlen(suffix) && strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

path_buffer companion_path(const char *place, sps_frame_name name) {
    path_buffer path;
    snprintf(path.text, sizeof path.text, is_folder(place) ? "%s/%s.txt" : "%s%.0s", place, name.text);
    return path;
}

path_buffer numbered_path(const char *pattern, sps_frame_name name) {
    const char *mark = strstr(pattern, "{}"), *dot = strrchr(basename(pattern), '.');
    const char *cut = mark ? mark : dot ? dot : strchr(pattern, '\0');
    path_buffer path;
    snprintf(path.text, sizeof path.text, "%.*s%s%s%s", (int)(cut - pattern), pattern, mark ? "" : "_", name.text,
             mark ? cut + 2 : cut);
    return path;
}

sps_status make_parents(const char *path, sps_error *err) {
    path_buffer folder;
    snprintf(folder.text, sizeof folder.text, "%s", path);
    for (size_t end = strlen(folder.text); end > 1 && folder.text[end - 1] == '/';)
        folder.text[--end] = '\0';
    *basename(folder.text) = '\0';
    return make_folder(folder.text, err);
}

sps_status make_folder(const char *path, sps_error *err) {
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        path_buffer part;
        snprintf(part.text, sizeof part.text, "%.*s", (int)(end - path), path);
        if (!is_folder(part.text) && mkdir(part.text, ACCESSPERMS) != 0)
            return invalid(err, "%s: cannot make the folder: %s", part.text, strerror(errno));
    }
    return SPS_OK;
}

static bool is_file(const char *path, const struct stat *file) {
    struct stat info;
    return path && stat(path, &info) == 0 && info.st_dev == file->st_dev && info.st_ino == file->st_ino;
}

bool overwrites_input(const arguments *args, const sps_inputs *inputs, const char *out) {
    static const option_id READ[] = {OPT_MODEL, OPT_CONFIG, OPT_CALIB, OPT_LABELS, OPT_POSES};
    struct stat target;
    if (!out || stat(out, &target) != 0 || !(S_ISREG(target.st_mode) || S_ISDIR(target.st_mode)))
        return false;
    bool same = is_file(args->second_model, &target);
    for (size_t i = 0; i < sizeof READ / sizeof *READ; i++)
        same |= is_file(args->values[READ[i]], &target);
    for (size_t i = 0; inputs && i < inputs->count; i++) {
        /* A folder of results would replace text scans of the same names. */
        const path_buffer result = companion_path(out, sps_name_frame(inputs->items[i].path, NULL));
        struct stat replaced;
        same |= stat(result.text, &replaced) == 0 && is_file(inputs->items[i].path, &replaced);
    }
    if (same)
        usage_error(args, "%s is an input, and would be overwritten", out);
    return same;
}

static bool identify(const char *path, char *identity, size_t size) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
           snprintf(identity, size, "%jx:%jx", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino) > 0;
}

sps_status file_set_add(file_set *set, const char *path, sps_error *err) {
    char identity[40];
    set->identities = set->identities ? set->identities : json_object();
    if (identify(path, identity, sizeof identity) && json_object_set_new(set->identities, identity, json_true()) != 0)
        return invalid(err, "out of memory");
    return SPS_OK;
}

sps_status file_set_of(file_set *set, const sps_inputs *inputs, sps_error *err) {
    sps_status status = SPS_OK;
    for (size_t i = 0; i < inputs->count && status == SPS_OK; i++)
        status = file_set_add(set, inputs->items[i].path, err);
    return status;
}

bool file_set_has(const file_set *set, const char *path) {
    char identity[40];
    return identify(path, identity, sizeof identity) && json_object_get(set->identities, identity);
}

void file_set_free(file_set *set) {
    json_decref(set->identities);
}
