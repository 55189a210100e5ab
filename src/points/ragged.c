/* Sums, padding and inversion of ragged lists. */
#include <inttypes.h>
#include <string.h>

#include "sparsight/point_operators.h"
#include "tensor/call.h"

enum { BLOCK_BYTES = 1 << 17, AHEAD = 24 };

typedef struct {
    const char *values, *filler;
    sps_splits items;
    sps_dtype dtype;
    ptrdiff_t width, bytes; /* of a row */
    int64_t columns;
    char *out;
} ragged_job;

static sps_status take_rows(sps_call *call, const char *what, const sps_tensor *values, const char *pattern,
                            ragged_job *job) {
    SPS_TRY(sps_take(call, what, values, pattern, job->dtype, &job->values));
    job->width = 1;
    for (int axis = 1; axis < values->shape.rank; axis++)
        job->width *= values->shape.dims[axis];
    job->bytes = job->width * (ptrdiff_t)sps_dtype_size(job->dtype);
    return SPS_OK;
}

static void for_items(const sps_call *call, ragged_job *job, int64_t rows, sps_block_fn *run) {
    const int block = (int)SPS_MAX(BLOCK_BYTES / (rows * job->bytes / SPS_MAX(job->items.count, 1) + 1), 1);
    sps_parallel_blocks(call->threads, job->items.count, block, block, run, job);
}

/* Whole numbers wrap. */
#define DEFINE_SUM(name, type)                                                          \
    static void name(void *context, int64_t first, int count, int worker) {             \
        (void)worker;                                                                   \
        typedef type number;                                                            \
        const ragged_job job = *(const ragged_job *)context;                            \
        for (int64_t item = first; item < first + count; item++) {                      \
            number *restrict out = (number *)job.out + item * job.width;                \
            memset(out, 0, (size_t)job.bytes);                                          \
            for (int64_t row = job.items.at[item]; row < job.items.at[item + 1]; row++) \
                for (ptrdiff_t c = 0; c < job.width; c++)                               \
                    out[c] += ((const number *)job.values)[row * job.width + c];        \
        }                                                                               \
    }

DEFINE_SUM(sum_floats, float)
DEFINE_SUM(sum_doubles, double)
DEFINE_SUM(sum_ints, uint32_t)
DEFINE_SUM(sum_longs, uint64_t)

enum { SPAN = 16 };
typedef float span_floats __attribute__((vector_size(4 * SPAN), aligned(4), may_alias));
typedef int32_t span_masks __attribute__((vector_size(4 * SPAN), aligned(4), may_alias));
typedef float four_floats __attribute__((vector_size(16)));
typedef union {
    span_floats whole;
    four_floats quarters[4];
} span_quarters;

/* The lengths cannot be predicted, so an item's end is masked out of a whole span, and takes no branch. */
SPS_WIDE_VECTORS static void sum_single_floats(void *context, int64_t first, int count, int worker) {
    static const int32_t KEPT[2 * SPAN] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    const ragged_job job = *(const ragged_job *)context;
    const float *values = (const float *)job.values;
    const int64_t end = first + count, last_start = job.items.at[job.items.count] - SPAN;
    for (; first < end && job.items.at[first + 1] <= last_start; first++) {
        const span_floats *span = (const span_floats *)(values + job.items.at[first]);
        int64_t left = job.items.at[first + 1] - job.items.at[first];
        span_floats sum = {0};
        for (; left > SPAN; left -= SPAN)
            sum += *span++;
        sum += (span_floats)((span_masks)*span & *(const span_masks *)(KEPT + SPAN - left));
        const span_quarters parts = {sum};
        const four_floats four = (parts.quarters[0] + parts.quarters[2]) + (parts.quarters[1] + parts.quarters[3]);
        ((float *)job.out)[first] = (four[0] + four[2]) + (four[1] + four[3]);
    }
    sum_floats(context, first, (int)(end - first), worker);
}

static sps_status sum_items(sps_call *call, const sps_ragged *ragged) {
    const sps_dtype given = ragged->values.dtype;
    ragged_job job = {.dtype = given == SPS_F64 || given == SPS_I32 ? given
                               : sps_dtype_is_integer(given)        ? SPS_I64
                                                                    : SPS_F32};
    sps_shape shape = ragged->values.shape;
    SPS_TRY(take_rows(call, "values", &ragged->values, "rows, ...", &job));
    SPS_TRY(sps_take_splits(call, "splits", ragged, "items + 1", &job.items));
    shape.dims[0] = job.items.count;
    SPS_TRY(sps_give(call, job.dtype, shape, &job.out));
    for_items(call, &job, ragged->values.shape.dims[0],
              job.dtype == SPS_F32   ? (job.width == 1 ? sum_single_floats : sum_floats)
              : job.dtype == SPS_F64 ? sum_doubles
              : job.dtype == SPS_I32 ? sum_ints
                                     : sum_longs);
    return SPS_OK;
}

sps_status sps_ragged_sum(const sps_ragged *ragged, int threads, sps_arrays *results, sps_error *err) {
    SPS_CALL(threads, results, err, sum_items(call, ragged));
}

