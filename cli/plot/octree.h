/* --plot for an octree: its first samples, each at its last few levels. */
#ifndef CLI_PLOT_OCTREE_H
#define CLI_PLOT_OCTREE_H

#include "options.h"

typedef struct {
    const char *path; /* no path, no plot */
    int up;
} octree_plot;

/* Prints a usage error if it gives false. */
bool parse_octree_plot(const arguments *args, octree_plot *parsed);
sps_status draw_octree(const octree_plot *plot, const char *name, const sps_octree *tree, sps_error *err);

#endif
