/* A runner's share of a CUDA device. */
#ifndef SPS_CUDA_SESSION_H
#define SPS_CUDA_SESSION_H

#include "cuda/program.h"

typedef struct {
    sps_device_arena arena;
    char *data;
    size_t bytes;
} sps_device_buffer;

/* The parcel is one block on the device with a pinned twin: the boxes, the run, the values, and the run's inputs. The
 * upload covers the last three, and the download the first three. */
typedef struct {
    char *host;
    sps_device_buffer device;
    size_t run_at, values_at, inputs_at;
    size_t used;
} sps_parcel;

struct sps_session {
    const sps_program *program;
    sps_arena arena;
    sps_device_arena memory;
    sps_device_value *values;   /* as each run finds them */
    sps_device_buffer *buffers; /* of rows */
    sps_device_buffer point_scratch;
    char *scratch;
    sps_parcel parcel;
    cudaStream_t stream;
    cudaGraphExec_t graph; /* NULL after the parcel has moved */
};

/* Drops what the buffer holds, if it must grow. After a failure it is empty. */
sps_status sps_device_make_room(sps_device_buffer *buffer, size_t bytes, sps_error *err);
/* Fills the pinned parcel. `values` are the host's, whose matrices have their sizes. */
sps_status sps_pack_parcel(sps_session *session, const sps_value *values, sps_run *run, sps_error *err);

static inline sps_device_run *sps_parcel_run(const sps_parcel *parcel) {
    return (sps_device_run *)(parcel->host + parcel->run_at);
}

static inline sps_device_value *sps_parcel_values(const sps_parcel *parcel) {
    return (sps_device_value *)(parcel->host + parcel->values_at);
}

#endif
