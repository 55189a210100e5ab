/* The library's memory and objects, as Python sees them. */
#include "request.h"

const char *const FORMATS[SPS_DTYPE_COUNT] = {"f", "e", NULL, "d", "b", "B", "h", "H", "i", "I", "l", "L"};
PyObject *to_numpy;

static PyObject *block_type, *numpy_asarray;

typedef struct {
    PyObject head;
    sps_tensor tensor;
    PyObject *owner;
} block;

_Static_assert(sizeof(long) == 8 && sizeof(Py_ssize_t) == sizeof(int64_t), "the formats and shapes are those of LP64");

static int export_block(PyObject *self, Py_buffer *view, int flags) {
    sps_tensor *tensor = &((block *)self)->tensor;
    if ((flags & PyBUF_STRIDES) != PyBUF_STRIDES) {
        PyErr_SetString(PyExc_BufferError, "the memory has strides");
        return -1;
    }
    static char nothing;
    const Py_ssize_t size = (Py_ssize_t)sps_dtype_size(tensor->dtype);
    *view = (Py_buffer){tensor->data ? tensor->data : &nothing,
                        Py_NewRef(self),
                        sps_shape_count(tensor->shape) * size,
                        size,
                        .ndim = tensor->shape.rank,
                        (char *)FORMATS[tensor->dtype],
                        tensor->shape.dims,
                        tensor->strides};
    return 0;
}

static void free_block(PyObject *self) {
    const block *own = (block *)self;
    if (own->owner)
        Py_DECREF(own->owner);
    else
        free(own->tensor.data);
    PyObject_Free(self);
    Py_DECREF(block_type);
}

static PyObject *imported(const char *module, const char *name) {
    PyObject *whole = PyImport_ImportModule(module), *part = whole ? PyObject_GetAttrString(whole, name) : NULL;
    Py_XDECREF(whole);
    return part;
}

bool prepare_arrays(void) {
    static PyType_Slot slots[] = {{Py_bf_getbuffer, export_block}, {Py_tp_dealloc, free_block}, {0}};
    static PyType_Spec spec = {"sparsight._core.Block", sizeof(block), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    block_type = PyType_FromSpec(&spec);
    numpy_asarray = block_type ? imported("numpy", "asarray") : NULL;
    to_numpy = numpy_asarray ? imported("sparsight._arrays", "as_array") : NULL;
    return to_numpy;
}

PyObject *new_array(const sps_tensor *tensor, PyObject *owner) {
    block *made = PyErr_Occurred() ? NULL : PyObject_New(block, (PyTypeObject *)block_type);
    if (!made) {
        free(owner ? NULL : tensor->data);
        return NULL;
    }
    made->tensor = *tensor;
    made->owner = Py_XNewRef(owner);
    PyObject *array = PyObject_CallFunctionObjArgs(numpy_asarray, made, NULL);
    Py_DECREF((PyObject *)made);
    return array;
}

static PyObject *new_arrays(const sps_tensor *tensors, int count, PyObject *owner) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; i < count; i++) {
        PyObject *array = new_array(&tensors[i], owner);
        if (!array || PyTuple_SetItem(tuple, i, array) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *results_of(request *r) {
    const int count = r->results.count;
    if (r->failed)
        return NULL;
    r->results.count = 0;
    return new_arrays(r->results.tensors, count, NULL);
}

PyObject *views_of(const sps_graph_outputs *outputs, PyObject *owner) {
    return new_arrays(outputs->tensors, outputs->count, owner);
}

PyObject *columns_of(const sps_cloud *cloud, PyObject *owner) {
    const bool has_gaps = cloud->row_length > 0 && cloud->row_stride != 0;
    PyObject *columns = PyDict_New();
    for (const sps_field *field = cloud->fields; columns && field < cloud->fields + cloud->field_count; field++) {
        sps_tensor column = {(void *)field->data, field->dtype, .shape = SPS_SHAPE(cloud->count), {field->stride}};
        if (has_gaps)
            column = (sps_tensor){column.data,
                                  field->dtype,
                                  .shape = SPS_SHAPE(cloud->count / cloud->row_length, cloud->row_length),
                                  {cloud->row_stride, field->stride}};
        PyObject *name = new_text(field->name), *array = new_array(&column, owner);
        if (!array || PyDict_SetItem(columns, name, array) != 0)
            Py_CLEAR(columns);
        Py_XDECREF(name);
        Py_XDECREF(array);
    }
    return columns;
}

PyObject *none_of(const request *r) {
    return r->failed ? NULL : Py_NewRef(Py_None);
}

PyObject *new_text(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : Py_NewRef(Py_None);
}

static const char *const NAMES[] = {"model",  "plan",  "runner", "octree",    "point index",
                                    "reader", "frame", "sweeps", "simulation"};

static void free_object(void *object, handle_kind kind) {
    switch (kind) {
    case MODEL: return sps_model_free(object);
    case PLAN: return sps_plan_free(object);
    case RUNNER: return sps_runner_free(object);
    case OCTREE: return sps_octree_free(object);
    case POINT_INDEX: return sps_point_index_free(object);
    case READER: return sps_reader_close(object);
    case FRAME: return sps_frame_free(object);
    case SWEEPS: return sps_sweeps_free(object);
    case SIMULATION: return sps_simulation_free(object);
    }
}

static void free_handle(PyObject *capsule) {
    for (handle_kind kind = 0; kind <= SIMULATION; kind++)
        if (PyCapsule_GetName(capsule) == NAMES[kind])
            free_object(PyCapsule_GetPointer(capsule, NAMES[kind]), kind);
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

void *handle_of(request *r, PyObject *capsule, handle_kind kind) {
    if (!r->failed && PyCapsule_IsValid(capsule, NAMES[kind]))
        return PyCapsule_GetPointer(capsule, NAMES[kind]);
    if (!r->failed)
        PyErr_Format(PyExc_TypeError, "got %R, expected Sparsight's %s", (PyObject *)Py_TYPE(capsule), NAMES[kind]);
    r->failed = true;
    return NULL;
}

PyObject *new_handle(request *r, void *object, handle_kind kind, PyObject *parent) {
    PyObject *capsule = r->failed || !object ? NULL : PyCapsule_New(object, NAMES[kind], free_handle);
    if (capsule)
        PyCapsule_SetContext(capsule, Py_XNewRef(parent));
    else if (object)
        free_object(object, kind);
    return object ? capsule : none_of(r);
}
