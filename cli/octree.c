/* sparsight octree build and sparsight octree merge */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "feed.h"
#include "octree_format.h"
#include "paths.h"
#include "plot/octree.h"
#include "progress.h"

#define OUTPUT_OPTIONS KEY_OPTIONS, OPT_THREADS, OPT_OUT, OPT_PLOT, OPT_UP

typedef struct {
    const arguments *args;
    key_choice keys;
    octree_plot plot;
    int threads;
    sps_inputs inputs;
} octree_job;

/* So that a point on a face stays inside. */
static float round_outwards(double value, float outwards) {
    const float near = (float)value;
    return (near - value) * outwards < 0 ? nextafterf(near, outwards) : near;
}

static bool parse_box(const arguments *args, sps_octree_options *options) {
    double v[6];
    options->fit_box = !args->values[OPT_BOX];
    const int count = options->fit_box ? 0 : parse_numbers(args->values[OPT_BOX], v, 6);
    bool is_valid = count == 2 || count == 6;
    for (int axis = 0; axis < 3 && is_valid; axis++) {
        const double low = count == 2 ? v[0] : v[axis], high = count == 2 ? v[1] : v[3 + axis];
        is_valid = low < high && fabs(low) + fabs(high) <= FLT_MAX;
        options->box.min[axis] = round_outwards(is_valid ? low : 0, -FLT_MAX);
        options->box.max[axis] = round_outwards(is_valid ? high : 0, FLT_MAX);
    }
    if (!options->fit_box && args->values[OPT_OFFSET])
        return bad_value(args, OPT_OFFSET, "no --box with it, since it fits its own");
    return options->fit_box || is_valid ||
           bad_value(args, OPT_BOX, "MIN,MAX, or the lower corner's x,y,z and then the upper one's");
}

static bool parse_adaptive(const arguments *args, sps_octree_options *tree) {
    double v[3] = {0, 2, 0.1};
    if (!args->values[OPT_ADAPTIVE])
        return true;
    const int count = parse_numbers(args->values[OPT_ADAPTIVE], v, 3);
    if ((count != 1 && count != 3) || v[0] < fmax(tree->full_depth, 1) || v[0] > tree->depth || v[0] != floor(v[0]) ||
        fmin(v[1], v[2]) < 0 || fmax(v[1], v[2]) > FLT_MAX)
        return bad_value(args, OPT_ADAPTIVE,
                         "a depth from --full-depth to --depth, or that with a distance and a normal error: 4,2,0.1");
    tree->adaptive = (sps_adaptive){(int)v[0], (float)v[1], (float)v[2]};
    return true;
}

static bool parse_tree(const arguments *args, sps_geometry_options *options) {
    sps_octree_options *tree = &options->tree;
    *options = (sps_geometry_options){{.convention = SPS_O_CNN,
                                       .displacement = args->values[OPT_DISPLACEMENT],
                                       .mean_points = args->values[OPT_MEAN_POINTS],
                                       .splits = args->values[OPT_SPLITS],
                                       .all_levels = args->values[OPT_ALL_LEVELS]},
                                      args->values[OPT_FEATURES]};
    if (!count_option(args, OPT_DEPTH, 1, SPS_MAX_OCTREE_DEPTH, &tree->depth))
        return false;
    tree->full_depth = tree->depth < 2 ? tree->depth : 2;
    return count_option(args, OPT_FULL_DEPTH, 0, tree->depth, &tree->full_depth) && parse_box(args, tree) &&
           number_option(args, OPT_OFFSET, 0, 16, &options->offset) && parse_adaptive(args, tree);
}

static int open_job(const arguments *args, octree_job *job) {
    const char *out = args->values[OPT_OUT];
    *job = (octree_job){args};
    if (!parse_keys(args, &job->keys) || !parse_octree_plot(args, &job->plot) ||
        !count_option(args, OPT_THREADS, 1, MAX_THREADS, &job->threads))
        return EXIT_USAGE;
    if (!out || args->input_count == 0)
        return usage_error(args, out ? "no input is given" : "--out is needed");
    if (job->plot.path && strcmp(job->plot.path, out) == 0)
        return usage_error(args, "--out and --plot are the same file");
    if (!ends_with(out, ".octree") && (strchr(basename(out), '.') || sps_is_point_file(out)))
        return usage_error(args, "--out: got %s, expected a name that ends in .octree", out);
    const int status = list_inputs(args->inputs, args->input_count, &job->inputs);
    return overwrites_input(args, &job->inputs, out) ? EXIT_USAGE : status;
}

/* Takes over the tree. */
static sps_status save(const octree_job *job, const char *path, sps_octree *tree, sps_octree_format format,
                       sps_error *err) {
    sps_losses losses;
    sps_status status = make_parents(path, err);
    if (status == SPS_OK)
        status = sps_octree_save(path, tree, chosen_format(&job->keys, format), &losses, err);
    if (status == SPS_OK)
        tell_losses(&(progress){0}, path, &losses, &(sps_losses){0});
    if (status == SPS_OK && job->plot.path)
        status = draw_octree(&job->plot, path, tree, err);
    sps_octree_free(tree);
    return status;
}

