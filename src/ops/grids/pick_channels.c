/* Any channels of its inputs, in any order: a join, a shuffle and a split in one pass. */
#include "ops/grids/pick_channels.h"

#include <string.h>

#include "ops/drivers/cellwise.h"

/* Evenly spaced channels of one input, which go to neighbouring places. */
typedef struct {
    int input, channel, step, count;
} pick;

typedef struct {
    pick *picks;
    int count;
} picking;

static void add_pick(picking *params, int input, int channel) {
    pick *last = &params->picks[SPS_MAX(params->count - 1, 0)];
    if (last->count == 1 && last->input == input)
        last->step = channel - last->channel;
    if (last->count > 0 && last->input == input && channel == last->channel + last->count * last->step)
        last->count++;
    else
        params->picks[params->count++] = (pick){input, channel, 1, 1};
}

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    picking *params = node->params;
    json_t *list = NULL;
    SPS_TRY(sps_json_list(source->settings, "channels", 1, SPS_MAX_CHANNELS, &list, err));
    SPS_TRY(SPS_NEW(source->arena, params->picks, json_array_size(list), err));
    for (size_t i = 0; i < json_array_size(list); i++) {
        double pair[2];
        SPS_TRY(sps_json_numbers(json_array_get(list, i), "channels", 2, pair, err));
        if (pair[0] < 0 || pair[0] >= node->input_count || pair[1] < 0 ||
            pair[1] >= node->inputs[(int)pair[0]]->type.channels)
            return sps_json_mismatch("channels", json_array_get(list, i), "an input, and one of its channels", err);
        add_pick(params, (int)pair[0], (int)pair[1]);
    }
    return sps_set_rowwise_type(node, (int64_t)json_array_size(list), err);
}

void sps_list_picks(const sps_node *node, int (*sources)[2]) {
    const picking *params = node->params;
    for (const pick *run = params->picks; run < params->picks + params->count; run++) {
        for (int i = 0; i < run->count; i++, sources++) {
            (*sources)[0] = run->input;
            (*sources)[1] = run->channel + i * run->step;
        }
    }
}

bool sps_is_shuffle(const sps_node *node, int *sources) {
    if (node->op != &sps_op_pick_channels || node->input_count > 1 ||
        node->type.channels != node->inputs[0]->type.channels)
        return false;
    const picking *params = node->params;
    bool taken[SPS_MAX_CHANNELS] = {false};
    for (const pick *run = params->picks; run < params->picks + params->count; run++) {
        for (int i = 0, channel = run->channel; i < run->count; i++, channel += run->step) {
            if (taken[channel])
                return false;
            taken[channel] = true;
            *sources++ = channel;
        }
    }
    return true;
}

static inline void copy_spaced(float *restrict out, const float *restrict in, ptrdiff_t count, ptrdiff_t step) {
    for (ptrdiff_t i = 0; i < count; i++)
        out[i] = in[i * step];
}

static void compute(const sps_node *node, const sps_kernels *kernels, const float *const *rows, float *out) {
    (void)kernels;
    const picking *params = node->params;
    const int channels = node->type.channels;
    memset(out + sps_row_width(channels) - SPS_ROW_ALIGN, 0, SPS_ROW_ALIGN * sizeof *out);
    for (const pick *run = params->picks; run < params->picks + params->count; out += run++->count) {
        const float *in = rows[run->input] + run->channel;
        if (run->step == 2) /* as after a shuffle of two groups; a constant step is vectorised */
            copy_spaced(out, in, run->count, 2);
        else
            copy_spaced(out, in, run->count, run->step);
    }
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_cellwise_run(step, inputs, out, context, compute);
}

const sps_operator sps_op_pick_channels = {"pick_channels", "channels",      "",       1,
                                           SPS_MAX_INPUTS,  sizeof(picking), validate, SPS_FEEDS};
const sps_implementation sps_cpu_pick_channels = {&sps_op_pick_channels, NULL, run};
