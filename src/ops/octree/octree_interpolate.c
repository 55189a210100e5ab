/* A level's values at the run's queries. Linear weights are shared among the corners that are present. */
#include "ops/octree/sampling.h"
#include "tensor/matrix.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_sampling *params = node->params;
    SPS_TRY(sps_read_sampling(source->settings, params, err));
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
    const sps_sampling *params = gather->step->node->params;
    const sps_octree *tree = gather->run->tree;
    double query[4] = {0};
    float place[3];
    sps_cast_rows(gather->run->queries, row, 1, SPS_F64, query);
    if (sps_place_of_query(tree, found->in->nodes.depth, *params, query, place))
        sps_list_place(tree, *params, (int)query[3], place, found);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    sps_gather_run(&(sps_gather){list, sps_reduce_mean, step, inputs, out, context});
}

const sps_operator sps_op_octree_interpolate = {
    "octree_interpolate", "method wrap in_cells", "", 1, 1, sizeof(sps_sampling), validate, 0};
const sps_implementation sps_cpu_octree_interpolate = {&sps_op_octree_interpolate, NULL, run, accept};
