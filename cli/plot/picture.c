/* The bird's-eye picture: x up, y left. */
#include <math.h>
#include <stdlib.h>

#include "plot/drawing.h"
#include "plot/scene.h"

enum {
    LONGEST_SIDE = 1400,
    NARROWEST = 820,
    LOWEST = 500,
    HEADER = 64,
    LEFT = 52,
    RIGHT = 16,
    FOOTER = 56,
    MAX_TAGS = 256
};

typedef struct {
    double left, top, width, height;
} rectangle;

typedef struct {
    cairo_t *cr;
    const scene *shown;
    rectangle map;
    double scale;  /* pixels a metre */
    double x0, y0; /* where the scene's origin is */
    double step;   /* of the grid, in metres */
    rectangle taken[2 * MAX_TAGS];
    int taken_count;
} canvas;

static void lay_out(canvas *view) {
    const scene *shown = view->shown;
    const double margin = 3, along = shown->high[0] - shown->low[0] + 2 * margin,
                 across = shown->high[1] - shown->low[1] + 2 * margin;
    view->scale = LONGEST_SIDE / fmax(fmax(along, across), 20);
    view->map = (rectangle){LEFT, HEADER, round(fmax(across * view->scale, NARROWEST)),
                            round(fmax(along * view->scale, LOWEST))};
    view->x0 = view->map.left + view->map.width / 2 + (shown->low[1] + shown->high[1]) / 2 * view->scale;
    view->y0 = view->map.top + view->map.height / 2 + (shown->low[0] + shown->high[0]) / 2 * view->scale;
    const double wanted = 110 / view->scale, decade = pow(10, floor(log10(wanted)));
    view->step = decade * (wanted <= decade ? 1 : wanted <= 2 * decade ? 2 : wanted <= 5 * decade ? 5 : 10);
}

/* The lines of constant x, or of constant y, each with its coordinate. */
static void draw_grid_lines(const canvas *view, int axis) {
    cairo_t *cr = view->cr;
    const rectangle map = view->map;
    const double zero = axis ? view->x0 : view->y0, start = axis ? map.left : map.top,
                 end = start + (axis ? map.width : map.height);
    const double origin = view->shown->origin[axis], first = ceil((origin + (zero - end) / view->scale) / view->step);
    for (int line = 0;; line++) {
        const double metres = (first + line) * view->step + 0.0,
                     at = floor(zero - (metres - origin) * view->scale) + 0.5;
        if (!(at > start) || line > LONGEST_SIDE)
            return;
        set_colour(cr, GRID_COLOUR, 1);
        cairo_move_to(cr, axis ? at : map.left, axis ? map.top : at);
        cairo_rel_line_to(cr, axis ? 0 : map.width, axis ? map.height : 0);
        cairo_stroke(cr);
        char text[32];
        snprintf(text, sizeof text, "%.10g", metres);
        draw_text(cr, text, axis ? at : fmax(map.left - 8, text_width(cr, text) + 2),
                  axis ? map.top + map.height + 18 : at + 4, axis ? 0.5 : 1, FAINT_COLOUR);
    }
}

/* Straight into the pixels. The scale of heights brightens upwards, so the highest point wins as the largest value. */
static void draw_points(const canvas *view, cairo_surface_t *surface) {
    const scene *shown = view->shown;
    const int size = shown->point_count < 60000 || view->scale > 25 ? 2 : 1,
              stride = cairo_image_surface_get_stride(surface);
    cairo_surface_flush(surface);
    unsigned char *pixels = cairo_image_surface_get_data(surface);
    for (int i = 0; pixels && i < shown->point_count; i++) {
        const float *point = shown->points[i];
        const double x = view->x0 - point[1] * view->scale - size / 2.0,
                     y = view->y0 - point[0] * view->scale - size / 2.0;
        if (x < view->map.left || y < view->map.top || x + size > view->map.left + view->map.width ||
            y + size > view->map.top + view->map.height)
            continue;
        const unsigned colour = height_colour(height_step(shown, point[2]));
        for (int dot = 0; dot < size * size; dot++) {
            uint32_t *pixel = (uint32_t *)(void *)(pixels + (lround(y) + dot / size) * stride) + lround(x) + dot % size;
            *pixel = (*pixel & 0xffffff) > colour ? *pixel : 0xff000000 | colour;
        }
    }
    cairo_surface_mark_dirty(surface);
}

