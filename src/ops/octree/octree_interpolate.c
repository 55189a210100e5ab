/* A level's values at the run's queries. Linear weights are shared among the corners that are present. */
#include "ops/octree/sampling.h"
#include "tensor/matrix.h"

typedef struct {
    sps_sampling sampling;
    bool in_cells; /* else the queries are in the frame of the tree's box */
} interpolation;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    interpolation *params = node->params;
    SPS_TRY(sps_read_sampling(source->settings, &params->sampling, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, source->settings, "in_cells", &params->in_cells, err));
    SPS_TRY(sps_follow_nodes(node, 0, err));
    node->type = (sps_value_type){SPS_VALUE_QUERIES, .channels = node->type.channels};
    return SPS_OK;
}

static sps_status accept(const sps_step *step, const sps_run *context, sps_value *out, sps_error *err) {
    (void)step, (void)out;
    if (!context->queries)
        return sps_invalid(err, "needs queries");
    return sps_check_tensor(NULL, "queries", context->queries,
                            context->tree->info.samples > 1 ? "queries, 4" : "queries, 3|4", err);
}

static void list(const sps_gather *gather, int row, sps_gathered *found) {
    const interpolation *params = gather->step->node->params;
    const sps_octree *tree = gather->run->tree;
    double query[4] = {0};
    float place[3];
    sps_cast_rows(gather->run->queries, row, 1, SPS_F64, query);
    if (!(query[3] >= 0 && query[3] < tree->info.samples))
        return;
    const sps_bounds *box = &tree->boxes[(int)query[3]];
    const float factor = (float)(1 << found->in->nodes.depth) / sps_bounds_side(box),
                last = sps_last_place(found->in->nodes.depth);
    for (int axis = 0; axis < 3; axis++) {
        const float scaled = (float)(query[axis] - box->min[axis]) * factor;
        place[axis] = params->in_cells                                 ? (float)query[axis]
                      : scaled > last && query[axis] <= box->max[axis] ? last
                                                                       : scaled;
    }
    sps_list_place(tree, params->sampling, (int)query[3], place, found);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_gather_run(&(sps_gather){list, sps_reduce_mean, step, inputs, out, context});
}

const sps_operator sps_op_octree_interpolate = {
    "octree_interpolate", "method wrap in_cells", "", 1, 1, sizeof(interpolation), validate, 0};
const sps_implementation sps_cpu_octree_interpolate = {&sps_op_octree_interpolate, NULL, run, accept};
