#include "io/reader.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "io/folders.h"

#define MAX_FILE_BYTES ((size_t)16 << 30)

static sps_status copy_text(sps_arena *arena, const char **text, sps_error *err) {
    return *text ? SPS_ALLOCATED(*text = sps_arena_format(arena, "%s", *text), err) : SPS_OK;
}

static sps_status open_file(sps_reader *reader, sps_part **parts, int *count, sps_error *err) {
    const sps_file_kind *kind = NULL;
    SPS_TRY(sps_kind_of(reader->path, &kind, err));
    if (!kind && !reader->options.fields)
        return sps_unsupported(
            err, "has no known format: expected .bin, .npy, .pcd, .ply, .off, .obj, .las, .laz, "
                 ".xyz, .pts, .csv, .txt, .points, .octree, .mcap, .db3 or a bag folder, or --fields for raw records");
    if (kind && kind->refusal)
        return sps_unsupported(err, "%s", kind->refusal);
    reader->read = kind ? kind->read : sps_read_kitti;
    if (kind && kind->storage) {
        SPS_TRY(SPS_NEW(&reader->arena, *parts, 1, err));
        **parts = (sps_part){reader->path, kind->storage, 1};
        *count = 1;
    }
    return SPS_OK;
}

static sps_status open_source(sps_reader *reader, sps_error *err) {
    SPS_TRY(copy_text(&reader->arena, &reader->path, err));
    SPS_TRY(copy_text(&reader->arena, &reader->options.fields, err));
    SPS_TRY(sps_resolve_threads(&reader->options.threads, err));
    sps_part *parts = NULL;
    int count = 0;
    if (sps_is_folder(reader->path))
        SPS_TRY(sps_find_parts(reader->path, &reader->arena, &parts, &count, err));
    if (count == 0)
        SPS_TRY(open_file(reader, &parts, &count, err));
    reader->is_recording = count > 0;
    return reader->is_recording ? sps_recording_open(&reader->recording, parts, count, reader->options.topic, err)
                                : SPS_OK;
}

sps_status sps_reader_open(const char *path, const sps_read_options *options, sps_reader **reader, sps_error *err) {
    SPS_TRY(SPS_ALLOCATED(*reader = calloc(1, sizeof **reader), err));
    (*reader)->path = path;
    (*reader)->options = options ? *options : (sps_read_options){0};
    const sps_status status = sps_within(path, open_source(*reader, err), err);
    if (status != SPS_OK) {
        sps_reader_close(*reader);
        *reader = NULL;
    }
    return status;
}

static sps_status read_file(sps_reader *reader, sps_draft *draft, sps_error *err) {
    sps_format_reader *read = reader->read;
    reader->read = NULL;
    SPS_TRY(
        sps_read_file_with(reader->options.threads, reader->path, MAX_FILE_BYTES, &draft->arena, &draft->file, err));
    return read(draft, err);
}

sps_status sps_reader_next(sps_reader *reader, sps_frame **frame, sps_error *err) {
    *frame = NULL;
    if (!reader->is_recording && !reader->read)
        return SPS_OK;
    sps_draft *draft = NULL;
    bool ended = false;
    SPS_TRY(sps_draft_create(&draft, reader->path, reader->options, err));
    const sps_status status = reader->is_recording ? sps_recording_next(&reader->recording, draft, &ended, err)
                                                   : sps_within(reader->path, read_file(reader, draft, err), err);
    if (status == SPS_OK && !ended)
        *frame = &draft->frame;
    else
        sps_frame_free(&draft->frame);
    return status;
}

double sps_reader_progress(const sps_reader *reader) {
    return reader->is_recording ? sps_recording_progress(&reader->recording) : !reader->read;
}

void sps_reader_close(sps_reader *reader) {
    if (!reader)
        return;
    if (reader->is_recording)
        sps_recording_close(&reader->recording);
    sps_arena_free(&reader->arena);
    free(reader);
}
