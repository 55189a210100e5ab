/* The one interface to every source of points. */
#ifndef SPS_IO_READER_H
#define SPS_IO_READER_H

#include "io/kinds.h"
#include "io/recordings/recording.h"

struct sps_reader {
    sps_arena arena;
    const char *path;
    sps_read_options options;
    sps_format_reader *read; /* for a single file, until it has been read */
    bool is_recording;
    sps_recording recording;
};

#endif
