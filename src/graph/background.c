#include "graph/background.h"

#include "graph/workspace.h"

static void find_repeats(sps_background *background, const sps_node *node, const sps_planner *planner) {
    background->y = sps_repeat_constant(node->type.height);
    background->x = sps_repeat_constant(node->type.width);
    for (int i = 0; i < node->input_count && !background->is_zero; i++) {
        const sps_background *input = planner->steps[node->inputs[i]->index].background;
        background->y = sps_repeat_join(background->y, sps_repeat_through(node->stencil, input->y));
        background->x = sps_repeat_join(background->x, sps_repeat_through(node->stencil, input->x));
    }
}

static sps_status class_offsets(sps_repeat repeat, ptrdiff_t stride, sps_arena *arena, const ptrdiff_t **offsets,
                                sps_error *err) {
    ptrdiff_t *table = NULL;
    SPS_TRY(SPS_NEW(arena, table, repeat.extent, err));
    for (int position = 0; position < repeat.extent; position++)
        table[position] = sps_repeat_class(repeat, position) * stride;
    *offsets = table;
    return SPS_OK;
}

/* The first cells of the classes, in row-major order, are numbered just as the table's rows are. */
static sps_status run_on_classes(const sps_step *step, const sps_planner *planner, sps_value *out, sps_arena *temporary,
                                 sps_error *err) {
    const sps_node *node = step->node;
    const sps_repeat y = out->background->y, x = out->background->x;
    SPS_TRY(sps_sites_create(&out->sites, y.extent, x.extent, temporary, err));
    for (int i = 0; i < sps_repeat_classes(y); i++)
        for (int j = 0; j < sps_repeat_classes(x); j++)
            sps_sites_add(&out->sites, sps_repeat_first(y, i), sps_repeat_first(x, j));
    sps_sites_number(&out->sites);

    sps_value empty[SPS_MAX_INPUTS];
    const sps_value *inputs[SPS_MAX_INPUTS] = {0};
    for (int i = 0; i < node->input_count; i++) {
        const sps_node *input = node->inputs[i];
        empty[i] = (sps_value){.rows = out->rows, /* none is read */
                               .width = sps_row_width(input->type.channels),
                               .background = planner->steps[input->index].background};
        SPS_TRY(sps_sites_create(&empty[i].sites, input->type.height, input->type.width, temporary, err));
        inputs[i] = &empty[i];
    }
    sps_run run;
    SPS_TRY(sps_workspace_create(&run, step, 1, planner->kernels, planner->threads, temporary, err));
    step->implementation->run(step, inputs, out, &run);
    return SPS_OK;
}

sps_status sps_compute_background(sps_step *step, const sps_planner *planner, sps_error *err) {
    const sps_node *node = step->node;
    sps_background *background = NULL;
    SPS_TRY(SPS_NEW(planner->arena, background, 1, err));
    background->is_zero = node->inputs[0]->type.kind != SPS_VALUE_GRID; /* pillars are scattered onto zeros */
    find_repeats(background, node, planner);

    sps_value out = {.width = sps_row_width(node->type.channels), .background = background};
    const ptrdiff_t line = (ptrdiff_t)sps_repeat_classes(background->x) * out.width;
    SPS_TRY(class_offsets(background->y, line, planner->arena, &background->line, err));
    SPS_TRY(class_offsets(background->x, out.width, planner->arena, &background->column, err));
    SPS_TRY(SPS_NEW(planner->arena, out.rows, sps_repeat_classes(background->y) * line, err));
    background->rows = out.rows;
    step->background = background;
    if (background->is_zero)
        return SPS_OK;
    sps_arena temporary = {0};
    const sps_status status = run_on_classes(step, planner, &out, &temporary, err);
    sps_arena_free(&temporary);
    return status;
}
