/* The formats that hold a whole run: a table for people, JSON lines and CSV. */
#include "io/results/lines.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/json_text.h"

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

static json_t *triple_json(const double *values) {
    return json_pack("[fff]", rounded(values[0]), rounded(values[1]), rounded(values[2]));
}

static json_t *box_json(const sps_box *box, bool tilted, bool moves) {
    return json_pack("{ss sf so so sf so* so* so*}", "label", box->label, "score", nearbyint(box->score * 1e6) / 1e6,
                     "center", triple_json(box->center), "size", triple_json(box->size), "yaw", rounded(box->yaw),
                     "pitch", tilted ? json_real(rounded(box->pitch)) : NULL, "roll",
                     tilted ? json_real(rounded(box->roll)) : NULL, "velocity",
                     moves ? json_pack("[ff]", rounded(box->velocity[0]), rounded(box->velocity[1])) : NULL);
}

json_t *sps_origin_json(const sps_result *result) {
    const sps_frame *frame = result->frame;
    if (!frame->topic)
        return json_pack("{so}", "source", sps_json_text(result->source));
    return json_pack("{so sI sI so}", "source", sps_json_text(result->source), "frame", (json_int_t)frame->index,
                     "stamp_ns", (json_int_t)frame->stamp_ns, "frame_id", sps_json_text(frame->frame_id));
}

bool sps_print_jsonl(FILE *stream, const sps_result *result) {
    const sps_detections *found = &result->found;
    const sps_dropped dropped = found->dropped;
    const sps_intensity_range range = found->intensity;
    const bool tilted = is_tilted(found);
    json_t *boxes = json_array();
    int failed = 0;
    for (int i = 0; i < found->count; i++)
        failed |= json_array_append_new(boxes, box_json(&found->boxes[i], tilted, found->has_velocity));
    json_t *line = sps_origin_json(result),
           *rest = json_pack(
               "{sI s{sI sI sI sI sI} ss* so sI so* sf so}", "points", (json_int_t)found->points, "dropped",
               "non_finite", (json_int_t)dropped.non_finite, "no_return", (json_int_t)dropped.no_return, "out_of_view",
               (json_int_t)dropped.out_of_view, "out_of_range", (json_int_t)dropped.out_of_range, "over_capacity",
               (json_int_t)dropped.over_capacity, "intensity_field", range.field, "intensity_range",
               range.min < range.max ? json_pack("[ff]", range.min, range.max) : json_null(), "intensity_clamped",
               (json_int_t)found->intensity_clamped, "sensor_height", json_real(rounded(found->sensor_height)), "ms",
               nearbyint(found->ms * 1e3) / 1e3, "boxes", boxes);
    failed |= json_object_update_new(line, rest);
    failed = failed || json_dumpf(line, stream, JSON_REAL_PRECISION(15));
    json_decref(line);
    putc('\n', stream);
    return !failed;
}

/* Control characters in a name must not steer the terminal. */
void sps_print_text(FILE *stream, const char *text, int width) {
    for (; *text; text++, width--)
        putc((unsigned char)*text < ' ' || *text == '\x7f' ? '?' : *text, stream);
    fprintf(stream, "%*s", width > 0 ? width : 0, "");
}

void sps_print_origin(FILE *stream, const sps_result *result) {
    sps_print_text(stream, result->source, 0);
    if (result->frame->topic)
        fprintf(stream, ", frame %" PRId64 " at %" PRId64 " ns", result->frame->index, result->frame->stamp_ns);
}

void sps_print_use(FILE *stream, const sps_dropped *dropped, sps_intensity_range intensity, int64_t clamped) {
    const struct {
        const char *reason;
        int64_t count;
    } drops[] = {{"not finite", dropped->non_finite},
                 {"without a return", dropped->no_return},
                 {"out of view", dropped->out_of_view},
                 {"out of range", dropped->out_of_range},
                 {"over capacity", dropped->over_capacity}};
    for (size_t i = 0; i < sizeof drops / sizeof *drops; i++)
        if (drops[i].count)
            fprintf(stream, ", %" PRId64 " %s", drops[i].count, drops[i].reason);
    if (intensity.min < intensity.max)
        fprintf(stream, "; %s %g to %g", intensity.field ? intensity.field : "intensity", intensity.min, intensity.max);
    if (clamped)
        fprintf(stream, ", %" PRId64 " clamped", clamped);
}