/* Leaves the outline as the path, with a chevron at the front. Gives its bounds. */
static rectangle trace_box(const canvas *view, const double *center, const double *size, double yaw) {
    cairo_t *cr = view->cr;
    const double length = fmin(size[0] * view->scale, LONGEST_SIDE), width = fmin(size[1] * view->scale, LONGEST_SIDE);
    cairo_save(cr);
    cairo_translate(cr, view->x0 - (center[1] - view->shown->origin[1]) * view->scale,
                    view->y0 - (center[0] - view->shown->origin[0]) * view->scale);
    cairo_rotate(cr, -yaw);
    cairo_rectangle(cr, -width / 2, -length / 2, width, length);

    cairo_move_to(cr, -width / 2, -length / 2);
    cairo_line_to(cr, 0, -length / 2 - fmax(width * 0.4, 5));
    cairo_line_to(cr, width / 2, -length / 2);
    cairo_restore(cr);
    double left, top, right, bottom;
    cairo_path_extents(cr, &left, &top, &right, &bottom);
    return (rectangle){left, top, right - left, bottom - top};
}

static bool is_free(const canvas *view, rectangle place) {
    for (const rectangle *other = view->taken; other < view->taken + view->taken_count; other++)
        if (place.left < other->left + other->width && other->left < place.left + place.width &&
            place.top < other->top + other->height && other->top < place.top + place.height)
            return false;
    return place.left > view->map.left && place.left + place.width < view->map.left + view->map.width;
}

/* Beside the box, where it hides no box and no better score; else nowhere. */
static void draw_score(canvas *view, const sps_box *box, rectangle bounds) {
    char text[16];
    snprintf(text, sizeof text, "%.2f", box->score);
    const double width = text_width(view->cr, text) + 4, height = 14, gap = 3;
    const double x = bounds.left + (bounds.width - width) / 2, y = bounds.top + (bounds.height - height) / 2;
    const rectangle places[] = {{bounds.left + bounds.width + gap, y, width, height},
                                {bounds.left - gap - width, y, width, height},
                                {x, bounds.top - gap - height, width, height},
                                {x, bounds.top + bounds.height + gap, width, height}};
    for (const rectangle *place = places; place < places + 4; place++) {
        if (is_free(view, *place)) {
            view->taken[view->taken_count++] = *place;
            set_colour(view->cr, BACKGROUND_COLOUR, 0.75);
            cairo_rectangle(view->cr, place->left, place->top, place->width, place->height);
            cairo_fill(view->cr);
            draw_text(view->cr, text, place->left + 2, place->top + 11, 0, class_colour(box->class_index));
            return;
        }
    }
}

static void stroke_truth(cairo_t *cr) {
    set_colour(cr, TRUTH_COLOUR, 0.95);
    cairo_set_line_width(cr, 1.3);
    cairo_set_dash(cr, (double[]){5, 3}, 2, 0);
    cairo_stroke(cr);
    cairo_set_dash(cr, NULL, 0, 0);
}

/* Doubtful boxes are fainter. */
static void paint_box(cairo_t *cr, int class_index, double score) {
    set_colour(cr, class_colour(class_index), 0.22 * score);
    cairo_fill_preserve(cr);
    set_colour(cr, class_colour(class_index), 0.4 + 0.6 * score);
    cairo_set_line_width(cr, 1 + 1.2 * score);
    cairo_stroke(cr);
}

static void draw_boxes(canvas *view) {
    const sps_detections *found = &view->shown->result->found;
    const int tagged = view->taken_count = found->count < MAX_TAGS ? found->count : MAX_TAGS;
    for (int i = found->count - 1; i >= 0; i--) {
        const sps_box *box = &found->boxes[i];
        const rectangle bounds = trace_box(view, box->center, box->size, box->yaw);
        paint_box(view->cr, box->class_index, box->score);
        if (i < tagged)
            view->taken[i] = bounds;
    }
    for (size_t i = 0; i < view->shown->labels.count; i++) {
        const sps_object *label = &view->shown->labels.items[i];
        trace_box(view, label->center, label->size, label->yaw);
        stroke_truth(view->cr);
    }
    for (int i = 0; i < tagged; i++)
        draw_score(view, &found->boxes[i], view->taken[i]);
}

