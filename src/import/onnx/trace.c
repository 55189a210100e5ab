/* The walk over the nodes, and what their operators share. */
#include "import/onnx/trace.h"

#include <math.h>

sps_status sps_onnx_bind(sps_onnx *onnx, const char *name, sps_onnx_value value, sps_error *err) {
    sps_onnx_value *kept = NULL;
    SPS_TRY(SPS_NEW(&onnx->arena, kept, 1, err));
    SPS_TRY(SPS_GROW(onnx->values, onnx->value_capacity, onnx->value_count + 1, err));
    *kept = value;
    onnx->values[onnx->value_count] = kept;
    return SPS_ALLOCATED(
        json_object_set_new_nocheck(onnx->named, name, json_integer((json_int_t)onnx->value_count++)) == 0, err);
}

sps_status sps_onnx_find(const sps_onnx *onnx, const char *name, sps_onnx_value **value, sps_error *err) {
    const json_t *position = json_object_get(onnx->named, name);
    if (!position)
        return sps_invalid(err, "no earlier node gives %s, or it is an output that is not implemented", name);
    *value = onnx->values[json_integer_value(position)];
    return SPS_OK;
}

static const sps_onnx_operator *operator_of(const Onnx__Node *node) {
    static const sps_onnx_operator *const TABLES[] = {SPS_ONNX_MOVES, SPS_ONNX_ARITHMETIC, SPS_ONNX_LAYERS};
    for (int i = 0; i < SPS_COUNT(TABLES) && (!node->domain[0] || strcmp(node->domain, "ai.onnx") == 0); i++)
        for (const sps_onnx_operator *op = TABLES[i]; op->name; op++)
            if (strcmp(op->name, node->op) == 0)
                return op;
    return NULL;
}

static sps_status trace_node(sps_onnx *onnx, const Onnx__Node *node, sps_error *err) {
    const sps_onnx_operator *op = operator_of(node);
    if (!op)
        return sps_unsupported(err, "this operator is not implemented");
    for (size_t i = 0; i < node->n_attributes; i++)
        if (sps_word_index(op->attributes, node->attributes[i]->name) < 0)
            return sps_unsupported(err, "the attribute %s is not implemented", node->attributes[i]->name);
    sps_onnx_call call = {onnx, node, .count = node->n_inputs};
    SPS_TRY(SPS_NEW(&onnx->arena, call.in, SPS_MAX(call.count, (size_t)SPS_MAX_INPUTS), err));
    for (size_t i = 0; i < call.count; i++) {
        if (node->inputs[i][0])
            SPS_TRY(sps_onnx_find(onnx, node->inputs[i], &call.in[i], err));
        if (call.in[i] && call.in[i]->pad && (i > 0 || sps_word_index("Conv AveragePool", node->op) < 0))
            return sps_unsupported(err, "Pad is implemented only before Conv and AveragePool");
    }
    for (size_t i = 0; i < op->inputs; i++)
        if (!call.in[i])
            return sps_invalid(err, "lacks its input %zu", i + 1);
    if (node->n_outputs == 0)
        return sps_invalid(err, "has no output");
    if (op->inputs > 0)
        call.out = *call.in[0];
    SPS_TRY(op->run(&call, err));
    return sps_onnx_bind(onnx, node->outputs[0], call.out, err);
}

sps_status sps_onnx_trace(sps_onnx *onnx, sps_error *err) {
    for (; onnx->next < onnx->graph->n_nodes; onnx->next++) {
        const Onnx__Node *node = onnx->graph->nodes[onnx->next];
        if (sps_word_index("PPScatterPlugin ScatterBEV", node->op) >= 0)
            break;
        const sps_name place = node->name[0] ? sps_name_of("%.24s node %.64s", node->op, node->name)
                                             : sps_name_of("%.24s node %zu", node->op, onnx->next + 1);
        SPS_TRY(sps_within(place.text, trace_node(onnx, node, err), err));
    }
    return SPS_ALLOCATED(!onnx->builder.failed, err);
}

const Onnx__Attribute *sps_onnx_attribute(const sps_onnx_call *call, const char *name) {
    for (size_t i = 0; i < call->node->n_attributes; i++)
        if (strcmp(call->node->attributes[i]->name, name) == 0)
            return call->node->attributes[i];
    return NULL;
}

int64_t sps_onnx_int(const sps_onnx_call *call, const char *name, int64_t otherwise) {
    const Onnx__Attribute *found = sps_onnx_attribute(call, name);
    return !found ? otherwise : found->n_ints ? found->ints[0] : found->i; /* NVIDIA's exporter writes lists */
}

