/* Operators that make each row from the same row of their inputs. */
#include "cuda/kernels/quads.h"

#include "ops/grids/functions.h"

DEVICE const float *row_of(const sps_job *job, int index, int64_t row) {
    const sps_value *out = output(job);
    if (out->layout || out->row_count > 0)
        return sps_value_row(input(job, index), row);
    const sps_cell cell = cell_of(out, row);
    return sps_grid_row(input(job, index), cell.y, cell.x);
}

/* The sum or the largest of the inputs and the filler. */
DEVICE quad combined(const sps_job *job, int row, int channel) {
    quad result = {{job->filler, job->filler, job->filler, job->filler}};
    for (int index = 0; index < job->input_count; index++) {
        const quad in = quad_at(row_of(job, index, row), channel);
        EACH_OF_FOUR (i)
            result.floats[i] =
                job->mode == SPS_TAKE_SUM ? result.floats[i] + in.floats[i] : fmaxf(result.floats[i], in.floats[i]);
    }
    return result;
}

DEVICE quad scaled(const sps_job *job, int row, int channel) {
    quad result = quad_at(row_of(job, 0, row), channel);
    EACH_OF_FOUR (i)
        result.floats[i] = result.floats[i] * job->layer.scale[channel + i] + job->layer.bias[channel + i];
    return result;
}

/* Joins, shuffles and splits. The table has an input and its channel for each channel. */
DEVICE quad picked(const sps_job *job, int row, int channel) {
    const int(*sources)[2] = (const int(*)[2])job->table + channel;
    const float *values = NULL;
    quad result;
    EACH_OF_FOUR (i) {
        if (i == 0 || sources[i][0] != sources[i - 1][0])
            values = row_of(job, sources[i][0], row);
        result.floats[i] = values[sources[i][1]];
    }
    return result;
}

DEVICE quad applied(const sps_job *job, int row, int channel) {
    const float *values = row_of(job, 0, row), *others = row_of(job, job->input_count - 1, row);
    quad result;
    EACH_OF_FOUR (i) {
        float sum = 0;
        for (int other = 0; other < job->channels && job->mode == SPS_SOFTMAX; other++)
            sum += expf(values[other] - values[channel + i]);
        result.floats[i] =
            job->mode == SPS_SOFTMAX ? 1 / sum : sps_apply(job->mode, values[channel + i], others[channel + i]);
    }
    return result;
}

KERNEL(combine) {
    store_each(job, combined);
}

KERNEL(scale) {
    store_each(job, scaled);
}

KERNEL(pick) {
    store_each(job, picked);
}

KERNEL(apply) {
    store_each(job, applied);
}
