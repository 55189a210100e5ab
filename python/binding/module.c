/* sparsight._core: the C interface, function by function. The package around it names and documents the arguments. */
#include "request.h"

static PyObject *dispatch(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    const entry *called = PyLong_AsVoidPtr(self);
    if (count != called->arity)
        return PyErr_Format(PyExc_TypeError, "%s takes %d arguments", called->method.ml_name, called->arity);
    request r = {args};
    PyObject *result = called->run(&r);
    finish_request(&r);
    return result;
}

static bool add_entries(PyObject *module, entry *entries) {
    bool is_added = true;
    for (entry *next = entries; next->run && is_added; next++) {
        next->method.ml_meth = (PyCFunction)(void (*)(void))dispatch;
        next->method.ml_flags = METH_FASTCALL;
        PyObject *self = PyLong_FromVoidPtr(next), *function = self ? PyCFunction_New(&next->method, self) : NULL;
        is_added = PyModule_AddObjectRef(module, next->method.ml_name, function) == 0;
        Py_XDECREF(self);
        Py_XDECREF(function);
    }
    return is_added;
}

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "sparsight._core", .m_size = -1};
    PyObject *module = prepare_arrays() ? PyModule_Create(&definition) : NULL;
    if (module &&
        !(add_entries(module, OPERATOR_ENTRIES) && add_entries(module, OCTREE_ENTRIES) &&
          add_entries(module, MODEL_ENTRIES) && add_entries(module, TASK_ENTRIES) &&
          add_entries(module, FILE_ENTRIES) && PyModule_AddStringConstant(module, "version", SPS_VERSION) == 0))
        Py_CLEAR(module);
    return module;
}
