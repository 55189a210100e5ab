#include "plot/octree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "paths.h"
#include "plot/drawing.h"
#include "plot/scene.h"

enum { PANEL = 460, MARGIN = 16, HEADER = 44, CAPTION = 28, LEVELS = 3, MOST_SAMPLES = 4 };

/* Where the two level axes and the upward one go on the page. All three face the viewer, so that the order of the
 * tree is also the order from back to front. */
static const double ACROSS[3] = {-0.574, 0.819, 0}, DOWN[3] = {0.346, 0.242, -0.906};

typedef struct {
    cairo_t *cr;
    const sps_octree *tree;
    int up, last_depth;
    const bool *holds_plane[SPS_MAX_OCTREE_DEPTH + 1]; /* by node; NULL for a level without such leaves */
    bool is_measuring;
    double low[3], high[3]; /* across and down in the cube's sides, and the height */
    double scale, x0, y0;
    int drawn;
} panel;

bool parse_octree_plot(const arguments *args, octree_plot *parsed) {
    *parsed = (octree_plot){args->values[OPT_PLOT], 2};
    if (!parsed->path)
        return !args->values[OPT_UP] || bad_value(args, OPT_UP, "it only together with --plot");
    return (ends_with(parsed->path, ".png") || bad_value(args, OPT_PLOT, "a name that ends in .png")) &&
           choice_option(args, OPT_UP, "x|y|z", &parsed->up);
}

static void project(const double *corner, double side, int bits, double *place) {
    place[0] = place[1] = 0;
    for (int axis = 0; axis < 3; axis++) {
        place[2] = corner[axis] + (bits >> axis & 1) * side;
        place[0] += ACROSS[axis] * place[2];
        place[1] += DOWN[axis] * place[2];
    }
}

static void measure_cube(panel *view, const double *corner, double side) {
    for (int bits = 0; bits < 8; bits++) {
        double place[3];
        project(corner, side, bits, place);
        for (int i = 0; i < 3; i++) {
            view->low[i] = fmin(view->low[i], place[i]);
            view->high[i] = fmax(view->high[i], place[i]);
        }
    }
}

static void draw_cube(const panel *view, const double *corner, double side, unsigned colour) {
    static const int FACES[3][4] = {{1, 3, 7, 5}, {2, 3, 7, 6}, {4, 5, 7, 6}};
    static const double LIGHT[3] = {0.62, 0.8, 1};
    cairo_t *cr = view->cr;
    for (int face = 0; face < 3; face++) {
        for (int i = 0; i < 4; i++) {
            double place[3];
            project(corner, side, FACES[face][i], place);
            cairo_line_to(cr, view->x0 + place[0] * view->scale, view->y0 + place[1] * view->scale);
        }
        cairo_close_path(cr);
        const double light = LIGHT[face] / 255;
        cairo_set_source_rgb(cr, (colour >> 16) * light, (colour >> 8 & 0xff) * light, (colour & 0xff) * light);
        cairo_fill_preserve(cr);
        if (side * view->scale > 5) {
            set_colour(cr, BACKGROUND_COLOUR, 0.3);
            cairo_stroke(cr);
        }
        cairo_new_path(cr);
    }
}

static unsigned colour_of(const panel *view, int depth, int node, double height) {
    const int32_t *labels = sps_octree_labels(view->tree, depth);
    if (labels)
        return sps_label_colour(labels[node]);
    if (sps_octree_describe(view->tree)->adaptive.depth)
        return class_colour(sps_octree_describe(view->tree)->depth - depth);
    return height_colour(
        (int)((0.25 + 0.75 * (height - view->low[2]) / (view->high[2] - view->low[2])) * (HEIGHT_STEPS - 1)));
}

static void visit(panel *view, int depth, int node, const double *corner) {
    const int rank = sps_octree_children(view->tree, depth)[node];
    const double side = ldexp(1, -depth);
    if (rank < 0 && !(view->holds_plane[depth] && view->holds_plane[depth][node]))
        return;
    if (rank < 0 || depth == view->last_depth) {
        if (view->is_measuring)
            measure_cube(view, corner, side);
        else
            draw_cube(view, corner, side, colour_of(view, depth, node, corner[2] + side / 2));
        view->drawn++;
        return;
    }
    for (int slot = 0; slot < 8; slot++) {
        double inner[3];
        for (int axis = 0; axis < 3; axis++)
            inner[axis] = corner[axis] + (slot >> (2 - (axis + view->up + 1) % 3) & 1) * side / 2;
        visit(view, depth + 1, 8 * rank + slot, inner);
    }
}

