#include "request.h"

#include <math.h>

void raise_unless_ok(request *r, sps_status status) {
    PyObject *const KINDS[] = {[SPS_INVALID] = PyExc_ValueError,
                               [SPS_UNSUPPORTED] = PyExc_ValueError,
                               [SPS_IO_ERROR] = PyExc_OSError,
                               [SPS_NO_MEMORY] = PyExc_MemoryError,
                               [SPS_WRONG_TYPE] = PyExc_TypeError};
    r->failed |= status != SPS_OK;
    PyObject *message = status == SPS_OK || PyErr_Occurred() ? NULL : new_text(r->err.message);
    if (message)
        PyErr_SetObject(KINDS[status], message);
    Py_XDECREF(message);
}

void finish_request(request *r) {
    for (size_t i = 0; i < r->view_count; i++)
        PyBuffer_Release(&r->views[i]);
    for (int i = 0; i < r->scratch_count; i++)
        free(r->scratch[i]);
    free(r->views);
    sps_arrays_free(&r->results);
}

/* Of native numbers only; else -1. */
static int dtype_of(const Py_buffer *view) {
    const char *format = view->format + (*view->format && strchr("@=<", *view->format));
    const char *kinds[] = {"efd", "bhilq", "BHILQ?"};
    for (int kind = 0; kind < 3 && format[0] && !format[1]; kind++)
        for (int dtype = 0; dtype < SPS_DTYPE_COUNT && strchr(kinds[kind], *format); dtype++)
            if (FORMATS[dtype] && strchr(kinds[kind], *FORMATS[dtype]) &&
                sps_dtype_size((sps_dtype)dtype) == (size_t)view->itemsize)
                return dtype;
    return -1;
}

static bool get_view(PyObject *object, Py_buffer *view) {
    if (PyObject_GetBuffer(object, view, PyBUF_RECORDS_RO) != 0)
        return false;
    if (dtype_of(view) >= 0 && view->ndim >= 1 && view->ndim <= SPS_MAX_RANK && view->strides)
        return true;
    PyErr_Format(PyExc_TypeError, "got an array of the format %s with %d axes, expected real numbers along 1 to %d",
                 view->format, view->ndim, SPS_MAX_RANK);
    PyBuffer_Release(view);
    return false;
}

static Py_buffer *next_view(request *r) {
    if (r->view_count == r->view_capacity) {
        Py_buffer *views = reallocarray(r->views, 2 * r->view_capacity + 8, sizeof *views);
        if (!views)
            return (void *)PyErr_NoMemory();
        r->views = views;
        r->view_capacity = 2 * r->view_capacity + 8;
    }
    return &r->views[r->view_count];
}

sps_tensor tensor_of(request *r, PyObject *object) {
    if (r->failed || object == Py_None)
        return (sps_tensor){0};
    Py_buffer *view = next_view(r);
    r->failed = !view;
    if (view && !get_view(object, view)) {
        PyErr_Clear();
        PyObject *array = PyObject_CallFunctionObjArgs(to_numpy, object, NULL);
        r->failed = !array || !get_view(array, view);
        Py_XDECREF(array);
    }
    if (!view || r->failed)
        return (sps_tensor){0};
    r->view_count++;
    sps_tensor tensor = {view->buf, (sps_dtype)dtype_of(view), .shape.rank = view->ndim};
    for (int axis = 0; axis < view->ndim; axis++) {
        tensor.shape.dims[axis] = view->shape[axis];
        tensor.strides[axis] = view->strides[axis];
    }
    return tensor;
}

int64_t long_of(request *r, PyObject *object) {
    int overflow = 0;
    const long long value = r->failed || object == Py_None ? 0 : PyLong_AsLongLongAndOverflow(object, &overflow);
    r->failed |= value == -1 && PyErr_Occurred();
    return overflow ? overflow * INT64_MAX : value;
}

int int_of(request *r, PyObject *object) {
    const int64_t value = long_of(r, object);
    return value > INT_MAX ? INT_MAX : value < INT_MIN ? INT_MIN : (int)value;
}

double real_of(request *r, PyObject *object) {
    const double value = r->failed || object == Py_None ? NAN : PyFloat_AsDouble(object);
    r->failed |= value == -1 && PyErr_Occurred();
    return value;
}

const char *text_of(request *r, PyObject *object) {
    const char *text = NULL;
    if (!r->failed && object != Py_None)
        r->failed = !PyArg_Parse(object, PyBytes_Check(object) ? "y" : "s", &text);
    return text;
}

sps_ragged ragged_at(request *r, int at) {
    return (sps_ragged){tensor_of(r, r->args[at]), tensor_of(r, r->args[at + 1])};
}

sps_nodes nodes_at(request *r, int at) {
    return (sps_nodes){int_of(r, r->args[at]), int_of(r, r->args[at + 1]) != 0};
}

void *room_for(request *r, PyObject *tuple, size_t size, int *count) {
    const Py_ssize_t length = r->failed ? -1 : PyTuple_Size(tuple);
    void *room = length < 0 ? NULL : calloc((size_t)length + 1, size);
    if (!room && length >= 0)
        PyErr_NoMemory();
    r->failed = !room;
    *count = room ? (int)length : 0;
    return r->scratch[r->scratch_count++] = room;
}

PyObject *item_of(request *r, PyObject *tuple, int index) {
    PyObject *item = r->failed ? NULL : PyTuple_GetItem(tuple, index);
    r->failed = !item;
    return item ? item : Py_None;
}

sps_tensor *tensors_of(request *r, PyObject *tuple, int *count) {
    sps_tensor *tensors = room_for(r, tuple, sizeof *tensors, count);
    for (int i = 0; i < *count; i++)
        tensors[i] = tensor_of(r, item_of(r, tuple, i));
    return tensors;
}

sps_named_tensor *named_tensors_of(request *r, PyObject *tuple, int *count) {
    sps_named_tensor *tensors = room_for(r, tuple, sizeof *tensors, count);
    for (int i = 0; i < *count; i++) {
        PyObject *pair = item_of(r, tuple, i);
        const char *name = text_of(r, item_of(r, pair, 0));
        tensors[i] = (sps_named_tensor){name ? name : "", tensor_of(r, item_of(r, pair, 1))};
    }
    return tensors;
}

bool copy_of(request *r, PyObject *bytes, void *to, size_t size) {
    if (r->failed || bytes == Py_None)
        return false;
    r->failed = PyBytes_Size(bytes) != (Py_ssize_t)size;
    if (r->failed)
        PyErr_Format(PyExc_ValueError, "expected %zu bytes", size);
    else
        memcpy(to, PyBytes_AsString(bytes), size);
    return !r->failed;
}

sps_cloud cloud_of(request *r, PyObject *fields) {
    sps_cloud cloud = {0};
    const sps_named_tensor *columns = named_tensors_of(r, fields, &cloud.field_count);
    sps_dims dims = {0};
    raise_unless_ok(r, sps_check_shape(&SPS_DIMS({"most", SPS_MAX_FIELDS}), "fields", SPS_SHAPE(cloud.field_count),
                                       cloud.field_count > SPS_MAX_FIELDS ? "most" : "?", &r->err));
    for (int i = 0; i < cloud.field_count && !r->failed; i++) {
        const sps_tensor *column = &columns[i].tensor;
        raise_unless_ok(r, sps_check_shape(&dims, columns[i].name, column->shape, "points", &r->err));
        cloud.fields[i] = (sps_field){columns[i].name, column->dtype, column->data, column->strides[0]};
        cloud.count = column->shape.dims[0];
    }
    return cloud;
}
