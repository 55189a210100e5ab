#include "ops/drivers/gather.h"

#include "base/parallel.h"

enum { BLOCK = 1024 };

static void run_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const sps_gather *gather = context;
    sps_gathered found = {gather->inputs[0], .walk = {gather->run->tree, gather->stencil, gather->inputs[0]->nodes,
                                                      gather->out->nodes, -1}};
    for (int row = (int)first; row < first + count; row++) {
        found.count = 0;
        gather->list(gather, row, &found);
        gather->reduce(gather, row, &found, sps_value_row(gather->out, row));
    }
}

void sps_gather_run(const sps_gather *gather) {
    sps_parallel_blocks(gather->run->threads, gather->out->row_count, BLOCK / 4, BLOCK, run_block, (void *)gather);
}

void sps_list_taps(const sps_gather *gather, int row, sps_gathered *found) {
    (void)gather;
    for (sps_taps taps = sps_tap_walk_to(&found->walk, row); taps.present; taps.present &= taps.present - 1) {
        const int cell = __builtin_ctzll(taps.present);
        sps_gather_add(found, found->walk.cells[cell], taps.of_cell[cell], 1);
    }
}

void sps_list_same_node(const sps_gather *gather, int row, sps_gathered *found) {
    const sps_octree *tree = gather->run->tree;
    sps_gather_add(found, sps_row_of_node(tree, found->in->nodes, sps_node_of_row(tree, gather->out->nodes, row)), 0,
                   1);
}

void sps_reduce_largest(const sps_gather *gather, int row, const sps_gathered *found, float *out) {
    (void)row;
    gather->run->kernels->largest(found->count ? found->rows : &gather->run->zeros, SPS_MAX(found->count, 1), out,
                                  gather->out->width);
}

void sps_reduce_mean(const sps_gather *gather, int row, const sps_gathered *found, float *out) {
    (void)row;
    float total = 1e-12F, shares[SPS_NEIGHBORS]; /* ocnn's guard against a zero */
    for (int i = 0; i < found->count; i++)
        total += found->weights[i];
    for (int i = 0; i < found->count; i++)
        shares[i] = found->weights[i] / total;
    gather->run->kernels->blend(found->rows, shares, found->count, out, gather->out->width);
}