static void draw_sensor(const canvas *view) {
    if (view->shown->origin[0] != 0 || view->shown->origin[1] != 0)
        return;
    set_colour(view->cr, TEXT_COLOUR, 1);
    cairo_move_to(view->cr, view->x0, view->y0 - 8);
    cairo_rel_line_to(view->cr, 6, 14);
    cairo_rel_line_to(view->cr, -6, -4);
    cairo_rel_line_to(view->cr, -6, 4);
    cairo_fill(view->cr);
}

/* Draws the text after a swatch at `x`, and gives where the next entry starts. */
static double draw_entry(cairo_t *cr, double x, const char *name, size_t count) {
    char text[96];
    snprintf(text, sizeof text, "%.60s (%zu)", name, count);
    make_utf8(text);
    return x + 26 + draw_text(cr, text, x + 26, HEADER - 13, 0, TEXT_COLOUR) + 22;
}

static void draw_header(const canvas *view) {
    cairo_t *cr = view->cr;
    const scene *shown = view->shown;
    const sps_detections *found = &shown->result->found;
    char text[320];
    scene_title(shown, text, sizeof text);
    cairo_set_font_size(cr, 17);
    const double end = LEFT + draw_text(cr, text, LEFT, 26, 0, TEXT_COLOUR);
    cairo_set_font_size(cr, 13);
    snprintf(text, sizeof text, "%lld points, %d box%s", (long long)found->points, found->count,
             found->count == 1 ? "" : "es");
    draw_text(cr, text, end + 16, 26, 0, FAINT_COLOUR);
    double x = LEFT;
    if (shown->labels.count) {
        cairo_rectangle(cr, x + 0.5, HEADER - 23.5, 19, 11);
        stroke_truth(cr);
        x = draw_entry(cr, x, "true boxes", shown->labels.count);
    }
    for (int c = 0; sps_plan_class(shown->plan, c); c++) {
        size_t count = 0;
        for (int i = 0; i < found->count; i++)
            count += found->boxes[i].class_index == c;
        if (count == 0)
            continue;
        cairo_rectangle(cr, x + 1, HEADER - 23, 18, 10);
        paint_box(cr, c, 1);
        x = draw_entry(cr, x, sps_plan_class(shown->plan, c), count);
    }
}

static void draw_footer(const canvas *view) {
    cairo_t *cr = view->cr;
    const double y = view->map.top + view->map.height + FOOTER - 14, length = view->step * view->scale;
    set_colour(cr, TEXT_COLOUR, 1);
    cairo_set_line_width(cr, 2);
    cairo_move_to(cr, LEFT + 1, y - 8);
    cairo_rel_line_to(cr, 0, 6);
    cairo_rel_line_to(cr, length, 0);
    cairo_rel_line_to(cr, 0, -6);
    cairo_stroke(cr);
    char text[32];
    snprintf(text, sizeof text, "%g m", view->step);
    draw_text(cr, text, LEFT + length + 10, y, 0, TEXT_COLOUR);
    draw_text(cr, "x up, y left, in metres. Higher points are brighter; a box points where it heads.",
              LEFT + view->map.width, y, 1, FAINT_COLOUR);
}

static void draw_all(canvas *view, cairo_surface_t *surface) {
    cairo_t *cr = view->cr;
    draw_grid_lines(view, 0);
    draw_grid_lines(view, 1);
    draw_points(view, surface);
    cairo_rectangle(cr, view->map.left, view->map.top, view->map.width, view->map.height);
    cairo_clip(cr);
    draw_sensor(view);
    draw_boxes(view);
    cairo_reset_clip(cr);
    draw_footer(view);
    draw_header(view);
}

sps_status write_picture(const char *path, const scene *shown, sps_error *err) {
    canvas view = {.shown = shown};
    lay_out(&view);
    view.cr = start_drawing(LEFT + (int)view.map.width + RIGHT, HEADER + (int)view.map.height + FOOTER);
    draw_all(&view, cairo_get_target(view.cr));
    return finish_drawing(view.cr, path, err);
}
