/* Every convolution and dense layer: a product whose input rows are gathered. Only rows that are stored make tiles. A
 * tile's depth runs through all its taps, and comes into shared memory in chunks, some stages ahead of their use. */
#include "cuda/kernels/maps.h"
#include "cuda/kernels/tile.h"

enum { LINES_AT_ONCE = SPS_TILE_THREADS / QUADS };

typedef struct {
    line *stages;
    const quad **sources; /* by tap and row */
    int *listed, *rows;
} staging;

/* What a thread copies next. */
typedef struct {
    const quad *weights;
    int tap, within; /* the quad of the tap's row */
    int taps, quads;
} cursor;

DEVICE void copy_chunk(const sps_job *job, sps_tile_kind kind, staging staged, cursor *next, line *stage) {
    const int first = THREAD / QUADS;
    const bool is_within = next->tap < next->taps;
    const quad *sources[SPS_TILE_ROWS / LINES_AT_ONCE];
    UNROLLED
    for (int i = 0; i < SPS_TILE_ROWS / LINES_AT_ONCE; i++)
        sources[i] = is_within ? staged.sources[next->tap * SPS_TILE_ROWS + first + i * LINES_AT_ONCE] : NULL;
    quad *to = quad_in(stage, first, THREAD % QUADS);
    UNROLLED
    for (int number = 0; number < kind.columns; number += LINES_AT_ONCE)
        start_copy(to + (ptrdiff_t)(SPS_TILE_ROWS + number) * QUADS,
                   next->weights + (ptrdiff_t)channel_of_line(kind, number) * job->layer.depth, is_within, false);
    UNROLLED
    for (ptrdiff_t i = 0; i < SPS_TILE_ROWS / LINES_AT_ONCE; i++)
        start_copy(to + i * LINES_AT_ONCE * QUADS, sources[i] ? sources[i] + next->within : next->weights,
                   sources[i] != NULL, true);
    next->weights += QUADS;
    next->within += QUADS % next->quads;
    next->tap += QUADS / next->quads + (next->within >= next->quads);
    next->within -= next->within >= next->quads ? next->quads : 0;
}

DEVICE line *stage_of(sps_tile_kind kind, staging staged, int chunk) {
    return staged.stages + (ptrdiff_t)((unsigned)chunk % SPS_STAGES) * (SPS_TILE_ROWS + kind.columns);
}

DEVICE void add_taps(const sps_job *job, sps_tile_kind kind, staging staged, cursor next, float *sums) {
    const int chunks = SPS_CEIL_DIV(next.taps * next.quads, QUADS), ahead = SPS_STAGES - 1;
    NOT_UNROLLED
    for (int chunk = 0; chunk < ahead; chunk++) {
        if (chunk < chunks)
            copy_chunk(job, kind, staged, &next, stage_of(kind, staged, chunk));
        close_copies();
    }
    NOT_UNROLLED
    for (int chunk = 0; chunk < chunks; chunk++) {
        await_copies(SPS_STAGES - 2);
        start_chunk(kind, stage_of(kind, staged, chunk), sums);
        if (chunk + ahead < chunks)
            copy_chunk(job, kind, staged, &next, stage_of(kind, staged, chunk + ahead));
        close_copies();
        finish_chunk(kind, stage_of(kind, staged, chunk), sums);
    }
    __syncthreads();
}

/* Some output rows, some of their taps, and the first of their columns. */
typedef struct {
    const int *rows;
    int count, first_tap, end_tap, left;
    int first_input; /* of a tile by inputs */
} tile;

