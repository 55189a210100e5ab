/* File names. */
#ifndef CLI_PATHS_H
#define CLI_PATHS_H

#include <jansson.h>
#include <limits.h>

#include "options.h"

typedef struct {
    char text[PATH_MAX];
} path_buffer;

bool is_folder(const char *path);
bool ends_with(const char *path, const char *suffix);
/* `place` itself, or if that is a folder, its file "NAME.txt". */
path_buffer companion_path(const char *place, sps_frame_name name);
/* The pattern with the name for its "{}", or else with "_NAME" before its extension. */
path_buffer numbered_path(const char *pattern, sps_frame_name name);
/* Makes the folders above a file. */
sps_status make_parents(const char *path, sps_error *err);
/* Makes the folder and those above it. */
sps_status make_folder(const char *path, sps_error *err);
/* Prints a usage error if `out` is one of the files or folders that the command reads. `inputs` may be NULL. */
bool overwrites_input(const arguments *args, const sps_inputs *inputs, const char *out);

/* Files, known by their identity and not by their names. Start from {0}. */
typedef struct {
    json_t *identities;
} file_set;

/* Passes over a path that is no regular file. */
sps_status file_set_add(file_set *set, const char *path, sps_error *err);
sps_status file_set_of(file_set *set, const sps_inputs *inputs, sps_error *err);
bool file_set_has(const file_set *set, const char *path);
void file_set_free(file_set *set);

#endif
