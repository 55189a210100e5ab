/* Graphs on a caller's octree and matrices. */
#include "sparsight/octree_network.h"

#include "graph/observe.h"
#include "graph/runner.h"

sps_status sps_octree_run(sps_runner *runner, const sps_octree *tree, const sps_octree_feed *given, sps_tensor *output,
                          sps_error *err) {
    const sps_octree_feed feed = given ? *given : (sps_octree_feed){0};
    const sps_node *last = sps_graph_output(&runner->plan->graph);
    if (!sps_is_matrix(last->type.kind) && last->op != &sps_op_octree_outputs)
        return sps_invalid(err, "the model reads points, not an octree");
    runner->run.given_tree = tree;
    runner->run.inputs = feed.inputs;
    runner->run.input_count = feed.input_count;
    runner->run.queries = feed.queries;
    SPS_TRY(sps_runner_execute(runner, feed.observer, feed.observer_context, err));
    *output = sps_octree_outputs(runner).tensors[0];
    return SPS_OK;
}

sps_graph_outputs sps_octree_outputs(const sps_runner *runner) {
    const sps_node *last = sps_graph_output(&runner->plan->graph);
    const bool is_list = last->op == &sps_op_octree_outputs;
    sps_graph_outputs outputs = {is_list ? last->input_count : sps_is_matrix(last->type.kind)};
    for (int i = 0; i < outputs.count; i++) {
        const sps_node *node = is_list ? last->inputs[i] : last;
        outputs.tensors[i] = sps_matrix_view(node, &runner->values[node->index]);
    }
    return outputs;
}

const sps_octree *sps_grown_octree(const sps_runner *runner) {
    return runner->growth.tree;
}

sps_status sps_model_of_operator(const sps_operator_call *call, sps_model **model, sps_error *err) {
    json_error_t problem;
    *model = NULL;
    if (!call->op || call->input_count < 0 || call->input_count > SPS_MAX_INPUTS || call->weight_count < 0)
        return sps_invalid(err, "expected an operator's name, and at most %d inputs", SPS_MAX_INPUTS);
    json_t *settings = json_loads(call->settings ? call->settings : "{}", JSON_REJECT_DUPLICATES, &problem);
    if (!settings)
        return sps_invalid(err, "settings: %s", problem.text);
    json_t *nodes = json_array(), *names = json_array(), *roles = json_object();
    int failed = 0;
    for (int i = 0; i < call->input_count; i++) {
        const sps_operand input = call->inputs[i];
        failed |= json_array_append_new(names, json_sprintf("input %d", i));
        failed |= json_array_append_new(nodes, json_pack("{sO ss s{si si sb si}}", "name",
                                                         json_array_get(names, (size_t)i), "op", "octree_input",
                                                         "settings", "index", i, "depth", input.nodes.depth, "occupied",
                                                         input.nodes.occupied, "channels", input.channels));
    }
    for (int i = 0; i < call->weight_count; i++)
        failed |= json_object_set_new(roles, call->weights[i].name, json_string(call->weights[i].name));
    failed |= json_array_append_new(nodes, json_pack("{ss ss so so so}", "name", call->op, "op", call->op, "inputs",
                                                     names, "settings", settings, "weights", roles));
    return sps_model_assemble(json_pack("{si so}", failed ? NULL : "version", SPS_MODEL_VERSION, "nodes", nodes),
                              call->weights, (size_t)call->weight_count, model, err);
}
