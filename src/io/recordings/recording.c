#include "io/recordings/recording.h"

#include <stdlib.h>

#include "io/cursor.h"
#include "io/recordings/point_cloud2.h"

static sps_status open_part(sps_recording *recording, json_t *topics, sps_error *err) {
    const sps_part *part = &recording->parts[recording->current];
    SPS_TRY(SPS_ALLOCATED(recording->state = calloc(1, part->storage->state_size), err));
    return part->storage->open(recording->state, part->path, recording->topic, topics, err);
}

static void leave_part(sps_recording *recording) {
    if (recording->state)
        recording->parts[recording->current].storage->close(recording->state);
    free(recording->state);
    recording->state = NULL;
    recording->current++;
}

static sps_status choose_topic(sps_recording *recording, const char *wanted, sps_error *err) {
    char names[400] = "";
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (recording->topics, name, value) {
        sps_append(names, sizeof names, "%s%s", names[0] ? ", " : "", name);
        const bool lacks_slash = wanted && name[0] == '/' && strcmp(name + 1, wanted) == 0 && !recording->topic;
        if (wanted ? strcmp(name, wanted) == 0 || lacks_slash : json_object_size(recording->topics) == 1)
            recording->topic = name;
    }
    if (recording->topic)
        return SPS_OK;
    if (!names[0])
        return sps_invalid(err, "has no topic of type PointCloud2, or is cut off before one");
    if (wanted)
        return sps_invalid(err, "has no PointCloud2 topic %s, only %s", wanted, names);
    return sps_invalid(err, "has several PointCloud2 topics; choose one with --topic: %s", names);
}

sps_status sps_recording_open(sps_recording *recording, const sps_part *parts, int count, const char *wanted,
                              sps_error *err) {
    *recording = (sps_recording){.parts = parts, .part_count = count, .topics = json_object()};
    SPS_TRY(SPS_ALLOCATED(recording->topics, err));
    /* A part that cannot be opened is reported when its turn comes, unless no other has a topic. */
    sps_status failed = SPS_OK;
    for (; recording->current < count; leave_part(recording)) {
        const sps_status status = open_part(recording, recording->topics, failed == SPS_OK ? err : NULL);
        failed = failed == SPS_OK ? status : failed;
    }
    recording->current = 0;
    return failed != SPS_OK && json_object_size(recording->topics) == 0 ? failed : choose_topic(recording, wanted, err);
}

static sps_status decode(sps_recording *recording, sps_message message, sps_draft *draft, sps_error *err) {
    sps_frame *frame = &draft->frame;
    uint8_t *copy = NULL;
    frame->index = recording->frames++;
    frame->topic = sps_arena_format(&draft->arena, "%s", recording->topic);
    frame->format = sps_arena_format(&draft->arena, "%s, ROS %d", recording->parts[recording->current].storage->name,
                                     message.is_ros1 ? 1 : 2);
    SPS_TRY(SPS_ALLOCATED(frame->topic && frame->format, err));
    if (!message.is_ros1 && sps_starts_with(message.data, "\x28\xb5\x2f\xfd")) { /* rosbag2 can compress each message */
        SPS_TRY(sps_within("a message", sps_unpack_zstd(message.data, SPS_MAX_RECORD, &recording->unpacked, err), err));
        message.data = (sps_bytes){recording->unpacked.data, recording->unpacked.size};
    }
    SPS_TRY(SPS_RESERVE(&draft->arena, copy, message.data.size, err));
    draft->file = (sps_bytes){memcpy(copy, message.data.data, message.data.size), message.data.size};
    char place[32];
    snprintf(place, sizeof place, "frame %" PRId64, frame->index);
    return sps_within(place, sps_decode_point_cloud2(draft, message.is_ros1, err), err);
}

sps_status sps_recording_next(sps_recording *recording, sps_draft *draft, bool *ended, sps_error *err) {
    for (*ended = false; recording->current < recording->part_count; leave_part(recording)) {
        const sps_part *part = &recording->parts[recording->current];
        const sps_status status = recording->state ? SPS_OK : open_part(recording, NULL, err);
        if (status != SPS_OK) {
            leave_part(recording);
            return sps_within(part->path, status, err);
        }
        sps_message message;
        SPS_TRY(sps_within(part->path, part->storage->next(recording->state, &message, err), err));
        if (message.data.data)
            return sps_within(part->path, decode(recording, message, draft, err), err);
    }
    *ended = true;
    return SPS_OK;
}

double sps_recording_progress(const sps_recording *recording) {
    double done = 0, total = 0;
    for (int i = 0; i < recording->part_count; i++) {
        const sps_part *part = &recording->parts[i];
        const bool is_open = i == recording->current && recording->state;
        done += (double)part->bytes * (is_open ? part->storage->progress(recording->state) : i < recording->current);
        total += (double)part->bytes;
    }
    return total > 0 ? done / total : 0;
}

void sps_recording_close(sps_recording *recording) {
    leave_part(recording);
    json_decref(recording->topics);
    free(recording->unpacked.data);
}
