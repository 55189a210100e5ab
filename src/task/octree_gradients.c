#include "sparsight/octree_gradients.h"

#include <string.h>

#include "geometry/octree/taps.h"
#include "kernels/dispatch.h"
#include "tensor/call.h"

enum { BLOCK = 264, MOST_PARTS = 16, MOST_SUMS = 8 << 20, TAP_GROUPS = 6 };

typedef struct {
    sps_octree_stencil stencil;
    sps_tap_walk walk;
    const sps_kernels *kernels;
    const float *input, *gradient;
    ptrdiff_t in, out, width, tap_size;
    const int32_t *input_rows; /* by rank, if only the occupied nodes' inputs are read */
    int rows, parts, groups;
    float *sums, *scratch, *result;
} gradient_job;

static sps_status begin(sps_call *call, const sps_octree *tree, const sps_octree_window *window, bool is_mean,
                        const sps_tensor *gradient, gradient_job *job) {
    const bool is_global = is_mean && window->stride == 0;
    bool is_valid = window->stride == 1 || window->stride == 2;
    for (int axis = 0; axis < 3; axis++)
        is_valid &= window->kernel[axis] >= 1 && window->kernel[axis] <= 3;
    if (!is_valid && !is_global)
        return sps_invalid(call->err, "expected a kernel with sides of 1 to 3, and a stride of 1 or 2");
    SPS_TRY(sps_octree_check_depth(tree, window->nodes.depth, !is_global, call->err));
    const bool halves = window->stride == 2;
    const sps_nodes out = {window->nodes.depth - halves, window->nodes.occupied || (halves && is_mean)};
    if (!is_global)
        job->stencil = sps_octree_stencil_of(window->kernel, window->stride, false);
    job->walk = (sps_tap_walk){tree, &job->stencil, window->nodes, out, -1};
    job->rows = is_global ? tree->info.samples : sps_octree_count(tree, out);
    call->dims = SPS_DIMS({"inputs", sps_octree_count(tree, window->nodes)}, {"outputs", job->rows});
    SPS_TRY(sps_take(call, "gradient", gradient, "outputs, out", SPS_F32, &job->gradient));
    job->out = gradient->shape.dims[1];
    return SPS_OK;
}

static void add_block(const gradient_job *job, int first, int count, int group, float *padded, float *sums) {
    const float *a[SPS_NEIGHBORS][BLOCK], *b[SPS_NEIGHBORS][BLOCK];
    int counts[SPS_NEIGHBORS] = {0};
    sps_tap_walk walk = job->walk;
    for (ptrdiff_t row = first; row < first + count; row++, padded += job->width) {
        memcpy(padded, job->gradient + row * job->out, (size_t)job->out * sizeof *padded);
        for (sps_taps taps = sps_tap_walk_to(&walk, (int)row); taps.present; taps.present &= taps.present - 1) {
            const int cell = __builtin_ctzll(taps.present), tap = taps.of_cell[cell], from = walk.cells[cell];
            a[tap][counts[tap]] = job->input + (job->input_rows ? job->input_rows[from] : from) * job->in;
            b[tap][counts[tap]++] = padded;
        }
    }
    for (int tap = group; tap < job->stencil.taps; tap += job->groups)
        job->kernels->outer_products(a[tap], b[tap], counts[tap], (int)job->in, sums + tap * job->tap_size,
                                     (int)job->width);
}

/* The parts depend on the layer alone, so the sums do not depend on the thread count. */
static void add_part(void *context, int64_t task, int worker) {
    const gradient_job *job = context;
    const int part = (int)task / job->groups, end = (int)sps_share_start(job->rows, part + 1, job->parts);
    for (int first = (int)sps_share_start(job->rows, part, job->parts); first < end; first += BLOCK)
        add_block(job, first, SPS_MIN(end - first, BLOCK), (int)task % job->groups,
                  job->scratch + job->width * worker * BLOCK, job->sums + job->tap_size * part * job->stencil.taps);
}

static bool is_zero_where_empty(const gradient_job *job, const sps_level *level) {
    int has_value = 0;
    for (ptrdiff_t node = 0; node < level->nodes && !has_value; node++)
        for (ptrdiff_t c = 0; c < job->in; c++)
            has_value |= (level->children[node] < 0) & (job->input[node * job->in + c] != 0);
    return !has_value;
}

