/* Which format a file has. */
#ifndef SPS_IO_KINDS_H
#define SPS_IO_KINDS_H

#include "io/formats/formats.h"
#include "io/recordings/storage.h"

typedef struct {
    const char *suffixes; /* separated by spaces */
    const char *magic;
    /* One of these three. */
    sps_format_reader *read;
    const sps_storage_format *storage;
    const char *refusal;
} sps_file_kind;

/* In any letter case. */
bool sps_has_suffix(const char *path, const char *suffixes);
/* NULL for an unknown one. */
const sps_file_kind *sps_kind_by_name(const char *path);
/* By the file's first bytes if they are distinctive, else by its name. */
sps_status sps_kind_of(const char *path, const sps_file_kind **kind, sps_error *err);

#endif
