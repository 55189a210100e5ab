#include "ops/drivers/pairs.h"

#include <string.h>

#include "base/parallel.h"

enum {
    ROWS_PER_TAP = 192, /* enough to repay fetching a tap's weights */
    LARGEST_BLOCK = 2048,
    SMALLEST_BLOCK = 24,
    PROJECTED_ROWS = 192,
};

typedef struct {
    const sps_pair_plan *plan;
    sps_pair_lister *list;
    const void *map;
    const sps_value *addend, *out;
    const sps_run *run;
} pair_job;

static int block_rows(const sps_pair_plan *plan) {
    if (plan->block_rows)
        return plan->block_rows;
    return plan->one_tap_each ? SPS_MIN(ROWS_PER_TAP * plan->layer.taps, LARGEST_BLOCK) : ROWS_PER_TAP;
}

static size_t hidden_size(const sps_pair_plan *plan) {
    return plan->projection.taps ? (size_t)PROJECTED_ROWS * (size_t)plan->layer.first.width * sizeof(float) : 0;
}

static size_t staged_size(const sps_pair_plan *plan) {
    return (size_t)block_rows(plan) * (size_t)plan->staged_width * sizeof(float);
}

size_t sps_pairs_scratch_size(const sps_pair_plan *plan) {
    const size_t rows = (size_t)block_rows(plan), taps = (size_t)plan->layer.taps;
    return hidden_size(plan) + staged_size(plan) + 2 * taps * rows * sizeof(float *) + rows * sizeof(sps_cell) +
           taps * sizeof(int);
}

static sps_pairs empty_pairs(const sps_pair_plan *plan, void *scratch) {
    sps_pairs pairs = {.staged = (void *)((char *)scratch + hidden_size(plan)), .capacity = block_rows(plan)};
    pairs.in = (void *)((char *)pairs.staged + staged_size(plan));
    pairs.out = (void *)(pairs.in + plan->layer.taps * pairs.capacity);
    pairs.cells = (void *)(pairs.out + plan->layer.taps * pairs.capacity);
    pairs.counts = (void *)(pairs.cells + pairs.capacity);
    memset(pairs.counts, 0, (size_t)plan->layer.taps * sizeof *pairs.counts);
    return pairs;
}

void sps_pairs_add_staged(const sps_pairs *pairs, int width, const sps_value *out, int first, int count) {
    for (ptrdiff_t i = 0; i < count; i++) {
        pairs->in[i] = pairs->staged + i * width;
        pairs->out[i] = sps_value_row(out, first + i);
    }
    pairs->counts[0] = count;
}

static sps_product tap_product(const sps_packed_linear *layer, const sps_pairs *pairs, int tap) {
    const ptrdiff_t first = tap * pairs->capacity;
    return sps_layer_product(layer, tap, pairs->in + first, pairs->out + first, pairs->counts[tap]);
}

static void multiply(const pair_job *job, sps_product product) {
    const sps_narrow_kernels *narrow = job->plan->layer.narrow;
    if (!job->plan->narrow_width)
        return (narrow ? narrow->multiply_sparse : job->run->kernels->multiply_sparse)(&product);
    product.weights.depth = sps_word_count(narrow->format, product.weights.depth);
    narrow->multiply_words(&product);
}

static void sum_taps(const pair_job *job, const sps_pairs *pairs, int64_t first, int count) {
    const sps_packed_linear *layer = &job->plan->layer;
    const sps_kernels *kernels = job->run->kernels;
    const int width = job->out->width;
    for (int64_t row = first; row < first + count; row++) {
        const float *start[] = {layer->bias, job->addend ? sps_value_row(job->addend, row) : NULL};
        kernels->sum(start, job->addend ? 2 : 1, sps_value_row(job->out, row), width);
    }
    for (const sps_packed_linear *part = layer; part; part = part->next) {
        for (int tap = 0; tap < layer->taps; tap++) {
            sps_product product = tap_product(part, pairs, tap);
            product.accumulate = true;
            product.relu = false;
            multiply(job, product);
        }
    }
    if (layer->relu)
        kernels->relu(sps_value_row(job->out, first), sps_value_row(job->out, first), (ptrdiff_t)count * width);
}

static void multiply_and_project(const pair_job *job, const sps_product *whole, float *scratch) {
    float *hidden[PROJECTED_ROWS];
    for (ptrdiff_t row = 0; row < SPS_MIN(whole->rows, PROJECTED_ROWS); row++)
        hidden[row] = scratch + row * whole->weights.width;
    const int parts = SPS_CEIL_DIV(whole->rows, PROJECTED_ROWS);
    for (int part = 0; part < parts; part++) {
        const int64_t first = sps_share_start(whole->rows, part, parts);
        sps_product product = *whole;
        product.rows = (int)(sps_share_start(whole->rows, part + 1, parts) - first);
        product.in += first;
        product.out = hidden;
        multiply(job, product);
        product = sps_layer_product(&job->plan->projection, 0, (const float *const *)hidden, whole->out + first,
                                    product.rows);
        job->run->kernels->multiply_sparse(&product);
    }
}

static void run_block(void *context, int64_t first, int count, int worker) {
    const pair_job *job = context;
    const sps_pair_plan *plan = job->plan;
    void *scratch = job->run->worker_scratch[worker];
    const sps_pairs pairs = empty_pairs(plan, scratch);
    job->list(job->map, (int)first, count, &pairs);
    if (!plan->one_tap_each) {
        sum_taps(job, &pairs, first, count);
        return;
    }
    for (int tap = 0; tap < plan->layer.taps; tap++) {
        const sps_product product = tap_product(&plan->layer, &pairs, tap);
        if (plan->projection.taps)
            multiply_and_project(job, &product, scratch);
        else
            multiply(job, product);
    }
}

typedef struct {
    const sps_packed_linear *layer;
    const sps_value *floats, *words;
} narrowing_job;

static void narrow_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const narrowing_job *job = context;
    const float *rows[LARGEST_BLOCK];
    for (int i = 0; i < count; i++)
        rows[i] = sps_value_row(job->floats, first + i);
    job->layer->narrow->narrow(&(sps_product){rows, .rows = count, .weights = job->layer->first},
                               sps_value_row(job->words, first));
}

sps_value sps_pairs_input(const sps_pair_plan *plan, const sps_value *in, const sps_run *run) {
    sps_value words = *in;
    if (plan->narrow_width) {
        words.rows = run->row_scratch;
        words.width = plan->narrow_width;
        sps_parallel_blocks(run->threads, sps_row_total(in), ROWS_PER_TAP, LARGEST_BLOCK, narrow_block,
                            &(narrowing_job){&plan->layer, in, &words});
    }
    return words;
}

void sps_pairs_run(const sps_pair_plan *plan, sps_pair_lister *list, const void *map, const sps_value *addend,
                   const sps_value *out, const sps_run *run) {
    pair_job job = {plan, list, map, addend, out, run};
    sps_parallel_blocks(run->threads, sps_value_count(out), SMALLEST_BLOCK, block_rows(plan), run_block, &job);
}
