#include "geometry/octree/features.h"

#include <string.h>

#include "base/parallel.h"
#include "geometry/octree/signal.h"

enum { BLOCK = 4096 };

static bool has_letter(const char *letters, char upper) {
    return strchr(letters, upper) || strchr(letters, upper - 'A' + 'a');
}

sps_status sps_parse_features(sps_feature_set set, sps_feature_recipe *recipe, sps_error *err) {
    const char *letters = set.letters ? set.letters : "";
    if (!*letters || letters[strspn(letters, "NDLPFndlpf")])
        return sps_invalid(err, "features: got \"%s\", expected some of the letters N, D, L, P and F", letters);
    *recipe = (sps_feature_recipe){has_letter(letters, 'N'), has_letter(letters, 'D'), has_letter(letters, 'L'),
                                   has_letter(letters, 'P'), has_letter(letters, 'F'), set.convention};
    return SPS_OK;
}

static sps_status lacks(char letter, const char *what, sps_error *err) {
    return sps_invalid(err, "the feature %c needs %s, and the octree has none", letter, what);
}

sps_status sps_check_features(const sps_octree *tree, int depth, const sps_feature_recipe *recipe, sps_error *err) {
    const sps_octree_info *info = &tree->info;
    if (depth != info->depth && !(info->all_levels && depth >= 0 && depth < info->depth))
        return sps_invalid(err, "features at depth %d are needed, but the octree has %s %d", depth,
                           depth < info->depth ? "them only at its depth," : "the depth", info->depth);
    if (recipe->normal && !info->normals)
        return lacks('N', "normals", err);
    if (recipe->displacement && !info->normals && recipe->convention == SPS_OCNN_PYTORCH)
        return lacks('D', "normals", err);
    if (recipe->displacement && !tree->has_means && !info->displacement)
        return lacks('D', "displacements or mean points", err);
    if (recipe->local && !tree->has_means && sps_displacement_channels(info) < 3)
        return lacks('L', "mean points", err);
    if (recipe->position && !tree->has_means)
        return lacks('P', "mean points", err);
    return recipe->features && !info->features ? lacks('F', "features of its own", err) : SPS_OK;
}

int sps_feature_channels(const sps_feature_recipe *recipe, bool has_normals, int user_features) {
    return 3 * (recipe->normal + recipe->local + recipe->position) + recipe->displacement * (has_normals ? 1 : 4) +
           recipe->features * user_features;
}

typedef struct {
    const sps_octree *tree;
    sps_nodes nodes;
    sps_feature_recipe recipe;
    float *rows;
    int width;
} feature_job;

static float *put(float *out, const float *values, int count) {
    memcpy(out, values, (size_t)count * sizeof *out);
    return out + count;
}

static void fill_row(const feature_job *job, ptrdiff_t row, float *out) {
    const sps_octree_info *info = &job->tree->info;
    const sps_level *level = &job->tree->levels[job->nodes.depth];
    const float *signal = level->signal + row * sps_signal_channels(info),
                *mean = level->means ? level->means + row * 3 : NULL;
    const bool is_legacy = job->recipe.convention == SPS_O_CNN;
    const float stretch = is_legacy ? SPS_DISPLACEMENT_SCALE : 1;
    float offset[3] = {0};
    if (mean)
        sps_offset_in_cell(mean, offset);
    else if (sps_displacement_channels(info) > 1)
        put(offset, signal, 3);
    if (job->recipe.normal)
        out = put(out, signal, 3);
    if (job->recipe.displacement && !info->normals) {
        out = put(out, offset, 3);
        *out++ = stretch;
    } else if (job->recipe.displacement) {
        *out++ = mean ? sps_dot(offset, signal) * stretch : signal[3] * (stretch / SPS_DISPLACEMENT_SCALE);
    }
    if (job->recipe.local)
        out = put(out, offset, 3);
    for (int axis = 0; axis < 3 && mean && job->recipe.position && !is_legacy; axis++)
        *out++ = mean[axis] * (2 / (float)(1 << job->nodes.depth)) - 1;
    if (job->recipe.features)
        out = put(out, signal + sps_features_start(info), info->features);
    if (mean && job->recipe.position && is_legacy)
        put(out, mean, 3);
}

static bool is_blank(const sps_octree *tree, const sps_level *level, int node) {
    const ptrdiff_t channels = sps_signal_channels(&tree->info);
    bool blank = level->children[node] < 0;
    for (int c = 0; blank && tree->signal_by_node && c < channels; c++)
        blank = level->signal[node * channels + c] == 0;
    return blank;
}

static void fill_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const feature_job *job = context;
    const sps_level *level = &job->tree->levels[job->nodes.depth];
    memset(job->rows + first * job->width, 0, (size_t)count * (size_t)job->width * sizeof *job->rows);
    for (int64_t row = first; row < first + count; row++) {
        const int node = sps_node_of_row(job->tree, job->nodes, (int)row);
        if (!is_blank(job->tree, level, node))
            fill_row(job, sps_signal_row(job->tree, level, node), job->rows + row * job->width);
    }
}

void sps_fill_features(const sps_octree *tree, sps_nodes nodes, const sps_feature_recipe *recipe, float *rows,
                       int width, int threads) {
    feature_job job = {tree, nodes, *recipe, .width = width};
    job.rows = rows;
    sps_parallel_blocks(threads, sps_octree_count(tree, nodes), BLOCK, BLOCK, fill_block, &job);
}

sps_status sps_octree_features(const sps_octree *tree, sps_nodes nodes, sps_feature_set set, int *channels,
                               float *values, int threads, sps_error *err) {
    sps_feature_recipe recipe;
    SPS_TRY(sps_resolve_threads(&threads, err));
    SPS_TRY(sps_parse_features(set, &recipe, err));
    SPS_TRY(sps_check_features(tree, nodes.depth, &recipe, err));
    *channels = sps_feature_channels(&recipe, tree->info.normals, tree->info.features);
    if (values)
        sps_fill_features(tree, nodes, &recipe, values, *channels, threads);
    return SPS_OK;
}
