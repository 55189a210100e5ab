/* KITTI's matching and recall sampling, with the same outcomes as OpenPCDet's evaluation. Only the pairs that overlap
 * enough are kept, so that each of the up to 42 matchings is one short pass. */
#include "sparsight/evaluate.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/arena.h"
#include "base/arith.h"
#include "geometry/boxes.h"

enum { SAMPLES = 41 };

/* A match with a neutral object is neither a hit nor a false alarm. */
typedef enum { OTHER, COUNTS, NEUTRAL } role;

typedef struct {
    size_t label, result;
    double iou;
    bool label_counts;
} pair;

typedef struct {
    sps_footprint footprint;
    role role;
    bool excused; /* lies in a DontCare region */
    bool taken;
} result_state;

typedef struct {
    const sps_objects *labels, *results;
    sps_ap_query query;
    result_state *states;
    pair *pairs; /* by label, then by result */
    size_t pair_count, pair_capacity;
    int64_t objects;
    double *hit_scores;
} matching;

static const struct {
    double height, occlusion, truncation;
} LEVELS[] = {[SPS_EASY] = {40, 0, 0.15}, [SPS_MODERATE] = {25, 1, 0.3}, [SPS_HARD] = {25, 2, 0.5}};

static bool is_named(const char *label, const char *name) {
    return strcasecmp(label, name) == 0;
}

double sps_usual_iou(const char *label) {
    static const char *const LARGE[] = {"car", "van", "vehicle", "truck", "bus", "trailer"};
    for (int i = 0; i < SPS_COUNT(LARGE); i++)
        if (is_named(label, LARGE[i]))
            return 0.7;
    return 0.5;
}

static role label_role(const sps_object *object, sps_ap_query query) {
    const bool same = is_named(object->label, query.label);
    if (query.difficulty == SPS_ALL_OBJECTS)
        return same ? COUNTS : OTHER;
    if (!same)
        return (is_named(query.label, "car") && is_named(object->label, "van")) ||
                       (is_named(query.label, "pedestrian") && is_named(object->label, "person_sitting"))
                   ? NEUTRAL
                   : OTHER;
    const bool too_hard = object->occlusion > LEVELS[query.difficulty].occlusion ||
                          object->truncation > LEVELS[query.difficulty].truncation ||
                          object->image_box[3] - object->image_box[1] <= LEVELS[query.difficulty].height;
    return too_hard ? NEUTRAL : COUNTS;
}

/* A detection that is too small is neutral whatever its class. */
static role result_role(const sps_object *object, sps_ap_query query) {
    if (query.difficulty != SPS_ALL_OBJECTS &&
        fabs(object->image_box[3] - object->image_box[1]) < LEVELS[query.difficulty].height)
        return NEUTRAL;
    return is_named(object->label, query.label) ? COUNTS : OTHER;
}

static double shared_length(double a_min, double a_max, double b_min, double b_max) {
    return fmax(fmin(a_max, b_max) - fmax(a_min, b_min), 0);
}

static double shared_pixels(const double *a, const double *b) {
    return shared_length(a[0], a[2], b[0], b[2]) * shared_length(a[1], a[3], b[1], b[3]);
}

static double extent(const sps_object *object, sps_metric metric) {
    if (metric == SPS_METRIC_2D)
        return (object->image_box[2] - object->image_box[0]) * (object->image_box[3] - object->image_box[1]);
    return object->size[0] * object->size[1] * (metric == SPS_METRIC_3D ? object->size[2] : 1);
}

static sps_footprint footprint_of(const sps_object *object) {
    return sps_footprint_of(object->center[0], object->center[1], object->size[0], object->size[1], object->yaw);
}

static double iou_of(const sps_object *a, const sps_footprint *a_print, const sps_object *b,
                     const sps_footprint *b_print, sps_metric metric) {
    double shared =
        metric == SPS_METRIC_2D ? shared_pixels(a->image_box, b->image_box) : sps_footprint_overlap(a_print, b_print);
    if (metric == SPS_METRIC_3D)
        shared *= shared_length(a->center[2] - a->size[2] / 2, a->center[2] + a->size[2] / 2,
                                b->center[2] - b->size[2] / 2, b->center[2] + b->size[2] / 2);
    return shared > 0 ? shared / (extent(a, metric) + extent(b, metric) - shared) : 0;
}

/* `first` is the first result of the label's scene, or of a later one. */
static sps_status pair_label(matching *job, size_t index, size_t first, sps_error *err) {
    const sps_object *label = &job->labels->items[index];
    const role kind = label_role(label, job->query);
    const bool excuses = job->query.metric == SPS_METRIC_2D && is_named(label->label, "DontCare");
    if (kind == OTHER && !excuses)
        return SPS_OK;
    job->objects += kind == COUNTS;
    const sps_footprint footprint = footprint_of(label);
    for (size_t i = first; i < job->results->count && job->results->items[i].scene == label->scene; i++) {
        const sps_object *result = &job->results->items[i];
        result_state *state = &job->states[i];
        if (excuses)
            state->excused |=
                shared_pixels(result->image_box, label->image_box) / extent(result, SPS_METRIC_2D) > job->query.min_iou;
        const double iou = excuses || state->role == OTHER
                               ? 0
                               : iou_of(label, &footprint, result, &state->footprint, job->query.metric);
        if (iou > job->query.min_iou) {
            SPS_TRY(SPS_GROW(job->pairs, job->pair_capacity, job->pair_count + 1, err));
            job->pairs[job->pair_count++] = (pair){index, i, iou, kind == COUNTS};
        }
    }
    return SPS_OK;
}

