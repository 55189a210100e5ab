#include "plot/plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "plot/scene.h"

enum {
    PICTURE_POINTS = 2000000,
    /* A page must stay small enough for a browser, so the frames of a long run keep fewer points each. */
    PAGE_POINTS = 12000000,
    MOST_FRAME_POINTS = 300000,
    FEWEST_FRAME_POINTS = 100,
};

bool parse_plot(const arguments *args, plot *parsed) {
    *parsed = (plot){.path = args->values[OPT_PLOT], .labels = args->values[OPT_LABELS]};
    if (!parsed->path)
        return !parsed->labels || bad_value(args, OPT_LABELS, "it only together with --plot");
    parsed->is_page = ends_with(parsed->path, ".html") || ends_with(parsed->path, ".htm");
    return parsed->is_page || ends_with(parsed->path, ".png") ||
           bad_value(args, OPT_PLOT, "a name that ends in .png or .html");
}

sps_status plot_open(plot *opened, const sps_plan *plan, size_t inputs, sps_error *err) {
    opened->plan = plan;
    opened->inputs = inputs;
    if (opened->is_page) {
        opened->stream = open_memstream(&opened->text, &opened->size);
        if (!opened->stream)
            return invalid(err, "out of memory");
        page_begin(opened->stream);
    }
    return SPS_OK;
}

static sps_status draw(plot *opened, const scene *shown, sps_error *err) {
    if (opened->is_page)
        return page_add(opened->stream, shown) ? SPS_OK : invalid(err, "out of memory");
    const sps_result *result = shown->result;
    const bool is_alone = opened->inputs == 1 && !result->frame->topic && !strstr(opened->path, "{}");
    const path_buffer numbered = numbered_path(opened->path, sps_name_frame(result->source, result->frame));
    const char *path = is_alone ? opened->path : numbered.text;
    if (file_set_has(&opened->pictures, path))
        return invalid(err, "%s: is not drawn, since an earlier input has already given %s", result->source, path);
    if (make_parents(path, err) != SPS_OK || write_picture(path, shown, err) != SPS_OK)
        return SPS_INVALID;
    return file_set_add(&opened->pictures, path, err);
}

sps_status plot_frame(plot *opened, const sps_result *result, double done, sps_error *err) {
    if (!opened->path)
        return SPS_OK;
    const double fair_share = PAGE_POINTS * done / (double)++opened->frames;
    const double most =
        opened->is_page ? fmin(fmax(fair_share, FEWEST_FRAME_POINTS), MOST_FRAME_POINTS) : PICTURE_POINTS;
    scene shown = {.result = result, .plan = opened->plan};
    /* A frame without its label file is still drawn, and the failure reported. */
    sps_error missing;
    const path_buffer labels =
        companion_path(opened->labels ? opened->labels : "", sps_name_frame(result->source, result->frame));
    const bool lacks_labels =
        opened->labels && sps_read_labels(labels.text, result->camera, &shown.labels, &missing) != SPS_OK;
    shown.labels.count *= !lacks_labels;
    sps_status status = scene_sample(&shown, (int64_t)most, err);
    if (status == SPS_OK)
        status = draw(opened, &shown, err);
    free(shown.points);
    free(shown.labels.items);
    return status == SPS_OK && lacks_labels ? invalid(err, "%s", missing.message) : status;
}

sps_status plot_close(plot *opened, bool finished, sps_error *err) {
    file_set_free(&opened->pictures);
    if (!opened->stream)
        return SPS_OK;
    page_end(opened->stream);
    const bool failed = ferror(opened->stream) | (fclose(opened->stream) != 0) || !opened->text;
    sps_status status = failed ? invalid(err, "out of memory") : finished ? make_parents(opened->path, err) : SPS_OK;
    if (status == SPS_OK && finished)
        status = sps_write_file(opened->path, opened->text, opened->size, err);
    free(opened->text);
    return status;
}