static void pad_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const ragged_job job = *(const ragged_job *)context;
    for (int64_t item = first; item < first + count; item++) {
        const ptrdiff_t used = SPS_MIN(job.items.at[item + 1] - job.items.at[item], job.columns) * job.bytes;
        char *out = job.out + item * job.columns * job.bytes;
        memcpy(out, job.values + job.items.at[item] * job.bytes, (size_t)used);
        memcpy(out + used, job.filler, (size_t)(job.columns * job.bytes - used));
    }
}

static sps_status pad_items(sps_call *call, const sps_ragged *ragged, int64_t columns, const sps_tensor *filler) {
    const sps_shape given = ragged->values.shape;
    ragged_job job = {.dtype = ragged->values.dtype, .columns = columns};
    const char *one = NULL;
    char *all = NULL;
    SPS_TRY(take_rows(call, "values", &ragged->values, "rows, ...", &job));
    SPS_TRY(sps_take_splits(call, "splits", ragged, "items + 1", &job.items));
    SPS_TRY(sps_take(call, "default", filler, "...", job.dtype, &one));
    const int64_t fillers = sps_shape_count(filler->shape);
    if (columns < 0 || columns > SPS_MAX_ROWS || given.rank == SPS_MAX_RANK)
        return sps_invalid(call->err, "expected 0 to %d columns, and values of at most %d axes", SPS_MAX_ROWS,
                           SPS_MAX_RANK - 1);
    if (fillers != 1 && fillers != job.width)
        return sps_invalid(call->err, "default: has %" PRId64 " values, expected 1 or a row's %td", fillers, job.width);
    sps_shape shape = {given.rank + 1, {job.items.count, columns}};
    memcpy(shape.dims + 2, given.dims + 1, (size_t)(given.rank - 1) * sizeof *shape.dims);
    SPS_TRY(sps_give(call, job.dtype, shape, &job.out));
    const ptrdiff_t size = job.items.count ? columns * job.bytes : 0,
                    piece = fillers * (ptrdiff_t)sps_dtype_size(job.dtype);
    SPS_TRY(SPS_SCRATCH(call, all, size));
    for (ptrdiff_t at = 0; at < size; at += piece)
        memcpy(all + at, one, (size_t)piece);
    job.filler = all;
    for_items(call, &job, job.items.count * columns, pad_block);
    return SPS_OK;
}

sps_status sps_ragged_to_dense(const sps_ragged *ragged, int64_t columns, const sps_tensor *filler, int threads,
                               sps_arrays *results, sps_error *err) {
    SPS_CALL(threads, results, err, pad_items(call, ragged, columns, filler));
}

/* A counting sort. `next` starts as each point's first place. */
static void invert(const ragged_job *job, const int32_t *indices, uint32_t *next, int32_t *inverse) {
    const int64_t total = job->items.at[job->items.count];
    for (int query = 0; query < job->items.count; query++) {
        for (int64_t i = job->items.at[query], end = job->items.at[query + 1]; i < end; i++) {
            if (i + 2L * AHEAD < total) {
                __builtin_prefetch(next + indices[i + 2L * AHEAD], 1);
                __builtin_prefetch(inverse + next[indices[i + AHEAD]], 1);
            }
            const ptrdiff_t place = next[indices[i]]++;
            inverse[place] = query;
            if (job->bytes > 0)
                memcpy(job->out + place * job->bytes, job->values + i * job->bytes, (size_t)job->bytes);
        }
    }
}

static sps_status invert_list(sps_call *call, int64_t points, const sps_ragged *neighbors,
                              const sps_tensor *attributes) {
    const bool has_attributes = sps_is_given(attributes);
    ragged_job job = {.dtype = has_attributes ? attributes->dtype : SPS_F32};
    const int32_t *indices = NULL;
    int32_t *inverse = NULL;
    int64_t *splits = NULL;
    uint32_t *next = NULL;
    if (points < 0 || points > SPS_MAX_ROWS)
        return sps_invalid(call->err, "points: got %" PRId64 ", expected 0 to %d", points, SPS_MAX_ROWS);
    SPS_TRY(sps_take_indices(call, "indices", &neighbors->values, "pairs", 0, points, &indices));
    SPS_TRY(sps_take_splits(call, "splits", neighbors, "queries + 1", &job.items));
    if (has_attributes)
        SPS_TRY(take_rows(call, "attributes", attributes, "pairs, ...", &job));
    const int64_t pairs = neighbors->values.shape.dims[0];
    SPS_TRY(sps_give(call, SPS_I32, SPS_SHAPE(pairs), &inverse));
    SPS_TRY(sps_give(call, SPS_I64, SPS_SHAPE(points + 1), &splits));
    SPS_TRY(sps_give(call, job.dtype, has_attributes ? attributes->shape : SPS_SHAPE(0), &job.out));
    SPS_TRY(SPS_NEW(&call->arena, next, points, call->err));
    for (int64_t i = 0; i < pairs; i++)
        next[indices[i]]++;
    splits[0] = 0;
    for (int64_t point = 0; point < points; point++) {
        splits[point + 1] = splits[point] + next[point];
        next[point] = (uint32_t)splits[point];
    }
    invert(&job, indices, next, inverse);
    return SPS_OK;
}

sps_status sps_invert_neighbors(int64_t points, const sps_ragged *neighbors, const sps_tensor *attributes, int threads,
                                sps_arrays *results, sps_error *err) {
    SPS_CALL(threads, results, err, invert_list(call, points, neighbors, attributes));
}
