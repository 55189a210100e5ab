#include "ops/formats.h"

#include <math.h>

_Static_assert((int)SPS_MAX_CHANNELS <= SPS_MAX_DEPTH, "the narrow kernels must take any layer");

bool sps_narrows_once(const sps_node *node) {
    const sps_linear *linear = node->params;
    return node->type.kind != SPS_VALUE_GRID && node->op != &sps_op_dense && linear->groups == 1 && linear->taps > 8;
}

/* Estimates the time of one multiply-add, as a share of the dense float kernel's. Fitted on Zen 3 with AVX2. */
static double cost_of(const sps_linear *linear, const sps_narrow_kernels *narrow, int lanes, double density,
                      bool narrows_once) {
    const double in = (double)linear->in / linear->groups, out = (double)linear->out / linear->groups;
    const double words = 1 - pow(1 - density, narrow ? sps_channels_per_word(narrow->format) : 1);
    const double visited = narrow && !narrow->skips_zeros ? 1 : fmin(1, 1.5 * words * fmax(1, 8 * lanes / out));
    if (!narrow)
        return visited;
    const bool is_whole = narrow->format != SPS_IN_BF16;
    return visited / narrow->gain + (is_whole ? 11 : 5) / out / (narrows_once ? 8 : 1) + (is_whole ? 3 / in : 0);
}

static double density_of(const sps_linear *linear) {
    return linear->survey.range ? linear->survey.density : linear->reads_no_negatives ? 0.5 : 1;
}

const sps_narrow_kernels *sps_format_for_taps(const sps_node *node, const sps_planner *planner) {
    const sps_linear *linear = node->params;
    if (planner->precision == SPS_IN_FP32 || !linear->may_narrow)
        return NULL;
    const sps_narrow_kernels *const *narrow = planner->narrow;
    const bool is_int8 = planner->precision == SPS_IN_INT8;
    /* A layer that int8 would spoil gains too little from bf16's eight bits. */
    const sps_narrow_kernels *allowed[] = {
        !is_int8 && narrow[SPS_IN_BF16] ? narrow[SPS_IN_BF16] : narrow[SPS_IN_INT16],
        is_int8 && linear->survey.allows_int8 && linear->reads_no_negatives ? narrow[SPS_IN_INT8] : NULL};
    const sps_narrow_kernels *best = NULL;
    const int lanes = planner->kernels->lanes;
    const double density = density_of(linear);
    const bool once = sps_narrows_once(node);
    for (int i = 0; i < SPS_COUNT(allowed); i++)
        if (allowed[i] && (planner->narrows_all || cost_of(linear, allowed[i], lanes, density, once) <
                                                       cost_of(linear, best, lanes, density, once)))
            best = allowed[i];
    return best;
}

/* The transforms magnify rounding about twenty times. Only int16 has bits to spare for that. */
const sps_narrow_kernels *sps_format_for_winograd(const sps_linear *linear, const sps_planner *planner) {
    const sps_narrow_kernels *narrow =
        planner->precision != SPS_IN_FP32 && linear->may_narrow ? planner->narrow[SPS_IN_INT16] : NULL;
    return narrow && (planner->narrows_all || cost_of(linear, narrow, planner->kernels->lanes, 1, false) < 1) ? narrow
                                                                                                              : NULL;
}

bool sps_taps_beat_winograd(const sps_node *node, const sps_planner *planner) {
    const sps_linear *linear = node->params;
    const sps_narrow_kernels *narrow = sps_format_for_taps(node, planner);
    if (!narrow || planner->narrows_all)
        return narrow && narrow->format == SPS_IN_INT8;
    /* For each cell, with the tiles' unused ones. */
    const double products = 2.2, transforms = 50.0 / SPS_MIN(linear->in, linear->out);
    const int lanes = planner->kernels->lanes;
    return linear->taps * cost_of(linear, narrow, lanes, 1, false) <
           products * cost_of(linear, sps_format_for_winograd(linear, planner), lanes, 1, false) + transforms;
}

