#include "eval_points.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

static double rounded(double percent) {
    return round(percent * 1000) / 1000;
}

static bool print_json(const sps_segmentation_score *score) {
    json_t *classes = json_object();
    int failed = 0;
    for (const sps_class_iou *row = score->classes; row < score->classes + score->class_count; row++)
        failed |= json_object_set_new(classes, row->name,
                                      json_pack("{si sf sI sI}", "id", row->id, "iou", rounded(row->iou), "points",
                                                (json_int_t)row->labelled, "predicted", (json_int_t)row->predicted));
    json_t *report = json_pack("{ss sf sf sI sI so}", "preset", failed ? NULL : score->label_set, "mean_iou",
                               rounded(score->mean_iou), "accuracy", rounded(score->accuracy), "points",
                               (json_int_t)score->points, "ignored", (json_int_t)score->ignored, "classes", classes);
    failed = json_dumpf(report, stdout, JSON_REAL_PRECISION(15));
    json_decref(report);
    putchar('\n');
    return !failed;
}

static void print_table(const sps_segmentation_score *score) {
    printf("%-16s%6s%9s%12s%12s\n", "class", "id", "IoU", "points", "predicted");
    for (const sps_class_iou *row = score->classes; row < score->classes + score->class_count; row++)
        printf("%-16s%6d%9.2f%12lld%12lld\n", row->name, row->id, row->iou, (long long)row->labelled,
               (long long)row->predicted);
    printf("Mean IoU %.2f over these %d classes, accuracy %.2f; %lld points count and %lld do not (--preset %s)\n",
           score->mean_iou, score->class_count, score->accuracy, (long long)score->points, (long long)score->ignored,
           score->label_set);
}

int score_points(const arguments *args, bool as_json) {
    sps_segmentation_score score;
    sps_error err = {"out of memory"};
    if (args->values[OPT_IOU])
        return usage_error(args, "--iou is for boxes, and %s holds labels of points", args->values[OPT_LABELS]);
    const bool is_scored = sps_score_point_labels(args->values[OPT_LABELS], args->values[OPT_RESULTS],
                                                  args->values[OPT_PRESET], &score, &err) == SPS_OK &&
                           (!as_json || print_json(&score));
    if (is_scored && !as_json)
        print_table(&score);
    free(score.classes);
    if (!is_scored)
        return failure(&err);
    fflush(stdout);
    if (score.without_results)
        fprintf(stderr, "sparsight: %d of %d labelled scans have no results; their points count as missed\n",
                score.without_results, score.scenes);
    if (score.without_labels)
        fprintf(stderr, "sparsight: the results of %d scans without labels are left out\n", score.without_labels);
    return EXIT_SUCCESS;
}
