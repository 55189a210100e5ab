/* ONNX operators that work element by element: folded on constants, and nodes on grids. */
#include <math.h>

#include "import/onnx/trace.h"

#define BINARY "Add Sub Mul Div Equal Where"
enum { ADD, SUB, MUL, DIV, EQUAL, WHERE };

static sps_status constant(sps_onnx_call *call, sps_error *err) {
    Onnx__Attribute *given = call->node->n_attributes == 1 ? call->node->attributes[0] : NULL;
    sps_tensor tensor;
    switch (given ? sps_word_index("value_int value_ints value_float value_floats", given->name) : -1) {
    case 0: tensor = sps_tensor_view(&given->i, SPS_I64, (sps_shape){0}); break;
    case 1: tensor = sps_tensor_view(given->ints, SPS_I64, SPS_SHAPE((int64_t)given->n_ints)); break;
    case 2: tensor = sps_tensor_view(&given->f, SPS_F32, (sps_shape){0}); break;
    case 3: tensor = sps_tensor_view(given->floats, SPS_F32, SPS_SHAPE((int64_t)given->n_floats)); break;
    default: return sps_onnx_read_tensor(call->onnx, given ? given->t : NULL, &call->out, err);
    }
    call->out = sps_onnx_constant(tensor, tensor.dtype == SPS_I64);
    return SPS_OK;
}

static sps_status constant_of_shape(sps_onnx_call *call, sps_error *err) {
    static const double ZERO = 0;
    const Onnx__Attribute *given = sps_onnx_attribute(call, "value");
    sps_shape shape;
    SPS_TRY(sps_onnx_read_shape(call, 0, &shape, err));
    call->out = sps_onnx_constant(sps_tensor_view((void *)&ZERO, SPS_F64, (sps_shape){0}), false);
    if (given)
        SPS_TRY(sps_onnx_read_tensor(call->onnx, given->t, &call->out, err));
    if (sps_shape_count(call->out.tensor.shape) == 1)
        call->out.tensor.shape.rank = 0;
    return sps_onnx_broadcast(&call->out.tensor, shape, &call->out.tensor, err);
}

static double rounded(const sps_onnx_value *type, double value) {
    return type->is_integer || type->is_double ? value : (float)value;
}

/* Cast and Floor. */
static sps_status round_values(sps_onnx_call *call, sps_error *err) {
    enum { FLOAT = 1, INT32 = 6, INT64 = 7, BOOL = 9, DOUBLE = 11 };
    const int64_t to = sps_onnx_int(call, "to", 0);
    const bool is_real = to == FLOAT || to == DOUBLE;
    call->out.is_integer = to && !is_real;
    call->out.is_double = to ? to == DOUBLE : call->out.is_double;
    if (is_real && (call->out.is_grid || !call->in[0]->is_double))
        return SPS_OK;
    if (call->out.is_grid || (to && !is_real && to != INT32 && to != INT64 && to != BOOL))
        return sps_unsupported(err, "is implemented only to float32, and for constants to whole numbers");
    SPS_TRY(sps_onnx_new_tensor(call->onnx, call->in[0]->tensor.shape, &call->out.tensor, err));
    SPS_TRY(sps_tensor_cast(&call->out.tensor, &call->in[0]->tensor, 1, err));
    double *values = call->out.tensor.data;
    for (int64_t i = 0; i < sps_shape_count(call->out.tensor.shape); i++)
        values[i] = is_real      ? rounded(&call->out, values[i])
                    : to == BOOL ? values[i] != 0
                    : to         ? trunc(values[i])
                                 : floor(values[i]);
    return SPS_OK;
}

static double combine(int kind, double a, double b, double c, bool is_integer) {
    switch (kind) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return a * b;
    case DIV: return is_integer ? trunc(a / b) : a / b;
    case EQUAL: return a == b;
    default: return a != 0 ? b : c;
    }
}

static sps_status fold(sps_onnx_call *call, int kind, sps_error *err) {
    const int count = kind == WHERE ? 3 : 2;
    sps_tensor in[3];
    sps_shape shape = {0};
    for (int i = 0; i < count; i++)
        shape = sps_onnx_joint_shape(shape, call->in[i]->tensor.shape);
    for (int i = 0; i < count; i++) {
        SPS_TRY(sps_onnx_broadcast(&call->in[i]->tensor, shape, &in[i], err));
        SPS_TRY(sps_onnx_settle(call->onnx, &in[i], err));
    }
    call->out.is_integer = kind == EQUAL || call->in[1]->is_integer;
    call->out.is_double = call->in[1]->is_double;
    SPS_TRY(sps_onnx_new_tensor(call->onnx, shape, &call->out.tensor, err));
    const double *a = in[0].data, *b = in[1].data, *c = in[count - 1].data;
    for (int64_t i = 0; i < sps_shape_count(shape); i++)
        ((double *)call->out.tensor.data)[i] =
            rounded(&call->out, combine(kind, a[i], b[i], c[i], call->out.is_integer));
    return SPS_OK;
}