static void walk(panel *view, int sample, int depth, bool is_measuring) {
    view->last_depth = depth;
    view->is_measuring = is_measuring;
    view->drawn = 0;
    visit(view, 0, sample, (const double[3]){0});
}

/* All of a sample's panels have the scale that fits its coarsest. Levels with cells below a pixel show nothing new. */
static void draw_sample(panel *view, int sample, int columns, double top) {
    const sps_octree_info *info = sps_octree_describe(view->tree);
    int finest = info->depth + 1;
    do {
        for (int i = 0; i < 3; i++) {
            view->low[i] = INFINITY;
            view->high[i] = -INFINITY;
        }
        walk(view, sample, --finest - columns + 1, true);
        view->scale = view->drawn ? (PANEL - MARGIN) / fmax(view->high[0] - view->low[0], view->high[1] - view->low[1])
                                  : INFINITY;
    } while (finest > columns && ldexp(view->scale, -finest) < 1.5);
    const bool is_empty = view->drawn == 0;
    for (int column = 0; column < columns; column++) {
        const int depth = finest - columns + 1 + column;
        const double middle = MARGIN + (column + 0.5) * PANEL;
        char text[96];
        view->x0 = middle - (view->low[0] + view->high[0]) / 2 * view->scale;
        view->y0 = top + PANEL / 2.0 - (view->low[1] + view->high[1]) / 2 * view->scale;
        walk(view, sample, depth, is_empty);
        const int length = info->samples > 1 ? snprintf(text, sizeof text, "sample %d, ", sample) : 0;
        snprintf(text + length, sizeof text - (size_t)length, "depth %d: %d cells", depth, view->drawn);
        draw_text(view->cr, text, middle, top + PANEL + CAPTION / 2.0, 0.5, FAINT_COLOUR);
    }
}

/* Gives memory for the caller to free, into which the panel's marks point. NULL when there is none. */
static bool *mark_planes(panel *view) {
    const size_t count = (size_t)sps_octree_to_points(view->tree, NULL);
    const sps_octree_leaves leaves = {.depths = calloc(count + 1, sizeof(int32_t)),
                                      .keys = calloc(count + 1, sizeof(uint64_t))};
    const int finest = sps_octree_describe(view->tree)->depth;
    size_t starts[SPS_MAX_OCTREE_DEPTH + 1] = {0};
    for (int depth = 0; depth < finest; depth++)
        starts[depth + 1] = starts[depth] + (size_t)sps_octree_count(view->tree, (sps_nodes){depth});
    bool *marks = leaves.depths && leaves.keys ? calloc(starts[finest] + 1, sizeof *marks) : NULL;
    if (marks)
        sps_octree_to_points(view->tree, &leaves);
    for (size_t i = 0; marks && i < count && leaves.depths[i] < finest; i++) {
        const int depth = leaves.depths[i];
        int32_t node = 0;
        sps_octree_search(view->tree, (sps_nodes){depth}, &leaves.keys[i], 1, &node, 1, NULL);
        marks[starts[depth] + (size_t)node] = true;
        view->holds_plane[depth] = marks + starts[depth];
    }
    free(leaves.depths);
    free(leaves.keys);
    return marks;
}

sps_status draw_octree(const octree_plot *plot, const char *name, const sps_octree *tree, sps_error *err) {
    const sps_octree_info *info = sps_octree_describe(tree);
    const int rows = info->samples < MOST_SAMPLES ? info->samples : MOST_SAMPLES,
              columns = info->depth < LEVELS ? info->depth : LEVELS;
    panel view = {.tree = tree, .up = plot->up};
    bool *marks = NULL;
    if (make_parents(plot->path, err) != SPS_OK)
        return SPS_INVALID;
    if (!(marks = mark_planes(&view)))
        return invalid(err, "out of memory");
    view.cr = start_drawing(2 * MARGIN + columns * PANEL, HEADER + rows * (PANEL + CAPTION));
    char text[320];
    snprintf(text, sizeof text, "%s", basename(name));
    make_utf8(text);
    cairo_set_font_size(view.cr, 17);
    const double end = MARGIN + draw_text(view.cr, text, MARGIN, 26, 0, TEXT_COLOUR);
    cairo_set_font_size(view.cr, 13);
    snprintf(text, sizeof text, "depth %d, %d sample%s, %c up", info->depth, info->samples,
             info->samples == 1 ? "" : "s", 'x' + plot->up);
    draw_text(view.cr, text, end + MARGIN, 26, 0, FAINT_COLOUR);
    for (int sample = 0; sample < rows; sample++)
        draw_sample(&view, sample, columns, HEADER + sample * (PANEL + CAPTION));
    free(marks);
    return finish_drawing(view.cr, plot->path, err);
}
