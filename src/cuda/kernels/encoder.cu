/* The pillar encoder. Its layers go back and forth between two halves of the scratch memory. In each, a point or a
 * pillar's padding has a row of `limit` floats. `mode` is the layer's number. */
#include "cuda/kernels/kernel.h"

#include "ops/description.h"

typedef struct {
    float *in, *out;
    int points, rows;
} pillar_rows;

DEVICE pillar_rows rows_of(const sps_job *job, int64_t pillar) {
    const int *starts = (const int *)input(job, 0)->items + pillar, points = starts[1] - starts[0];
    const ptrdiff_t half = 2 * (ptrdiff_t)job->run->point_room * job->limit;
    float *first = (float *)job->run->point_scratch + (starts[0] + pillar) * job->limit;
    const pillar_rows rows = {first + job->mode % 2 * half, first + (job->mode + 1) % 2 * half, points,
                              sps_pillar_rows((const sps_description *)job->params, points)};
    return rows;
}

DEVICE const float *weights_of(const sps_device_layer *layer, ptrdiff_t tap, int channel) {
    return (const float *)layer->weights + (tap * layer->columns + channel) * layer->words;
}

KERNEL(describe_pillars) {
    const sps_description *how = (const sps_description *)job.params;
    const sps_value *pillars = input(&job, 0);
    FOR_EACH (number, pillars->sites.count) {
        const sps_pillar pillar = sps_pillar_at(how, pillars, (int)number, cell_of(pillars, number));
        float *row = rows_of(&job, number).in;
        for (int i = 0; i < pillar.count; i++, row += job.limit)
            sps_describe_point(how, &pillar, i, row);
        for (int c = 0; c < job.layer.in; c++)
            row[c] = 0;
    }
}

/* With `taps` set, the points' rows go on to another layer, each followed by the largest. */
KERNEL(encode_points) {
    const sps_value *out = output(&job);
    const int width = job.taps ? job.layer.out : out->width;
    FOR_EACH (at, (int64_t)out->sites.count * width) {
        const pillar_rows own = rows_of(&job, at / width);
        const int c = (int)(at % width);
        const float *weights = weights_of(&job.layer, 0, c);
        float largest = 0;
        for (ptrdiff_t row = 0; row < own.rows; row++) {
            float sum = job.layer.bias[c];
            for (int i = 0; i < job.layer.in; i++)
                sum = fmaf(own.in[row * job.limit + i], weights[i], sum);
            largest = fmaxf(largest, sum);
            if (job.taps)
                own.out[row * job.limit + c] = fmaxf(sum, 0);
        }
        for (ptrdiff_t row = 0; row < own.rows && job.taps; row++)
            own.out[row * job.limit + width + c] = largest;
        if (!job.taps)
            out->rows[at] = largest;
    }
}

KERNEL(pool_slots) {
    const sps_value *out = output(&job);
    FOR_EACH (at, (int64_t)out->sites.count * out->width) {
        const pillar_rows own = rows_of(&job, at / out->width);
        const int c = (int)(at % out->width);
        float sum = job.layer.bias[c];
        for (ptrdiff_t tap = 0; tap < job.taps && tap * job.stencil.stride < own.points; tap++) {
            const float *row = own.in + tap * job.stencil.stride * job.limit, *weights = weights_of(&job.layer, tap, c);
            for (int i = 0; i < job.layer.in; i++)
                sum = fmaf(row[i] - job.layer.empty_row[i], weights[i], sum);
        }
        out->rows[at] = sum;
    }
}
