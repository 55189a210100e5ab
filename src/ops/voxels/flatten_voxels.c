/* From sparse voxels to a grid seen from above. Channel c of the voxel at height z becomes channel c * depth + z. */
#include <string.h>

#include "geometry/voxels.h"
#include "ops/backend.h"

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    (void)source;
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_SPARSE, NULL, "...", err));
    return sps_set_grid_type(node, (int64_t)node->inputs[0]->type.channels * node->inputs[0]->type.depth, err);
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)context;
    const sps_value_type type = step->node->inputs[0]->type;
    const sps_column *columns = inputs[0]->layout->items;
    for (int i = 0, row = 0; i < out->sites.count; i++) {
        float *cell = memset(sps_value_row(out, i), 0, (size_t)out->width * sizeof(float));
        for (uint64_t bits = columns[i].bits; bits; bits &= bits - 1) {
            const float *voxel = sps_value_row(inputs[0], row++);
            for (int c = 0, z = __builtin_ctzll(bits); c < type.channels; c++)
                cell[c * type.depth + z] = voxel[c];
        }
    }
}

const sps_operator sps_op_flatten_voxels = {"flatten_voxels", "", "", 1, 1, 0, validate};
const sps_implementation sps_cpu_flatten_voxels = {&sps_op_flatten_voxels, NULL, run};
