#include "ops/drivers/winograd.h"

#include "ops/formats.h"

/* A transformed tile has IN lines of IN + 1 slots. Each product reads one slot and writes the one before it, whose
 * input is spent. That halves the memory that must stay in cache, and leaves the lines independent. */
enum { IN = SPS_TILE_IN, OUT = SPS_TILE_OUT, TILE_SLOTS = IN * (IN + 1) };

enum {
    HEAVY_POSITION = 256 * 256, /* weights; from here on a layer's no longer stay in any cache */
    OWN_BATCH = 48,
    SHARED_BATCH = 192,
    SMALLEST_BATCH = 6,
    WEIGHT_CHUNK = 1024,
};

typedef struct {
    const sps_winograd_plan *plan;
    const sps_value *in, *out;
    const sps_run *run;
    const sps_cell *corners;
    int count;
    float *transformed;
    int parts; /* into which the tiles are cut for each line of positions */
} tile_batch;

static ptrdiff_t tile_size(const sps_winograd_plan *plan) {
    return (ptrdiff_t)TILE_SLOTS * plan->slot + SPS_ROW_ALIGN; /* an odd number of cache lines */
}

static size_t batch_bytes(const sps_winograd_plan *plan) {
    return (size_t)(plan->batch * tile_size(plan)) * sizeof(float);
}

static size_t discard_bytes(const sps_winograd_plan *plan) {
    return (size_t)plan->slot * sizeof(float);
}

typedef struct {
    const sps_kernels *kernels;
    const sps_packed_linear *taps;
    float *positions;
} weight_job;

static void transform_weights(void *context, int64_t chunk, int worker) {
    (void)worker;
    const weight_job *job = context;
    const ptrdiff_t first = chunk * WEIGHT_CHUNK, size = job->taps->tap_size;
    job->kernels->winograd_weights(job->taps->first.data + first, job->positions + first, size,
                                   SPS_MIN(size - first, WEIGHT_CHUNK));
}

static sps_status pack_positions(const sps_linear *linear, const sps_planner *planner, sps_packed_linear *layer,
                                 sps_error *err) {
    sps_arena temporary = {0};
    sps_planner briefly = *planner;
    briefly.arena = &temporary;
    weight_job job = {planner->kernels, layer, NULL};
    sps_status status = sps_linear_pack(linear, &briefly, layer, err);
    if (status == SPS_OK)
        status = SPS_RESERVE(planner->arena, job.positions, layer->tap_size * IN * IN, err);
    if (status == SPS_OK)
        sps_parallel_for(planner->threads, SPS_CEIL_DIV(layer->tap_size, WEIGHT_CHUNK), transform_weights, &job);
    sps_arena_free(&temporary);
    layer->first.data = job.positions;
    layer->taps = IN * IN;
    return status;
}

sps_status sps_winograd_prepare(sps_winograd_plan *plan, const sps_linear *linear, sps_step *step,
                                const sps_planner *planner, sps_error *err) {
    SPS_TRY(sps_pack_in_format(linear, pack_positions, sps_format_for_winograd(linear, planner), planner, &plan->layer,
                               err));
    step->format = sps_format_of(&plan->layer);
    plan->slot = sps_row_width(SPS_MAX(linear->in, linear->out)) + SPS_ROW_ALIGN; /* no power of two, for the cache */
    plan->by_position = sps_row_width(linear->in) * sps_row_width(linear->out) >= HEAVY_POSITION;
    plan->batch = plan->by_position ? SHARED_BATCH : OWN_BATCH;
    const sps_value_type type = step->node->type;
    const size_t corners = (size_t)SPS_CEIL_DIV(type.height, OUT) * (size_t)SPS_CEIL_DIV(type.width, OUT);
    step->shared_scratch = (plan->by_position ? batch_bytes(plan) : 0) + corners * sizeof(sps_cell);
    step->worker_scratch = discard_bytes(plan) + (plan->by_position ? 0 : batch_bytes(plan));
    return SPS_OK;
}

static sps_tile tile_at(const tile_batch *batch, int64_t tile, int first_slot) {
    const ptrdiff_t slot = batch->plan->slot;
    return (sps_tile){batch->transformed + tile * tile_size(batch->plan) + first_slot * slot, (IN + 1) * slot, slot};
}

/* The rows of `count` cells from (y, x) rightwards. A cell outside the grid gets `outside`, and so does an absent one
 * if there is no background. */
