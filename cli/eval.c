/* sparsight eval */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "eval_points.h"

enum { TABLE, JSON, MAX_CLASSES = 256, LEVELS = 3, ENOUGH_OBJECTS = 41 };

static const char *const METRICS[] = {"2d", "bev", "3d"};

typedef struct {
    const char *names[MAX_CLASSES];
    int count;
} class_list;

typedef struct {
    const arguments *args;
    sps_evaluation data;
    class_list classes, detected; /* those to score, and those of the results */
    bool has_camera, has_few;
    json_t *report; /* NULL for a table */
} scoring;

static bool has_class(const class_list *list, const char *label) {
    for (int c = 0; c < list->count; c++)
        if (strcasecmp(list->names[c], label) == 0)
            return true;
    return false;
}

static sps_status collect_classes(class_list *list, const sps_objects *objects, sps_error *err) {
    for (size_t i = 0; i < objects->count; i++) {
        const char *label = objects->items[i].label;
        if (strcasecmp(label, "DontCare") == 0 || has_class(list, label))
            continue;
        if (list->count == MAX_CLASSES)
            return invalid(err, "the labels or results have more than %d classes", MAX_CLASSES);
        list->names[list->count++] = label;
    }
    return SPS_OK;
}

/* KITTI labels more classes than it scores, so those count only if the detector knows them. */
static sps_status list_classes(scoring *job, sps_error *err) {
    class_list labelled = {0};
    if (job->has_camera)
        labelled = job->classes = (class_list){{"Car", "Pedestrian", "Cyclist"}, 3};
    if (collect_classes(&labelled, &job->data.labels, err) != SPS_OK ||
        collect_classes(&job->detected, &job->data.results, err) != SPS_OK)
        return SPS_INVALID;
    for (int c = job->classes.count; c < labelled.count; c++)
        if (!job->has_camera || has_class(&job->detected, labelled.names[c]))
            job->classes.names[job->classes.count++] = labelled.names[c];
    return SPS_OK;
}

/* Applies entries such as "0.5" and "Car=0.25" in order. */
static bool parse_ious(const scoring *job, double *ious) {
    for (int c = 0; c < job->classes.count; c++)
        ious[c] = sps_usual_iou(job->classes.names[c]);
    for (const char *entry = job->args->values[OPT_IOU]; entry && *entry;) {
        const size_t length = strcspn(entry, "=,");
        const bool is_named = entry[length] == '=';
        const char *number = is_named ? entry + length + 1 : entry;
        char *end = NULL;
        const double iou = strtod(number, &end);
        bool applies = false;
        for (int c = 0; c < job->classes.count; c++) {
            if (!is_named ||
                (strlen(job->classes.names[c]) == length && strncasecmp(job->classes.names[c], entry, length) == 0)) {
                ious[c] = iou;
                applies = true;
            }
        }
        if (!applies || end == number || (*end && *end != ',') || !(iou > 0 && iou < 1))
            return bad_value(job->args, OPT_IOU,
                             "overlaps between 0 and 1, alone or after a class of the labels: 0.5,Car=0.7");
        entry = end + (*end == ',');
    }
    return true;
}

static void print_heading(const scoring *job) {
    if (job->has_camera)
        printf("%31s%-27s%s\n%-16s%-7s%-5s%9s%9s%9s%9s%9s%9s\n", "", "AP over 40 recall points", "AP over 11", "class",
               "metric", "IoU", "easy", "moderate", "hard", "easy", "moderate", "hard");
    else
        printf("%-16s%-7s%-5s%9s%9s%9s\n", "class", "metric", "IoU", "AP R40", "AP R11", "objects");
}

static void print_row(const scoring *job, const sps_ap_query *query, const sps_ap *aps, int levels) {
    const int length = print_text(stdout, query->label);
    printf("%*s%-7s%-5.2f", length < 16 ? 16 - length : 1, "", METRICS[query->metric], query->min_iou);
    for (int i = 0; i < 2 * levels; i++)
        printf("%9.2f", i < levels ? aps[i].r40 : aps[i - levels].r11);
    if (!job->has_camera)
        printf("%9lld", (long long)aps[0].objects);
    putchar('\n');
}

