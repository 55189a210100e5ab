/* The pillar encoder. Its layers go back and forth between two halves of the scratch memory. In each, a point or a
 * pillar's padding has a row of `limit` floats. `mode` is the layer's number. */
#include "cuda/kernels/quads.h"

typedef struct {
    float *in, *out;
    int points, rows;
} pillar_rows;

DEVICE pillar_rows rows_of(const sps_job *job, int64_t pillar) {
    const int *starts = (const int *)input(job, 0)->items + pillar, points = starts[1] - starts[0];
    const ptrdiff_t half = 2 * (ptrdiff_t)job->run->point_room * job->limit;
    float *first = (float *)job->run->point_scratch + (starts[0] + pillar) * job->limit;
    const pillar_rows rows = {first + job->mode % 2 * half, first + (job->mode + 1) % 2 * half, points,
                              sps_pillar_rows(&job->description, points)};
    return rows;
}

KERNEL(describe_pillars) {
    enum { TEAM = 8 }; /* threads to a pillar */
    const sps_description *how = &job->description;
    const sps_value *pillars = input(job, 0);
    FOR_EACH (at, (int64_t)pillars->sites.count * TEAM) {
        const sps_pillar pillar = sps_pillar_at(how, pillars, (int)(at / TEAM), cell_of(pillars, at / TEAM));
        float *rows = rows_of(job, at / TEAM).in;
        for (ptrdiff_t i = at % TEAM; i < pillar.rows; i += TEAM) {
            if (i < pillar.count)
                sps_describe_point(how, &pillar, i, rows + i * job->limit);
            for (int c = i < pillar.count ? job->layer.in : 0; c < SPS_ROUND_UP(job->layer.in, 4); c++)
                rows[i * job->limit + c] = 0;
        }
    }
}

/* Four channels of the four rows from `first` on, of which the pillar's last may stand for those beyond it. */
DEVICE void encode_rows(const sps_job *job, pillar_rows own, int first, int channel, quad *sums, quad *largest) {
    EACH_OF_FOUR (row)
        sums[row] = quad_at(job->layer.bias, channel);
    for (int in = 0; in < job->layer.in; in += 4) {
        quad values[4], weights[4];
        EACH_OF_FOUR (i) {
            values[i] = quad_at(own.in + (ptrdiff_t)SPS_MIN(first + i, own.rows - 1) * job->limit, in);
            weights[i] = quad_at((const float *)job->layer.weights, (in + i) * job->layer.depth + channel);
        }
        EACH_OF_FOUR (k)
            EACH_OF_FOUR (row)
                EACH_OF_FOUR (i)
                    sums[row].floats[i] = fmaf(values[row].floats[k], weights[k].floats[i], sums[row].floats[i]);
    }
    EACH_OF_FOUR (row)
        EACH_OF_FOUR (i)
            largest->floats[i] = fmaxf(largest->floats[i], sums[row].floats[i]);
}

/* Of a row that has `width` channels from `start` on. */
DEVICE void store_channels(float *start, int channel, int width, quad value) {
    if (width % 4 == 0)
        *(quad *)(start + channel) = value;
    EACH_OF_FOUR (i)
        if (width % 4 != 0 && channel + i < width)
            start[channel + i] = value.floats[i];
}

/* The points' rows go on to another layer, each followed by the largest. */
KERNEL(encode_points) {
    const int width = job->layer.out, quads = SPS_CEIL_DIV(width, 4);
    FOR_EACH (at, (int64_t)output(job)->sites.count * quads) {
        const pillar_rows own = rows_of(job, at / quads);
        const int channel = 4 * (int)(at % quads);
        quad largest = {{0, 0, 0, 0}}, sums[4];
        for (int first = 0; first < own.rows; first += 4) {
            encode_rows(job, own, first, channel, sums, &largest);
            EACH_OF_FOUR (row)
                if (first + row < own.rows)
                    store_channels(own.out + (ptrdiff_t)(first + row) * job->limit, channel, width,
                                   rectified(sums[row], true));
        }
        for (float *row = own.out + width; row < own.out + (ptrdiff_t)own.rows * job->limit; row += job->limit) {
            store_channels(row, channel, width, largest);
            if (channel == 0 && width % 2) /* up to a whole quad */
                row[width] = row[width + 1] = 0;
        }
    }
}

DEVICE quad largest_of_points(const sps_job *job, int pillar, int channel) {
    const pillar_rows own = rows_of(job, pillar);
    quad largest = {{0, 0, 0, 0}}, sums[4];
    for (int first = 0; first < own.rows; first += 4)
        encode_rows(job, own, first, channel, sums, &largest);
    return largest;
}

KERNEL(pool_points) {
    store_each(job, largest_of_points);
}

DEVICE quad sum_of_slots(const sps_job *job, int pillar, int channel) {
    const pillar_rows own = rows_of(job, pillar);
    quad sums = quad_at(job->layer.bias, channel);
    for (int tap = 0; tap < job->taps && tap * job->stencil.stride < own.points; tap++) {
        const float *row = own.in + (ptrdiff_t)tap * job->stencil.stride * job->limit;
        for (int in = 0; in < job->layer.in; in++) {
            const quad weights = quad_at((const float *)job->layer.weights,
                                         (tap * SPS_ROUND_UP(job->layer.in, 4) + in) * job->layer.depth + channel);
            EACH_OF_FOUR (i)
                sums.floats[i] = fmaf(row[in] - job->layer.empty_row[in], weights.floats[i], sums.floats[i]);
        }
    }
    return sums;
}

KERNEL(pool_slots) {
    store_each(job, sum_of_slots);
}
