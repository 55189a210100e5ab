/* Every convolution and dense layer: a product whose input rows are gathered. Only rows that are stored make tiles. A
 * tile's depth runs through all its taps, and comes into shared memory in chunks, some stages ahead of their use. */
#include "cuda/kernels/maps.h"

enum {
    QUADS = SPS_CHUNK_BYTES / sizeof(quad),
    STEPS = QUADS / 2,                        /* of a chunk; a tensor core takes two quads of bf16 */
    LINES_AT_ONCE = SPS_TILE_THREADS / QUADS, /* that the block copies in a step */
};

/* A line's quads are shuffled by its number, so that eight lines' quads of one depth lie in different banks. */
typedef quad line[QUADS];

DEVICE quad *quad_in(line *lines, int number, int depth) {
    return &lines[number][depth ^ number % QUADS];
}

/* Known when compiling. */
typedef struct {
    bool in_bf16;
    int columns;
} variant;

typedef struct {
    line *stages; /* each has the tile's input rows, and then the weights of its columns */
    int *rows;
    const quad *(*sources)[SPS_TILE]; /* by tap */
} staging;

/* Four warps have half the rows and half the columns each. Both precisions spread the sums as tensor cores do:
 * sums[i][j][k] is that of the lines `row + 16 i + LANE / 4 + k / 2 * 8` and `column + 8 j + LANE % 4 * 2 + k % 2`. */
typedef struct {
    float sums[2][4][4];
    int row, column;
} share;

/* Weights are staged in such an order that a thread's sums for two values of j are four channels in a row. */
DEVICE int channel_of_line(int number) {
    return number / 16 * 16 + number % 8 / 2 * 4 + number % 16 / 8 * 2 + number % 2;
}

/* What a thread copies next. */
typedef struct {
    const quad *weights;
    int tap, within; /* the quad of the tap's row */
    int taps, quads;
} cursor;

DEVICE void advance(cursor *next, int quads) {
    for (next->within += quads; next->within >= next->quads; next->within -= next->quads)
        next->tap++;
    next->weights += quads;
}

DEVICE void copy_step(const sps_job *job, variant kind, const cursor *next, const quad *source, line *stage, int step) {
    const int number = THREAD / QUADS + step * LINES_AT_ONCE;
    start_copy(quad_in(stage, number, THREAD % QUADS), source ? source + next->within : next->weights, source != NULL,
               SPS_TUNE_CA);
    if (step * LINES_AT_ONCE < kind.columns)
        start_copy(quad_in(stage, SPS_TILE + number, THREAD % QUADS),
                   next->weights + (ptrdiff_t)step * LINES_AT_ONCE * job->layer.depth, next->tap < next->taps, false);
}

DEVICE void add_floats(variant kind, line *stage, int depth, share *own) {
    quad in[4];
    EACH_OF_FOUR (i)
        in[i] = *quad_in(stage, own->row + LANE / 4 + 8 * i, depth);
    UNROLLED
    for (int j = 0; j < kind.columns / 8; j++) {
        const quad weights = *quad_in(stage, SPS_TILE + own->column + LANE % 4 * 2 + j / 2 * 8 + j % 2, depth);
        UNROLLED
        for (int at = 0; at < 16; at++) {
            const int i = at % 4, k = at / 4;
            float *sum = &own->sums[i / 2][j / 2][i % 2 * 2 + j % 2];
            *sum = fmaf(in[i].floats[k], weights.floats[k], *sum);
        }
    }
}

typedef struct {
    uint32_t in[2][4], weights[2][4];
} fragments;

DEVICE fragments load_fragments(variant kind, line *stage, int depth, const share *own) {
    fragments loaded;
    UNROLLED
    for (int i = 0; i < 2; i++) {
        load_in_warp(quad_in(stage, own->row + 16 * i + LANE % 16, depth + LANE / 16), loaded.in[i]);
        if (32 * i < kind.columns)
            load_in_warp(
                quad_in(stage, SPS_TILE + own->column + 16 * i + LANE / 16 * 8 + LANE % 8, depth + LANE / 8 % 2),
                loaded.weights[i]);
    }
    return loaded;
}

DEVICE void add_bf16(variant kind, const fragments *loaded, share *own) {
    UNROLLED
    for (ptrdiff_t at = 0; at < kind.columns / 8; at++)
        multiply_in_warp(loaded->in[at % 2], loaded->weights[at / 4] + at / 2 % 2 * 2, own->sums[at % 2][at / 2]);
}