static void print_summary(FILE *stream, const sps_result *result) {
    const sps_detections *found = &result->found;
    sps_print_origin(stream, result);
    fprintf(stream, ": %d box%s in %.1f ms from %" PRId64 " points", found->count, found->count == 1 ? "" : "es",
            found->ms, found->points);
    sps_print_use(stream, &found->dropped, found->intensity, found->intensity_clamped);
    if (!isnan(found->sensor_height))
        fprintf(stream, "; sensor height %.2f m", found->sensor_height);
    putc('\n', stream);
}

bool sps_print_table(FILE *stream, const sps_result *result) {
    const sps_detections *found = &result->found;
    const bool tilted = is_tilted(found);
    int width = 10;
    for (int i = 0; i < found->count; i++)
        width = (int)fmax(width, (double)strlen(found->boxes[i].label));
    print_summary(stream, result);
    if (found->count)
        fprintf(stream, "  %-*s  score        x        y        z  length   width  height     yaw%s%s\n", width,
                "label", tilted ? "   pitch    roll" : "", found->has_velocity ? "      vx      vy" : "");
    for (int i = 0; i < found->count; i++) {
        const sps_box *box = &found->boxes[i];
        fputs("  ", stream);
        sps_print_text(stream, box->label, width);
        fprintf(stream, " %6.3f %8.2f %8.2f %8.2f %7.2f %7.2f %7.2f %7.2f", box->score, box->center[0], box->center[1],
                box->center[2], box->size[0], box->size[1], box->size[2], box->yaw);
        if (tilted)
            fprintf(stream, " %7.2f %7.2f", box->pitch, box->roll);
        if (found->has_velocity)
            fprintf(stream, " %7.2f %7.2f", box->velocity[0], box->velocity[1]);
        putc('\n', stream);
    }
    return true;
}

const char SPS_CSV_HEADER[] =
    "source,frame,stamp_ns,frame_id,label,score,x,y,z,length,width,height,yaw,pitch,roll,vx,vy\n";

/* A spreadsheet would run a cell that starts like a formula; an apostrophe makes it text. */
static void print_csv_text(FILE *stream, const char *text) {
    const char *quote = strpbrk(text, ",;\"\t\r\n") ? "\"" : "";
    fprintf(stream, "%s%s", quote, *text && strchr("=+-@\t\r", *text) ? "'" : "");
    for (; *text; text++)
        fprintf(stream, *text == '"' ? "\"%c" : "%c", *text);
    fprintf(stream, "%s,", quote);
}

bool sps_print_csv(FILE *stream, const sps_result *result) {
    const sps_frame *frame = result->frame;
    for (int i = 0; i < result->found.count; i++) {
        const sps_box *box = &result->found.boxes[i];
        print_csv_text(stream, result->source);
        if (frame->topic)
            fprintf(stream, "%" PRId64 ",%" PRId64 ",", frame->index, frame->stamp_ns);
        else
            fputs(",,", stream);
        print_csv_text(stream, frame->topic ? frame->frame_id : "");
        print_csv_text(stream, box->label);
        fprintf(stream, "%.6f,%.5f,%.5f,%.5f,%.5f,%.5f,%.5f,%.5f,%.5f,%.5f,", box->score, box->center[0],
                box->center[1], box->center[2], box->size[0], box->size[1], box->size[2], box->yaw, rounded(box->pitch),
                rounded(box->roll));
        if (result->found.has_velocity)
            fprintf(stream, "%.5f,%.5f\n", box->velocity[0], box->velocity[1]);
        else
            fputs(",\n", stream);
    }
    return true;
}
