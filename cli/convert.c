/* sparsight convert */

#include <stdlib.h>
#include <string.h>

#include "feed.h"
#include "octree_format.h"
#include "paths.h"
#include "progress.h"

typedef struct {
    const arguments *args;
    const char *out;
    int only_frame; /* or -1 */
    key_choice keys;
    sps_inputs inputs;
    progress progress;
    file_set taken; /* the inputs, and what has been written */
    sps_losses told;
    int status;
} conversion;

static void fail(conversion *job, const sps_error *err) {
    progress_clear(&job->progress);
    job->status = failure(err);
}

static sps_status write_frame(const conversion *job, const char *path, const sps_frame *frame, sps_losses *losses,
                              sps_error *err) {
    if (!ends_with(path, ".octree"))
        return sps_write_frame(path, frame, losses, err);
    if (!frame->octree)
        return invalid(err, "%s: only another octree converts to it; `sparsight octree build` makes one from points",
                       path);
    return sps_octree_save(path, frame->octree, chosen_format(&job->keys, frame->octree_format), losses, err);
}

static sps_status write_item(conversion *job, const feed_item *item, sps_error *err) {
    const char *source = job->inputs.items[item->input].path;
    const path_buffer numbered = numbered_path(job->out, sps_name_frame(source, item->frame));
    const char *path = strstr(job->out, "{}") ? numbered.text : job->out;
    sps_losses losses;
    if (file_set_has(&job->taken, path))
        return invalid(err, "%s: is not converted, since %s is an input or an earlier output, and would be overwritten",
                       source, path);
    if (make_parents(path, err) != SPS_OK || write_frame(job, path, item->frame, &losses, err) != SPS_OK)
        return SPS_INVALID;
    tell_losses(&job->progress, path, &losses, &job->told);
    progress_advance(&job->progress, item->progress);
    return file_set_add(&job->taken, path, err);
}

/* The next frame to write, after reporting any failures before it. */
static bool next_frame(conversion *job, feed *source, feed_item *item) {
    while (!was_interrupted() && feed_next(source, item)) {
        if (!item->frame) {
            fail(job, &item->err);
        } else if (job->only_frame < 0 || item->frame->index == job->only_frame) {
            if (job->only_frame >= 0)
                feed_skip(source, item->input);
            return true;
        }
        sps_frame_free(item->frame);
    }
    return false;
}

static void convert_all(conversion *job, feed *source) {
    feed_item item, second;
    bool more = next_frame(job, source, &item);
    if (!more && job->status == EXIT_SUCCESS && !was_interrupted()) {
        invalid(&item.err, "%s: has no such --frame as %d; `sparsight info` counts them", job->args->inputs[0],
                job->only_frame);
        fail(job, &item.err);
    }
    if (more && !strstr(job->out, "{}") && next_frame(job, source, &second)) {
        job->status = usage_error(
            job->args,
            "%s has several frames: put {} into the output's name for each one's own, or choose one with --frame",
            job->args->inputs[0]);
        sps_frame_free(item.frame);
        sps_frame_free(second.frame);
        return;
    }
    for (; more; more = next_frame(job, source, &item)) {
        if (write_item(job, &item, &item.err) != SPS_OK) {
            fail(job, &item.err);
            feed_skip(source, item.input);
        }
        sps_frame_free(item.frame);
    }
}

static int run(const arguments *args) {
    conversion job = {.args = args, .only_frame = -1};
    if (!count_option(args, OPT_FRAME, 0, INT32_MAX, &job.only_frame) || !parse_keys(args, &job.keys))
        return EXIT_USAGE;
    if (args->input_count != 2)
        return usage_error(args, "expected an input and an output");
    job.out = args->inputs[1];
    job.status = list_inputs(args->inputs, 1, &job.inputs);
    feed source;
    sps_error err;
    const sps_status noted = file_set_of(&job.taken, &job.inputs, &err);
    if (overwrites_input(args, &job.inputs, job.out)) {
        job.status = EXIT_USAGE;
    } else if (noted != SPS_OK || feed_start(&source, &job.inputs, read_options(args), &err) != SPS_OK) {
        job.status = failure(&err);
    } else {
        job.progress = progress_start();
        convert_all(&job, &source);
        progress_clear(&job.progress);
        feed_stop(&source);
    }
    file_set_free(&job.taken);
    sps_inputs_free(&job.inputs);
    honour_interrupt();
    return job.status;
}

const command CONVERT_COMMAND = {
    .name = "convert",
    .usage = "[OPTION]... IN OUT",
    .summary = "Write points as .bin, .pcd, .ply, .npy, .csv or .points, or an .octree with other keys.",
    .example = "drive.mcap 'frames/{}.pcd'",
    .options = {READ_OPTIONS, OPT_FRAME, KEY_OPTIONS},
    .run = run,
};
