/* Per-class IoU of files with a label for each point. */
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/json.h"
#include "io/folders.h"
#include "io/kinds.h"
#include "io/label_sets.h"
#include "sparsight/labels.h"
#include "task/cloud.h"

enum { IDS = 1 << 16, UNSCORED = -1, FOREIGN = -2 };

#define LABELLED_SUFFIXES ".label .ply .pcd .points .csv .npy"

typedef struct {
    int64_t hits, labelled, predicted;
} tally;

typedef struct {
    const sps_label_set *set;
    int32_t *scored_ids; /* by id */
    tally *tallies;      /* by scored id */
    sps_segmentation_score *score;
    sps_arena arena;
} scoring;

typedef struct {
    int32_t *ids;
    int64_t count;
} id_list;

/* The upper half of each word numbers the instance. */
static sps_status read_label_file(const char *path, sps_arena *arena, id_list *list, sps_error *err) {
    sps_bytes file;
    SPS_TRY(sps_read_file(path, INT32_MAX, arena, &file, err));
    if (file.size % sizeof *list->ids)
        return sps_invalid(err, "is cut off at byte %zu, within a label", file.size);
    *list = (id_list){(void *)file.data, (int64_t)(file.size / sizeof *list->ids)};
    for (int64_t i = 0; i < list->count; i++)
        list->ids[i] &= IDS - 1;
    return SPS_OK;
}

static sps_status read_label_field(const sps_cloud *cloud, sps_arena *arena, id_list *list, sps_error *err) {
    const sps_field *field = NULL;
    SPS_TRY(sps_cloud_require(cloud, "label", &field, err));
    list->count = cloud->count;
    SPS_TRY(SPS_RESERVE(arena, list->ids, list->count, err));
    return sps_cloud_labels(cloud, field, list->ids, err);
}

static sps_status to_scored_ids(const scoring *job, const id_list *list, sps_error *err) {
    for (int64_t i = 0; i < list->count; i++) {
        const int32_t id = list->ids[i];
        if (id >= IDS)
            return sps_invalid(err, "point %" PRId64 " has the label %d; the limit is %d", i, id, IDS - 1);
        list->ids[i] = id < 0 ? UNSCORED : job->scored_ids[id];
        if (list->ids[i] == FOREIGN)
            return sps_invalid(
                err, "point %" PRId64 " has the label %d, which %s lacks; for labels of your own, use --preset none", i,
                id, job->set->name);
    }
    return SPS_OK;
}

static sps_status read_ids(const scoring *job, const char *path, sps_arena *arena, id_list *list, sps_error *err) {
    sps_reader *reader = NULL;
    sps_frame *frame = NULL;
    sps_status status = SPS_OK;
    if (sps_has_suffix(path, ".label"))
        status = sps_within(path, read_label_file(path, arena, list, err), err);
    else if ((status = sps_reader_open(path, NULL, &reader, err)) == SPS_OK &&
             (status = sps_reader_next(reader, &frame, err)) == SPS_OK)
        status = sps_within(path, read_label_field(frame ? &frame->cloud : &(sps_cloud){0}, arena, list, err), err);
    sps_frame_free(frame);
    sps_reader_close(reader);
    SPS_TRY(status);
    return sps_within(path, to_scored_ids(job, list, err), err);
}

/* Without a result, every point is missed. */
static sps_status compare(const scoring *job, const char *labels, const char *result, sps_arena *arena,
                          sps_error *err) {
    id_list truth = {0}, guess = {0};
    SPS_TRY(read_ids(job, labels, arena, &truth, err));
    if (result)
        SPS_TRY(read_ids(job, result, arena, &guess, err));
    if (result && guess.count != truth.count)
        return sps_invalid(err, "%s: has %" PRId64 " points, but %s has %" PRId64, result, guess.count, labels,
                           truth.count);
    for (int64_t i = 0; i < truth.count; i++) {
        const int32_t right = truth.ids[i], given = result ? guess.ids[i] : UNSCORED;
        job->score->ignored += right == UNSCORED;
        if (right == UNSCORED)
            continue;
        job->tallies[right].labelled++;
        job->tallies[right].hits += given == right;
        if (given != UNSCORED)
            job->tallies[given].predicted++;
    }
    job->score->scenes++;
    job->score->without_results += !result;
    return SPS_OK;
}

static sps_status compare_files(const scoring *job, const char *labels, const char *result, sps_error *err) {
    sps_arena arena = {0};
    const sps_status status = compare(job, labels, result, &arena, err);
    sps_arena_free(&arena);
    return status;
}

/* Fills `files` with the paths by their stems. */
static sps_status list_files(const char *path, sps_arena *arena, json_t *files, sps_error *err) {
    sps_listing listing = {&(sps_entry){path, basename(path)}, 1};
    if (sps_is_folder(path))
        SPS_TRY(sps_within(path, sps_list_folder(path, arena, &listing, err), err));
    for (const sps_entry *entry = listing.entries; entry < listing.entries + listing.count; entry++) {
        const sps_frame_name stem = sps_name_frame(entry->path, NULL);
        if (entry->is_folder || !sps_has_suffix(entry->name, LABELLED_SUFFIXES))
            continue;
        if (json_object_get(files, stem.text))
            return sps_invalid(err, "%s: holds several files named %s", path, stem.text);
        SPS_TRY(
            SPS_ALLOCATED(json_object_set_new_nocheck(files, stem.text, json_string_nocheck(entry->path)) == 0, err));
    }
    return json_object_size(files)
               ? SPS_OK
               : sps_invalid(err, "%s: holds no labels for points: expected %s", path, LABELLED_SUFFIXES);
}

