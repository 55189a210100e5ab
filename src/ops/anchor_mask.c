/* From pillars to the anchors whose upright footprints cover more than "threshold" of them. */
#include <math.h>
#include <string.h>

#include "geometry/occupancy.h"
#include "ops/anchors.h"
#include "ops/backend.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_masking *params = node->params;
    sps_anchor anchors[SPS_MAX_ANCHORS_PER_CELL];
    int grid[2], count = 0;
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_PILLARS, NULL, "...", err));
    SPS_TRY(sps_read_anchors(source->settings, anchors, &count, err));
    SPS_TRY(sps_json_ints(source->settings, "grid", 2, 1, SPS_MAX_GRID_SIDE, grid, err));
    SPS_TRY(sps_json_int(source->settings, "threshold", 0, INT32_MAX, &params->threshold, err));
    const sps_pillar_grid *pillars = node->inputs[0]->params;
    for (int axis = 0; axis < 2; axis++) {
        const int extent = grid[1 - axis];
        SPS_TRY(SPS_NEW(source->arena, params->spans[axis], count * extent, err));
        for (int i = 0; i < count * extent; i++) {
            const sps_anchor *anchor = &anchors[i / extent];
            const bool is_turned = fabs(remainder(anchor->yaw, M_PI)) > M_PI_4;
            /* Edges fall on the borders of cells, so each rounding must be training's own. */
            const float center = (float)(i % extent) * (float)anchor->step[axis] + (float)anchor->center[axis];
            const float half = (float)anchor->size[axis != is_turned] / 2;
            params->spans[axis][i] =
                sps_cells_covered(center - half, center + half, pillars->min[axis], pillars->size[axis],
                                  axis == 0 ? pillars->width : pillars->height);
        }
    }
    node->type =
        (sps_value_type){SPS_VALUE_MASK, grid[0], grid[1], count, .max_items = (int64_t)grid[0] * grid[1] * count};
    return SPS_OK;
}

static sps_status plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    (void)planner, (void)err;
    const sps_value_type pillars = step->node->inputs[0]->type;
    step->shared_scratch = (size_t)pillars.height * (size_t)pillars.width * sizeof(int);
    return SPS_OK;
}

/* One anchor of each cell of a line. Gives the number that are live. */
static int mask_line(const sps_node *node, const int *sums, int anchor, int y, sps_value *out) {
    enum { GROUP = 16 };
    const sps_masking *params = node->params;
    const int width = node->type.width, anchors = node->type.channels, pillar_width = node->inputs[0]->type.width;
    const sps_cell_run lines = params->spans[1][anchor * node->type.height + y],
                       *columns = &params->spans[0][(ptrdiff_t)anchor * width];
    bool *live = (bool *)out->items + (ptrdiff_t)y * width * anchors + anchor;
    int count = 0;
    for (int first = 0; first < width; first += GROUP) {
        const int end = SPS_MIN(first + GROUP, width);
        const sps_cell_run all = {SPS_MIN(columns[first].after, columns[end - 1].after),
                                  SPS_MAX(columns[first].last, columns[end - 1].last)};
        if (sps_count_within(sums, pillar_width, lines, all) <= params->threshold)
            continue;
        uint64_t bits = 0;
        for (int x = first; x < end; x++) {
            const bool is_live = sps_count_within(sums, pillar_width, lines, columns[x]) > params->threshold;
            live[(ptrdiff_t)x * anchors] = is_live;
            bits |= (uint64_t)is_live << (x & 63);
        }
        sps_sites_line(&out->sites, y)[first >> 6] |= bits;
        count += sps_popcount(bits);
    }
    return count;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    const sps_value_type type = step->node->type;
    sps_sum_areas(&inputs[0]->sites, context->shared_scratch);
    sps_sites_clear(&out->sites);
    memset(out->items, 0, (size_t)type.max_items * sizeof(bool));
    out->item_count = 0;
    for (int y = 0; y < type.height; y++)
        for (int anchor = 0; anchor < type.channels; anchor++)
            out->item_count += mask_line(step->node, context->shared_scratch, anchor, y, out);
    sps_sites_number(&out->sites);
}

const sps_operator sps_op_anchor_mask = {"anchor_mask", "anchors grid threshold", "", 1, 1, sizeof(sps_masking),
                                         validate};
const sps_implementation sps_cpu_anchor_mask = {&sps_op_anchor_mask, plan, run};