/* Copies one chunk and multiplies another, in turns, so that each hides the other's delays. */
DEVICE void pass_chunk(const sps_job *job, variant kind, staging staged, cursor *next, line *filled, line *used,
                       share *own) {
    const quad *sources[STEPS];
    fragments loaded[2];
    if (used && kind.in_bf16)
        loaded[0] = load_fragments(kind, used, 0, own);
    UNROLLED
    for (int step = 0; step < STEPS; step++)
        sources[step] =
            filled && next->tap < next->taps ? staged.sources[next->tap][THREAD / QUADS + step * LINES_AT_ONCE] : NULL;
    UNROLLED
    for (int step = 0; step < STEPS; step++) {
        if (used && kind.in_bf16 && step + 1 < STEPS)
            loaded[(step + 1) % 2] = load_fragments(kind, used, 2 * step + 2, own);
        if (filled)
            copy_step(job, kind, next, sources[step], filled, step);
        if (used && kind.in_bf16) {
            add_bf16(kind, &loaded[step % 2], own);
        } else if (used) {
            add_floats(kind, used, 2 * step, own);
            add_floats(kind, used, 2 * step + 1, own);
        }
    }
    close_copies();
    advance(next, QUADS);
}

DEVICE line *stage_of(variant kind, staging staged, int chunk) {
    line *stage = staged.stages + (ptrdiff_t)((unsigned)chunk % SPS_STAGES) * (SPS_TILE + kind.columns);
    ASSUME(stage != NULL);
    return stage;
}

DEVICE void add_taps(const sps_job *job, variant kind, staging staged, cursor next, share *own) {
    const int chunks = SPS_CEIL_DIV(next.taps * next.quads, QUADS), ahead = SPS_STAGES - 1;
    advance(&next, THREAD % QUADS);
    for (int chunk = 0; chunk < ahead; chunk++) {
        if (chunk < chunks)
            pass_chunk(job, kind, staged, &next, stage_of(kind, staged, chunk), NULL, own);
        else
            close_copies();
    }
    for (int chunk = 0; chunk < chunks; chunk++) {
        await_copies(SPS_STAGES - 2);
        __syncthreads();
        if (chunk + ahead < chunks)
            pass_chunk(job, kind, staged, &next, stage_of(kind, staged, chunk + ahead), stage_of(kind, staged, chunk),
                       own);
        else
            pass_chunk(job, kind, staged, &next, NULL, stage_of(kind, staged, chunk), own);
    }
    __syncthreads();
}

/* Some output rows, some of their taps, and the first of their columns. */
typedef struct {
    const int *rows;
    int count, first_tap, end_tap, left;
} tile;

DEVICE void multiply_tile(const sps_job *job, variant kind, staging staged, tile at, bool *has_waited) {
    const int warp = THREAD / SPS_WARP, quads = source_value(job)->width / 4;
    share own = {{{{0}}}, warp / 2 * (SPS_TILE / 2), warp % 2 * (kind.columns / 2)};
    const int channel = at.left + own.column + LANE % 4 * 4;
    UNROLLED
    for (int j = 0; j < kind.columns / 16; j++)
        EACH_OF_FOUR (k)
            own.sums[0][j][k] = own.sums[1][j][k] = job->layer.bias[channel + j / 2 * 16 + j % 2 * 2 + k % 2];
    const writer out = writer_of(job);
    const quad *weights =
        (const quad *)job->layer.weights + (ptrdiff_t)(at.left + channel_of_line(THREAD / QUADS)) * job->layer.depth;
    for (int tap = at.first_tap; tap < at.end_tap; tap += SPS_TAPS_AT_ONCE) {
        const cursor start = {weights + (ptrdiff_t)tap * quads, 0, 0, SPS_MIN(at.end_tap - tap, SPS_TAPS_AT_ONCE),
                              quads};
        const int number = THREAD % SPS_TILE;
        for (int i = THREAD / SPS_TILE; i < start.taps; i += SPS_TILE_THREADS / SPS_TILE)
            staged.sources[i][number] =
                number < at.count ? (const quad *)source_of(job, at.rows[number], tap + i) : NULL;
        if (!*has_waited)
            await_earlier_kernel();
        *has_waited = true;
        __syncthreads();
        add_taps(job, kind, staged, start, &own);
    }
    EACH_OF_FOUR (i) {
        const int number = own.row + LANE / 4 + 8 * i;
        UNROLLED
        for (int j = 0; j < kind.columns / 16; j += 2) {
            const float *low = own.sums[i / 2][j] + (ptrdiff_t)i % 2 * 2,
                        *high = own.sums[i / 2][j + 1] + (ptrdiff_t)i % 2 * 2;
            const quad sums = {{low[0], low[1], high[0], high[1]}};
            if (number < at.count && channel + 8 * j < 4 * out.quads)
                store_quad(out, at.rows[number], channel + 8 * j,
                           finish_sums(job, at.rows[number], channel + 8 * j, sums));
        }
    }
}

