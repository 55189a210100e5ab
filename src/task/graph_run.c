/* Bare graphs on the caller's tensors. */
#include "graph/runner.h"
#include "ops/grids/placement.h"
#include "sparsight/operators.h"

sps_status sps_graph_run(sps_runner *runner, const sps_tensor *inputs, int input_count, sps_graph_outputs *outputs,
                         sps_error *err) {
    const sps_node *last = sps_graph_output(&runner->plan->graph);
    if (last->op != &sps_op_grid_outputs)
        return sps_invalid(err, "the model reads points or an octree, not tensors");
    runner->run.inputs = inputs;
    runner->run.input_count = input_count;
    SPS_TRY(sps_runner_execute(runner, NULL, NULL, err));
    outputs->count = last->input_count;
    for (int i = 0; i < last->input_count; i++)
        outputs->tensors[i] =
            sps_placed_view((const sps_placement *)last->params + i, &runner->values[last->inputs[i]->index]);
    return SPS_OK;
}
