/* A source: the features that the run's octree holds. */
#include "geometry/octree/features.h"
#include "ops/octree/levels.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    const char *letters = NULL;
    int convention = 0;
    SPS_TRY(sps_json_string(source->settings, "features", &letters, err));
    SPS_TRY(sps_json_choice(source->settings, "convention", SPS_OCTREE_CONVENTIONS, &convention, err));
    SPS_TRY(sps_parse_features((sps_feature_set){letters, (sps_octree_convention)convention}, node->params, err));
    return sps_read_nodes_type(node, source->settings, err);
}

static sps_status accept(const sps_step *step, const sps_run *context, sps_value *out, sps_error *err) {
    const sps_node *node = step->node;
    const sps_octree *tree = context->tree;
    SPS_TRY(sps_check_features(tree, out->nodes.depth, node->params, err));
    if (tree->signal_by_node)
        out->nodes = node->type.nodes;
    return sps_check_shape(&SPS_DIMS({"channels", node->type.channels}), "the octree's features",
                           SPS_SHAPE(sps_feature_channels(node->params, tree->info.normals, tree->info.features)),
                           "channels", err);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)inputs;
    sps_fill_features(context->tree, out->nodes, step->node->params, out->rows, out->width, context->threads);
}

const sps_operator sps_op_octree_features = {
    "octree_features",    "features convention depth occupied channels", "", 0, 0, sizeof(sps_feature_recipe), validate,
    SPS_GIVES_EMPTY_ZEROS};
const sps_implementation sps_cpu_octree_features = {&sps_op_octree_features, NULL, run, accept};
