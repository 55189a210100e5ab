/* Running a model. Views of a runner's memory last until its next run, so the package copies them. */
#include "request.h"

/* From two arguments: the fields, and None or the intensities' (min, max, field). */
static sps_cloud cloud_at(request *r, int at) {
    sps_cloud cloud = cloud_of(r, r->args[at]);
    PyObject *range = r->args[at + 1];
    if (range != Py_None)
        cloud.intensity = (sps_intensity_range){real_of(r, item_of(r, range, 0)), real_of(r, item_of(r, range, 1)),
                                                text_of(r, item_of(r, range, 2))};
    return cloud;
}

/* Rows of class, score, centre, size, yaw, pitch, roll and velocity. */
static PyObject *box_table(const sps_box *boxes, int count) {
    enum { COLUMNS = 13 };
    double *table = calloc((size_t)count + 1, COLUMNS * sizeof *table);
    if (!table)
        return PyErr_NoMemory();
    for (const sps_box *box = boxes; box < boxes + count; box++)
        memcpy(table + (box - boxes) * COLUMNS,
               (double[COLUMNS]){box->class_index, box->score, box->center[0], box->center[1], box->center[2],
                                 box->size[0], box->size[1], box->size[2], box->yaw, box->pitch, box->roll,
                                 box->velocity[0], box->velocity[1]},
               COLUMNS * sizeof *table);
    const sps_tensor tensor = sps_tensor_view(table, SPS_F64, SPS_SHAPE(count, COLUMNS));
    return new_array(&tensor, NULL);
}

/* The runner, a cloud, and None or each of: the mounting's bytes, a camera's, the lowest score, the sensor's height. */
static PyObject *detect(request *r) {
    sps_runner *runner = handle_of(r, r->args[0], RUNNER);
    const sps_cloud cloud = cloud_at(r, 1);
    sps_transform mounting;
    sps_camera camera;
    const double score = real_of(r, r->args[5]), height = real_of(r, r->args[6]);
    const sps_detect_options options = {copy_of(r, r->args[3], &mounting, sizeof mounting) ? &mounting : NULL,
                                        copy_of(r, r->args[4], &camera, sizeof camera) ? &camera : NULL,
                                        r->args[5] == Py_None ? NULL : &score,
                                        .sensor_height = r->args[6] == Py_None ? NULL : &height};
    sps_detections found = {0};
    RUN(r, sps_detect(runner, &cloud, &options, &found, &r->err));
    if (r->failed)
        return NULL;
    const sps_dropped lost = found.dropped;
    return Py_BuildValue("N{slslslslsl}(ddz)ldid", box_table(found.boxes, found.count), "non_finite", lost.non_finite,
                         "no_return", lost.no_return, "out_of_view", lost.out_of_view, "out_of_range",
                         lost.out_of_range, "over_capacity", lost.over_capacity, found.intensity.min,
                         found.intensity.max, found.intensity.field, found.intensity_clamped, found.ms,
                         found.has_velocity, found.sensor_height);
}

/* The runner, a cloud, None or int32 triangles, None or the axis that is up, None or a tree, and whether to segment. */
static PyObject *predict(request *r) {
    sps_runner *runner = handle_of(r, r->args[0], RUNNER);
    const sps_cloud cloud = cloud_at(r, 1);
    const sps_tensor triangles = tensor_of(r, r->args[3]);
    const char *up = text_of(r, r->args[4]);
    const sps_octree *tree = r->args[5] == Py_None ? NULL : handle_of(r, r->args[5], OCTREE);
    const bool segments = int_of(r, r->args[6]);
    const sps_geometry input = {&cloud, triangles.data, triangles.shape.dims[0], *(up ? up : "")};
    sps_prediction said = {0};
    RUN(r, triangles.shape.rank ? sps_check_shape(NULL, "triangles", triangles.shape, "?, 3", &r->err) : SPS_OK);
    RUN(r, tree       ? sps_classify_octree(runner, tree, NULL, &said, &r->err)
           : segments ? sps_segment(runner, &input, NULL, &said, &r->err)
                      : sps_classify(runner, &input, NULL, &said, &r->err));
    const sps_graph_outputs outputs = {
        4,
        {sps_tensor_view((void *)said.classes, SPS_I32, SPS_SHAPE(said.count)),
         sps_tensor_view((void *)said.ids, SPS_I32, SPS_SHAPE(said.count)),
         sps_tensor_view((void *)said.scores, SPS_F32, SPS_SHAPE(said.count)),
         sps_tensor_view((void *)said.logits, SPS_F32, SPS_SHAPE(said.count, said.class_count))}};
    return r->failed ? NULL : views_of(&outputs, r->args[0]);
}

