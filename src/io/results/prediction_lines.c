/* The classes of shapes, and summaries of segmented scans, as text. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "io/results/lines.h"

enum { SHOWN_CLASSES = 3 };

static bool is_segmentation(const sps_result *result) {
    return sps_plan_task(result->plan) == SPS_TASK_SEGMENT;
}

/* How many points have each class. NULL when out of memory. */
static int64_t *count_classes(const sps_prediction *prediction) {
    int64_t *counts = calloc((size_t)prediction->class_count, sizeof *counts);
    for (int64_t i = 0; counts && i < prediction->count; i++)
        if (prediction->classes[i] >= 0)
            counts[prediction->classes[i]]++;
    return counts;
}

static json_t *class_json(const sps_result *result, int64_t sample) {
    const sps_prediction *prediction = result->prediction;
    json_t *logits = json_array();
    int failed = 0;
    for (int c = 0; c < prediction->class_count; c++)
        failed |= json_array_append_new(logits, json_real(prediction->logits[sample * prediction->class_count + c]));
    return json_pack("{so* ss sf so}", "sample", prediction->count > 1 ? json_integer(sample) : NULL, "label",
                     failed ? NULL : sps_plan_class(result->plan, prediction->classes[sample]), "score",
                     prediction->scores[sample], "logits", logits);
}

static json_t *counts_json(const sps_result *result) {
    int64_t *counts = count_classes(result->prediction);
    json_t *classes = json_object();
    int failed = !counts;
    for (int c = 0; counts && c < result->prediction->class_count; c++)
        if (counts[c])
            failed |= json_object_set_new(classes, sps_plan_class(result->plan, c), json_integer(counts[c]));
    free(counts);
    return json_pack("{so}", failed ? NULL : "classes", classes);
}

bool sps_print_prediction_jsonl(FILE *stream, const sps_result *result) {
    const sps_point_use use = result->prediction->use;
    int failed = 0;
    for (int64_t i = 0; i < (is_segmentation(result) ? 1 : result->prediction->count); i++) {
        json_t *line = sps_origin_json(result);
        failed |= json_object_update_new(line, is_segmentation(result) ? counts_json(result) : class_json(result, i));
        failed |= json_object_update_new(line, json_pack("{sI s{sI sI} ss* so* sf}", "points", (json_int_t)use.points,
                                                         "dropped", "non_finite", (json_int_t)use.non_finite,
                                                         "out_of_range", (json_int_t)use.out_of_range, "normals",
                                                         use.normals, "intensity_range",
                                                         use.intensity.min < use.intensity.max
                                                             ? json_pack("[ff]", use.intensity.min, use.intensity.max)
                                                             : NULL,
                                                         "ms", nearbyint(result->prediction->ms * 1e3) / 1e3));
        failed = failed || json_dumpf(line, stream, JSON_REAL_PRECISION(8));
        json_decref(line);
        putc('\n', stream);
    }
    return !failed;
}

static void print_best(FILE *stream, const sps_result *result, int64_t sample) {
    const sps_prediction *prediction = result->prediction;
    const float *logits = prediction->logits + sample * prediction->class_count;
    if (prediction->count > 1)
        fprintf(stream, "  sample %" PRId64 ":", sample);
    for (int shown = 0, best = prediction->classes[sample]; best >= 0 && shown < SHOWN_CLASSES; shown++) {
        fputs(shown ? ", " : prediction->count > 1 ? " " : "  ", stream);
        sps_print_text(stream, sps_plan_class(result->plan, best), 0);
        fprintf(stream, " %.3f", prediction->scores[sample] * expf(logits[best] - logits[prediction->classes[sample]]));
        const int previous = best;
        best = -1;
        for (int c = 0; c < prediction->class_count; c++)
            if ((logits[c] < logits[previous] || (logits[c] == logits[previous] && c > previous)) &&
                (best < 0 || logits[c] > logits[best]))
                best = c;
    }
    putc('\n', stream);
}

bool sps_print_prediction_table(FILE *stream, const sps_result *result) {
    const sps_prediction *prediction = result->prediction;
    const sps_point_use use = prediction->use;
    sps_print_origin(stream, result);
    fprintf(stream, ": %.1f ms for %" PRId64 " points", prediction->ms, use.points);
    sps_print_use(stream, &(sps_dropped){.non_finite = use.non_finite, .out_of_range = use.out_of_range}, use.intensity,
                  use.intensity_clamped);
    fprintf(stream, use.normals ? "; normals: %s\n" : "\n", use.normals);
    for (int64_t sample = 0; !is_segmentation(result) && sample < prediction->count; sample++)
        print_best(stream, result, sample);
    int64_t *counts = count_classes(prediction);
    for (int c = 0; counts && is_segmentation(result) && c < prediction->class_count; c++) {
        if (counts[c]) {
            fputs("  ", stream);
            sps_print_text(stream, sps_plan_class(result->plan, c), 16);
            fprintf(stream, " %9" PRId64 "\n", counts[c]);
        }
    }
    const bool counted = counts;
    free(counts);
    return counted;
}