/* The length of each input channel's weights. */
static void measure_weights(const sps_linear *linear, double *lengths) {
    const int in = linear->in / linear->groups, out = linear->out / linear->groups;
    for (int k = 0; k < linear->in; k++) {
        const float *weights = linear->weights + k / in * linear->group_stride + k % in * linear->in_stride;
        const float *scale = linear->affine.scale + (ptrdiff_t)(k / in) * out;
        double total = 0;
        for (ptrdiff_t c = 0; c < out; c++) {
            double squares = 0;
            for (ptrdiff_t tap = 0; tap < linear->taps; tap++) {
                const double weight = weights[tap * linear->tap_stride + c * linear->out_stride];
                squares += weight * weight;
            }
            total += squares * scale[c] * scale[c];
        }
        lengths[k] = sqrt(total);
    }
}

/* The channels of a row share one unit. Scaled by their weights, each gets steps in proportion to what it contributes,
 * whatever scale training left it in. In int8, the weights need their share of the bits too, so the measured ranges
 * bring the channels halfway to being equal. */
static void find_factors(const sps_linear *linear, int format, float *factors) {
    double lengths[SPS_MAX_CHANNELS], most = 0, largest = 0;
    measure_weights(linear, lengths);
    for (int k = 0; k < linear->in && format == SPS_IN_INT8; k++)
        most = SPS_MAX(most, lengths[k] * linear->survey.range[k]);
    for (int k = 0; k < linear->in; k++) {
        if (most > 0)
            lengths[k] /= sqrt(fmax(lengths[k] * linear->survey.range[k] / most, 1.0 / 16));
        largest = SPS_MAX(largest, lengths[k]);
    }
    for (int k = 0; k < linear->in; k++) /* those of channels that have died in training would be subnormal */
        factors[k] = lengths[k] > 1e-9 * largest ? (float)(lengths[k] / largest) : 0;
}

typedef struct {
    sps_packed_linear floats;
    const sps_packed_linear *narrowed;
    float *words;
} narrowing_job;

static void narrow_tap(void *context, int64_t tap, int worker) {
    (void)worker;
    const narrowing_job *job = context;
    const sps_packed floats = sps_packed_tap(&job->floats, (int)tap);
    job->narrowed->narrow->pack(&floats, job->words + tap * job->narrowed->tap_size);
}

static sps_status narrow_parts(const sps_linear *linear, const sps_narrow_kernels *narrow, const sps_planner *planner,
                               sps_packed_linear *part, sps_error *err) {
    float *factors = NULL;
    SPS_TRY(SPS_NEW(planner->arena, factors, sps_row_width(linear->in), err));
    if (narrow->format != SPS_IN_BF16)
        find_factors(linear, narrow->format, factors);
    for (;;) {
        part->first.factors = factors + part->in_offset;
        narrowing_job job = {*part, part, NULL};
        part->narrow = narrow;
        part->tap_size = sps_narrow_size(narrow, part->first.depth, part->first.width);
        SPS_TRY(SPS_NEW(planner->arena, job.words, part->taps * part->tap_size, err));
        part->first.data = job.words;
        sps_parallel_for(planner->threads, part->taps, narrow_tap, &job);
        if (!part->next)
            return SPS_OK;
        sps_packed_linear *next = NULL;
        SPS_TRY(SPS_NEW(planner->arena, next, 1, err));
        *next = *part->next;
        part->next = next;
        part = next;
    }
}

sps_status sps_pack_in_format(const sps_linear *linear, sps_float_packer *pack, const sps_narrow_kernels *narrow,
                              const sps_planner *planner, sps_packed_linear *packed, sps_error *err) {
    if (!narrow)
        return pack(linear, planner, packed, err);
    sps_arena temporary = {0};
    sps_planner briefly = *planner;
    briefly.arena = &temporary;
    sps_status status = pack(linear, &briefly, packed, err);
    if (status == SPS_OK)
        status = narrow_parts(linear, narrow, planner, packed, err);
    sps_arena_free(&temporary);
    return status;
}
