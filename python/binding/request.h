/* One call from Python: its arguments by position, and its results. After a failure, an exception is set, further
 * arguments read as zero, and nothing runs. */
#ifndef BINDING_REQUEST_H
#define BINDING_REQUEST_H

#include <Python.h>
#include <stdlib.h>
#include <string.h>

#include "sparsight/sparsight.h"

typedef struct {
    PyObject *const *args;
    Py_buffer *views; /* of the arguments, until the call ends */
    size_t view_count, view_capacity;
    void *scratch[4];
    int scratch_count;
    bool failed;
    sps_arrays results;
    sps_error err;
} request;

typedef struct {
    PyMethodDef method;
    PyObject *(*run)(request *r);
    int arity;
} entry;

#define ENTRY(name, arity) \
    { {#name}, name, arity }

/* Each ends with an empty one. */
extern entry OPERATOR_ENTRIES[], OCTREE_ENTRIES[], MODEL_ENTRIES[], TASK_ENTRIES[], FILE_ENTRIES[];

/* Makes a call into the library, while other Python threads run. It must not read arguments. */
#define RUN(r, call)                                          \
    do {                                                      \
        if (!(r)->failed) {                                   \
            PyThreadState *const saved = PyEval_SaveThread(); \
            const sps_status status = (call);                 \
            PyEval_RestoreThread(saved);                      \
            raise_unless_ok(r, status);                       \
        }                                                     \
    } while (0)

void raise_unless_ok(request *r, sps_status status);
void finish_request(request *r);

/* None is an absent tensor, 0, NaN and NULL in turn. */
sps_tensor tensor_of(request *r, PyObject *object);
int64_t long_of(request *r, PyObject *object);
double real_of(request *r, PyObject *object);
const char *text_of(request *r, PyObject *object);
int int_of(request *r, PyObject *object);
/* From two arguments: values and splits. */
sps_ragged ragged_at(request *r, int at);
/* From two arguments: depth and occupied. */
sps_nodes nodes_at(request *r, int at);
/* Of a tuple. The first gives zeroed room for something of `size` bytes for each item. */
void *room_for(request *r, PyObject *tuple, size_t size, int *count);
PyObject *item_of(request *r, PyObject *tuple, int index);
sps_tensor *tensors_of(request *r, PyObject *tuple, int *count);
/* From a tuple of (name, array). */
sps_named_tensor *named_tensors_of(request *r, PyObject *tuple, int *count);
/* Copies exactly `size` bytes; false for None. */
bool copy_of(request *r, PyObject *bytes, void *to, size_t size);

/* The library's objects travel in capsules, which free them. `parent` may be NULL, and else outlives the capsule. */
typedef enum { MODEL, PLAN, RUNNER, OCTREE, POINT_INDEX, READER, FRAME, SWEEPS, SIMULATION } handle_kind;
void *handle_of(request *r, PyObject *capsule, handle_kind kind);
PyObject *new_handle(request *r, void *object, handle_kind kind, PyObject *parent);

/* A NumPy array on the tensor's memory, which `owner` keeps alive. With no owner, the array takes over the memory. */
PyObject *new_array(const sps_tensor *tensor, PyObject *owner);
/* A tuple of the request's results. */
PyObject *results_of(request *r);
/* A tuple of arrays on the outputs' memory. */
PyObject *views_of(const sps_graph_outputs *outputs, PyObject *owner);
/* From a tuple of (name, column), and to a dictionary of columns. */
sps_cloud cloud_of(request *r, PyObject *fields);
PyObject *columns_of(const sps_cloud *cloud, PyObject *owner);
PyObject *none_of(const request *r);
/* NULL gives None. */
PyObject *new_text(const char *text);

extern PyObject *to_numpy; /* sparsight._arrays.as_array */
extern const char *const FORMATS[SPS_DTYPE_COUNT];
bool prepare_arrays(void);

#endif
