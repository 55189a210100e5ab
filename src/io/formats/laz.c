/* LAZ through LASzip 3, which is loaded when it is first needed, so that installing it takes no rebuild. */
#include <dlfcn.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "io/formats/las.h"

enum { POINTS_PER_THREAD = 100000, MOST_POINTS_PER_BYTE = 256 };

/* The memory layout of LASzip's laszip_point. */
typedef struct {
    uint8_t legacy[20]; /* as in a record of format 0 */
    int16_t scan_angle;
    uint8_t flags, classification, returns, padding[7];
    double time;
    uint16_t colour[4];
    uint8_t wave_packet[29];
    int32_t extra_size;
    uint8_t *extra;
} unpacked_point;

/* Each gives 0 for success. */
typedef struct {
    int (*create)(void **reader);
    int (*open)(void *reader, const char *path, int *is_compressed);
    int (*point)(void *reader, unpacked_point **point);
    int (*seek)(void *reader, int64_t index);
    int (*read)(void *reader);
    int (*error)(void *reader, char **message);
    int (*close)(void *reader);
    int (*destroy)(void *reader);
} laszip;

typedef struct {
    laszip api;
    const char *path;
    const sps_las_points *points;
    uint8_t *records;
    int parts;
    sps_error *problems; /* by part */
} unpacking;

static sps_status load(laszip *api, sps_error *err) {
    const char *chosen = getenv("SPARSIGHT_LASZIP");
    void *library = dlopen(chosen ? chosen : "liblaszip.so.8", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return sps_unsupported(
            err,
            "is LAZ, which needs the LASzip library (%s). Install it with `apt install liblaszip8` or `conda "
            "install -c conda-forge laszip`; the variable SPARSIGHT_LASZIP may give its path",
            dlerror());
    const struct {
        const char *name;
        void *function;
    } needed[] = {{"laszip_create", &api->create},           {"laszip_open_reader", &api->open},
                  {"laszip_get_point_pointer", &api->point}, {"laszip_seek_point", &api->seek},
                  {"laszip_read_point", &api->read},         {"laszip_get_error", &api->error},
                  {"laszip_close_reader", &api->close},      {"laszip_destroy", &api->destroy}};
    const char *missing = NULL;
    for (int i = 0; i < SPS_COUNT(needed); i++) {
        void *address = dlsym(library, needed[i].name);
        memcpy(needed[i].function, &address, sizeof address);
        missing = address ? missing : needed[i].name;
    }
    dlclose(library);
    return missing ? sps_unsupported(err, "is LAZ, but the LASzip library lacks %s; version 3 is needed", missing)
                   : SPS_OK;
}

/* Flags and wave packets are not filled in, since no field shows them. */
static void write_record(const sps_las_points *points, const unpacked_point *point, uint8_t *record) {
    const sps_las_layout layout = points->layout;
    memcpy(record, point->legacy, sizeof point->legacy);
    if (points->format >= SPS_LAS_FIRST_EXTENDED) {
        record[14] = point->returns;
        record[16] = point->classification;
        memcpy(record + 18, &point->scan_angle, 2);
        memcpy(record + 20, point->legacy + 18, 2);
    }
    if (layout.time)
        memcpy(record + layout.time, &point->time, sizeof point->time);
    if (layout.colour)
        memcpy(record + layout.colour, point->colour, sizeof(uint16_t[3]));
    if (layout.near_infrared)
        memcpy(record + layout.near_infrared, &point->colour[3], sizeof(uint16_t));
    if (point->extra_size > 0)
        memcpy(record + layout.size, point->extra,
               SPS_MIN((size_t)point->extra_size, points->record_size - layout.size));
}

static void unpack_part(void *context, int64_t part, int worker) {
    (void)worker;
    const unpacking *job = context;
    const laszip *api = &job->api;
    int64_t at = sps_share_start((int64_t)job->points->count, part, job->parts);
    const int64_t end = sps_share_start((int64_t)job->points->count, part + 1, job->parts);
    void *reader = NULL;
    unpacked_point *point = NULL;
    int compressed = 0;
    if (api->create(&reader) != 0) {
        sps_error_set(&job->problems[part], "out of memory");
        return;
    }
    const bool opened = api->open(reader, job->path, &compressed) == 0;
    if (opened && api->point(reader, &point) == 0 && (at == 0 || api->seek(reader, at) == 0))
        for (; at < end && api->read(reader) == 0; at++)
            write_record(job->points, point, job->records + (size_t)at * job->points->record_size);
    char *message = NULL;
    if (at < end)
        sps_error_set(&job->problems[part], "cannot be unpacked at point %" PRId64 ": %s", at + 1,
                      api->error(reader, &message) == 0 ? message : "");
    if (opened)
        api->close(reader);
    api->destroy(reader);
}

sps_status sps_laz_unpack(sps_draft *draft, const sps_las_points *points, sps_bytes *records, sps_error *err) {
    /* The points open with the place of the chunk table that ends them, or with -1. */
    const int64_t table = (int64_t)sps_number_at(*records, 0, 8);
    if (points->count / MOST_POINTS_PER_BYTE > records->size ||
        (table > (int64_t)draft->file.size - 8 && table < INT64_C(1) << 40))
        return sps_invalid(err, "is cut off at byte %zu, or its header's count of %" PRIu64 " points is wrong",
                           draft->file.size, points->count);
    unpacking job = {.path = draft->path, .points = points};
    job.parts = (int)SPS_MIN(points->count / POINTS_PER_THREAD + 1, (uint64_t)draft->options.threads);
    SPS_TRY(load(&job.api, err));
    SPS_TRY(SPS_NEW(&draft->arena, job.problems, job.parts, err));
    SPS_TRY(SPS_ALLOCATED(job.records = sps_arena_reserve(&draft->arena, points->count, points->record_size), err));
    sps_parallel_for(draft->options.threads, job.parts, unpack_part, &job);
    for (int part = 0; part < job.parts; part++)
        if (job.problems[part].message[0])
            return sps_invalid(err, "%s", job.problems[part].message);
    *records = (sps_bytes){job.records, points->count * points->record_size};
    return SPS_OK;
}
