/* Operators that read several rows and keep each channel to itself. */
#include "cuda/kernels/maps.h"

#include "ops/octree/group_norm.h"

DEVICE quad reduce_taps(const sps_job *job, int row, int channel) {
    const int taps = taps_of(job, row);
    const bool takes_largest = job->mode == SPS_TAKE_LARGEST, is_layer = job->mode == SPS_TAKE_WEIGHTED;
    quad result;
    float total = 0;
    EACH_OF_FOUR (i)
        result.floats[i] = takes_largest ? -INFINITY : is_layer ? job->layer.bias[channel + i] : 0;
    for (int tap = 0; tap < taps; tap++) {
        float weight = 1;
        const float *source = weighted_source_of(job, row, tap, &weight);
        if (!source)
            continue;
        const quad in = quad_at(source, channel);
        quad weights = {{weight, weight, weight, weight}};
        if (is_layer)
            weights = quad_at((const float *)job->layer.weights, tap * output(job)->width + channel);
        EACH_OF_FOUR (i)
            result.floats[i] = takes_largest ? fmaxf(result.floats[i], in.floats[i])
                                             : fmaf(in.floats[i], weights.floats[i], result.floats[i]);
        total += weight;
    }
    if (is_layer)
        return rectified(complete_sums(job, row, channel, result), job->layer.relu);
    const float divisor = job->mode == SPS_TAKE_MEAN           ? total + 1e-12F /* ocnn's guard against a zero */
                          : job->mode == SPS_TAKE_MEAN_OF_TAPS ? (float)taps
                                                               : 1;
    EACH_OF_FOUR (i)
        result.floats[i] = takes_largest && total == 0 ? job->filler : result.floats[i] / divisor;
    return result;
}

KERNEL(gather) {
    store_each(job, reduce_taps);
}

/* The groups around each group of the depth `mode` are the occupied nodes around its parent. */
KERNEL(link_level) {
    const sps_octree *tree = tree_of(job);
    const sps_nodes parents = {job->mode - 1, true};
    const sps_level *level = &tree->levels[job->mode];
    FOR_EACH (at, (int64_t)level->nodes / SPS_SIBLINGS * SPS_NEIGHBORS) {
        const int group = (int)(at / SPS_NEIGHBORS), side = (int)(at % SPS_NEIGHBORS),
                  node = sps_node_of_row(tree, parents, group);
        level->around[at] =
            parents.depth == 0
                ? (side == SPS_NEIGHBORS / 2 ? group : -1)
                : from_block(tree, parents,
                             tree->levels[parents.depth].around + (ptrdiff_t)(node / SPS_SIBLINGS) * SPS_NEIGHBORS,
                             sps_block_cell(node % SPS_SIBLINGS, side));
    }
}

KERNEL(unpool) {
    const sps_octree *tree = tree_of(job);
    const sps_value *in = input(job, 0), *pooled = input(job, 1), *out = output(job);
    FOR_EACH (at, (int64_t)out->row_count * out->width) {
        const int row = (int)(at / out->width), c = (int)(at % out->width),
                  group = sps_node_of_row(tree, out->nodes, row) / SPS_SIBLINGS;
        int winner = -1;
        for (int slot = 0; slot < SPS_SIBLINGS; slot++) {
            const int other = sps_row_of_node(tree, out->nodes, SPS_SIBLINGS * group + slot);
            if (other >= 0 && (winner < 0 || sps_value_row(pooled, other)[c] > sps_value_row(pooled, winner)[c]))
                winner = other;
        }
        const int parent = in->nodes.occupied ? group : tree->levels[in->nodes.depth].node_of[group];
        out->rows[at] = winner == row ? sps_value_row(in, parent)[c] : 0;
    }
}

/* For all threads of a block, and always in the same order. */
DEVICE double sum_in_block(double value) {
    __shared__ double values[SPS_SPREAD_THREADS];
    __syncthreads();
    values[THREAD] = value;
    for (int half = SPS_SPREAD_THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (THREAD < half)
            values[THREAD] += values[THREAD + half];
    }
    __syncthreads();
    return values[0];
}

/* A block takes one group of one sample. The last group clears the padding too. */
KERNEL(normalise_groups) {
    const sps_group_norm *norm = (const sps_group_norm *)job->params;
    const sps_value *in = input(job, 0), *out = output(job);
    const int size = norm->group_size, groups = job->channels / size;
    FOR_EACH_IN_BLOCKS (task, tree_of(job)->info.samples * groups) {
        const int top = sps_sample_start(tree_of(job), in->nodes, task / groups), left = task % groups * size;
        const int64_t rows = sps_sample_start(tree_of(job), in->nodes, task / groups + 1) - top;
        float moments[2] = {0, 0}; /* the mean, and the variance about it */
        for (int moment = 0; moment < 2; moment++) {
            double sum = 0;
            for (int64_t at = THREAD; at < rows * size; at += THREADS) {
                const double value = sps_value_row(in, top + at / size)[left + at % size] - moments[0];
                sum += moment ? value * value : value;
            }
            moments[moment] = (float)(sum_in_block(sum) / ((double)(rows * size) + norm->epsilon));
        }
        const float factor = (float)(1 / sqrt(moments[1] + norm->epsilon));
        const int width = left + size == job->channels ? out->width - left : size;
        for (int64_t at = THREAD; at < rows * width; at += THREADS) {
            const int64_t row = top + at / width, c = left + at % width;
            sps_value_row(out, row)[c] =
                c < job->channels
                    ? (sps_value_row(in, row)[c] - moments[0]) * factor * job->layer.scale[c] + job->layer.bias[c]
                    : 0;
        }
    }
}
