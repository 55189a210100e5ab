/* An octree as a frame: the tree itself, and a point for each of its leaves. */
#include "geometry/octree/keys.h"
#include "io/formats/formats.h"
#include "sparsight/octree_io.h"

static sps_status reserve_leaves(sps_arena *arena, int64_t count, int features, sps_octree_leaves *leaves,
                                 sps_error *err) {
    SPS_TRY(SPS_RESERVE(arena, leaves->xyz, 3 * count, err));
    SPS_TRY(SPS_RESERVE(arena, leaves->normals, 3 * count, err));
    SPS_TRY(SPS_RESERVE(arena, leaves->features, features * count, err));
    SPS_TRY(SPS_RESERVE(arena, leaves->labels, count, err));
    SPS_TRY(SPS_RESERVE(arena, leaves->depths, count, err));
    return SPS_RESERVE(arena, leaves->keys, count, err);
}

sps_status sps_read_octree(sps_draft *draft, sps_error *err) {
    static const char *const NAMES[] = {"x", "y", "z", "nx", "ny", "nz"};
    sps_frame *frame = &draft->frame;
    sps_octree_leaves leaves;
    SPS_TRY(sps_octree_decode(draft->file.data, draft->file.size, draft->options.threads, &frame->octree,
                              &frame->octree_format, err));
    const sps_octree_info *info = sps_octree_describe(frame->octree);
    frame->format = "O-CNN octree";
    frame->cloud.count = sps_octree_to_points(frame->octree, NULL);
    SPS_TRY(reserve_leaves(&draft->arena, frame->cloud.count, info->features, &leaves, err));
    sps_octree_to_points(frame->octree, &leaves);
    for (int axis = 0; axis < 3; axis++)
        sps_draft_field(draft, NAMES[axis], SPS_F64, leaves.xyz + axis, 3 * sizeof *leaves.xyz);
    for (int axis = 0; axis < 3 && info->normals; axis++)
        sps_draft_field(draft, NAMES[3 + axis], SPS_F32, leaves.normals + axis, 3 * sizeof *leaves.normals);
    if (info->labels)
        sps_draft_field(draft, "label", SPS_I32, leaves.labels, sizeof *leaves.labels);
    if (info->adaptive.depth)
        sps_draft_field(draft, "depth", SPS_I32, leaves.depths, sizeof *leaves.depths);
    if (info->samples > 1)
        sps_draft_field(draft, "sample", SPS_U16, (const char *)leaves.keys + SPS_KEY_SAMPLE_BIT / 8,
                        sizeof *leaves.keys);
    return sps_draft_features(draft, leaves.features, info->features, err);
}
