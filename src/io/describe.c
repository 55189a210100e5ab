/* What a cloud, mesh or recording holds, as JSON. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/parallel.h"
#include "io/json_text.h"
#include "io/octree/description.h"
#include "io/reader.h"
#include "task/cloud.h"

enum { BLOCK = 1024 };

/* Of the finite values at the finite points. */
typedef struct {
    int64_t points;
    double min[SPS_MAX_FIELDS], max[SPS_MAX_FIELDS];
} ranges;

typedef struct {
    sps_frame *first; /* that has fields; theirs are the ones described */
    const sps_cloud *cloud;
    ranges *by_worker;
    int threads;
    int64_t frames, stored, first_stamp, last_stamp;
} survey;

static void widen(double *min, double *max, const double *values, const double *poison, int count) {
    enum { WAYS = 8 }; /* independent ones, for the vectoriser */
    double lowest[WAYS], highest[WAYS];
    for (int way = 0; way < WAYS; way++) {
        lowest[way] = *min;
        highest[way] = *max;
    }
    for (int i = 0; i < count; i += WAYS) {
        for (int way = 0; way < WAYS; way++) {
            const double value =
                values[i + way] + values[i + way] * 0 + poison[i + way]; /* NaN unless both are finite */
            lowest[way] = SPS_MIN(value, lowest[way]);
            highest[way] = SPS_MAX(value, highest[way]);
        }
    }
    for (int way = 0; way < WAYS; way++) {
        *min = SPS_MIN(lowest[way], *min);
        *max = SPS_MAX(highest[way], *max);
    }
}

static void survey_block(void *context, int64_t first, int count, int worker) {
    const survey *job = context;
    ranges *seen = &job->by_worker[worker];
    double values[BLOCK] = {0}, poison[BLOCK];
    for (int i = 0; i < BLOCK; i++)
        poison[i] = i < count ? 0 : NAN;
    for (int axis = 0; axis < 3; axis++) {
        sps_cloud_read(job->cloud, sps_cloud_axis(job->cloud, axis), first, count, values);
        for (int i = 0; i < count; i++)
            poison[i] += values[i] * 0;
    }
    int finite = 0;
    for (int i = 0; i < count; i++)
        finite += poison[i] == 0;
    seen->points += finite;
    for (int f = 0; f < job->first->cloud.field_count; f++) {
        const sps_field *field = sps_cloud_field(job->cloud, job->first->cloud.fields[f].name);
        if (field) {
            sps_cloud_read(job->cloud, field, first, count, values);
            widen(&seen->min[f], &seen->max[f], values, poison, count);
        }
    }
}

/* Takes over the frame. */
static void add_frame(survey *job, sps_frame *frame) {
    if (job->frames++ == 0)
        job->first_stamp = frame->stamp_ns;
    job->last_stamp = frame->stamp_ns;
    job->stored += frame->cloud.count;
    if (!job->first || job->first->cloud.field_count == 0) {
        sps_frame_free(job->first);
        job->first = frame;
    }
    job->cloud = &frame->cloud;
    sps_parallel_blocks(frame->cloud.count > 32L * BLOCK ? job->threads : 1, frame->cloud.count, BLOCK, BLOCK,
                        survey_block, job);
    if (frame != job->first)
        sps_frame_free(frame);
}

/* Null where there is no value. A float shows its own few digits, not those of the double that it equals. */
static json_t *bound_json(const survey *job, const sps_field *field, bool upper) {
    double bound = upper ? -INFINITY : INFINITY;
    for (int worker = 0; worker < job->threads && field; worker++) {
        const ptrdiff_t f = field - job->first->cloud.fields;
        bound = upper ? fmax(bound, job->by_worker[worker].max[f]) : fmin(bound, job->by_worker[worker].min[f]);
    }
    if (!field || isinf(bound))
        return json_null();
    char text[SPS_NUMBER_SIZE];
    if (field->dtype == SPS_F32 && fabs(bound) < 2048)
        sps_parse_number(text, (size_t)sps_format_number(text, bound, true), &bound);
    return sps_dtype_is_integer(field->dtype) && fabs(bound) < 1e15 ? json_integer((json_int_t)bound)
                                                                    : json_real(bound);
}

static json_t *corner_json(const survey *job, int64_t points, bool upper) {
    if (points == 0)
        return json_null();
    const sps_cloud *cloud = &job->first->cloud;
    return json_pack("[ooo]", bound_json(job, sps_cloud_axis(cloud, 0), upper),
                     bound_json(job, sps_cloud_axis(cloud, 1), upper),
                     bound_json(job, sps_cloud_axis(cloud, 2), upper));
}