const char *sps_onnx_word(const sps_onnx_call *call, const char *name, const char *otherwise) {
    const Onnx__Attribute *found = sps_onnx_attribute(call, name);
    return found ? found->s : otherwise;
}

sps_status sps_onnx_axis(int64_t given, int rank, int *axis, sps_error *err) {
    if (given < -rank || given >= rank)
        return sps_invalid(err, "got the axis %lld of %d", (long long)given, rank);
    *axis = (int)(given < 0 ? given + rank : given);
    return SPS_OK;
}

sps_status sps_onnx_numbers(const sps_onnx_call *call, const char *name, size_t input, sps_onnx_list *list,
                            sps_error *err) {
    const Onnx__Attribute *found = sps_onnx_attribute(call, name);
    *list = (sps_onnx_list){0};
    if (!found && !(input && call->in[input]))
        return SPS_OK;
    const sps_tensor given =
        found ? sps_tensor_view(found->ints, SPS_I64, SPS_SHAPE((int64_t)found->n_ints)) : call->in[input]->tensor;
    if ((!found && call->in[input]->is_grid) || sps_shape_count(given.shape) > SPS_ONNX_MAX_LIST)
        return sps_unsupported(err, "%s: expected at most %d constants", name, SPS_ONNX_MAX_LIST);
    list->count = (int)sps_shape_count(given.shape);
    const sps_tensor to = sps_tensor_view(list->items, SPS_I64, given.shape);
    SPS_TRY(sps_tensor_cast(&to, &given, 1, err));
    for (int i = 0; i < list->count; i++) /* so that sums and products of them are safe */
        list->items[i] = SPS_MIN(SPS_MAX(list->items[i], -INT32_MAX), INT32_MAX);
    return SPS_OK;
}

sps_shape sps_onnx_shape(const sps_onnx_value *value) {
    sps_shape shape = value->tensor.shape;
    if (value->y_axis >= 0)
        shape.dims[value->y_axis] *= value->height;
    if (value->x_axis >= 0)
        shape.dims[value->x_axis] *= value->width;
    return shape;
}

sps_onnx_value sps_onnx_constant(sps_tensor tensor, bool is_integer) {
    return (sps_onnx_value){tensor, is_integer, .y_axis = -1, .x_axis = -1};
}

static sps_status check_size(sps_shape shape, double limit, sps_error *err) {
    double room = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        room *= shape.dims[axis] < 0 ? INFINITY : (double)SPS_MAX(shape.dims[axis], 1);
    return room <= limit ? SPS_OK
                         : sps_unsupported(err, "a size is negative, or the constants pass the limit on their size");
}

sps_status sps_onnx_new_tensor(sps_onnx *onnx, sps_shape shape, sps_tensor *tensor, sps_error *err) {
    double *data = NULL;
    SPS_TRY(check_size(shape, (double)onnx->budget, err));
    onnx->budget -= sps_shape_count(shape);
    SPS_TRY(SPS_NEW(&onnx->arena, data, sps_shape_count(shape), err));
    *tensor = sps_tensor_view(data, SPS_F64, shape);
    return SPS_OK;
}

sps_status sps_onnx_settle(sps_onnx *onnx, sps_tensor *tensor, sps_error *err) {
    const sps_tensor given = *tensor;
    if (given.dtype == SPS_F64 && sps_tensor_is_contiguous(&given))
        return SPS_OK;
    SPS_TRY(sps_onnx_new_tensor(onnx, given.shape, tensor, err));
    return sps_tensor_cast(tensor, &given, 1, err);
}

sps_shape sps_onnx_joint_shape(sps_shape a, sps_shape b) {
    sps_shape joint = a.rank > b.rank ? a : b;
    const sps_shape other = a.rank > b.rank ? b : a;
    for (int back = 1; back <= other.rank; back++)
        if (joint.dims[joint.rank - back] == 1)
            joint.dims[joint.rank - back] = other.dims[other.rank - back];
    return joint;
}

sps_status sps_onnx_broadcast(const sps_tensor *tensor, sps_shape shape, sps_tensor *view, sps_error *err) {
    const sps_tensor given = *tensor;
    SPS_TRY(check_size(shape, SPS_MAX_TENSOR_ELEMENTS, err));
    *view = (sps_tensor){given.data, given.dtype, .shape = shape};
    for (int axis = 0; axis < given.shape.rank; axis++) {
        const int to = axis + shape.rank - given.shape.rank;
        if (to < 0 || (given.shape.dims[axis] != 1 && given.shape.dims[axis] != shape.dims[to]))
            return sps_invalid(err, "the shapes of its inputs do not broadcast");
        view->strides[to] = given.shape.dims[axis] == 1 ? 0 : given.strides[axis];
    }
    return SPS_OK;
}
