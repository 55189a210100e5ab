/* Models, plans and runners. */
#include "request.h"

static PyObject *model_import(request *r) {
    const sps_import_options files = {text_of(r, r->args[0]), text_of(r, r->args[1]), text_of(r, r->args[2]),
                                      text_of(r, r->args[3])};
    sps_model *model = NULL;
    RUN(r, sps_model_import(&files, &model, &r->err));
    return new_handle(r, model, MODEL, NULL);
}

static PyObject *model_define(request *r) {
    int count = 0;
    const char *description = text_of(r, r->args[0]);
    const sps_named_tensor *weights = named_tensors_of(r, r->args[1], &count);
    sps_model *model = NULL;
    RUN(r, sps_model_define(description, weights, count, &model, &r->err));
    return new_handle(r, model, MODEL, NULL);
}

/* The operator, its settings, a (depth, occupied, channels) for each input, and its weights. */
static PyObject *model_of_operator(request *r) {
    sps_operator_call call = {text_of(r, r->args[0]), text_of(r, r->args[1])};
    sps_operand *inputs = room_for(r, r->args[2], sizeof *inputs, &call.input_count);
    for (int i = 0; i < call.input_count; i++) {
        PyObject *input = item_of(r, r->args[2], i);
        inputs[i] = (sps_operand){{int_of(r, item_of(r, input, 0)), int_of(r, item_of(r, input, 1)) != 0},
                                  int_of(r, item_of(r, input, 2))};
    }
    call.inputs = inputs;
    call.weights = named_tensors_of(r, r->args[3], &call.weight_count);
    sps_model *model = NULL;
    RUN(r, sps_model_of_operator(&call, &model, &r->err));
    return new_handle(r, model, MODEL, NULL);
}

static PyObject *model_save(request *r) {
    const sps_model *model = handle_of(r, r->args[0], MODEL);
    const char *path = text_of(r, r->args[1]);
    RUN(r, sps_model_save(model, path, &r->err));
    return none_of(r);
}

static PyObject *model_description(request *r) {
    const sps_model *model = handle_of(r, r->args[0], MODEL);
    char *json = NULL;
    RUN(r, sps_model_description(model, &json, &r->err));
    PyObject *text = r->failed ? NULL : new_text(json);
    free(json);
    return text;
}

static sps_status feed_from_python(void *function, sps_runner *runner, int limit, sps_error *err) {
    (void)err;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *borrowed = PyCapsule_New(runner, "runner", NULL);
    PyObject *result = borrowed ? PyObject_CallFunction(function, "Oi", borrowed, limit) : NULL;
    if (borrowed)
        PyCapsule_SetName(borrowed, "runner that is gone");
    const sps_status status = result ? SPS_OK : SPS_INVALID;
    Py_XDECREF(borrowed);
    Py_XDECREF(result);
    PyGILState_Release(state);
    return status;
}

/* The model, a function of a runner and a limit, and threads. */
static PyObject *model_calibrate(request *r) {
    const sps_model *model = handle_of(r, r->args[0], MODEL);
    const int threads = int_of(r, r->args[2]);
    sps_model *calibrated = NULL;
    sps_calibration_report report = {0};
    RUN(r, sps_model_calibrate(model, feed_from_python, r->args[1], threads, &calibrated, &report, &r->err));
    return Py_BuildValue("N(iiiLL)", new_handle(r, calibrated, MODEL, NULL), report.runs, report.layers,
                         report.promoted, (long long)report.results, (long long)report.changed);
}

/* Gives the plan, its note and its classes. */
static PyObject *plan_create(request *r) {
    const sps_model *model = handle_of(r, r->args[0], MODEL);
    const sps_plan_options options = {text_of(r, r->args[1]), text_of(r, r->args[2]), .threads = int_of(r, r->args[3])};
    sps_plan *plan = NULL;
    RUN(r, sps_plan_create(model, &options, &plan, &r->err));
    if (r->failed)
        return NULL;
    int count = 0;
    while (sps_plan_class(plan, count))
        count++;
    PyObject *note = new_text(sps_plan_note(plan)), *classes = PyTuple_New(count);
    for (int i = 0; classes && i < count; i++)
        PyTuple_SetItem(classes, i, new_text(sps_plan_class(plan, i)));
    return Py_BuildValue("NNN", new_handle(r, plan, PLAN, NULL), note, classes);
}

static PyObject *runner_create(request *r) {
    const sps_plan *plan = handle_of(r, r->args[0], PLAN);
    const int threads = int_of(r, r->args[1]);
    sps_runner *runner = NULL;
    RUN(r, sps_runner_create(plan, threads, &runner, &r->err));
    return new_handle(r, runner, RUNNER, r->args[0]);
}

entry MODEL_ENTRIES[] = {ENTRY(model_import, 4), ENTRY(model_define, 2),      ENTRY(model_of_operator, 4),
                         ENTRY(model_save, 2),   ENTRY(model_description, 1), ENTRY(model_calibrate, 3),
                         ENTRY(plan_create, 4),  ENTRY(runner_create, 2),     {{0}}};