static sps_status choose_set(scoring *job, const char *name, const char *first_truth, sps_error *err) {
    name = name ? name : sps_has_suffix(first_truth, ".label") ? "semantickitti" : "none";
    job->set = sps_label_set_named(name);
    if (!job->set && strcasecmp(name, "none") != 0)
        return sps_invalid(err, "--preset: got %s, expected one of: " SPS_LABEL_SETS " none", name);
    job->score->label_set = job->set ? job->set->name : "none";
    SPS_TRY(SPS_NEW(&job->arena, job->tallies, IDS, err));
    SPS_TRY(SPS_RESERVE(&job->arena, job->scored_ids, IDS, err));
    for (int id = 0; id < IDS; id++) {
        const int scored = job->set ? sps_scored_id(job->set, id) : id;
        job->scored_ids[id] = scored < 0 ? FOREIGN : scored == 0 && job->set ? UNSCORED : scored;
    }
    return SPS_OK;
}

static sps_status summarise(const scoring *job, sps_error *err) {
    sps_segmentation_score *score = job->score;
    size_t capacity = 0;
    int64_t hits = 0;
    for (int id = 0; id < IDS; id++) {
        const tally counts = job->tallies[id];
        if (counts.labelled + counts.predicted == 0)
            continue;
        SPS_TRY(SPS_GROW(score->classes, capacity, (size_t)score->class_count + 1, err));
        sps_class_iou *row = &score->classes[score->class_count++];
        *row = (sps_class_iou){id,
                               "",
                               counts.hits,
                               counts.labelled,
                               counts.predicted,
                               100 * (double)counts.hits / (double)(counts.labelled + counts.predicted - counts.hits)};
        snprintf(row->name, sizeof row->name, "%d", id);
        for (int c = 0; job->set && c < job->set->class_count; c++)
            if (job->set->classes[c].id == id)
                snprintf(row->name, sizeof row->name, "%s", job->set->classes[c].name);
        score->mean_iou += row->iou;
        score->points += counts.labelled;
        hits += counts.hits;
    }
    if (score->points == 0)
        return sps_invalid(err, "no point has a label that counts under --preset %s", score->label_set);
    score->mean_iou /= score->class_count;
    score->accuracy = 100 * (double)hits / (double)score->points;
    return SPS_OK;
}

static sps_status compare_folders(scoring *job, const char *const paths[2], json_t *const files[2], const char *set,
                                  sps_error *err) {
    for (int side = 0; side < 2; side++)
        SPS_TRY(list_files(paths[side], &job->arena, files[side], err));
    SPS_TRY(choose_set(job, set, json_string_value(json_object_iter_value(json_object_iter(files[0]))), err));
    const char *stem = NULL;
    const json_t *path = NULL;
    json_object_foreach (files[0], stem, path)
        SPS_TRY(compare_files(job, json_string_value(path), json_string_value(json_object_get(files[1], stem)), err));
    const int matched = job->score->scenes - job->score->without_results;
    job->score->without_labels = (int)json_object_size(files[1]) - matched;
    return matched ? SPS_OK : sps_invalid(err, "%s: no file has the name of one in %s", paths[1], paths[0]);
}

sps_status sps_score_point_labels(const char *labels, const char *results, const char *label_set,
                                  sps_segmentation_score *score, sps_error *err) {
    scoring job = {.score = score};
    json_t *const files[2] = {json_object(), json_object()};
    *score = (sps_segmentation_score){0};
    sps_status status = SPS_ALLOCATED(files[0] && files[1], err);
    if (status == SPS_OK && (sps_is_folder(labels) || sps_is_folder(results)))
        status = compare_folders(&job, (const char *[]){labels, results}, files, label_set, err);
    else if (status == SPS_OK && (status = choose_set(&job, label_set, labels, err)) == SPS_OK)
        status = compare_files(&job, labels, results, err);
    if (status == SPS_OK)
        status = summarise(&job, err);
    json_decref(files[0]);
    json_decref(files[1]);
    sps_arena_free(&job.arena);
    return status;
}

bool sps_holds_point_labels(const char *path) {
    sps_arena arena = {0};
    sps_listing listing = {0};
    bool found = !sps_is_folder(path) && sps_has_suffix(path, LABELLED_SUFFIXES), has_boxes = false;
    if (sps_is_folder(path) && sps_list_folder(path, &arena, &listing, NULL) != SPS_OK)
        listing.count = 0;
    for (int i = 0; i < listing.count; i++) {
        found |= sps_has_suffix(listing.entries[i].name, LABELLED_SUFFIXES);
        has_boxes |= sps_has_suffix(listing.entries[i].name, ".txt");
    }
    for (int i = 0; i < listing.count; i++) /* a note beside .label files changes nothing */
        has_boxes &= !sps_has_suffix(listing.entries[i].name, ".label");
    sps_arena_free(&arena);
    return found && !has_boxes;
}
