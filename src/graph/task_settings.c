#include "graph/task_settings.h"

#include <math.h>
#include <string.h>

#include "ops/anchors.h"
#include "sparsight/sweeps.h"

static sps_status copy_names(const json_t *object, const char *key, int min, int max, sps_arena *arena,
                             const char ***names, int *count, sps_error *err) {
    json_t *list = NULL;
    SPS_TRY(sps_json_string_list(object, key, min, max, &list, err));
    *count = (int)json_array_size(list);
    SPS_TRY(SPS_NEW(arena, *names, *count, err));
    for (int i = 0; i < *count; i++) {
        (*names)[i] = sps_arena_format(arena, "%s", json_string_value(json_array_get(list, (size_t)i)));
        SPS_TRY(SPS_ALLOCATED((*names)[i], err));
    }
    return SPS_OK;
}

static sps_status check_detector(const sps_task_settings *task, const sps_graph *graph, sps_error *err) {
    const sps_node *output = sps_graph_output(graph);
    if (!(graph->nodes[0]->op->traits & SPS_READS_POINTS))
        return sps_invalid(err, "the first node, %s, reads no points", graph->nodes[0]->name);
    if (output->type.kind != SPS_VALUE_BOXES)
        return sps_invalid(err, "the last node, %s, gives no boxes", output->name);
    sps_dims dims = SPS_DIMS({"features", graph->nodes[0]->type.channels});
    SPS_TRY(sps_check_shape(&dims, "fields", SPS_SHAPE(task->field_count), "features", err));
    int scored = 0;
    for (int i = 0; i < graph->count; i++) {
        const sps_anchor_selection *selection = graph->nodes[i]->params;
        for (int k = 0; graph->nodes[i]->op == &sps_op_select_anchors && k < selection->classes; k++)
            scored = SPS_MAX(scored, selection->labels[k] + 1);
    }
    return sps_check_shape(&SPS_DIMS({"scored", scored}), "classes", SPS_SHAPE(task->class_count), "scored", err);
}

static sps_status read_fields(sps_task_settings *task, const json_t *settings, sps_arena *arena, sps_error *err) {
    int intensity = 0;
    SPS_TRY(sps_json_choice(settings, "intensity", SPS_INTENSITY_CONVENTIONS, &intensity, err));
    task->intensity = (sps_intensity_convention)intensity;
    SPS_TRY(copy_names(settings, "fields", 3, SPS_MAX_POINT_FEATURES, arena, &task->fields, &task->field_count, err));
    if (strcmp(task->fields[0], "x") != 0 || strcmp(task->fields[1], "y") != 0 || strcmp(task->fields[2], "z") != 0)
        return sps_json_mismatch("fields", json_object_get(settings, "fields"), "x, y and z first", err);
    return SPS_OK;
}

/* Without names or ids, a class goes by its number. */
static sps_status read_labels(sps_task_settings *task, const json_t *settings, int count, sps_arena *arena,
                              sps_error *err) {
    task->class_count = count;
    SPS_TRY(SPS_NEW(arena, task->classes, count, err));
    SPS_TRY(SPS_NEW(arena, task->label_ids, count, err));
    for (int i = 0; i < count; i++) {
        task->label_ids[i] = i;
        SPS_TRY(SPS_ALLOCATED(task->classes[i] = sps_arena_format(arena, "%d", i), err));
    }
    if (json_object_get(settings, "classes"))
        SPS_TRY(copy_names(settings, "classes", 1, SPS_MAX_CHANNELS, arena, &task->classes, &task->class_count, err));
    SPS_TRY(sps_check_shape(&SPS_DIMS({"outputs", count}), "classes", SPS_SHAPE(task->class_count), "outputs", err));
    return SPS_OPTIONAL(sps_json_ints, settings, "label_ids", count, 0, UINT16_MAX, task->label_ids, err);
}

static sps_status read_octree_task(sps_task_settings *task, const json_t *settings, const sps_graph *graph,
                                   sps_error *err) {
    const sps_node *output = sps_graph_output(graph);
    const bool classifies = task->type == SPS_TASK_CLASSIFY;
    if (output->type.kind != (classifies ? SPS_VALUE_SAMPLES : SPS_VALUE_QUERIES))
        return sps_invalid(err, "the last node, %s, gives no row for each %s", output->name,
                           classifies ? "sample" : "query");
    SPS_TRY(read_labels(task, settings, output->type.channels, graph->arena, err));
    return sps_preparation_parse(&task->preparation, settings, graph, task->field_count - 3, err);
}

sps_status sps_task_settings_parse(sps_task_settings *task, const json_t *description, const sps_graph *graph,
                                   sps_error *err) {
    json_t *settings = NULL;
    int type = SPS_TASK_NONE;
    *task = (sps_task_settings){SPS_TASK_NONE};
    if (!json_object_get(description, "task") &&
        (sps_is_matrix(sps_graph_output(graph)->type.kind) || sps_graph_output(graph)->type.kind == SPS_VALUE_TENSORS))
        return SPS_OK;
    SPS_TRY(sps_json_object(description, "task", &settings, err));
    SPS_TRY(sps_json_choice(settings, "type", "detect classify segment", &type, err));
    task->type = (sps_task)type;
    SPS_TRY(sps_json_only_keys(settings,
                               type == SPS_TASK_DETECT
                                   ? "type " SPS_DETECTOR_KEYS
                                   : "type classes fields intensity label_ids " SPS_PREPARATION_KEYS,
                               err));
    SPS_TRY(read_fields(task, settings, graph->arena, err));
    if (type != SPS_TASK_DETECT)
        return read_octree_task(task, settings, graph, err);
    SPS_TRY(
        copy_names(settings, "classes", 1, SPS_MAX_CHANNELS, graph->arena, &task->classes, &task->class_count, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_int, settings, "sweeps", 1, SPS_MAX_SWEEPS, &task->sweeps, err));
    task->sweep_clearance = 1;
    SPS_TRY(SPS_OPTIONAL(sps_json_number, settings, "sweep_clearance", 0, 100, &task->sweep_clearance, err));
    task->sensor_height = NAN;
    SPS_TRY(SPS_OPTIONAL(sps_json_bool, settings, "finds_ground", &task->finds_ground, err));
    if (task->finds_ground || json_object_get(settings, "sensor_height"))
        SPS_TRY(sps_json_number(settings, "sensor_height", -100, 100, &task->sensor_height, err));
    return check_detector(task, graph, err);
}

sps_status sps_require_task(const sps_task_settings *task, sps_task wanted, sps_error *err) {
    static const char *const PURPOSES[] = {"to detect", "to classify", "to segment", "as a bare graph"};
    return task->type == wanted
               ? SPS_OK
               : sps_invalid(err, "the model is made %s, not %s", PURPOSES[task->type], PURPOSES[wanted]);
}