static sps_status find_pairs(matching *job, sps_error *err) {
    for (size_t i = 0; i < job->results->count; i++) {
        job->states[i].role = result_role(&job->results->items[i], job->query);
        if (job->states[i].role != OTHER)
            job->states[i].footprint = footprint_of(&job->results->items[i]);
    }
    for (size_t label = 0, first = 0; label < job->labels->count; label++) {
        while (first < job->results->count && job->results->items[first].scene < job->labels->items[label].scene)
            first++;
        SPS_TRY(pair_label(job, label, first, err));
    }
    return SPS_OK;
}

static bool is_preferred(const matching *job, const pair *offered, const pair *best, bool by_score) {
    if (!best || by_score)
        return !best || job->results->items[offered->result].score > job->results->items[best->result].score;
    return job->states[offered->result].role == COUNTS &&
           (job->states[best->result].role == NEUTRAL || offered->iou > best->iou);
}

/* Each label in turn takes its best free result. Gives the number of hits, and leaves their scores. */
static size_t match(const matching *job, double min_score, bool by_score) {
    for (size_t i = 0; i < job->pair_count; i++)
        job->states[job->pairs[i].result].taken = false;
    size_t hits = 0;
    for (size_t i = 0; i < job->pair_count;) {
        const pair *best = NULL;
        for (const size_t label = job->pairs[i].label; i < job->pair_count && job->pairs[i].label == label; i++) {
            const pair *offered = &job->pairs[i];
            if (!job->states[offered->result].taken && job->results->items[offered->result].score >= min_score &&
                is_preferred(job, offered, best, by_score))
                best = offered;
        }
        if (best)
            job->states[best->result].taken = true;
        if (best && best->label_counts && job->states[best->result].role == COUNTS)
            job->hit_scores[hits++] = job->results->items[best->result].score;
    }
    return hits;
}

static double precision_at(const matching *job, double min_score) {
    const size_t hits = match(job, min_score, false);
    size_t false_alarms = 0;
    for (size_t i = 0; i < job->results->count; i++) {
        const result_state *state = &job->states[i];
        false_alarms +=
            state->role == COUNTS && !state->taken && !state->excused && job->results->items[i].score >= min_score;
    }
    return hits ? (double)hits / (double)(hits + false_alarms) : 0;
}

static int by_falling_value(const void *a, const void *b) {
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* The scores at which recall comes closest to 0, 1/40, 2/40 and so on; each hit serves at most once. */
static int choose_thresholds(const matching *job, double *thresholds) {
    const size_t hits = match(job, -INFINITY, true);
    qsort(job->hit_scores, hits, sizeof *job->hit_scores, by_falling_value);
    int count = 0;
    double wanted = 0;
    for (size_t i = 0; i < hits && count < SAMPLES; i++) {
        const double recall = (double)(i + 1) / (double)job->objects, next = (double)(i + 2) / (double)job->objects;
        if (i + 1 == hits || next - wanted >= wanted - recall) {
            thresholds[count++] = job->hit_scores[i];
            wanted += 1.0 / (SAMPLES - 1);
        }
    }
    return count;
}

static sps_status check_order(const sps_objects *objects, sps_error *err) {
    for (size_t i = 1; i < objects->count; i++)
        if (objects->items[i].scene < objects->items[i - 1].scene)
            return sps_invalid(err, "object %zu is out of the order of scenes", i);
    return SPS_OK;
}

static sps_status evaluate(matching *job, sps_arena *arena, sps_ap *ap, sps_error *err) {
    const sps_ap_query query = job->query;
    if (!query.label || (unsigned)query.metric > SPS_METRIC_3D || (unsigned)query.difficulty > SPS_ALL_OBJECTS ||
        !(query.min_iou >= 0 && query.min_iou < 1))
        return sps_invalid(err, "the query needs a label, a metric, a difficulty, and a min_iou from 0 to below 1");
    SPS_TRY(sps_within("labels", check_order(job->labels, err), err));
    SPS_TRY(sps_within("results", check_order(job->results, err), err));
    SPS_TRY(SPS_NEW(arena, job->states, job->results->count, err));
    SPS_TRY(SPS_RESERVE(arena, job->hit_scores, job->labels->count, err));
    SPS_TRY(find_pairs(job, err));
    double thresholds[SAMPLES], best = 0;
    for (int sample = choose_thresholds(job, thresholds) - 1; sample >= 0; sample--) {
        best = fmax(best, precision_at(job, thresholds[sample]));
        ap->r11 += sample % 4 == 0 ? best * 100 / 11 : 0;
        ap->r40 += sample > 0 ? best * 100 / 40 : 0;
    }
    ap->objects = job->objects;
    return SPS_OK;
}

sps_status sps_average_precision(const sps_objects *labels, const sps_objects *results, const sps_ap_query *query,
                                 sps_ap *ap, sps_error *err) {
    sps_arena arena = {0};
    matching job = {labels, results, *query};
    *ap = (sps_ap){0};
    const sps_status status = evaluate(&job, &arena, ap, err);
    free(job.pairs);
    sps_arena_free(&arena);
    return status;
}
