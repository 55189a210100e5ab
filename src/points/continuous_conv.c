/* Each output's neighbours are spread over the filter's cells in one long row, which is then multiplied. */
#include <string.h>

#include "kernels/dispatch.h"
#include "points/filter_cells.h"
#include "tensor/call.h"

enum { BLOCK = 24, MOST_WEIGHTS = 1 << 15, MOST_CHANNELS = 4096 };

typedef struct {
    const sps_continuous_layer *layer;
    const sps_kernels *kernels;
    sps_filter filter;
    sps_packed weights;
    ptrdiff_t in, out;
    const float *in_positions, *out_positions, *features, *extents;
    const float *in_importance, *out_importance, *neighbor_importance;
    ptrdiff_t extent_step, extent_axis_step;
    const int32_t *indices;
    sps_splits outputs;
    float *scratch, *result;
} conv_job;

static float importance_of(const float *importances, int64_t at) {
    return importances ? importances[at] : 1;
}

/* Gives the sum of the neighbours' own importances. */
static float spread_neighbors(const conv_job *job, int64_t output, float *row) {
    const bool transposed = job->layer->transposed;
    const float *center = job->out_positions + 3 * output;
    float total = 0;
    sps_filter_batch batch;
    for (int64_t first = job->outputs.at[output]; first < job->outputs.at[output + 1]; first += SPS_FILTER_BATCH) {
        const int count = (int)SPS_MIN(job->outputs.at[output + 1] - first, SPS_FILTER_BATCH);
        for (int i = 0; i < count; i++) {
            const ptrdiff_t input = job->indices[first + i];
            const float *extent = job->extents + (transposed ? input : output) * job->extent_step;
            __builtin_prefetch(job->features + input * job->filter.cell_width);
            for (ptrdiff_t axis = 0; axis < 3; axis++) {
                const float step = job->in_positions[3 * input + axis] - center[axis];
                batch.steps[axis][i] = (transposed ? -step : step) / extent[axis * job->extent_axis_step];
            }
            total += importance_of(job->neighbor_importance, first + i);
            batch.importances[i] =
                importance_of(job->neighbor_importance, first + i) * importance_of(job->in_importance, input);
        }
        const int corners = sps_find_filter_cells(&job->filter, &batch, count);
        for (int i = 0; i < count; i++)
            job->kernels->spread(job->features + (ptrdiff_t)job->indices[first + i] * job->filter.cell_width,
                                 batch.weights[i], batch.offsets[i], corners, row, job->filter.cell_width);
    }
    return total;
}

static ptrdiff_t scratch_row(const conv_job *job) {
    return sps_row_width(job->weights.depth) + job->weights.width;
}

static void convolve_block(void *context, int64_t first, int count, int worker) {
    const conv_job *job = context;
    float *in[BLOCK], *out[BLOCK], scales[BLOCK];
    for (int i = 0; i < count; i++) {
        out[i] = job->scratch + (worker * BLOCK + i) * scratch_row(job);
        in[i] = memset(out[i] + job->weights.width, 0, (size_t)sps_row_width(job->weights.depth) * sizeof(float));
        const float total = spread_neighbors(job, first + i, in[i]);
        const bool divides = job->layer->normalize && !job->layer->transposed && total != 0;
        scales[i] = importance_of(job->out_importance, first + i) / (divides ? total : 1);
    }
    job->kernels->multiply_sparse(&(sps_product){(const float *const *)in, out, count, .weights = job->weights});
    for (int i = 0; i < count; i++)
        for (ptrdiff_t c = 0; c < job->out; c++)
            job->result[(first + i) * job->out + c] = out[i][c] * scales[i];
}

static sps_status pack_filters(sps_call *call, conv_job *job) {
    const sps_continuous_layer *layer = job->layer;
    const int64_t *dims = layer->filters.shape.dims, values = sps_shape_count(layer->filters.shape);
    const float *filters = NULL, *offset = NULL;
    float *packed = NULL, ones[MOST_CHANNELS];
    SPS_TRY(sps_take(call, "filters", &layer->filters, "z, y, x, in, out", SPS_F32, &filters));
    SPS_TRY(sps_take_optional(call, "offset", &layer->offset, "3", &offset));
    if (values == 0 || dims[4] > MOST_CHANNELS || values / dims[4] > MOST_WEIGHTS)
        return sps_unsupported(call->err, "filters: expected 1 to %d outputs, each with 1 to %d weights", MOST_CHANNELS,
                               MOST_WEIGHTS);
    if ((unsigned)layer->mapping > SPS_IDENTITY || (unsigned)layer->interpolation > SPS_NEAREST_FILTER)
        return sps_invalid(call->err, "got an unknown mapping or interpolation");
    job->in = dims[3];
    job->out = dims[4];
    job->filter = (sps_filter){{(int)dims[2], (int)dims[1], (int)dims[0]},
                               (int)SPS_ROUND_UP(job->in, 4),
                               .mapping = layer->mapping,
                               layer->interpolation,
                               layer->align_corners};
    if (offset)
        memcpy(job->filter.offset, offset, sizeof job->filter.offset);
    const int cells = (int)(dims[0] * dims[1] * dims[2]), depth = cells * job->filter.cell_width,
              width = sps_row_width((int)job->out);
    SPS_TRY(SPS_NEW(&call->arena, packed, sps_packed_size(job->kernels, depth, width), call->err));
    for (int c = 0; c < job->out; c++)
        ones[c] = 1;
    for (int cell = 0; cell < cells; cell++)
        sps_pack(job->kernels, packed, depth, cell * job->filter.cell_width, 0,
                 &(sps_matrix){filters + cell * job->in * job->out, ones, job->out, 1, (int)job->in, (int)job->out});
    job->weights = (sps_packed){packed, depth, width};
    return SPS_OK;
}

