/* The pillar encoder. Its layers go back and forth between two halves of the scratch memory. In each, a point or a
 * pillar's padding has a row of `limit` floats. `mode` is the layer's number. */
#include "cuda/kernels/quads.h"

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

/* Adds a row's products with a tap's weights. */
DEVICE void add_row(const sps_device_layer *layer, int tap, const float *row, int channel, quad *sums) {
    const float *weights = (const float *)layer->weights + (ptrdiff_t)tap * layer->in * layer->depth;
    for (ptrdiff_t in = 0; in < layer->in; in++) {
        const float value = row[in] - (layer->empty_row ? layer->empty_row[in] : 0);
        const quad own = quad_at(weights + in * layer->depth, channel);
        EACH_OF_FOUR (i)
            sums->floats[i] = fmaf(value, own.floats[i], sums->floats[i]);
    }
}

KERNEL(describe_pillars) {
    enum { TEAM = 8 }; /* threads to a pillar */
    const sps_description *how = (const sps_description *)job->params;
    const sps_value *pillars = input(job, 0);
    FOR_EACH (at, (int64_t)pillars->sites.count * TEAM) {
        const sps_pillar pillar = sps_pillar_at(how, pillars, (int)(at / TEAM), cell_of(pillars, at / TEAM));
        float *rows = rows_of(job, at / TEAM).in;
        for (ptrdiff_t i = at % TEAM; i < pillar.count; i += TEAM)
            sps_describe_point(how, &pillar, i, rows + i * job->limit);
        for (ptrdiff_t c = at % TEAM; c < job->layer.in; c += TEAM)
            rows[(ptrdiff_t)pillar.count * job->limit + c] = 0;
    }
}

DEVICE quad encode_row(const sps_job *job, const float *row, int channel, quad *largest) {
    quad sums = quad_at(job->layer.bias, channel);
    add_row(&job->layer, 0, row, channel, &sums);
    EACH_OF_FOUR (i)
        largest->floats[i] = fmaxf(largest->floats[i], sums.floats[i]);
    return sums;
}

/* The points' rows go on to another layer, each followed by the largest. */
KERNEL(encode_points) {
    const int width = job->layer.out, quads = SPS_CEIL_DIV(width, 4);
    FOR_EACH (at, (int64_t)output(job)->sites.count * quads) {
        const pillar_rows own = rows_of(job, at / quads);
        const int channel = 4 * (int)(at % quads);
        quad largest = {{0, 0, 0, 0}};
        for (ptrdiff_t row = 0; row < own.rows; row++) {
            const quad sums = encode_row(job, own.in + row * job->limit, channel, &largest);
            EACH_OF_FOUR (i)
                if (channel + i < width)
                    own.out[row * job->limit + channel + i] = fmaxf(sums.floats[i], 0);
        }
        for (ptrdiff_t row = 0; row < own.rows; row++)
            EACH_OF_FOUR (i)
                if (channel + i < width)
                    own.out[row * job->limit + width + channel + i] = largest.floats[i];
    }
}

DEVICE quad largest_of_points(const sps_job *job, int pillar, int channel) {
    const pillar_rows own = rows_of(job, pillar);
    quad largest = {{0, 0, 0, 0}};
    for (ptrdiff_t row = 0; row < own.rows; row++)
        encode_row(job, own.in + row * job->limit, channel, &largest);
    return largest;
}

KERNEL(pool_points) {
    store_each(job, largest_of_points);
}

DEVICE quad sum_of_slots(const sps_job *job, int pillar, int channel) {
    const pillar_rows own = rows_of(job, pillar);
    quad sums = quad_at(job->layer.bias, channel);
    for (int tap = 0; tap < job->taps && tap * job->stencil.stride < own.points; tap++)
        add_row(&job->layer, tap, own.in + (ptrdiff_t)tap * job->stencil.stride * job->limit, channel, &sums);
    return sums;
}

KERNEL(pool_slots) {
    store_each(job, sum_of_slots);
}
