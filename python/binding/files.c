/* Reading and writing. */
#include "request.h"

static PyObject *list_inputs(request *r) {
    const char *path = text_of(r, r->args[0]);
    sps_inputs inputs = {0};
    RUN(r, sps_inputs_add(&inputs, path, &r->err));
    PyObject *paths = r->failed ? NULL : PyTuple_New((Py_ssize_t)inputs.count);
    for (size_t i = 0; paths && i < inputs.count; i++)
        PyTuple_SetItem(paths, (Py_ssize_t)i, PyUnicode_DecodeFSDefault(inputs.items[i].path));
    sps_inputs_free(&inputs);
    return paths;
}

/* The path, fields, topic and threads. The reader may refer to them, so they come as one tuple that it keeps. */
static PyObject *reader_open(request *r) {
    PyObject *given = r->args[0];
    const char *path = text_of(r, item_of(r, given, 0));
    const sps_read_options options = {text_of(r, item_of(r, given, 1)), text_of(r, item_of(r, given, 2)),
                                      int_of(r, item_of(r, given, 3))};
    sps_reader *reader = NULL;
    RUN(r, sps_reader_open(path, &options, &reader, &r->err));
    return new_handle(r, reader, READER, given);
}

/* None, or columns, triangles, topic, frame_id, index and stamp. */
static PyObject *reader_next(request *r) {
    sps_reader *reader = handle_of(r, r->args[0], READER);
    sps_frame *frame = NULL;
    RUN(r, sps_reader_next(reader, &frame, &r->err));
    PyObject *owner = new_handle(r, frame, FRAME, NULL);
    if (!owner || !frame)
        return owner;
    const sps_tensor triangles =
        sps_tensor_view((void *)frame->triangles, SPS_I32, SPS_SHAPE(frame->triangle_count, 3));
    PyObject *result = Py_BuildValue("NNNNll", columns_of(&frame->cloud, owner), new_array(&triangles, owner),
                                     new_text(frame->topic), new_text(frame->frame_id), frame->index, frame->stamp_ns);
    Py_DECREF(owner);
    return result;
}

/* Gives what the file lacks. */
static PyObject *write_points(request *r) {
    const char *path = text_of(r, r->args[0]);
    const sps_frame frame = {cloud_of(r, r->args[1]), .skipped = ""};
    sps_losses losses = {""};
    RUN(r, sps_write_frame(path, &frame, &losses, &r->err));
    return r->failed ? NULL : new_text(losses.text);
}

/* The path, and the image's width and height. Gives the camera's bytes. */
static PyObject *read_calibration(request *r) {
    const char *path = text_of(r, r->args[0]);
    sps_camera camera = {0};
    RUN(r, sps_read_calibration(path, &camera, &r->err));
    camera.width = int_of(r, r->args[1]);
    camera.height = int_of(r, r->args[2]);
    return r->failed ? NULL : PyBytes_FromStringAndSize((const char *)&camera, sizeof camera);
}

static PyObject *octree_load(request *r) {
    const char *path = text_of(r, r->args[0]);
    sps_octree *tree = NULL;
    RUN(r, sps_octree_load(path, 0, &tree, NULL, &r->err));
    return new_handle(r, tree, OCTREE, NULL);
}

/* Gives what the file lacks. */
static PyObject *octree_save(request *r) {
    const sps_octree *tree = handle_of(r, r->args[0], OCTREE);
    const char *path = text_of(r, r->args[1]);
    sps_losses losses = {""};
    RUN(r, sps_octree_save(path, tree, (sps_octree_format){0}, &losses, &r->err));
    return r->failed ? NULL : new_text(losses.text);
}

static PyObject *octree_encode(request *r) {
    const sps_octree *tree = handle_of(r, r->args[0], OCTREE);
    void *data = NULL;
    size_t size = 0;
    RUN(r, sps_octree_encode(tree, (sps_octree_format){0}, &data, &size, &r->err));
    PyObject *bytes = r->failed ? NULL : PyBytes_FromStringAndSize(data, (Py_ssize_t)size);
    free(data);
    return bytes;
}

static PyObject *octree_decode(request *r) {
    char *data = NULL;
    Py_ssize_t size = 0;
    sps_octree *tree = NULL;
    r->failed = PyBytes_AsStringAndSize(r->args[0], &data, &size) != 0;
    RUN(r, sps_octree_decode(data, (size_t)size, 0, &tree, NULL, &r->err));
    return new_handle(r, tree, OCTREE, NULL);
}

entry FILE_ENTRIES[] = {ENTRY(list_inputs, 1),      ENTRY(reader_open, 1),
                        ENTRY(reader_next, 1),      ENTRY(write_points, 2),
                        ENTRY(read_calibration, 3), ENTRY(octree_load, 1),
                        ENTRY(octree_save, 2),      ENTRY(octree_encode, 1),
                        ENTRY(octree_decode, 1),    {{0}}};