static sps_status pad_features(sps_call *call, conv_job *job, int64_t inputs) {
    float *padded = NULL;
    SPS_TRY(SPS_NEW(&call->arena, padded, inputs * job->filter.cell_width, call->err));
    for (int64_t row = 0; row < inputs; row++)
        memcpy(padded + row * job->filter.cell_width, job->features + row * job->in, (size_t)job->in * sizeof *padded);
    job->features = padded;
    return SPS_OK;
}

/* The transpose divides each input by what it gives out. */
static sps_status normalize_inputs(sps_call *call, conv_job *job, int64_t inputs) {
    float *totals = NULL;
    SPS_TRY(SPS_NEW(&call->arena, totals, inputs, call->err));
    for (int64_t i = 0; i < job->outputs.at[job->outputs.count]; i++)
        totals[job->indices[i]] += importance_of(job->neighbor_importance, i);
    for (int64_t row = 0; row < inputs; row++)
        totals[row] = importance_of(job->in_importance, row) / (totals[row] != 0 ? totals[row] : 1);
    job->in_importance = totals;
    return SPS_OK;
}

static sps_status take_points(sps_call *call, conv_job *job) {
    const sps_continuous_layer *layer = job->layer;
    SPS_TRY(sps_take_coordinates(call, "in_positions", &layer->in_positions, "inputs, 3", &job->in_positions));
    SPS_TRY(sps_take_coordinates(call, "out_positions", &layer->out_positions, "outputs, 3", &job->out_positions));
    SPS_TRY(sps_take(call, "features", &layer->features, "inputs, in", SPS_F32, &job->features));
    SPS_TRY(sps_take(call, "extents", &layer->extents, layer->transposed ? "1|inputs, 1|3" : "1|outputs, 1|3", SPS_F32,
                     &job->extents));
    job->extent_step = layer->extents.shape.dims[0] > 1 ? layer->extents.shape.dims[1] : 0;
    job->extent_axis_step = layer->extents.shape.dims[1] > 1;
    SPS_TRY(sps_take_indices(call, "indices", &layer->neighbors.values, "pairs", 0, layer->features.shape.dims[0],
                             &job->indices));
    SPS_TRY(sps_take_splits(call, "splits", &layer->neighbors, "outputs + 1", &job->outputs));
    SPS_TRY(sps_take_optional(call, "in_importance", &layer->in_importance, "inputs", &job->in_importance));
    SPS_TRY(sps_take_optional(call, "out_importance", &layer->out_importance, "outputs", &job->out_importance));
    return sps_take_optional(call, "neighbor_importance", &layer->neighbor_importance, "pairs",
                             &job->neighbor_importance);
}

static sps_status convolve(sps_call *call, const sps_continuous_layer *layer) {
    const sps_isa *isa = NULL;
    SPS_TRY(sps_isa_choose(NULL, &isa, call->err));
    conv_job job = {layer, isa->floats};
    SPS_TRY(pack_filters(call, &job));
    SPS_TRY(take_points(call, &job));
    if (job.in != job.filter.cell_width)
        SPS_TRY(pad_features(call, &job, layer->features.shape.dims[0]));
    if (layer->transposed && layer->normalize)
        SPS_TRY(normalize_inputs(call, &job, layer->features.shape.dims[0]));
    SPS_TRY(SPS_SCRATCH(call, job.scratch, (ptrdiff_t)call->threads * BLOCK * scratch_row(&job)));
    SPS_TRY(sps_give(call, SPS_F32, SPS_SHAPE(job.outputs.count, job.out), &job.result));
    sps_parallel_blocks(call->threads, job.outputs.count, BLOCK, BLOCK, convolve_block, &job);
    return SPS_OK;
}

sps_status sps_continuous_conv(const sps_continuous_layer *layer, int threads, sps_arrays *results, sps_error *err) {
    SPS_CALL(threads, results, err, convolve(call, layer));
}
