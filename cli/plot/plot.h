/* --plot: pictures of a run's frames. */
#ifndef CLI_PLOT_PLOT_H
#define CLI_PLOT_PLOT_H

#include "paths.h"

typedef struct {
    const char *path, *labels; /* no path, no plot */
    bool is_page;
    const sps_plan *plan;
    size_t inputs;
    long frames;
    file_set pictures;
    /* The page so far. */
    FILE *stream;
    char *text;
    size_t size;
} plot;

/* Prints a usage error if it gives false. */
bool parse_plot(const arguments *args, plot *parsed);
sps_status plot_open(plot *opened, const sps_plan *plan, size_t inputs, sps_error *err);
/* `done` is the share of the run that this frame completes. */
sps_status plot_frame(plot *opened, const sps_result *result, double done, sps_error *err);
/* Only a finished run gets its page. */
sps_status plot_close(plot *opened, bool finished, sps_error *err);

#endif
