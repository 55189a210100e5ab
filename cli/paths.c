#include "paths.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

bool is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

path_buffer companion_path(const char *folder, const char *file, const char *suffix) {
    const char *name = basename(file), *dot = strrchr(name, '.');
    path_buffer path;
    snprintf(path.text, sizeof path.text, "%s/%.*s.%s", folder, (int)(dot ? (size_t)(dot - name) : strlen(name)), name,
             suffix);
    return path;
}

sps_status make_folder(const char *path, sps_error *err) {
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        path_buffer part;
        snprintf(part.text, sizeof part.text, "%.*s", (int)(end - path), path);
        if (!is_folder(part.text) && mkdir(part.text, ACCESSPERMS) != 0) {
            snprintf(err->message, sizeof err->message, "%.512s: cannot make the folder: %s", part.text,
                     strerror(errno));
            return SPS_IO_ERROR;
        }
    }
    return SPS_OK;
}

static bool is_file(const char *path, const struct stat *file) {
    struct stat info;
    return path && stat(path, &info) == 0 && info.st_dev == file->st_dev && info.st_ino == file->st_ino;
}

bool overwrites_input(const arguments *args, const char *out) {
    struct stat target;
    if (!out || stat(out, &target) != 0 || !S_ISREG(target.st_mode))
        return false;
    bool same = is_file(args->values[OPT_MODEL], &target) || is_file(args->values[OPT_CONFIG], &target) ||
                is_file(args->values[OPT_CALIB], &target);
    for (int i = 0; i < args->input_count; i++)
        same |= is_file(args->inputs[i], &target);
    if (same)
        usage_error(args, "%s is an input, and would be overwritten", out);
    return same;
}
