/* Pairing label files with results, scene by scene. */
#include <stdlib.h>

#include "base/json.h"
#include "io/folders.h"
#include "io/kinds.h"
#include "io/results/labels.h"

typedef struct {
    sps_evaluation *out;
    sps_arena arena;
    json_t *scenes; /* name: number */
    bool *has_results;
} pairing;

static bool is_text_file(const sps_entry *entry) {
    return !entry->is_folder && sps_has_suffix(entry->name, ".txt");
}

static sps_status read_labels(pairing *job, const char *folder, sps_error *err) {
    sps_evaluation *out = job->out;
    sps_listing listing;
    SPS_TRY(sps_within(folder, sps_list_folder(folder, &job->arena, &listing, err), err));
    SPS_TRY(SPS_NEW(&job->arena, job->has_results, listing.count, err));
    for (const sps_entry *entry = listing.entries; entry < listing.entries + listing.count; entry++) {
        if (!is_text_file(entry))
            continue;
        SPS_TRY(SPS_ALLOCATED(json_object_set_new_nocheck(job->scenes, sps_name_frame(entry->name, NULL).text,
                                                          json_integer(out->scenes)) == 0,
                              err));
        SPS_TRY(sps_read_objects(entry->path, out->scenes++, false, &out->style, &out->labels, err));
    }
    out->without_results = out->scenes;
    bool has_image_box = false;
    for (size_t i = 0; i < out->labels.count; i++)
        has_image_box |= out->labels.items[i].image_box[3] > out->labels.items[i].image_box[1];
    if (out->style == SPS_LABELS_KITTI && !has_image_box)
        return sps_invalid(err,
                           "%s: the labels have KITTI's format but no image boxes, so every object would be ignored; "
                           "without a camera, "
                           "write them as \"x y z length width height yaw class\"",
                           folder);
    return out->labels.count > 0 ? SPS_OK : sps_invalid(err, "%s: holds no .txt file with labels", folder);
}

/* Gives -1 for a scene without labels. */
static sps_status claim_scene(pairing *job, const char *name, int *scene, sps_error *err) {
    const json_t *number = json_object_get(job->scenes, name);
    *scene = number ? (int)json_integer_value(number) : -1;
    job->out->without_labels += !number;
    if (!number)
        return SPS_OK;
    if (job->has_results[*scene])
        return sps_invalid(err, "the scene %s has results twice", name);
    job->has_results[*scene] = true;
    job->out->without_results--;
    return SPS_OK;
}

static sps_status read_result_folder(pairing *job, const char *folder, sps_error *err) {
    sps_listing listing;
    SPS_TRY(sps_within(folder, sps_list_folder(folder, &job->arena, &listing, err), err));
    for (const sps_entry *entry = listing.entries; entry < listing.entries + listing.count; entry++) {
        int scene = -1;
        if (is_text_file(entry))
            SPS_TRY(
                sps_within(entry->path, claim_scene(job, sps_name_frame(entry->name, NULL).text, &scene, err), err));
        if (scene >= 0)
            SPS_TRY(sps_read_objects(entry->path, scene, true, &job->out->style, &job->out->results, err));
    }
    return SPS_OK;
}

static sps_status read_json_box(const json_t *box, int scene, sps_objects *results, sps_error *err) {
    sps_object object = {.scene = scene};
    const char *label = NULL;
    SPS_TRY(sps_json_string(box, "label", &label, err));
    SPS_TRY(sps_json_number(box, "score", -1e30, 1e30, &object.score, err));
    SPS_TRY(sps_json_number(box, "yaw", -1e3, 1e3, &object.yaw, err));
    SPS_TRY(sps_json_numbers(json_object_get(box, "center"), "center", 3, object.center, err));
    SPS_TRY(sps_json_numbers(json_object_get(box, "size"), "size", 3, object.size, err));
    return sps_add_object(results, object, sps_span_of(label), err);
}

static sps_status read_json_frame(pairing *job, const json_t *line, sps_error *err) {
    const char *source = NULL;
    json_t *boxes = NULL;
    int scene = -1;
    SPS_TRY(sps_json_string(line, "source", &source, err));
    SPS_TRY(sps_json_list(line, "boxes", 0, SPS_MAX_SCENE_OBJECTS, &boxes, err));
    const json_t *index = json_object_get(line, "frame");
    const sps_frame frame = {.topic = index ? "" : NULL, .index = json_integer_value(index)};
    SPS_TRY(claim_scene(job, sps_name_frame(source, &frame).text, &scene, err));
    for (size_t i = 0; i < json_array_size(boxes) && scene >= 0; i++)
        SPS_TRY(read_json_box(json_array_get(boxes, i), scene, &job->out->results, err));
    return SPS_OK;
}

static sps_status read_jsonl(pairing *job, const char *path, sps_error *err) {
    sps_bytes file;
    sps_text text;
    SPS_TRY(sps_read_file(path, (size_t)4 << 30, &job->arena, &file, err));
    SPS_TRY(sps_text_decode(file, &job->arena, &text, err));
    if (job->out->style == SPS_LABELS_KITTI)
        return sps_invalid(err, "KITTI's labels need a folder of results from `detect --format kitti`, not a file");
    for (sps_span line; sps_next_line(&text, &line);) {
        json_error_t problem;
        json_t *frame = json_loadb(line.begin, (size_t)(line.end - line.begin), 0, &problem);
        const sps_status status =
            frame ? read_json_frame(job, frame, err)
                  : sps_invalid(err, "expected the output of `detect --format jsonl`: %s", problem.text);
        json_decref(frame);
        if (status != SPS_OK)
            return sps_at_line(&text, line.begin, status, err);
    }
    return SPS_OK;
}

/* A counting sort, since the order within a scene settles ties. */
static sps_status order_by_scene(pairing *job, sps_objects *objects, sps_error *err) {
    size_t *starts = NULL;
    SPS_TRY(SPS_NEW(&job->arena, starts, job->out->scenes + 1L, err));
    sps_object *ordered = calloc(objects->count + 1, sizeof *ordered);
    SPS_TRY(SPS_ALLOCATED(ordered, err));
    for (size_t i = 0; i < objects->count; i++)
        starts[objects->items[i].scene + 1]++;
    for (int scene = 0; scene < job->out->scenes; scene++)
        starts[scene + 1] += starts[scene];
    for (size_t i = 0; i < objects->count; i++)
        ordered[starts[objects->items[i].scene]++] = objects->items[i];
    free(objects->items);
    *objects = (sps_objects){ordered, objects->count, objects->count + 1};
    return SPS_OK;
}

static sps_status read_both(pairing *job, const char *labels, const char *results, sps_error *err) {
    SPS_TRY(SPS_ALLOCATED(job->scenes, err));
    SPS_TRY(read_labels(job, labels, err));
    SPS_TRY(sps_is_folder(results) ? read_result_folder(job, results, err)
                                   : sps_within(results, read_jsonl(job, results, err), err));
    return order_by_scene(job, &job->out->results, err);
}

sps_status sps_evaluation_read(const char *labels, const char *results, sps_evaluation *evaluation, sps_error *err) {
    *evaluation = (sps_evaluation){0};
    pairing job = {.out = evaluation, .scenes = json_object()};
    const sps_status status = read_both(&job, labels, results, err);
    json_decref(job.scenes);
    sps_arena_free(&job.arena);
    return status;
}

void sps_evaluation_free(sps_evaluation *evaluation) {
    free(evaluation->labels.items);
    free(evaluation->results.items);
    *evaluation = (sps_evaluation){0};
}
