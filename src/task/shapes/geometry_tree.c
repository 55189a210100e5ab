/* The octree of a cloud or mesh, without a model. */
#include <string.h>

#include "base/parallel.h"
#include "task/shapes/point_set.h"

static sps_status read_features(sps_point_set *set, const sps_cloud *cloud, const char *list, sps_error *err) {
    const char *names[SPS_MAX_FIELDS];
    int count = 0;
    for (char *rest = NULL; count < SPS_MAX_FIELDS; count++) {
        if (count == 0 && list)
            SPS_TRY(SPS_ALLOCATED(rest = sps_arena_format(&set->arena, "%s", list), err));
        if (list && !rest)
            break;
        names[count] = list ? strsep(&rest, ",") : sps_arena_format(&set->arena, "feature_%d", count);
        SPS_TRY(SPS_ALLOCATED(names[count], err));
        if (!*names[count])
            return sps_invalid(err, "features: \"%s\" has an empty name", list);
        if (!list && !sps_cloud_field(cloud, names[count]))
            break;
    }
    return sps_set_read_features(set, cloud, names, count, NULL, err);
}

static sps_status build(sps_point_set *set, const sps_geometry *input, const sps_geometry_options *options,
                        sps_octree **tree, sps_error *err) {
    sps_octree_options settings = options->tree;
    SPS_TRY(sps_resolve_threads(&set->threads, err));
    SPS_TRY(sps_set_read(set, input->cloud, true, true, err));
    SPS_TRY(read_features(set, input->cloud, options->features, err));
    /* Labels and features belong to the vertices, so a mesh with either counts as those. */
    if (input->triangle_count > 0 && !set->labels && !set->feature_count)
        SPS_TRY(sps_set_sample_mesh(set, input, 0, settings.depth, err));
    else if (input->triangle_count > 0 && !set->normals)
        SPS_TRY(sps_set_vertex_normals(set, input, err));
    sps_set_drop_non_finite(set);
    if (options->offset > 0 && !set->normals)
        return sps_invalid(err, "an offset needs normals, and the points have none");
    if (options->offset > 0) {
        settings.box = sps_set_inflate(set, options->offset, settings.depth);
        settings.fit_box = false;
    }
    return sps_set_build(set, settings, tree, err);
}

sps_status sps_octree_of_geometry(const sps_geometry *input, const sps_geometry_options *options, sps_octree **tree,
                                  sps_point_use *use, sps_error *err) {
    sps_point_set set = {.threads = options->tree.threads};
    *tree = NULL;
    const sps_status status = build(&set, input, options, tree, err);
    *use = set.use;
    sps_arena_free(&set.arena);
    return status;
}