static inline void find_rows(const sps_value *grid, const sps_background *background, int y, int x, int count,
                             const float *outside, const float **rows) {
    const sps_sites *sites = &grid->sites;
    const int end = y >= 0 && y < sites->height ? SPS_MIN(count, sites->width - x) : 0;
    int i = 0;
    for (; i < SPS_MIN(-x, end); i++)
        rows[i] = outside;
    const float *next = i < end ? sps_value_row(grid, sps_sites_rank(sites, y, x + i)) : NULL;
    for (; i < end; i++) {
        const bool present = sps_sites_has(sites, y, x + i);
        const float *absent = background ? sps_background_row(background, y, x + i) : outside;
        rows[i] = present ? next : absent;
        next += present ? grid->width : 0;
    }
    for (; i < count; i++)
        rows[i] = outside;
}

static void transform_inputs(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const tile_batch *batch = context;
    for (int64_t tile = first; tile < first + count; tile++) {
        const sps_cell corner = batch->corners[tile];
        const float *cells[IN][IN];
        for (int i = 0; i < IN; i++)
            find_rows(batch->in, batch->in->background, corner.y - 1 + i, corner.x - 1, IN, batch->run->zeros,
                      cells[i]);
        batch->run->kernels->winograd_input((const float **)cells, tile_at(batch, tile, 1), batch->in->width);
    }
}

static void multiply_line(void *context, int64_t task, int worker) {
    (void)worker;
    const tile_batch *batch = context;
    const int line = (int)task / batch->parts, part = (int)task % batch->parts;
    const int64_t first = sps_share_start(batch->count, part, batch->parts);
    const sps_narrow_kernels *narrow = batch->plan->layer.narrow;
    float *rows[SHARED_BATCH];
    sps_product product = {.in = (const float *const *)rows, .out = rows};
    product.rows = (int)(sps_share_start(batch->count, part + 1, batch->parts) - first);
    for (int i = 0; i < product.rows; i++)
        rows[i] = tile_at(batch, first + i, line * (IN + 1)).data;
    for (int j = 0; j < IN; j++) {
        product.out_offset = product.in_offset;
        product.in_offset += batch->plan->slot;
        product.weights = sps_packed_tap(&batch->plan->layer, line * IN + j);
        (narrow ? narrow->multiply : batch->run->kernels->multiply)(&product);
    }
}

static void transform_outputs(void *context, int64_t first, int count, int worker) {
    const tile_batch *batch = context;
    const sps_packed_linear *layer = &batch->plan->layer;
    const float *discard = batch->run->worker_scratch[worker];
    for (int64_t tile = first; tile < first + count; tile++) {
        const sps_cell corner = batch->corners[tile];
        const float *cells[OUT][OUT];
        for (int i = 0; i < OUT; i++)
            find_rows(batch->out, NULL, corner.y + i, corner.x, OUT, discard, cells[i]);
        batch->run->kernels->winograd_output(tile_at(batch, tile, 0), layer->bias, layer->relu, (float *const *)cells,
                                             batch->out->width);
    }
}

/* Light weights: one thread takes some tiles through all three phases, within its own cache. */
static void run_own_tiles(void *context, int64_t first, int count, int worker) {
    tile_batch batch = *(const tile_batch *)context;
    batch.corners += first;
    batch.count = count;
    batch.transformed = (void *)((char *)batch.run->worker_scratch[worker] + discard_bytes(batch.plan));
    transform_inputs(&batch, 0, count, worker);
    for (int line = 0; line < IN; line++)
        multiply_line(&batch, line, worker);
    transform_outputs(&batch, 0, count, worker);
}

/* Heavy weights: all threads work on the same tiles, so that each weight is fetched from memory once. */
static void run_shared_tiles(void *context, int64_t first, int count, int worker) {
    (void)worker;
    tile_batch batch = *(const tile_batch *)context;
    const int threads = batch.run->threads;
    batch.corners += first;
    batch.count = count;
    batch.transformed = batch.run->shared_scratch;
    batch.parts = SPS_MIN(SPS_CEIL_DIV(threads, IN), SPS_CEIL_DIV(count, SMALLEST_BATCH));
    sps_parallel_blocks(threads, count, 1, SMALLEST_BATCH, transform_inputs, &batch);
    sps_parallel_for(threads, (int64_t)IN * batch.parts, multiply_line, &batch);
    sps_parallel_blocks(threads, count, 1, SMALLEST_BATCH, transform_outputs, &batch);
}

void sps_winograd_run(const sps_winograd_plan *plan, const sps_value *in, const sps_value *out, const sps_run *run) {
    sps_cell *corners = (void *)((char *)run->shared_scratch + (plan->by_position ? batch_bytes(plan) : 0));
    const int count = sps_sites_cover(&out->sites, OUT, corners);
    tile_batch all = {plan, in, out, run, corners, .parts = 1};
    if (plan->by_position)
        sps_parallel_blocks(1, count, 1, plan->batch, run_shared_tiles, &all);
    else
        sps_parallel_blocks(run->threads, count, SMALLEST_BATCH, plan->batch, run_own_tiles, &all);
}
