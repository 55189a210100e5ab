/* Boxes as a table for people, or as one line of JSON a scan. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "sparsight/io.h"

static bool is_tilted(const sps_detections *found) {
    for (int i = 0; i < found->count; i++)
        if (fabs(found->boxes[i].pitch) + fabs(found->boxes[i].roll) > 1e-6)
            return true;
    return false;
}

/* Five decimals are finer than the network's own rounding. */
static double rounded(double value) {
    return nearbyint(value * 1e5) / 1e5 + 0.0;
}

/* JSON holds only UTF-8, and file names may be anything. */
static json_t *text_json(const char *text) {
    json_t *valid = json_string(text);
    char *ascii = valid ? NULL : strdup(text);
    if (!ascii)
        return valid;
    for (char *c = ascii; *c; c++)
        *c = (char)(*c & 0x80 ? '?' : *c);
    valid = json_string(ascii);
    free(ascii);
    return valid;
}

static json_t *triple_json(const double *values) {
    return json_pack("[fff]", rounded(values[0]), rounded(values[1]), rounded(values[2]));
}

static json_t *box_json(const sps_box *box, bool tilted) {
    return json_pack("{ss sf so so sf so* so*}", "label", box->label, "score", nearbyint(box->score * 1e6) / 1e6,
                     "center", triple_json(box->center), "size", triple_json(box->size), "yaw", rounded(box->yaw),
                     "pitch", tilted ? json_real(rounded(box->pitch)) : NULL, "roll",
                     tilted ? json_real(rounded(box->roll)) : NULL);
}

static sps_status write_jsonl(FILE *stream, const char *source, const sps_detections *found, sps_error *err) {
    const sps_dropped dropped = found->dropped;
    const sps_intensity_range range = found->intensity;
    const bool tilted = is_tilted(found);
    json_t *boxes = json_array();
    int failed = 0;
    for (int i = 0; i < found->count; i++)
        failed |= json_array_append_new(boxes, box_json(&found->boxes[i], tilted));
    json_t *line = json_pack(
        "{so sI s{sI sI sI sI sI} so sI sf so}", "source", text_json(source), "points", (json_int_t)found->points,
        "dropped", "non_finite", (json_int_t)dropped.non_finite, "no_return", (json_int_t)dropped.no_return,
        "out_of_view", (json_int_t)dropped.out_of_view, "out_of_range", (json_int_t)dropped.out_of_range,
        "over_capacity", (json_int_t)dropped.over_capacity, "intensity_range",
        range.min < range.max ? json_pack("[ff]", range.min, range.max) : json_null(), "intensity_clamped",
        (json_int_t)found->intensity_clamped, "ms", nearbyint(found->ms * 1e3) / 1e3, "boxes", boxes);
    char *text = failed ? NULL : json_dumps(line, JSON_REAL_PRECISION(15));
    json_decref(line);
    SPS_TRY(SPS_ALLOCATED(text, err));
    fprintf(stream, "%s\n", text);
    free(text);
    return SPS_OK;
}

/* Control characters in a name must not steer the terminal. */
static void print_text(FILE *stream, const char *text, int width) {
    for (; *text; text++, width--)
        putc((unsigned char)*text < ' ' || *text == '\x7f' ? '?' : *text, stream);
    fprintf(stream, "%*s", width > 0 ? width : 0, "");
}

static void write_summary(FILE *stream, const char *source, const sps_detections *found) {
    const struct {
        const char *reason;
        int64_t count;
    } drops[] = {{"not finite", found->dropped.non_finite},
                 {"without a return", found->dropped.no_return},
                 {"out of view", found->dropped.out_of_view},
                 {"out of range", found->dropped.out_of_range},
                 {"over capacity", found->dropped.over_capacity}};
    print_text(stream, source, 0);
    fprintf(stream, ": %d box%s in %.1f ms from %" PRId64 " points", found->count, found->count == 1 ? "" : "es",
            found->ms, found->points);
    for (size_t i = 0; i < sizeof drops / sizeof *drops; i++)
        if (drops[i].count)
            fprintf(stream, ", %" PRId64 " %s", drops[i].count, drops[i].reason);
    if (found->intensity.min < found->intensity.max)
        fprintf(stream, "; intensity %g to %g", found->intensity.min, found->intensity.max);
    if (found->intensity_clamped)
        fprintf(stream, ", %" PRId64 " clamped", found->intensity_clamped);
    putc('\n', stream);
}

static void write_table(FILE *stream, const char *source, const sps_detections *found) {
    const bool tilted = is_tilted(found);
    int width = 10;
    for (int i = 0; i < found->count; i++)
        width = (int)fmax(width, (double)strlen(found->boxes[i].label));
    write_summary(stream, source, found);
    if (found->count)
        fprintf(stream, "  %-*s  score        x        y        z  length   width  height     yaw%s\n", width, "label",
                tilted ? "   pitch    roll" : "");
    for (int i = 0; i < found->count; i++) {
        const sps_box *box = &found->boxes[i];
        fputs("  ", stream);
        print_text(stream, box->label, width);
        fprintf(stream, " %6.3f %8.2f %8.2f %8.2f %7.2f %7.2f %7.2f %7.2f", box->score, box->center[0], box->center[1],
                box->center[2], box->size[0], box->size[1], box->size[2], box->yaw);
        if (tilted)
            fprintf(stream, " %7.2f %7.2f", box->pitch, box->roll);
        putc('\n', stream);
    }
}

sps_status sps_write_detections(FILE *stream, sps_result_format format, const char *source,
                                const sps_detections *detections, sps_error *err) {
    if (format == SPS_RESULTS_JSONL)
        SPS_TRY(write_jsonl(stream, source, detections, err));
    else
        write_table(stream, source, detections);
    return fflush(stream) != 0 || ferror(stream) ? sps_io_failure("write the results", err) : SPS_OK;
}
