/* Rows are read and written four channels at a time. */
#ifndef SPS_CUDA_KERNELS_QUADS_H
#define SPS_CUDA_KERNELS_QUADS_H

#include "cuda/kernels/kernel.h"

typedef struct __attribute__((aligned(16))) {
    float floats[4];
} quad;

typedef struct __attribute__((aligned(8))) {
    uint32_t pairs[2];
} narrow_quad;

DEVICE quad quad_at(const float *row, int channel) {
    return *(const quad *)(row + channel);
}

DEVICE quad rectified(quad value, bool relu) {
    EACH_OF_FOUR (i)
        value.floats[i] = relu ? fmaxf(value.floats[i], 0) : value.floats[i];
    return value;
}

/* Where the output goes: into floats, into bf16 for the products that read it, or into both. */
typedef struct {
    quad *floats;
    narrow_quad *narrow;
    int quads; /* in a row */
} writer;

DEVICE writer writer_of(const sps_job *job) {
    const writer made = {job->stores_floats ? (quad *)output(job)->rows : NULL,
                         job->narrow_out < 0 ? NULL : (narrow_quad *)job->values[job->narrow_out].value.rows,
                         output(job)->width / 4};
    return made;
}

DEVICE void store_quad(writer out, int64_t row, int channel, quad value) {
    const int64_t at = row * out.quads + channel / 4;
    if (out.floats)
        out.floats[at] = value;
    if (out.narrow) {
        const narrow_quad narrow = {
            {pack_bf16(value.floats[0], value.floats[1]), pack_bf16(value.floats[2], value.floats[3])}};
        out.narrow[at] = narrow;
    }
}

typedef quad quad_maker(const sps_job *job, int row, int channel);

/* Writes all of the output, with zeros in the rows' padding. */
DEVICE void store_each(const sps_job *job, quad_maker *make) {
    const writer out = writer_of(job);
    FOR_EACH (at, (int64_t)sps_row_total(output(job)) * out.quads) {
        const int row = (int)(at / out.quads), channel = 4 * (int)(at % out.quads);
        quad value = {{0, 0, 0, 0}};
        if (channel < job->channels)
            value = make(job, row, channel);
        EACH_OF_FOUR (i)
            value.floats[i] = channel + i < job->channels ? value.floats[i] : 0;
        store_quad(out, row, channel, value);
    }
}

#endif
