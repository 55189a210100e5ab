/* From a tree back to points. */
#include <string.h>

#include "geometry/octree/tree.h"

static void locate(const sps_octree *tree, int depth, int node, double *xyz) {
    const sps_octree_info *info = &tree->info;
    const sps_level *level = &tree->levels[depth];
    const ptrdiff_t row = sps_signal_row(tree, level, node);
    const float *signal = level->signal + row * sps_signal_channels(info);
    int sample = 0, cell[3];
    sps_octree_cell(sps_node_key(tree, depth, node), &sample, cell);
    const sps_bounds *box = &tree->boxes[sample];
    for (int axis = 0; axis < 3; axis++) {
        double place = cell[axis] + 0.5;
        if (level->means)
            place = level->means[row * 3 + axis];
        else if (info->displacement)
            place += signal[axis] * (info->normals ? signal[3] / SPS_DISPLACEMENT_SCALE : 1);
        xyz[axis] = box->min[axis] + place * sps_bounds_side(box) / (1 << depth);
    }
}

static void store(const sps_octree *tree, int depth, int node, const sps_octree_leaves *leaves, int64_t index) {
    const sps_octree_info *info = &tree->info;
    const sps_level *level = &tree->levels[depth];
    const float *signal = level->signal + sps_signal_row(tree, level, node) * sps_signal_channels(info);
    if (leaves->xyz)
        locate(tree, depth, node, leaves->xyz + index * 3);
    if (leaves->normals && info->normals)
        memcpy(leaves->normals + index * 3, signal, 3 * sizeof *signal);
    if (leaves->features)
        memcpy(leaves->features + index * info->features, signal + sps_features_start(info),
               (size_t)info->features * sizeof *signal);
    if (leaves->labels && info->labels)
        leaves->labels[index] = level->labels ? level->labels[node] : -1;
    if (leaves->depths)
        leaves->depths[index] = depth;
    if (leaves->keys)
        leaves->keys[index] = sps_node_key(tree, depth, node);
}

int64_t sps_octree_to_points(const sps_octree *tree, const sps_octree_leaves *leaves) {
    int64_t count = 0;
    const int finest = tree->info.depth;
    for (int depth = tree->info.adaptive.depth ? tree->info.adaptive.depth : finest; depth <= finest; depth++) {
        const sps_level *level = &tree->levels[depth];
        for (int node = 0; node < level->nodes; node++) {
            const bool is_occupied = level->children[node] >= 0;
            if (depth == finest ? !is_occupied : is_occupied || !sps_holds_plane(tree, depth, node))
                continue;
            if (leaves)
                store(tree, depth, node, leaves, count);
            count++;
        }
    }
    return count;
}
