#include "io/octree/description.h"

#include <stdlib.h>

#include "base/number.h"

/* With a float's own few digits. */
static double short_value(float value) {
    char text[SPS_NUMBER_SIZE];
    double parsed = value;
    sps_parse_number(text, (size_t)sps_format_number(text, value, true), &parsed);
    return parsed;
}

static json_t *corner_json(const float *corner) {
    return json_pack("[fff]", short_value(corner[0]), short_value(corner[1]), short_value(corner[2]));
}

json_t *sps_describe_octree(const sps_octree *tree, sps_octree_format format) {
    const sps_octree_info *info = sps_octree_describe(tree);
    const sps_bounds box = sps_octree_box(tree, 0);
    const struct {
        const char *name;
        bool is_held;
    } parts[] = {{"normals", info->normals},      {"displacement", info->displacement},
                 {"features", info->features},    {"mean points", info->mean_points},
                 {"labels", info->labels},        {"splits", info->splits},
                 {"neighbours", format.neighbors}};
    json_t *holds = json_array(), *levels = json_array();
    int failed = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (parts[i].is_held)
            failed |= json_array_append_new(holds, json_string(parts[i].name));
    for (int depth = 0; depth <= info->depth; depth++)
        failed |= json_array_append_new(levels, json_pack("{si si si}", "depth", depth, "nodes",
                                                          sps_octree_count(tree, (sps_nodes){depth}), "occupied",
                                                          sps_octree_count(tree, (sps_nodes){depth, true})));
    return json_pack("{si si si so* si ss so so so sb so}", "samples", info->samples, "depth", info->depth,
                     "full_depth", info->full_depth, "adaptive_depth",
                     info->adaptive.depth ? json_integer(info->adaptive.depth) : NULL, "key_bits", format.key_bits,
                     "keys",
                     failed            ? NULL
                     : format.xyz_keys ? "xyz"
                                       : "morton",
                     "box_min", corner_json(box.min), "box_max", corner_json(box.max), "holds", holds, "all_levels",
                     info->all_levels, "levels", levels);
}
