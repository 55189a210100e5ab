/* Operators that make each row from the same row of their inputs. */
#include "cuda/kernels/kernel.h"

#include "ops/grids/functions.h"

DEVICE const float *row_of(const sps_job *job, int index, int64_t row) {
    const sps_value *out = output(job);
    if (out->layout || out->row_count > 0)
        return sps_value_row(input(job, index), row);
    const sps_cell cell = cell_of(out, row);
    return sps_grid_row(input(job, index), cell.y, cell.x);
}

#define ROWWISE(name, compute)                                                                    \
    KERNEL(name) {                                                                                \
        const sps_value *out = output(&job);                                                      \
        FOR_EACH (at, (int64_t)sps_row_total(out) * out->width) {                                 \
            const int channel = (int)(at % out->width);                                           \
            out->rows[at] = channel < job.channels ? compute(&job, at / out->width, channel) : 0; \
        }                                                                                         \
    }

/* The sum or the largest of the inputs and the filler. */
DEVICE float combined(const sps_job *job, int64_t row, int channel) {
    float result = job->filler;
    for (int i = 0; i < job->input_count; i++) {
        const float value = row_of(job, i, row)[channel];
        result = job->mode == SPS_TAKE_SUM ? result + value : fmaxf(result, value);
    }
    return result;
}

DEVICE float scaled(const sps_job *job, int64_t row, int channel) {
    return row_of(job, 0, row)[channel] * job->layer.scale[channel] + job->layer.bias[channel];
}

/* Joins, shuffles and splits. */
DEVICE float picked(const sps_job *job, int64_t row, int channel) {
    const int *source = ((const int(*)[2])job->table)[channel];
    return row_of(job, source[0], row)[source[1]];
}

DEVICE float applied(const sps_job *job, int64_t row, int channel) {
    const float *values = row_of(job, 0, row);
    if (job->mode != SPS_SOFTMAX)
        return sps_apply(job->mode, values[channel], row_of(job, job->input_count - 1, row)[channel]);
    float sum = 0;
    for (int other = 0; other < job->channels; other++)
        sum += expf(values[other] - values[channel]);
    return 1 / sum;
}

ROWWISE(combine, combined)
ROWWISE(scale, scaled)
ROWWISE(pick, picked)
ROWWISE(apply, applied)
