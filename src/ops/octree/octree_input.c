/* A source: one of the caller's matrices. */
#include <stdatomic.h>
#include <string.h>

#include "base/parallel.h"
#include "ops/octree/levels.h"
#include "tensor/matrix.h"

enum { BLOCK = 4096, BUFFER = 2 * SPS_MAX_CHANNELS };

typedef struct {
    const sps_tensor *given;
    const int32_t *rows;  /* for each given row, its place in the output or -1; NULL if they keep their places */
    const sps_value *out; /* NULL to look only for values in the rows without a place */
    atomic_bool found;
} input_job;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    SPS_TRY(SPS_OPTIONAL(sps_json_int, source->settings, "index", 0, SPS_MAX_INPUTS - 1, node->params, err));
    return sps_read_nodes_type(node, source->settings, err);
}

static void visit_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    input_job *job = context;
    const int channels = (int)job->given->shape.dims[1];
    float buffer[BUFFER];
    int found = 0;
    for (int64_t begin = first; begin < first + count && !job->found; begin += BUFFER / channels) {
        const int length = (int)SPS_MIN(first + count - begin, BUFFER / channels);
        sps_cast_rows(job->given, begin, length, SPS_F32, buffer);
        for (ptrdiff_t i = 0; i < length; i++) {
            const int64_t row = job->rows ? job->rows[begin + i] : begin + i;
            const float *values = buffer + i * channels;
            for (int c = 0; !job->out && c < channels; c++)
                found |= (row < 0) & (values[c] != 0);
            if (job->out && row >= 0) {
                float *out = sps_value_row(job->out, row);
                memset(out + job->out->width - SPS_ROW_ALIGN, 0, SPS_ROW_ALIGN * sizeof *out);
                memcpy(out, values, (size_t)channels * sizeof *out);
            }
        }
    }
    if (found)
        job->found = true;
}

/* Gives whether a row that the output leaves out has a value. */
static bool visit(const sps_step *step, const sps_run *context, sps_nodes stored, const sps_value *out) {
    const bool omits = stored.occupied && !step->node->type.nodes.occupied;
    input_job job = {&context->inputs[*(const int *)step->node->params],
                     omits ? context->tree->levels[stored.depth].children : NULL, out, false};
    if (omits || out)
        sps_parallel_blocks(context->threads, job.given->shape.dims[0], BLOCK / 4, BLOCK, visit_block, &job);
    return job.found;
}

static sps_status accept(const sps_step *step, const sps_run *context, sps_value *out, sps_error *err) {
    const sps_value_type type = step->node->type;
    const int index = *(const int *)step->node->params;
    if (index >= context->input_count)
        return sps_invalid(err, "needs input %d, but %d are given", index, context->input_count);
    sps_dims dims = SPS_DIMS({"nodes", sps_octree_count(context->tree, type.nodes)}, {"channels", type.channels});
    SPS_TRY(sps_check_tensor(&dims, "input", &context->inputs[index], "nodes, channels", err));
    if (visit(step, context, out->nodes, NULL))
        out->nodes = type.nodes;
    return SPS_OK;
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    (void)inputs;
    visit(step, context, out->nodes, out);
}

const sps_operator sps_op_octree_input = {
    "octree_input", "index depth occupied channels", "", 0, 0, sizeof(int), validate, SPS_GIVES_EMPTY_ZEROS};
const sps_implementation sps_cpu_octree_input = {&sps_op_octree_input, NULL, run, accept};
