#include "plot/drawing.h"

#include <math.h>
#include <stdlib.h>

#include "plot/scene.h"

void set_colour(cairo_t *cr, unsigned colour, double opacity) {
    cairo_set_source_rgba(cr, (colour >> 16) / 255.0, (colour >> 8 & 0xff) / 255.0, (colour & 0xff) / 255.0, opacity);
}

double text_width(cairo_t *cr, const char *text) {
    cairo_text_extents_t extents;
    cairo_text_extents(cr, text, &extents);
    return extents.x_advance;
}

double draw_text(cairo_t *cr, const char *text, double x, double y, double anchor, unsigned colour) {
    const double width = text_width(cr, text);
    set_colour(cr, colour, 1);
    cairo_move_to(cr, round(x - anchor * width), round(y));
    cairo_show_text(cr, text);
    cairo_new_path(cr);
    return width;
}

cairo_t *start_drawing(int width, int height) {
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    cairo_t *cr = cairo_create(surface);
    cairo_surface_destroy(surface);
    set_colour(cr, BACKGROUND_COLOUR, 1);
    cairo_paint(cr);
    cairo_font_options_t *font = cairo_font_options_create();
    cairo_font_options_set_antialias(font, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(cr, font);
    cairo_font_options_destroy(font);
    cairo_select_font_face(cr, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(cr, 12);
    cairo_set_line_width(cr, 1);
    cairo_set_line_join(cr, CAIRO_LINE_JOIN_ROUND);
    return cr;
}

static cairo_status_t append_bytes(void *stream, const unsigned char *data, unsigned length) {
    return fwrite(data, 1, length, stream) == length ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_NO_MEMORY;
}

sps_status finish_drawing(cairo_t *cr, const char *path, sps_error *err) {
    char *png = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&png, &size);
    cairo_status_t drawn = stream ? cairo_status(cr) : CAIRO_STATUS_NO_MEMORY;
    if (drawn == CAIRO_STATUS_SUCCESS)
        drawn = cairo_surface_write_to_png_stream(cairo_get_target(cr), append_bytes, stream);
    if (stream && (fclose(stream) != 0 || !png))
        drawn = CAIRO_STATUS_NO_MEMORY;
    cairo_destroy(cr);
    const sps_status status = drawn == CAIRO_STATUS_SUCCESS
                                  ? sps_write_file(path, png, size, err)
                                  : invalid(err, "%s: cannot be drawn: %s", path, cairo_status_to_string(drawn));
    free(png);
    return status;
}