/* A constant for each channel is a batch norm with the mean 0 and the variance 1. */
static sps_status scale_channels(sps_onnx_call *call, int kind, bool is_reversed, json_t *roles, sps_error *err) {
    static const char *const ROLES[] = {"norm_scale", "norm_shift", "norm_mean", "norm_variance"};
    const int64_t channels = sps_shape_count(call->out.tensor.shape);
    sps_tensor given, parts[SPS_COUNT(ROLES)];
    if ((kind == DIV && is_reversed) ||
        sps_onnx_broadcast(&call->in[1]->tensor, call->out.tensor.shape, &given, NULL) != SPS_OK)
        return sps_unsupported(err, "is implemented only with one constant for each channel, which is not divided");
    SPS_TRY(sps_onnx_settle(call->onnx, &given, err));
    for (int part = 0; part < SPS_COUNT(ROLES); part++) {
        SPS_TRY(sps_onnx_new_tensor(call->onnx, SPS_SHAPE(channels), &parts[part], err));
        for (int64_t c = 0; c < channels; c++) {
            const double value = ((const double *)given.data)[c], sign = kind == SUB && is_reversed ? -1 : 1;
            const double scale = kind < MUL ? sign : combine(kind, 1, value, 0, false);
            const double values[] = {scale, kind < MUL ? sign * combine(kind, 0, value, 0, false) : 0, 0, 1};
            ((double *)parts[part].data)[c] = values[part];
        }
        SPS_TRY(sps_onnx_keep(call->onnx, &parts[part], ROLES[part], roles, err));
    }
    return sps_onnx_apply(call, "batch_norm", json_pack("{si}", "epsilon", 0), json_incref(roles), -1, 0, err);
}

static sps_status combine_grids(sps_onnx_call *call, int kind, sps_error *err) {
    static const char *const OPS[] = {"add", "subtract", "multiply", "divide"};
    sps_onnx_value in[2] = {*call->in[0], *call->in[1]};
    const sps_shape shape = sps_onnx_joint_shape(in[0].tensor.shape, in[1].tensor.shape);
    const int wider = in[1].width > in[0].width;
    int nodes[2];
    for (int i = 0; i < 2; i++) {
        if (in[i].tensor.shape.rank != shape.rank || in[i].height != in[wider].height ||
            in[i].y_axis != in[wider].y_axis || (in[i].width > 1 && in[i].x_axis != in[wider].x_axis) ||
            (in[wider].x_axis >= 0 && shape.dims[in[wider].x_axis] != 1))
            return sps_unsupported(err, "is implemented only for grids with the same axes and height");
        SPS_TRY(sps_onnx_widen(call->onnx, &in[i], in[wider].width, err));
        SPS_TRY(sps_onnx_broadcast(&in[i].tensor, shape, &in[i].tensor, err));
        SPS_TRY(sps_onnx_node_of(call->onnx, &in[i], &nodes[i], err));
    }
    call->out = in[wider];
    return sps_onnx_emit(
        call->onnx, OPS[kind],
        json_pack("[ss]", sps_onnx_node_name(call->onnx, nodes[0]), sps_onnx_node_name(call->onnx, nodes[1])),
        json_object(), json_object(), -1, 0, &call->out, err);
}

static sps_status binary(sps_onnx_call *call, sps_error *err) {
    const int kind = sps_word_index(BINARY, call->node->op);
    sps_onnx_value *first = call->in[0], *second = call->in[1];
    if (!first->is_grid && !second->is_grid && !(kind == WHERE && call->in[2]->is_grid))
        return fold(call, kind, err);
    if (kind >= EQUAL)
        return sps_unsupported(err, "is implemented only for constants");
    if (first->is_grid && second->is_grid)
        return combine_grids(call, kind, err);
    call->in[0] = first->is_grid ? first : second;
    call->in[1] = first->is_grid ? second : first;
    call->out = *call->in[0];
    json_t *roles = json_object();
    const sps_status status = scale_channels(call, kind, second->is_grid, roles, err);
    json_decref(roles);
    return status;
}

static sps_status activate(sps_onnx_call *call, sps_error *err) {
    return sps_onnx_apply(call, strcmp(call->node->op, "Relu") == 0 ? "relu" : "sigmoid", json_object(), json_object(),
                          -1, 0, err);
}

const sps_onnx_operator SPS_ONNX_ARITHMETIC[] = {
    {"Constant", "value value_int value_ints value_float value_floats", 0, constant},
    {"ConstantOfShape", "value", 1, constant_of_shape},
    {"Cast", "to saturate", 1, round_values},
    {"Floor", "", 1, round_values},
    {"Add", "", 2, binary},
    {"Sub", "", 2, binary},
    {"Mul", "", 2, binary},
    {"Div", "", 2, binary},
    {"Equal", "", 2, binary},
    {"Where", "", 3, binary},
    {"Relu", "", 1, activate},
    {"Sigmoid", "", 1, activate},
    {0},
};
