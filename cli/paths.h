/* File names. */
#ifndef CLI_PATHS_H
#define CLI_PATHS_H

#include <limits.h>

#include "options.h"

typedef struct {
    char text[PATH_MAX];
} path_buffer;

bool is_folder(const char *path);
/* "folder/STEM.suffix", where STEM is the name of `file` without its last extension. */
path_buffer companion_path(const char *folder, const char *file, const char *suffix);
/* Makes the folder and those above it. */
sps_status make_folder(const char *path, sps_error *err);
/* Prints a usage error if `out` is one of the files that the command reads. */
bool overwrites_input(const arguments *args, const char *out);

#endif
