#include "ops/drivers/patches.h"

#include <string.h>

enum { MOST_CHANNELS = 8, BLOCK = 96, CHUNK = 4 };

typedef struct {
    sps_stencil stencil;
    const sps_value *in, *out;
    int width; /* of a patch */
} patch_map;

bool sps_suits_patches(const sps_node *node) {
    const sps_linear *linear = node->params;
    return node->op == &sps_op_conv2d && linear->groups == 1 && linear->in <= MOST_CHANNELS && linear->taps > 1;
}

sps_status sps_patches_prepare(sps_pair_plan *plan, sps_step *step, const sps_planner *planner, sps_error *err) {
    const sps_linear *given = step->node->params;
    sps_linear flat = {.in_stride = given->out,
                       .out_stride = 1,
                       .groups = 1,
                       .taps = 1,
                       .in = given->taps * given->in,
                       .out = given->out,
                       .affine = given->affine,
                       .relu = given->relu};
    float *weights = NULL;
    SPS_TRY(SPS_NEW(planner->arena, weights, flat.in * flat.out, err));
    flat.weights = weights;
    for (int k = 0; k < flat.in; k++)
        for (int c = 0; c < flat.out; c++)
            *weights++ = given->weights[k / given->in * given->tap_stride + k % given->in * given->in_stride +
                                        c * given->out_stride];
    *plan = (sps_pair_plan){
        .block_rows = BLOCK, .staged_width = sps_row_width(flat.in) + SPS_ROW_ALIGN, .one_tap_each = true};
    SPS_TRY(sps_linear_pack(&flat, planner, &plan->layer, err));
    step->worker_scratch = sps_pairs_scratch_size(plan);
    return SPS_OK;
}

static void copy_clipped(const patch_map *map, int top, int left, float *patch) {
    const int kernel = map->stencil.kernel, channels = map->in->width;
    const int begin = SPS_MAX(left, 0), end = SPS_MIN(left + kernel, map->in->sites.width);
    memset(patch, 0, (size_t)map->width * sizeof *patch);
    for (int y = SPS_MAX(top, 0); y < SPS_MIN(top + kernel, map->in->sites.height); y++)
        memcpy(patch + (ptrdiff_t)((y - top) * kernel + begin - left) * channels, sps_grid_row(map->in, y, begin),
               (size_t)((end - begin) * channels) * sizeof *patch);
}

/* Copies whole chunks, so it reads and writes a little past each line of the window. */
static inline void copy_whole(const float *corner, ptrdiff_t line_step, int lines, int length, float *patch) {
    for (int line = 0; line < lines; line++, corner += line_step, patch += length)
        for (int at = 0; at < length; at += CHUNK)
            memcpy(patch + at, corner + at, CHUNK * sizeof *patch);
    memset(patch, 0, SPS_ROW_ALIGN * sizeof *patch);
}

static void list_pairs(const void *context, int first, int count, const sps_pairs *pairs) {
    const patch_map map = *(const patch_map *)context;
    const sps_stencil stencil = map.stencil;
    const sps_value in = *map.in;
    const int width = map.out->sites.width;
    float *patch = pairs->staged;
    for (int i = 0, y = first / width, x = first % width; i < count; i++, patch += map.width) {
        const int top = y * stencil.stride - stencil.pad, left = x * stencil.stride - stencil.pad;
        if (top < 0 || left < 0 || top + stencil.kernel > in.sites.height ||
            (in.sites.width - left - stencil.kernel) * in.width < CHUNK)
            copy_clipped(&map, top, left, patch);
        else
            copy_whole(sps_value_row(&in, top * in.sites.width + left), (ptrdiff_t)in.sites.width * in.width,
                       stencil.kernel, stencil.kernel * in.width, patch);
        x = x + 1 < width ? x + 1 : 0;
        y += x == 0;
    }
    sps_pairs_add_staged(pairs, map.width, map.out, first, count);
}

void sps_patches_run(const sps_pair_plan *plan, sps_stencil stencil, const sps_value *in, const sps_value *out,
                     const sps_run *run) {
    sps_pairs_run(plan, list_pairs, &(patch_map){stencil, in, out, plan->staged_width}, NULL, out, run);
}