static bool add_to_report(const scoring *job, const sps_ap_query *query, const sps_ap *aps, int levels) {
    json_t *r11 = json_array(), *r40 = json_array();
    int failed = 0;
    for (int i = 0; i < levels; i++) {
        failed |= json_array_append_new(r11, json_real(round(aps[i].r11 * 1000) / 1000));
        failed |= json_array_append_new(r40, json_real(round(aps[i].r40 * 1000) / 1000));
    }
    if (!json_object_get(job->report, query->label))
        failed |= json_object_set_new(job->report, query->label, json_object());
    return !(failed | json_object_set_new(json_object_get(job->report, query->label), METRICS[query->metric],
                                          json_pack("{so so}", "r11", r11, "r40", r40)));
}

static sps_status score_class(scoring *job, const char *label, double iou, sps_error *err) {
    const int levels = job->has_camera ? LEVELS : 1;
    for (sps_metric metric = job->has_camera ? SPS_METRIC_2D : SPS_METRIC_BEV; metric <= SPS_METRIC_3D; metric++) {
        sps_ap aps[LEVELS];
        sps_ap_query query = {label, metric, SPS_ALL_OBJECTS, iou};
        for (int level = 0; level < levels; level++) {
            query.difficulty = job->has_camera ? (sps_difficulty)level : SPS_ALL_OBJECTS;
            if (sps_average_precision(&job->data.labels, &job->data.results, &query, &aps[level], err) != SPS_OK)
                return SPS_INVALID;
            job->has_few |= aps[level].objects < ENOUGH_OBJECTS;
        }
        if (!job->report)
            print_row(job, &query, aps, levels);
        else if (!add_to_report(job, &query, aps, levels))
            return invalid(err, "the class %s is not UTF-8, which JSON needs", label);
    }
    return SPS_OK;
}

static void print_notes(const scoring *job) {
    fflush(stdout);
    if (job->data.without_results)
        fprintf(stderr, "sparsight: %d of %d labelled scans have no results; their objects count as missed\n",
                job->data.without_results, job->data.scenes);
    if (job->data.without_labels)
        fprintf(stderr, "sparsight: the results of %d scans without labels are left out\n", job->data.without_labels);
    for (int c = 0; c < job->detected.count; c++)
        if (!has_class(&job->classes, job->detected.names[c]))
            fprintf(stderr, "sparsight: no label has the results' class %s, so it is not scored\n",
                    job->detected.names[c]);
    if (job->has_few)
        fprintf(stderr,
                "sparsight: some figures rest on fewer than %d objects, with which KITTI's AP cannot reach 100\n",
                ENOUGH_OBJECTS);
}

static int score_all(scoring *job) {
    sps_error err;
    double ious[MAX_CLASSES] = {0};
    if (sps_evaluation_read(job->args->values[OPT_LABELS], job->args->values[OPT_RESULTS], &job->data, &err) != SPS_OK)
        return failure(&err);
    job->has_camera = job->data.style == SPS_LABELS_KITTI;
    if (list_classes(job, &err) != SPS_OK)
        return failure(&err);
    if (!parse_ious(job, ious))
        return EXIT_USAGE;
    if (!job->report)
        print_heading(job);
    for (int c = 0; c < job->classes.count; c++)
        if (score_class(job, job->classes.names[c], ious[c], &err) != SPS_OK)
            return failure(&err);
    if (job->report && json_dumpf(job->report, stdout, JSON_REAL_PRECISION(15)) == 0)
        putchar('\n');
    print_notes(job);
    return EXIT_SUCCESS;
}

static int run(const arguments *args) {
    int format = TABLE;
    if (!choice_option(args, OPT_FORMAT, args->command->formats, &format))
        return EXIT_USAGE;
    if (!args->values[OPT_LABELS] || !args->values[OPT_RESULTS] || args->input_count > 0)
        return usage_error(args, "expected --labels and --results, and no other arguments");
    if (sps_holds_point_labels(args->values[OPT_LABELS]))
        return score_points(args, format == JSON);
    if (args->values[OPT_PRESET])
        return usage_error(args, "--preset is for labels of points, and %s holds none", args->values[OPT_LABELS]);
    scoring job = {.args = args, .report = format == JSON ? json_object() : NULL};
    const int status = format == JSON && !job.report ? failure(&(sps_error){"out of memory"}) : score_all(&job);
    json_decref(job.report);
    sps_evaluation_free(&job.data);
    return status;
}

const command EVAL_COMMAND = {
    .name = "eval",
    .usage = "--labels PATH --results PATH [OPTION]...",
    .summary = "Score boxes by KITTI's average precision, or labels of points by IoU.",
    .example = "--labels training/label_2 --results results",
    .formats = "table|json",
    .options = {OPT_LABELS, OPT_RESULTS, OPT_IOU, OPT_PRESET, OPT_FORMAT},
    .run = run,
};
