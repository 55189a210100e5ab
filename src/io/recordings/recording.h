/* One topic of a recording, which may be split over several files. */
#ifndef SPS_IO_RECORDINGS_RECORDING_H
#define SPS_IO_RECORDINGS_RECORDING_H

#include "io/frame.h"
#include "io/recordings/buffer.h"
#include "io/recordings/storage.h"

typedef struct {
    const char *path;
    const sps_storage_format *storage;
    int64_t bytes;
} sps_part;

typedef struct {
    const sps_part *parts;
    int part_count, current;
    void *state; /* of the current part, once it is open */
    json_t *topics;
    const char *topic;
    int64_t frames;
    sps_buffer unpacked;
} sps_recording;

/* Finds the topics and chooses one; `wanted` may be NULL. The recording must be closed even after a failure. */
sps_status sps_recording_open(sps_recording *recording, const sps_part *parts, int count, const char *wanted,
                              sps_error *err);
/* Fills the draft, or sets `ended`. Messages name the part. */
sps_status sps_recording_next(sps_recording *recording, sps_draft *draft, bool *ended, sps_error *err);
double sps_recording_progress(const sps_recording *recording);
void sps_recording_close(sps_recording *recording);

#endif