static PyObject *graph_run(request *r) {
    int count = 0;
    sps_runner *runner = handle_of(r, r->args[0], RUNNER);
    const sps_tensor *inputs = tensors_of(r, r->args[1], &count);
    sps_graph_outputs outputs = {0};
    RUN(r, sps_graph_run(runner, inputs, count, &outputs, &r->err));
    return r->failed ? NULL : views_of(&outputs, r->args[0]);
}

/* The runner, a tree, inputs, and None or queries. Gives the outputs, and None or a copy of the tree that grew. */
static PyObject *octree_run(request *r) {
    sps_runner *runner = handle_of(r, r->args[0], RUNNER);
    const sps_octree *tree = handle_of(r, r->args[1], OCTREE);
    const sps_tensor queries = tensor_of(r, r->args[3]);
    sps_octree_feed feed = {.queries = queries.shape.rank ? &queries : NULL};
    feed.inputs = tensors_of(r, r->args[2], &feed.input_count);
    RUN(r, sps_octree_run(runner, tree, &feed, &(sps_tensor){0}, &r->err));
    if (r->failed)
        return NULL;
    const sps_graph_outputs outputs = sps_octree_outputs(runner);
    const sps_octree *grown = sps_grown_octree(runner);
    sps_octree *copy = NULL;
    if (grown)
        RUN(r, sps_octree_merge(&grown, NULL, 1, 1, &copy, &r->err));
    return Py_BuildValue("NN", views_of(&outputs, r->args[0]), new_handle(r, copy, OCTREE, NULL));
}

static PyObject *sweeps_create(request *r) {
    const sps_plan *plan = handle_of(r, r->args[0], PLAN);
    const int count = int_of(r, r->args[1]);
    sps_sweeps *sweeps = NULL;
    RUN(r, sps_sweeps_create(plan, count, &sweeps, &r->err));
    return new_handle(r, sweeps, SWEEPS, r->args[0]);
}

/* The history, a cloud, the pose's bytes and the time. */
static PyObject *sweeps_add(request *r) {
    sps_sweeps *sweeps = handle_of(r, r->args[0], SWEEPS);
    const sps_cloud cloud = cloud_at(r, 1);
    const double seconds = real_of(r, r->args[4]);
    sps_transform pose = {0};
    sps_cloud joined = {0};
    copy_of(r, r->args[3], &pose, sizeof pose);
    RUN(r, sps_sweeps_add(sweeps, &cloud, &pose, seconds, &joined, &r->err));
    return r->failed ? NULL : columns_of(&joined, r->args[0]);
}

/* Seed, beams and the sensor's height. Gives points and boxes. */
static PyObject *simulate(request *r) {
    const sps_simulation_options options = {int_of(r, r->args[0]), int_of(r, r->args[1]), real_of(r, r->args[2])};
    sps_simulation *scan = NULL;
    RUN(r, sps_simulate(&options, &scan, &r->err));
    PyObject *owner = new_handle(r, scan, SIMULATION, NULL);
    if (!owner || !scan)
        return NULL;
    const sps_tensor points =
        sps_tensor_view((void *)scan->cloud.fields[0].data, SPS_F32, SPS_SHAPE(scan->cloud.count, 4));
    PyObject *result = Py_BuildValue("NN", new_array(&points, owner), box_table(scan->boxes, scan->box_count));
    Py_DECREF(owner);
    return result;
}

entry TASK_ENTRIES[] = {ENTRY(detect, 7),        ENTRY(predict, 7),    ENTRY(graph_run, 2), ENTRY(octree_run, 4),
                        ENTRY(sweeps_create, 2), ENTRY(sweeps_add, 5), ENTRY(simulate, 3),  {{0}}};