static sps_status weigh(sps_call *call, const sps_octree *tree, const sps_octree_window *window,
                        const sps_tensor *input, const sps_tensor *gradient) {
    gradient_job job = {0};
    const sps_isa *isa = NULL;
    SPS_TRY(sps_isa_choose(NULL, &isa, call->err));
    SPS_TRY(begin(call, tree, window, false, gradient, &job));
    SPS_TRY(sps_take(call, "input", input, "inputs, in", SPS_F32, &job.input));
    job.kernels = isa->floats;
    job.in = input->shape.dims[1];
    SPS_TRY(sps_give(call, SPS_F32, SPS_SHAPE(job.stencil.taps, job.in, job.out), &job.result));
    job.width = SPS_ROUND_UP(job.out, job.kernels->lanes);
    job.tap_size = SPS_ROUND_UP(job.in, 4) * job.width;
    const ptrdiff_t size = job.tap_size * job.stencil.taps;
    job.parts = (int)SPS_MAX(SPS_MIN(SPS_MIN(job.rows / (8 * BLOCK), MOST_SUMS / (size + 1)), MOST_PARTS), 1);
    job.groups = job.parts < MOST_PARTS / 2 && job.tap_size >= 1024 ? TAP_GROUPS : 1;
    const sps_level *level = &tree->levels[window->nodes.depth];
    if (!window->nodes.occupied && is_zero_where_empty(&job, level)) {
        job.walk.in.occupied = true;
        job.input_rows = level->node_of;
    }
    SPS_TRY(SPS_NEW(&call->arena, job.sums, job.parts * size, call->err));
    SPS_TRY(SPS_NEW(&call->arena, job.scratch, job.width * call->threads * BLOCK, call->err));
    sps_parallel_for(call->threads, (int64_t)job.parts * job.groups, add_part, &job);
    for (ptrdiff_t part = 1; part < job.parts; part++)
        for (ptrdiff_t i = 0; i < size; i++)
            job.sums[i] += job.sums[part * size + i];
    for (ptrdiff_t line = 0; line < job.stencil.taps * job.in; line++)
        memcpy(job.result + line * job.out, job.sums + line / job.in * job.tap_size + line % job.in * job.width,
               (size_t)job.out * sizeof *job.result);
    return SPS_OK;
}

sps_status sps_octree_weight_gradient(const sps_octree *tree, const sps_octree_window *window, const sps_tensor *input,
                                      const sps_tensor *gradient, int threads, sps_arrays *results, sps_error *err) {
    SPS_CALL(threads, results, err, weigh(call, tree, window, input, gradient));
}

static void add_share(const gradient_job *job, ptrdiff_t output, int count, ptrdiff_t input) {
    for (ptrdiff_t c = 0; c < job->out; c++)
        job->result[input * job->out + c] += job->gradient[output * job->out + c] / (float)count;
}

/* Samples share no rows. */
static void share_out(void *context, int64_t number, int worker) {
    (void)worker;
    const gradient_job *job = context;
    sps_tap_walk walk = job->walk;
    const int sample = (int)number, first = sps_sample_start(walk.tree, walk.in, sample),
              end = sps_sample_start(walk.tree, walk.in, sample + 1);
    memset(job->result + first * job->out, 0, (size_t)((end - first) * job->out) * sizeof *job->result);
    if (job->stencil.taps == 0) {
        for (int row = first; row < end; row++)
            add_share(job, sample, end - first, row);
        return;
    }
    for (int row = sps_sample_start(walk.tree, walk.out, sample);
         row < sps_sample_start(walk.tree, walk.out, sample + 1); row++) {
        const uint64_t present = sps_tap_walk_to(&walk, row).present;
        for (uint64_t left = present; left; left &= left - 1)
            add_share(job, row, sps_popcount(present), walk.cells[__builtin_ctzll(left)]);
    }
}

static sps_status average(sps_call *call, const sps_octree *tree, const sps_octree_window *window,
                          const sps_tensor *gradient) {
    gradient_job job = {0};
    SPS_TRY(begin(call, tree, window, true, gradient, &job));
    SPS_TRY(sps_give(call, SPS_F32, SPS_SHAPE(sps_octree_count(tree, window->nodes), job.out), &job.result));
    sps_parallel_for(call->threads, tree->info.samples, share_out, &job);
    return SPS_OK;
}

sps_status sps_octree_mean_gradient(const sps_octree *tree, const sps_octree_window *window, const sps_tensor *gradient,
                                    int threads, sps_arrays *results, sps_error *err) {
    SPS_CALL(threads, results, err, average(call, tree, window, gradient));
}
