#include "graph/precision.h"

#include <string.h>

#include "ops/linear.h"

/* Operators that make no negative value out of others. */
#define KEEPS_SIGN                                                                                               \
    "add concat maximum multiply pick_channels pool2d resize2d reduce_lines repeat_lines flatten_voxels "        \
    "octree_max_pool "                                                                                           \
    "octree_avg_pool octree_unpool octree_global_pool octree_pad octree_depad octree_voxels octree_interpolate " \
    "octree_upsample"

sps_status sps_precision_named(const char *name, int *format, sps_error *err) {
    static const int OFFERED[] = {SPS_IN_FP32, SPS_IN_BF16, SPS_IN_INT8};
    for (int i = 0; i < SPS_COUNT(OFFERED); i++) {
        *format = OFFERED[i];
        if (!name || strcmp(name, sps_format_name(*format)) == 0)
            return SPS_OK;
    }
    return sps_invalid(err, "precision: got %s, expected fp32, bf16 or int8", name);
}

const char *sps_precision_note(const sps_isa *isa, int format) {
    if (format == SPS_IN_FP32 || isa->narrow[format])
        return NULL;
    if (format == SPS_IN_INT8)
        return "this processor cannot speed up int8, so the model runs in fp32";
    return isa->narrow[SPS_IN_INT16] ? "this processor has no bf16 instructions, so 16-bit whole numbers stand in"
                                     : "this processor cannot speed up bf16, so the model runs in fp32";
}

static bool gives_no_negatives(const sps_node *node, const bool *known) {
    if (node->op->traits & SPS_LINEAR)
        return ((const sps_linear *)node->params)->relu;
    bool keeps_sign = sps_word_index(KEEPS_SIGN, node->op->name) >= 0;
    for (int i = 0; i < node->input_count; i++)
        keeps_sign &= known[node->inputs[i]->index];
    return keeps_sign || sps_word_index("relu sigmoid softmax", node->op->name) >= 0;
}

void sps_mark_narrow_layers(const sps_graph *graph) {
    bool has_no_negatives[SPS_MAX_NODES] = {false}, gives_results[SPS_MAX_NODES] = {false};
    gives_results[graph->count - 1] = true;
    for (int i = graph->count - 1; i >= 0; i--) {
        const sps_node *node = graph->nodes[i];
        for (int input = 0; input < node->input_count; input++)
            gives_results[node->inputs[input]->index] |= gives_results[i] && !(node->op->traits & SPS_LINEAR);
    }
    for (int i = 0; i < graph->count; i++) {
        const sps_node *node = graph->nodes[i];
        has_no_negatives[i] = gives_no_negatives(node, has_no_negatives);
        if (node->op->traits & SPS_LINEAR) {
            sps_linear *linear = node->params;
            linear->may_narrow = !gives_results[i];
            linear->reads_no_negatives = has_no_negatives[node->inputs[0]->index];
        }
    }
}
