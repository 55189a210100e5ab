#include "graph/graph.h"

#include <string.h>

#include "ops/linear.h"

static sps_status find_inputs(const sps_graph *graph, sps_node *node, const json_t *description, sps_error *err) {
    json_t *names = NULL;
    if (node->op->min_inputs > 0 || json_object_get(description, "inputs"))
        SPS_TRY(sps_json_string_list(description, "inputs", node->op->min_inputs, node->op->max_inputs, &names, err));
    node->input_count = (int)json_array_size(names);
    for (int i = 0; i < node->input_count; i++) {
        const char *name = json_string_value(json_array_get(names, (size_t)i));
        for (int earlier = 0; earlier < graph->count; earlier++)
            if (strcmp(graph->nodes[earlier]->name, name) == 0)
                node->inputs[i] = graph->nodes[earlier];
        if (!node->inputs[i])
            return sps_invalid(err, "its input %s is no earlier node", name);
    }
    return SPS_OK;
}

/* A node may use a level of the growing tree only if it depends on the splits that shape that level. Then its rows are
 * the same in whatever order the others run. */
static sps_status follow_growth(sps_node *node, sps_error *err) {
    sps_value_type *type = &node->type;
    bool reads_given = false;
    for (int i = 0; i < node->input_count && sps_is_matrix(type->kind); i++) {
        const sps_value_type in = node->inputs[i]->type;
        type->is_grown |= in.is_grown;
        type->split_levels = SPS_MAX(type->split_levels, in.split_levels);
        reads_given |= !in.is_grown && in.kind == SPS_VALUE_NODES && (node->op != &sps_op_octree_align || i > 0);
    }
    if (type->is_grown && reads_given)
        return sps_invalid(err, "joins rows of the given tree and of the growing one; octree_align moves them over");
    if (type->is_grown && type->kind == SPS_VALUE_NODES &&
        type->nodes.depth + type->nodes.occupied > type->split_levels)
        return sps_invalid(err, "uses depth %d of the growing tree before an octree_split shapes it",
                           type->nodes.depth);
    return SPS_OK;
}

static sps_status parse_node(const sps_graph *graph, sps_node *node, const json_t *description,
                             const sps_weights *weights, sps_error *err) {
    const char *op = NULL;
    SPS_TRY(sps_json_only_keys(description, "name op inputs settings weights calibration", err));
    SPS_TRY(sps_json_string(description, "op", &op, err));
    node->op = sps_operator_named(op);
    if (!node->op)
        return sps_unsupported(err, "the operator %s is not implemented", op);
    if (graph->count > 0 && node->op->max_inputs == 0 &&
        ((node->op->traits | graph->nodes[0]->op->traits) & SPS_READS_POINTS ||
         (node->op == &sps_op_grid_input) != (graph->nodes[0]->op == &sps_op_grid_input)))
        return sps_invalid(err,
                           "the first node, and no other, must read the points; and tensors go with no other source");
    const sps_node_source source = {json_object_get(description, "settings"), json_object_get(description, "weights"),
                                    weights, graph->arena};
    SPS_TRY(sps_json_only_keys(source.settings, node->op->settings, err));
    SPS_TRY(sps_json_only_keys(source.weight_names, node->op->weight_roles, err));
    SPS_TRY(find_inputs(graph, node, description, err));
    node->stencil = SPS_POINTWISE;
    node->params = sps_arena_zeros(graph->arena, 1, node->op->params_size);
    SPS_TRY(SPS_ALLOCATED(node->params, err));
    SPS_TRY(node->op->validate(node, &source, err));
    SPS_TRY(follow_growth(node, err));
    const json_t *calibration = json_object_get(description, "calibration");
    if (!(node->op->traits & SPS_LINEAR))
        return calibration ? sps_invalid(err, "%s takes no calibration", op) : SPS_OK;
    ((sps_linear *)node->params)->origin = graph->count;
    return calibration ? sps_within("calibration", sps_linear_read_survey(node->params, calibration, weights, err), err)
                       : SPS_OK;
}

/* Names become the names of dump files, so they hold nothing that a path gives meaning to. */
static sps_status read_name(const sps_graph *graph, const json_t *description, const char **name, sps_error *err) {
    SPS_TRY(sps_json_string(description, "name", name, err));
    if (!**name || strchr(*name, '/'))
        return sps_invalid(err, "the node name \"%s\" is empty or holds a slash", *name);
    for (int i = 0; i < graph->count; i++)
        if (strcmp(graph->nodes[i]->name, *name) == 0)
            return sps_invalid(err, "two nodes have the name %s", *name);
    *name = sps_arena_format(graph->arena, "%s", *name);
    return SPS_ALLOCATED(*name, err);
}

sps_status sps_graph_parse(sps_graph *graph, const json_t *description, const sps_weights *weights, sps_arena *arena,
                           sps_error *err) {
    json_t *nodes = NULL;
    *graph = (sps_graph){.arena = arena};
    SPS_TRY(sps_json_list(description, "nodes", 1, SPS_MAX_NODES, &nodes, err));
    SPS_TRY(SPS_NEW(arena, graph->nodes, SPS_MAX_NODES, err));
    SPS_TRY(SPS_NEW(arena, graph->uses, SPS_MAX_NODES, err));
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        sps_node *node = NULL;
        SPS_TRY(SPS_NEW(arena, node, 1, err));
        SPS_TRY(read_name(graph, json_array_get(nodes, i), &node->name, err));
        SPS_TRY(sps_within(node->name, parse_node(graph, node, json_array_get(nodes, i), weights, err), err));
        node->index = graph->count;
        graph->nodes[graph->count++] = node;
    }
    return sps_graph_order(graph, err);
}

sps_status sps_graph_clone(const sps_graph *graph, const sps_node *node, sps_node **clone, sps_error *err) {
    SPS_TRY(SPS_NEW(graph->arena, *clone, 1, err));
    **clone = *node;
    (*clone)->params = sps_arena_reserve(graph->arena, 1, node->op->params_size);
    SPS_TRY(SPS_ALLOCATED((*clone)->params, err));
    memcpy((*clone)->params, node->params, node->op->params_size);
    return SPS_OK;
}

static sps_status list_after_inputs(sps_graph *graph, sps_node *node, sps_error *err) {
    if (node->index < graph->count && graph->nodes[node->index] == node)
        return SPS_OK;
    if (node->at)
        SPS_TRY(list_after_inputs(graph, node->at, err));
    for (int i = 0; i < node->input_count; i++) {
        SPS_TRY(list_after_inputs(graph, node->inputs[i], err));
        graph->uses[node->inputs[i]->index]++;
    }
    if (graph->count == SPS_MAX_NODES)
        return sps_unsupported(err, "the graph has more than %d nodes", SPS_MAX_NODES);
    node->index = graph->count++;
    graph->nodes[node->index] = node;
    graph->uses[node->index] = 0;
    return SPS_OK;
}

sps_status sps_graph_order(sps_graph *graph, sps_error *err) {
    sps_node *output = sps_graph_output(graph);
    graph->count = 0;
    return list_after_inputs(graph, output, err);
}