static void note_coarse_box(const char *path, sps_bounds box) {
    float side = 0, spacing = 0;
    for (int axis = 0; axis < 3; axis++) {
        side = fmaxf(side, box.max[axis] - box.min[axis]);
        spacing = fmaxf(spacing, fabsf(box.max[axis]) * FLT_EPSILON);
    }
    if (spacing > side / 20)
        fprintf(stderr,
                "sparsight: %s: a box's corners are float32, so this far from the origin it grew to a side of %g; move "
                "the points nearer for finer cells\n",
                path, side);
}

static sps_status build_one(const octree_job *job, const sps_geometry_options *options, const feed_item *item,
                            file_set *written, sps_error *err) {
    const char *source = job->inputs.items[item->input].path, *out = job->args->values[OPT_OUT];
    const sps_frame *frame = item->frame;
    const path_buffer numbered = numbered_path(out, sps_name_frame(source, frame));
    const char *path = strstr(out, "{}") || frame->topic ? numbered.text : out;
    sps_octree *tree = NULL;
    sps_point_use use;
    sps_error cause;
    if (file_set_has(written, path))
        return invalid(err, "%s: is not built, since %s is an input or an earlier output", source, path);
    if (sps_octree_of_geometry(&(sps_geometry){&frame->cloud, frame->triangles, frame->triangle_count}, options, &tree,
                               &use, &cause) != SPS_OK)
        return invalid(err, "%s: %s", source, cause.message);
    note_coarse_box(path, sps_octree_box(tree, 0));
    if (use.non_finite)
        fprintf(stderr, "sparsight: %s: %lld points that are not finite are left out\n", path,
                (long long)use.non_finite);
    return save(job, path, tree, (sps_octree_format){0}, err) == SPS_OK ? file_set_add(written, path, err)
                                                                        : SPS_INVALID;
}

static int build_all(const octree_job *job, const sps_geometry_options *options) {
    if (job->inputs.count > 1 && (!strstr(job->args->values[OPT_OUT], "{}") || job->plot.path))
        return usage_error(job->args, "%zu inputs are given: put {} into the name after --out, and leave out --plot",
                           job->inputs.count);
    sps_read_options reading = read_options(job->args);
    file_set written = {0};
    feed source;
    sps_error err;
    reading.threads = job->inputs.count == 1 ? job->threads : 1;
    if (file_set_of(&written, &job->inputs, &err) != SPS_OK ||
        feed_start(&source, &job->inputs, reading, &err) != SPS_OK) {
        file_set_free(&written);
        return failure(&err);
    }
    int status = EXIT_SUCCESS;
    for (feed_item item; feed_next(&source, &item); sps_frame_free(item.frame))
        if (!item.frame || build_one(job, options, &item, &written, &item.err) != SPS_OK)
            status = failure(&item.err);
    feed_stop(&source);
    file_set_free(&written);
    return status;
}

static int build(const arguments *args) {
    sps_geometry_options options;
    octree_job job;
    if (!args->values[OPT_DEPTH])
        return usage_error(args, "--depth is needed");
    if (!parse_tree(args, &options))
        return EXIT_USAGE;
    int status = open_job(args, &job);
    options.tree.threads = job.threads;
    if (status != EXIT_USAGE && job.inputs.count > 0) {
        const int built = build_all(&job, &options);
        status = built == EXIT_SUCCESS ? status : built;
    }
    sps_inputs_free(&job.inputs);
    return status;
}

static sps_status merge_all(const octree_job *job, sps_error *err) {
    const char **paths = calloc(job->inputs.count, sizeof *paths);
    sps_octree *tree = NULL;
    sps_octree_format format;
    if (!paths)
        return invalid(err, "out of memory");
    for (size_t i = 0; i < job->inputs.count; i++)
        paths[i] = job->inputs.items[i].path;
    const sps_status status = sps_octree_merge_files(paths, (int)job->inputs.count, job->threads, &tree, &format, err);
    free(paths);
    return status == SPS_OK ? save(job, job->args->values[OPT_OUT], tree, format, err) : status;
}

static int merge(const arguments *args) {
    octree_job job;
    sps_error err;
    int status = open_job(args, &job);
    if (status == EXIT_SUCCESS && merge_all(&job, &err) != SPS_OK)
        status = failure(&err);
    sps_inputs_free(&job.inputs);
    return status;
}

const command OCTREE_BUILD_COMMAND = {
    .name = "octree build",
    .usage = "--depth D [OPTION]... --out FILE CLOUD|MESH|FOLDER...",
    .summary = "Build O-CNN's .octree from a cloud or a mesh.",
    .example = "--depth 6 --box=-1,1 --out chair.octree --plot chair.png chair.points",
    .options = {OPT_DEPTH, OPT_FULL_DEPTH, OPT_BOX, OPT_OFFSET, OPT_FEATURES, OPT_DISPLACEMENT, OPT_MEAN_POINTS,
                OPT_ALL_LEVELS, OPT_SPLITS, OPT_ADAPTIVE, READ_OPTIONS, OUTPUT_OPTIONS},
    .run = build,
};

const command OCTREE_MERGE_COMMAND = {
    .name = "octree merge",
    .usage = "[OPTION]... --out FILE OCTREE|FOLDER...",
    .summary = "Join octrees into one batch, with neighbours.",
    .example = "--out batch.octree chair.octree table.octree",
    .options = {OUTPUT_OPTIONS},
    .run = merge,
};
