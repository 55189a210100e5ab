/* What PNG pictures share. Colours are 0xRRGGBB. */
#ifndef CLI_PLOT_DRAWING_H
#define CLI_PLOT_DRAWING_H

#include <cairo.h>

#include "options.h"

enum { GRID_COLOUR = 0x1f2834, TEXT_COLOUR = 0xe6edf3, FAINT_COLOUR = 0x8b98a8 };

/* A failure shows when the drawing is finished, which also frees it. */
cairo_t *start_drawing(int width, int height);
sps_status finish_drawing(cairo_t *cr, const char *path, sps_error *err);

void set_colour(cairo_t *cr, unsigned colour, double opacity);
double text_width(cairo_t *cr, const char *text);
/* `anchor` is 0 to start at x, 0.5 to centre there and 1 to end there. Gives the width. */
double draw_text(cairo_t *cr, const char *text, double x, double y, double anchor, unsigned colour);

#endif
