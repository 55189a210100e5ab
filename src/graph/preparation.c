#include "graph/preparation.h"

#include <math.h>
#include <string.h>

#include "geometry/octree/features.h"

enum { MAX_MESH_POINTS = 1 << 24 };

static bool is_word(const json_t *value, const char *word) {
    return json_is_string(value) && strcmp(json_string_value(value), word) == 0;
}

static sps_status read_center(sps_preparation *preparation, const json_t *center, sps_error *err) {
    preparation->in_sphere = is_word(center, "sphere");
    for (size_t axis = 0; axis < 3 && !preparation->in_sphere; axis++) {
        const json_t *value = json_array_size(center) == 3 ? json_array_get(center, axis) : center;
        if (!is_word(value, "box") && !(json_is_number(value) && value != center))
            return sps_json_mismatch("center", center, "box, sphere, or three values that are each a number or box",
                                     err);
        preparation->center[axis] = json_is_number(value) ? json_number_value(value) : NAN;
    }
    return SPS_OK;
}

static sps_status read_placement(sps_preparation *preparation, const json_t *settings, sps_error *err) {
    SPS_TRY(read_center(preparation, json_object_get(settings, "center"), err));
    SPS_TRY(SPS_OPTIONAL(sps_json_number, settings, "scale", 1e-12, 1e12, &preparation->scale, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_number, settings, "fit", 1e-6, 1, &preparation->fit, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_number, settings, "offset", 0, 16, &preparation->offset, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_number, settings, "clip", 0, 1, &preparation->clip, err));
    if ((preparation->scale > 0) == (preparation->fit > 0))
        return sps_invalid(err, "expected one of scale and fit");
    if (preparation->offset > 0 && !(preparation->in_sphere && preparation->fit > 0))
        return sps_invalid(err, "offset: needs center: sphere, and fit");
    return SPS_OK;
}

static sps_status read_axis(const json_t *settings, const char *key, const char *choices, int *axis, sps_error *err) {
    *axis = 0;
    SPS_TRY(SPS_OPTIONAL(sps_json_choice, settings, key, choices, axis, err));
    --*axis;
    return SPS_OK;
}

static sps_status read_adaptive(sps_octree_options *tree, const json_t *settings, sps_error *err) {
    double distance = 0, normal_error = 0;
    SPS_TRY(sps_json_only_keys(settings, "depth distance normal_error", err));
    SPS_TRY(sps_json_int(settings, "depth", SPS_MAX(tree->full_depth, 1), tree->depth, &tree->adaptive.depth, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_number, settings, "distance", 0, 1e6, &distance, err));
    SPS_TRY(sps_json_number(settings, "normal_error", 0, 4, &normal_error, err));
    tree->adaptive.distance = (float)distance;
    tree->adaptive.normal_error = (float)normal_error;
    tree->displacement = json_object_get(settings, "distance");
    return SPS_OK;
}

static sps_status read_sources(sps_preparation *preparation, const sps_graph *graph, int user_features,
                               sps_error *err) {
    for (int i = 0; i < graph->count; i++) {
        const sps_node *node = graph->nodes[i];
        if (node->input_count > 0)
            continue;
        if (node->op != &sps_op_octree_features)
            return sps_invalid(err, "%s: a task's graph must read the octree's features", node->name);
        const sps_feature_recipe *recipe = node->params;
        const bool needs_normals = recipe->normal || (recipe->displacement && recipe->convention == SPS_OCNN_PYTORCH);
        preparation->needs_normals |= needs_normals;
        preparation->tree.convention = recipe->convention;
        preparation->tree.depth = SPS_MAX(preparation->tree.depth, node->type.nodes.depth);
        const int channels = sps_feature_channels(recipe, needs_normals, user_features);
        if (channels != node->type.channels)
            return sps_invalid(err, "the features and fields give %d channels, but the weights take %d", channels,
                               node->type.channels);
    }
    return SPS_OK;
}

sps_status sps_preparation_parse(sps_preparation *preparation, const json_t *settings, const sps_graph *graph,
                                 int user_features, sps_error *err) {
    sps_octree_options *tree = &preparation->tree;
    SPS_TRY(read_sources(preparation, graph, user_features, err));
    SPS_TRY(sps_json_int(settings, "full_depth", 0, tree->depth, &tree->full_depth, err));
    SPS_TRY(read_placement(preparation, settings, err));
    SPS_TRY(read_axis(settings, "orient_normal", "none x y z xyz", &preparation->orient_normal, err));
    SPS_TRY(read_axis(settings, "up", "none x y z", &preparation->up, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_int, settings, "mesh_points", 0, MAX_MESH_POINTS, &preparation->mesh_points, err));
    if (json_object_get(settings, "adaptive"))
        SPS_TRY(sps_within("adaptive", read_adaptive(tree, json_object_get(settings, "adaptive"), err), err));
    preparation->needs_normals |= preparation->offset > 0 || tree->adaptive.depth;
    return SPS_OK;
}
