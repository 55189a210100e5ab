/* sparsight simulate */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "paths.h"

enum { FEWEST_HITS = 10 }; /* of an object that gets a label */

static sps_status write_labels(const sps_simulation *scan, const char *folder, const char *out, sps_error *err) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    for (int i = 0; stream && i < scan->box_count; i++) {
        const sps_box *box = &scan->boxes[i];
        if (scan->hits[i] >= FEWEST_HITS)
            fprintf(stream, "%.3f %.3f %.3f %.3f %.3f %.3f %.4f %s\n", box->center[0], box->center[1], box->center[2],
                    box->size[0], box->size[1], box->size[2], box->yaw, box->label);
    }
    sps_status status =
        stream && fclose(stream) == 0 && text ? make_folder(folder, err) : invalid(err, "out of memory");
    if (status == SPS_OK)
        status = sps_write_file(companion_path(folder, sps_name_frame(out, NULL)).text, text, size, err);
    free(text);
    return status;
}

static int run(const arguments *args) {
    const char *out = args->values[OPT_OUT], *labels = args->values[OPT_LABELS];
    sps_simulation_options options = {0};
    if (!count_option(args, OPT_SEED, 0, INT32_MAX, &options.seed) ||
        !count_option(args, OPT_BEAMS, 1, SPS_MAX_BEAMS, &options.beams) ||
        !number_option(args, OPT_SENSOR_HEIGHT, 0.1, 30, &options.sensor_height))
        return EXIT_USAGE;
    if (!out || args->input_count > 0)
        return usage_error(args, "expected --out FILE, and no input");
    sps_simulation *scan = NULL;
    sps_error err;
    const bool is_written =
        sps_simulate(&options, &scan, &err) == SPS_OK && make_parents(out, &err) == SPS_OK &&
        sps_write_frame(out, &(sps_frame){scan->cloud, .skipped = ""}, &(sps_losses){0}, &err) == SPS_OK &&
        (!labels || write_labels(scan, labels, out, &err) == SPS_OK);
    if (is_written) {
        print_text(stdout, out);
        printf(": a simulated scan of a made-up street, with %" PRId64 " points\n", scan->cloud.count);
    }
    sps_simulation_free(scan);
    return is_written ? EXIT_SUCCESS : failure(&err);
}

const command SIMULATE_COMMAND = {
    .name = "simulate",
    .usage = "--out FILE [OPTION]...",
    .summary = "Write a simulated scan of a street, and with --labels its true boxes.",
    .example = "--seed 3 --beams 32 --out street.pcd --labels labels",
    .options = {OPT_OUT, OPT_LABELS, OPT_SEED, OPT_BEAMS, OPT_SENSOR_HEIGHT},
    .run = run,
};
