/* Listing folders, and telling bags from other folders. */
#ifndef SPS_IO_FOLDERS_H
#define SPS_IO_FOLDERS_H

#include "io/recordings/recording.h"

typedef struct {
    const char *path, *name;
    int64_t bytes;
    bool is_folder;
} sps_entry;

typedef struct {
    sps_entry *entries;
    int count;
} sps_listing;

bool sps_is_folder(const char *path);
/* All but hidden entries, in natural order: "scan2" before "scan10". */
sps_status sps_list_folder(const char *path, sps_arena *arena, sps_listing *listing, sps_error *err);

/* The files of the one recording that a folder holds. It gives none if the folder is no bag. */
sps_status sps_find_parts(const char *folder, sps_arena *arena, sps_part **parts, int *count, sps_error *err);

#endif
