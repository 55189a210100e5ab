/* A runner's share of a CUDA device. */
#ifndef SPS_CUDA_SESSION_H
#define SPS_CUDA_SESSION_H

#include "cuda/program.h"

/* The parcel is one block on the device with a pinned copy: the boxes, the run, the values, their twins, and the run's
 * inputs. The upload covers all but the first, and the download the first three. */
typedef struct {
    sps_pinned_buffer host;
    sps_device_buffer device;
    size_t run_at, values_at, inputs_at;
    size_t used;
} sps_parcel;

struct sps_session {
    const sps_program *program;
    sps_arena arena;
    sps_device_arena memory;
    sps_device_value *values;   /* as each run finds them */
    sps_device_buffer *buffers; /* of rows, and then as many of twins */
    sps_device_buffer point_scratch, links;
    sps_pinned_buffer results; /* rows that the host reads */
    char *scratch;
    sps_parcel parcel;
    cudaStream_t stream;
    cudaGraphExec_t *graphs; /* by their first node; NULL after the parcel has moved */
};

/* Fills the pinned parcel for the nodes up to `end`. `values` are the host's, whose matrices have their sizes. */
sps_status sps_pack_parcel(sps_session *session, const sps_value *values, int first, int end, sps_run *run,
                           sps_error *err);
sps_status sps_build_graph(sps_session *session, int first, int end, sps_error *err);
sps_status sps_drop_graphs(sps_session *session, sps_error *err);

static inline sps_device_run *sps_parcel_run(const sps_parcel *parcel) {
    return (sps_device_run *)(parcel->host.data + parcel->run_at);
}

static inline sps_device_value *sps_parcel_values(const sps_parcel *parcel) {
    return (sps_device_value *)(parcel->host.data + parcel->values_at);
}

#endif