static int add_recording(json_t *root, const survey *job, const sps_recording *recording) {
    json_t *topics = json_array();
    const char *name = NULL;
    const json_t *value = NULL;
    int failed = 0;
    json_object_foreach (recording->topics, name, value)
        failed |= json_array_append_new(topics, sps_json_text(name));
    failed |=
        json_object_update_new(root, json_pack("{so so sI}", "topics", topics, "topic", sps_json_text(recording->topic),
                                               "frames", (json_int_t)job->frames));
    if (job->frames > 0)
        failed |= json_object_update_new(root, json_pack("{sI sI sf}", "first_stamp_ns", (json_int_t)job->first_stamp,
                                                         "last_stamp_ns", (json_int_t)job->last_stamp, "seconds",
                                                         (double)(job->last_stamp - job->first_stamp) / 1e9));
    return failed;
}

static int add_points(json_t *root, const survey *job) {
    const sps_frame *frame = job->first ? job->first : &(sps_frame){.skipped = ""};
    int64_t points = 0;
    for (int worker = 0; worker < job->threads; worker++)
        points += job->by_worker[worker].points;
    json_t *fields = json_array();
    int failed = 0;
    for (const sps_field *field = frame->cloud.fields; field < frame->cloud.fields + frame->cloud.field_count; field++)
        failed |= json_array_append_new(
            fields, json_pack("{ss ss so so}", "name", field->name, "type", sps_dtype_name(field->dtype), "min",
                              bound_json(job, field, false), "max", bound_json(job, field, true)));
    return failed | json_object_update_new(
                        root, json_pack("{so* sI sI so* so* so so so ss*}", "frame_id",
                                        frame->frame_id ? sps_json_text(frame->frame_id) : NULL, "points",
                                        (json_int_t)points, "non_finite", (json_int_t)(job->stored - points),
                                        "row_length", frame->width ? json_integer(frame->width) : NULL, "triangles",
                                        frame->triangle_count ? json_integer(frame->triangle_count) : NULL, "min",
                                        corner_json(job, points, false), "max", corner_json(job, points, true),
                                        "fields", fields, "skipped", frame->skipped[0] ? frame->skipped : NULL));
}

static char *describe(const survey *job, const sps_reader *reader) {
    const sps_octree *tree = job->first ? job->first->octree : NULL;
    const char *kind = reader->is_recording                       ? "recording"
                       : tree                                     ? "octree"
                       : job->first && job->first->triangle_count ? "mesh"
                                                                  : "cloud";
    json_t *root = json_pack("{so ss ss*}", "source", sps_json_text(reader->path), "kind", kind, "format",
                             job->first ? job->first->format : NULL);
    const int failed = (reader->is_recording && add_recording(root, job, &reader->recording)) ||
                       (tree && json_object_update_new(root, sps_describe_octree(tree, job->first->octree_format))) ||
                       add_points(root, job);
    char *text = failed ? NULL : json_dumps(root, JSON_REAL_PRECISION(DBL_DIG));
    json_decref(root);
    return text;
}

static sps_status survey_all(survey *job, sps_reader *reader, sps_error *err) {
    for (int worker = 0; worker < job->threads; worker++) {
        for (int f = 0; f < SPS_MAX_FIELDS; f++) {
            job->by_worker[worker].min[f] = INFINITY;
            job->by_worker[worker].max[f] = -INFINITY;
        }
    }
    sps_status first_failure = SPS_OK;
    for (;;) {
        sps_frame *frame = NULL;
        const sps_status status = sps_reader_next(reader, &frame, first_failure == SPS_OK ? err : NULL);
        first_failure = first_failure == SPS_OK ? status : first_failure;
        if (frame)
            add_frame(job, frame);
        else if (status == SPS_OK || status == SPS_NO_MEMORY)
            return first_failure;
    }
}

sps_status sps_describe_points(const char *path, const sps_read_options *options, char **json, sps_error *err) {
    sps_reader *reader = NULL;
    *json = NULL;
    SPS_TRY(sps_reader_open(path, options, &reader, err));
    survey job = {.threads = reader->options.threads};
    job.by_worker = calloc((size_t)job.threads, sizeof *job.by_worker);
    sps_status status = job.by_worker ? survey_all(&job, reader, err) : sps_no_memory(err);
    if (status == SPS_OK || job.frames > 0) {
        *json = describe(&job, reader);
        status = *json ? status : sps_no_memory(err);
    }
    sps_frame_free(job.first);
    free(job.by_worker);
    sps_reader_close(reader);
    return status;
}
