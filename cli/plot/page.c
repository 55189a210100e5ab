/* The 3D page: viewer.html, then a block of JSON and one of points for each frame, then viewer.js. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "plot/scene.h"

extern const unsigned char VIEWER_HTML[], VIEWER_JS[];

void page_begin(FILE *stream) {
    fputs((const char *)VIEWER_HTML, stream);
    fputs("<script type=\"application/json\" id=\"heights\">[", stream);
    for (int step = 0; step < HEIGHT_STEPS; step++)
        fprintf(stream, "%s%u", step ? "," : "", height_colour(step));
    fputs("]</script>\n", stream);
}

void page_end(FILE *stream) {
    fprintf(stream, "<script>\n%s</script>\n", VIEWER_JS);
}

static json_t *box_json(const scene *shown, const char *label, const double *center, const double *size, double yaw) {
    char name[128];
    snprintf(name, sizeof name, "%s", label);
    make_utf8(name);
    return json_pack("{ss s[fff] s[fff] sf}", "label", name, "center", center[0] - shown->origin[0],
                     center[1] - shown->origin[1], center[2] - shown->origin[2], "size", size[0], size[1], size[2],
                     "yaw", yaw);
}

static json_t *frame_json(const scene *shown, double unit) {
    const sps_result *result = shown->result;
    json_t *boxes = json_array(), *labels = json_array();
    int failed = 0;
    for (const sps_box *box = result->found.boxes; box < result->found.boxes + result->found.count; box++) {
        json_t *item = box_json(shown, box->label, box->center, box->size, box->yaw);
        failed |= json_object_update_new(item, json_pack("{sf sf sf si si}", "score", box->score, "pitch", box->pitch,
                                                         "roll", box->roll, "order", box->class_index, "colour",
                                                         class_colour(box->class_index)));
        failed |= json_array_append_new(boxes, item);
    }
    for (size_t i = 0; i < shown->labels.count; i++) {
        const sps_object *label = &shown->labels.items[i];
        failed |= json_array_append_new(labels, box_json(shown, label->label, label->center, label->size, label->yaw));
    }
    char title[320];
    scene_title(shown, title, sizeof title);
    /* As text, since a page's numbers are doubles. */
    json_t *stamp = result->frame->topic ? json_sprintf("%lld", (long long)result->frame->stamp_ns) : json_null();
    return json_pack("{ss so sI sf s[III] s[fff] s[fff] so so}", "title", failed ? NULL : title, "stamp", stamp,
                     "points", (json_int_t)result->found.points, "unit", unit, "origin",
                     (json_int_t)fmod(shown->origin[0], 1e15), (json_int_t)fmod(shown->origin[1], 1e15),
                     (json_int_t)fmod(shown->origin[2], 1e15), "low", shown->low[0], shown->low[1], shown->low[2],
                     "high", shown->high[0], shown->high[1], shown->high[2], "boxes", boxes, "labels", labels);
}

/* Three 16-bit coordinates are six bytes, and so just eight digits of base 64. */
static void print_points(FILE *stream, const scene *shown, double unit) {
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (int i = 0; i < shown->point_count; i++) {
        uint64_t bits = 0;
        for (int axis = 0; axis < 3; axis++)
            bits = bits << 16 | (uint16_t)lrint(shown->points[i][axis] / unit);
        char text[8];
        for (int digit = 0; digit < 8; digit++)
            text[digit] = DIGITS[bits >> (42 - 6 * digit) & 63];
        fwrite(text, 1, sizeof text, stream);
    }
}

bool page_add(FILE *stream, const scene *shown) {
    float farthest = 1;
    for (int i = 0; i < shown->point_count; i++)
        for (int axis = 0; axis < 3; axis++)
            farthest = fmaxf(farthest, fabsf(shown->points[i][axis]));
    const double unit = (double)farthest / INT16_MAX;
    json_t *frame = frame_json(shown, unit);
    char *text = json_dumps(frame, JSON_COMPACT | JSON_REAL_PRECISION(6));
    json_decref(frame);
    if (!text)
        return false;
    fputs("<script type=\"application/json\" class=\"frame\">", stream);
    for (const char *c = text; *c; c++) /* in a name, "<" could end the block */
        *c == '<' ? fputs("\\u003c", stream) : putc(*c, stream);
    fputs("</script>\n<script type=\"text/plain\" class=\"points\">", stream);
    print_points(stream, shown, unit);
    fputs("</script>\n", stream);
    free(text);
    return !ferror(stream);
}
