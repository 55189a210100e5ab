#include "graph/task_settings.h"

#include <string.h>

#include "ops/anchors.h"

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

static sps_status check_graph(const sps_task_settings *task, const sps_graph *graph, sps_error *err) {
    const sps_node *output = sps_graph_output(graph);
    if (output->type.kind != SPS_VALUE_BOXES)
        return sps_invalid(err, "the last node, %s, gives no boxes", output->name);
    sps_dims dims = SPS_DIMS({"features", graph->nodes[0]->type.channels});
    SPS_TRY(sps_check_shape(&dims, "fields", SPS_SHAPE(task->field_count), "features", err));
    for (int i = 0; i < graph->count; i++) {
        if (graph->nodes[i]->op != &sps_op_select_anchors)
            continue;
        dims = SPS_DIMS({"scored", ((const sps_anchor_selection *)graph->nodes[i]->params)->classes});
        SPS_TRY(sps_check_shape(&dims, "classes", SPS_SHAPE(task->class_count), "scored", err));
    }
    return SPS_OK;
}

sps_status sps_task_settings_parse(sps_task_settings *task, const json_t *description, const sps_graph *graph,
                                   sps_error *err) {
    json_t *settings = NULL;
    int intensity = 0;
    SPS_TRY(sps_json_object(description, "task", &settings, err));
    SPS_TRY(sps_json_choice(settings, "type", "detect", NULL, err));
    SPS_TRY(sps_json_only_keys(settings, "type classes fields intensity", err));
    SPS_TRY(sps_json_choice(settings, "intensity", SPS_INTENSITY_CONVENTIONS, &intensity, err));
    task->intensity = (sps_intensity_convention)intensity;
    SPS_TRY(
        copy_names(settings, "classes", 1, SPS_MAX_CHANNELS, graph->arena, &task->classes, &task->class_count, err));
    SPS_TRY(copy_names(settings, "fields", 3, SPS_MAX_POINT_FEATURES, graph->arena, &task->fields, &task->field_count,
                       err));
    if (strcmp(task->fields[0], "x") != 0 || strcmp(task->fields[1], "y") != 0 || strcmp(task->fields[2], "z") != 0)
        return sps_json_mismatch("fields", json_object_get(settings, "fields"), "x, y and z first", err);
    return check_graph(task, graph, err);
}