DEVICE void find_sources(const sps_job *job, staging staged, tile at, int first_tap, int taps) {
    const int number = THREAD % SPS_TILE_ROWS;
    for (int i = THREAD / SPS_TILE_ROWS; i < taps; i += SPS_TILE_THREADS / SPS_TILE_ROWS)
        staged.sources[i * SPS_TILE_ROWS + number] =
            (const quad *)(number >= at.count ? NULL
                           : job->tiling == SPS_INPUTS_BY_TAP
                               ? sps_value_row(source_value(job), at.first_input + number)
                               : source_of(job, at.rows[number], first_tap + i));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names to declare */
#define EACH_GROUP(kind, group) \
    UNROLLED                    \
    for (int group = 0; group < kind.columns / group_width(kind); group++)
#define EACH_OWN_QUAD(kind, i, group)        \
    UNROLLED                                 \
    for (int i = 0; i < own_rows(kind); i++) \
        EACH_GROUP (kind, group)
/* NOLINTEND(bugprone-macro-parentheses) */

DEVICE quad own_quad(sps_tile_kind kind, float *sums, int i, int group) {
    quad own;
    EACH_OF_FOUR (k)
        own.floats[k] = *own_sum(kind, sums, i, group, k);
    return own;
}

DEVICE void set_own_quad(sps_tile_kind kind, float *sums, int i, int group, quad own) {
    EACH_OF_FOUR (k)
        *own_sum(kind, sums, i, group, k) = own.floats[k];
}

DEVICE void start_sums(sps_tile_kind kind, const float *bias, float *sums) {
    EACH_OWN_QUAD (kind, i, group)
        set_own_quad(kind, sums, i, group, quad_at(bias, own_channel(kind, group)));
}

/* `rows` are the thread's own, or -1. */
DEVICE void store_sums(sps_tile_kind kind, writer out, const int *rows, int left, bool relu, float *sums) {
    EACH_OWN_QUAD (kind, i, group)
        if (rows[i] >= 0 && left + own_channel(kind, group) < 4 * out.quads)
            store_quad(out, rows[i], left + own_channel(kind, group), rectified(own_quad(kind, sums, i, group), relu));
}

/* A pointwise layer straight from the sums, which lie in the registers just as tensor cores take their rows. */
DEVICE void project_sums(const sps_job *job, sps_tile_kind kind, writer out, const int *rows, float *sums) {
    const sps_tile_kind result = {kind.arithmetic, 32};
    const sps_device_layer *layer = &job->projection;
    for (int left = 0; left < 4 * out.quads; left += result.columns) {
        float projected[SPS_TILE_ROWS / 4];
        start_sums(result, layer->bias + left, projected);
        EACH_GROUP (kind, group) {
            const quad upper = rectified(own_quad(kind, sums, 0, group), job->layer.relu),
                       lower = rectified(own_quad(kind, sums, 1, group), job->layer.relu);
            EACH_OF_FOUR (eighth) {
                const ptrdiff_t channel = left + channel_of_line(kind, 8 * eighth + LANE / 4);
                const quad weights =
                    quad_at((const float *)layer->weights + channel * layer->depth * 4, own_channel(kind, group));
                UNROLLED
                for (int k = 0; k < 4; k += 2) {
                    const uint32_t a[4] = {sps_bits_of(upper.floats[k]), sps_bits_of(lower.floats[k]),
                                           sps_bits_of(upper.floats[k + 1]), sps_bits_of(lower.floats[k + 1])};
                    const uint32_t b[2] = {sps_bits_of(weights.floats[k]), sps_bits_of(weights.floats[k + 1])};
                    multiply_in_warp(false, a, b, own_sum(result, projected, 0, eighth / 2, eighth % 2 * 2));
                }
            }
        }
        store_sums(result, out, rows, left, layer->relu, projected);
    }
}

DEVICE void multiply_tile(const sps_job *job, sps_tile_kind kind, staging staged, tile at, bool *has_waited) {
    const int quads = source_value(job)->width / 4, depth = THREAD % QUADS;
    const writer out = writer_of(job);
    const quad *weights = (const quad *)job->layer.weights +
                          (ptrdiff_t)(at.left + channel_of_line(kind, THREAD / QUADS)) * job->layer.depth + depth;
    float sums[SPS_TILE_ROWS * SPS_MOST_TILE_COLUMNS / SPS_TILE_THREADS];
    start_sums(kind, job->layer.bias + at.left, sums);
    for (int tap = at.first_tap; tap < at.end_tap; tap += SPS_TAPS_AT_ONCE) {
        const cursor start = {weights + (ptrdiff_t)tap * quads, depth / quads, depth % quads,
                              SPS_MIN(at.end_tap - tap, SPS_TAPS_AT_ONCE), quads};
        find_sources(job, staged, at, tap, start.taps);
        if (!*has_waited)
            await_earlier_kernel();
        *has_waited = true;
        __syncthreads();
        add_taps(job, kind, staged, start, sums);
    }
    int rows[SPS_TILE_ROWS / 16];
    UNROLLED
    for (int i = 0; i < own_rows(kind); i++)
        rows[i] = own_row(kind, i) < at.count ? at.rows[own_row(kind, i)] : -1;
    if (job->input_count > 1 || job->layer.empty_row) {
        EACH_OWN_QUAD (kind, i, group)
            if (rows[i] >= 0 && at.left + own_channel(kind, group) < job->layer.out)
                set_own_quad(
                    kind, sums, i, group,
                    complete_sums(job, rows[i], at.left + own_channel(kind, group), own_quad(kind, sums, i, group)));
    }
    if (kind.arithmetic == SPS_TENSOR_BF16 && kind.columns == SPS_MOST_TILE_COLUMNS && job->projection.weights)
        project_sums(job, kind, out, rows, sums);
    else
        store_sums(kind, out, rows, at.left, job->layer.relu, sums);
}

DEVICE bool reads_through(const sps_job *job, int row, int tap) {
    if (job->map == SPS_MAP_NEIGHBORS)
        return ((const int(*)[SPS_NEIGHBORS])
                    job->table)[sps_slot_read(tree_of(job), input(job, 0)->nodes, output(job)->nodes, row)][tap] >= 0;
    const sps_cell cell = cell_of(output(job), row);
    return tap == cell.y % job->stencil.upsample * job->stencil.upsample + cell.x % job->stencil.upsample;
}

/* Lists the output rows that some input or output rows give for a tap. No sum depends on their order. */
DEVICE int list_rows(const sps_job *job, int first, int count, int tap, staging staged) {
    __syncthreads();
    if (job->tiling == SPS_OUTPUTS_BY_TAP) {
        if (THREAD == 0)
            *staged.listed = 0;
        __syncthreads();
        for (int row = first + THREAD; row < first + count; row += SPS_TILE_THREADS)
            if (reads_through(job, row, tap))
                staged.rows[atomicAdd(staged.listed, 1)] = row;
    } else if (THREAD < count && job->tiling == SPS_INPUTS_BY_TAP) {
        const int side = job->stencil.upsample;
        const sps_cell cell = cell_of(input(job, 0), first + THREAD);
        staged.rows[THREAD] =
            sps_sites_rank(&output(job)->sites, cell.y * side + tap / side, cell.x * side + tap % side);
    } else if (THREAD < count) {
        staged.rows[THREAD] = first + THREAD;
    }
    __syncthreads();
    return job->tiling == SPS_OUTPUTS_BY_TAP ? *staged.listed : count;
}

DEVICE void multiply(const sps_job *job, sps_tile_kind kind) {
    staging staged;
    staged.stages = (line *)block_memory();
    staged.rows = (int *)(staged.stages + (ptrdiff_t)SPS_STAGES * (SPS_TILE_ROWS + kind.columns));
    staged.listed = staged.rows + SPS_SORTED_ROWS;
    staged.sources = (const quad **)(staged.listed + 2);
    bool has_waited = !job->starts_early;
    if (has_waited)
        await_earlier_kernel();
    const int rows = sps_row_total(job->tiling == SPS_INPUTS_BY_TAP ? input(job, 0) : output(job));
    const int slice = job->tiling == SPS_OUTPUTS_BY_TAP ? SPS_SORTED_ROWS : SPS_TILE_ROWS;
    const int turns = job->tiling == SPS_ALL_TAPS ? 1 : job->taps, across = SPS_CEIL_DIV(job->layer.out, kind.columns);
    FOR_EACH_IN_BLOCKS (task, SPS_CEIL_DIV(rows, slice) * turns * across) {
        const int first = task / (turns * across) * slice, tap = task / across % turns;
        const int count = list_rows(job, first, SPS_MIN(rows - first, slice), tap, staged);
        for (int done = 0; done < count; done += SPS_TILE_ROWS) {
            const tile at = {staged.rows + done,           count - done, tap, tap + job->taps / turns,
                             task % across * kind.columns, first};
            multiply_tile(job, kind, staged, at, &has_waited);
        }
    }
    if (!has_waited && blockIdx.x == 0) /* or the next kernel could overtake the earlier one */
        await_earlier_kernel();
}

#define PRODUCT(arithmetic, columns, blocks)                             \
    ENTRY(multiply_##arithmetic##_##columns, SPS_TILE_THREADS, blocks) { \
        const sps_tile_kind kind = {SPS_##arithmetic, columns};          \
        multiply(&job, kind);                                            \
    }
SPS_PRODUCTS(PRODUCT)
