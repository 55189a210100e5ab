#include "graph/cells.h"

/* The mask of the graph's only selection, if it has one. */
static const sps_node *only_mask(const sps_graph *graph) {
    const sps_node *mask = NULL;
    for (int i = 0, selections = 0; i < graph->count; i++)
        if (graph->nodes[i]->op == &sps_op_select_anchors)
            mask = selections++ == 0 ? graph->nodes[i]->at : NULL;
    return mask;
}

/* Those that come before the mask, or that have their own sites, are not narrowed by it. */
static bool is_narrowed(const sps_runner *runner, const sps_node *node) {
    return runner->mask && node->type.kind == SPS_VALUE_GRID && node->index > runner->mask->index && !node->at &&
           node->inputs[0]->type.kind == SPS_VALUE_GRID;
}

sps_status sps_prepare_cells(sps_runner *runner, sps_error *err) {
    const sps_graph *graph = &runner->plan->graph;
    runner->mask = runner->plan->keeps_stages ? NULL : only_mask(graph);
    SPS_TRY(SPS_NEW(&runner->arena, runner->needed, graph->count, err));
    for (int i = 0; i < graph->count; i++) {
        const sps_value_type type = graph->nodes[i]->type;
        if (is_narrowed(runner, graph->nodes[i]))
            SPS_TRY(sps_sites_create(&runner->needed[i], type.height, type.width, &runner->arena, err));
        for (int y = 0; type.is_dense && y < type.height; y++)
            sps_bits_fill(sps_sites_line(&runner->values[i].sites, y), 0, type.width);
        if (type.is_dense)
            sps_sites_number(&runner->values[i].sites);
    }
    return SPS_OK;
}

void sps_find_needed_cells(const sps_runner *runner) {
    const sps_graph *graph = &runner->plan->graph;
    const sps_sites *live = &runner->values[runner->mask->index].sites;
    for (int i = 0; i < graph->count; i++)
        if (is_narrowed(runner, graph->nodes[i]))
            sps_sites_clear(&runner->needed[i]);
    for (int i = graph->count - 1; i > runner->mask->index; i--) {
        const sps_node *node = graph->nodes[i];
        /* Any other reader works at candidates, or within its margin of them, and those are live. */
        const sps_sites *wanted = is_narrowed(runner, node) ? &runner->needed[i] : live;
        sps_stencil stencil = node->stencil;
        stencil.kernel += 2 * node->margin;
        stencil.pad += node->margin;
        for (int input = 0; input < node->input_count; input++)
            if (is_narrowed(runner, node->inputs[input]))
                sps_stencil_sources(stencil, wanted, &runner->needed[node->inputs[input]->index]);
    }
}

void sps_find_sites(const sps_runner *runner, const sps_node *node) {
    sps_sites *sites = &runner->values[node->index].sites;
    if (node->type.is_dense)
        return;
    sps_sites_clear(sites);
    if (node->at)
        sps_stencil_reach(sps_stencil_around(node->margin), &runner->values[node->at->index].sites, sites);
    for (int i = 0; i < node->input_count && !node->at; i++) {
        const sps_value *input = &runner->values[node->inputs[i]->index];
        sps_stencil_reach(node->stencil, input->layout ? &input->layout->sites : &input->sites, sites);
    }
    if (is_narrowed(runner, node))
        for (int word = 0; word < sites->height * sites->words; word++)
            sites->bits[word] &= runner->needed[node->index].bits[word];
    sps_sites_number(sites);
}
