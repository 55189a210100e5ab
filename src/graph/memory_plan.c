#include "graph/memory_plan.h"

#include "kernels/kernels.h"

int sps_type_width(sps_value_type type) {
    const bool is_multiplied = type.kind == SPS_VALUE_GRID || type.layout || sps_is_matrix(type.kind);
    return is_multiplied && !type.is_narrow ? sps_row_width(type.channels) : type.channels;
}

static void release_inputs(const sps_memory_plan *plan, const sps_node *node, int *reads_left, int *idle,
                           int *idle_count) {
    for (int i = 0; i < node->input_count; i++) {
        const int input = node->inputs[i]->index;
        if (--reads_left[input] == 0 && plan->buffer_of[input] >= 0)
            idle[(*idle_count)++] = plan->buffer_of[input];
    }
}

sps_status sps_plan_memory(sps_memory_plan *plan, const sps_graph *graph, sps_error *err) {
    *plan = (sps_memory_plan){0};
    SPS_TRY(SPS_NEW(graph->arena, plan->buffer_of, graph->count, err));
    SPS_TRY(SPS_NEW(graph->arena, plan->floats, graph->count, err));
    int reads_left[SPS_MAX_NODES] = {0}, idle[SPS_MAX_NODES], idle_count = 0;
    for (int i = 0; i < graph->count; i++) {
        const sps_node *node = graph->nodes[i];
        const size_t floats = (size_t)node->type.max_rows * (size_t)sps_type_width(node->type);
        /* The buffer that was freed last is the likeliest to be in cache. */
        const bool has_rows = floats > 0 || sps_is_matrix(node->type.kind);
        const int buffer = !has_rows ? -1 : idle_count > 0 ? idle[--idle_count] : plan->buffer_count++;
        if (buffer >= 0)
            plan->floats[buffer] = SPS_MAX(plan->floats[buffer], floats);
        plan->buffer_of[i] = buffer;
        reads_left[i] = graph->uses[i];
        release_inputs(plan, node, reads_left, idle, &idle_count);
    }
    size_t bytes = 0;
    for (int buffer = 0; buffer < plan->buffer_count; buffer++)
        bytes += plan->floats[buffer] * sizeof(float);
    if (bytes > SPS_MAX_ACTIVATION_BYTES)
        return sps_unsupported(err, "a full grid would need %zu GiB of activations; the limit is %zu", bytes >> 30,
                               SPS_MAX_ACTIVATION_BYTES >> 30);
    return SPS_OK;
}