DEVICE bool reads_through(const sps_job *job, int row, int tap) {
    if (job->map == SPS_MAP_NEIGHBORS)
        return ((const int(*)[SPS_NEIGHBORS])
                    job->table)[sps_slot_read(tree_of(job), input(job, 0)->nodes, output(job)->nodes, row)][tap] >= 0;
    const sps_cell cell = cell_of(output(job), row);
    return tap == cell.y % job->stencil.upsample * job->stencil.upsample + cell.x % job->stencil.upsample;
}

/* Lists the output rows that some input or output rows give for a tap. No sum depends on its row's place in the list.
 */
DEVICE int list_rows(const sps_job *job, int first, int count, int tap, int *rows) {
    __shared__ int listed;
    __syncthreads();
    if (job->tiling == SPS_OUTPUTS_BY_TAP) {
        if (THREAD == 0)
            listed = 0;
        __syncthreads();
        for (int row = first + THREAD; row < first + count; row += SPS_TILE_THREADS)
            if (reads_through(job, row, tap))
                rows[atomicAdd(&listed, 1)] = row;
    } else if (THREAD < count && job->tiling == SPS_INPUTS_BY_TAP) {
        const int side = job->stencil.upsample;
        const sps_cell cell = cell_of(input(job, 0), first + THREAD);
        rows[THREAD] = sps_sites_rank(&output(job)->sites, cell.y * side + tap / side, cell.x * side + tap % side);
    } else if (THREAD < count) {
        rows[THREAD] = first + THREAD;
    }
    __syncthreads();
    return job->tiling == SPS_OUTPUTS_BY_TAP ? listed : count;
}

DEVICE void multiply(const sps_job *job, bool in_bf16, int columns) {
    const variant kind = {in_bf16, columns};
    staging staged;
    staged.stages = (line *)block_memory();
    staged.rows = (int *)(staged.stages + (ptrdiff_t)SPS_STAGES * (SPS_TILE + columns));
    staged.sources = (const quad *(*)[SPS_TILE])(staged.rows + SPS_SORTED_ROWS);
    bool has_waited = !job->starts_early;
    if (has_waited)
        await_earlier_kernel();
    const int rows = sps_row_total(job->tiling == SPS_INPUTS_BY_TAP ? input(job, 0) : output(job));
    const int slice = job->tiling == SPS_OUTPUTS_BY_TAP ? SPS_SORTED_ROWS : SPS_TILE;
    const int turns = job->tiling == SPS_ALL_TAPS ? 1 : job->taps, across = SPS_CEIL_DIV(job->layer.out, columns);
    FOR_EACH_IN_BLOCKS (task, SPS_CEIL_DIV(rows, slice) * turns * across) {
        const int first = task / (turns * across) * slice, tap = task / across % turns;
        const int count = list_rows(job, first, SPS_MIN(rows - first, slice), tap, staged.rows);
        for (int done = 0; done < count; done += SPS_TILE) {
            const tile at = {staged.rows + done, count - done, tap, tap + job->taps / turns, task % across * columns};
            multiply_tile(job, kind, staged, at, &has_waited);
        }
    }
    if (!has_waited && (blockIdx.x == 0 || job->tune & 1)) /* or the next kernel could overtake the earlier one */
        await_earlier_kernel();
}

ENTRY(multiply_floats, SPS_TILE_THREADS, 2) {
    multiply(&job, false, SPS_TILE);
}

ENTRY(multiply_thin_floats, SPS_TILE_THREADS, 3) {
    multiply(&job, false, SPS_TILE / 2);
}

ENTRY(multiply_bf16, SPS_TILE_THREADS, 3) {
    multiply(&job, true, SPS_TILE);
}

ENTRY(multiply_thin_bf16, SPS_TILE_THREADS, 4) {
    multiply(&job, true, SPS_TILE / 2);
}
