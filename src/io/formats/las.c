/* ASPRS LAS 1.0 to 1.4. Coordinates become doubles, so that they keep the file's resolution. */
#include "io/formats/las.h"

#include <math.h>

#include "base/parallel.h"
#include "tensor/dtype.h"

static const sps_las_layout LAYOUTS[] = {
    {20},     {28, 20},     {26, 0, 20},      {34, 20, 28}, {57, 20},        {63, 20, 28},
    {30, 22}, {36, 22, 30}, {38, 22, 30, 36}, {59, 22},     {67, 22, 30, 36}};

/* Offsets in the file's header. */
enum {
    VERSION = 24,
    HEADER_SIZE = 94,
    POINTS_OFFSET = 96,
    RECORD_COUNT = 100,
    FORMAT = 104,
    RECORD_SIZE = 105,
    LEGACY_COUNT = 107,
    SCALES = 131,
    OFFSETS = 155,
    SHORTEST_HEADER = 227,
    WAVEFORMS_OFFSET = 227,
    EXTENDED_RECORDS_OFFSET = 235,
    COUNT = 247
};
enum { COMPRESSED = 0x80, BLOCK = 2048 };

/* What a record holds only in bits or with a scale. */
typedef struct {
    sps_bytes records;
    const sps_las_points *points;
    double scales[3], offsets[3];
    double (*xyz)[3];
    uint8_t (*small)[3]; /* return number, number of returns, classification */
} decoding;

static void decode_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const decoding job = *(const decoding *)context;
    const bool extended = job.points->format >= SPS_LAS_FIRST_EXTENDED;
    const int bits = extended ? 4 : 3, mask = (1 << bits) - 1;
    const size_t size = job.points->record_size;
    for (int64_t i = first; i < first + count; i++) {
        const uint8_t *record = job.records.data + (size_t)i * size;
        int32_t whole[3];
        memcpy(whole, record, sizeof whole);
        for (int axis = 0; axis < 3; axis++)
            job.xyz[i][axis] = whole[axis] * job.scales[axis] + job.offsets[axis];
        job.small[i][0] = (uint8_t)(record[14] & mask);
        job.small[i][1] = (uint8_t)(record[14] >> bits & mask);
        job.small[i][2] = (uint8_t)(extended ? record[16] : record[15] & 0x1f);
    }
}

static void add_standard_fields(sps_draft *draft, const decoding *job) {
    const sps_las_layout layout = job->points->layout;
    const bool extended = job->points->format >= SPS_LAS_FIRST_EXTENDED;
    const struct {
        const char *name;
        sps_dtype dtype;
        int offset;
    } stored[] = {
        {"intensity", SPS_U16, 12},
        {"scan_angle_rank", SPS_I8, extended ? 0 : 16},
        {"scan_angle", SPS_I16, extended ? 18 : 0},
        {"user_data", SPS_U8, 17},
        {"point_source_id", SPS_U16, extended ? 20 : 18},
        {"gps_time", SPS_F64, layout.time},
        {"red", SPS_U16, layout.colour},
        {"green", SPS_U16, layout.colour ? layout.colour + 2 : 0},
        {"blue", SPS_U16, layout.colour ? layout.colour + 4 : 0},
        {"nir", SPS_U16, layout.near_infrared},
    };
    static const char *const AXES[] = {"x", "y", "z"}, *const SMALL[] = {"return_number", "number_of_returns",
                                                                         "classification"};
    for (int i = 0; i < 3; i++)
        sps_draft_field(draft, AXES[i], SPS_F64, (const double *)job->xyz + i, sizeof *job->xyz);
    for (int i = 0; i < SPS_COUNT(stored); i++)
        if (stored[i].offset)
            sps_draft_field(draft, stored[i].name, stored[i].dtype,
                            job->points->count ? job->records.data + stored[i].offset : NULL, job->points->record_size);
    for (int i = 0; i < 3; i++)
        sps_draft_field(draft, SMALL[i], SPS_U8, (const uint8_t *)job->small + i, sizeof *job->small);
    sps_draft_skip(draft, "flags");
}

static double double_at(sps_bytes bytes, size_t offset) {
    const uint64_t bits = sps_number_at(bytes, offset, sizeof bits);
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The content of the variable-length record that describes extra bytes; empty if there is none. */
static sps_bytes find_extra_bytes(sps_bytes file) {
    sps_cursor in = {.bytes = file};
    sps_take(&in, sps_number_at(file, HEADER_SIZE, 2));
    for (uint64_t left = sps_number_at(file, RECORD_COUNT, 4); left > 0 && !in.overran; left--) {
        const sps_bytes header = sps_take(&in, 54), content = sps_take(&in, sps_number_at(header, 20, 2));
        if (!in.overran && memcmp(header.data + 2, "LASF_Spec", sizeof "LASF_Spec") == 0 &&
            sps_number_at(header, 18, 2) == 4)
            return content;
    }
    return (sps_bytes){file.data, 0};
}

static sps_status add_extra_field(sps_draft *draft, const decoding *job, const sps_column *column, double scale,
                                  double offset, sps_error *err) {
    const int64_t count = (int64_t)job->points->count;
    const size_t stride = job->points->record_size;
    if (!column->kept || column->offset + sps_dtype_size(column->dtype) > stride ||
        sps_cloud_field(&draft->frame.cloud, column->name)) {
        sps_draft_skip(draft, column->kept ? column->name : "extra bytes");
    } else if (count == 0 || (scale == 1 && offset == 0)) {
        sps_draft_field(draft, column->name, column->dtype, count ? job->records.data + column->offset : NULL, stride);
    } else {
        double *values = NULL;
        SPS_TRY(SPS_RESERVE(&draft->arena, values, count, err));
        sps_cast_row(values, SPS_F64, sizeof *values, job->records.data + column->offset, column->dtype,
                     (ptrdiff_t)stride, count);
        for (int64_t i = 0; i < count; i++)
            values[i] = values[i] * scale + offset;
        sps_draft_field(draft, column->name, SPS_F64, values, sizeof *values);
    }
    return SPS_OK;
}

static sps_status add_extra_fields(sps_draft *draft, const decoding *job, sps_error *err) {
    enum { ENTRY_SIZE = 192, NAME = 4, SCALE = 112, OFFSET = 136, HAS_SCALE = 8, HAS_OFFSET = 16 };
    static const sps_dtype TYPES[] = {SPS_U8,  SPS_I8,  SPS_U16, SPS_I16, SPS_U32,
                                      SPS_I32, SPS_U64, SPS_I64, SPS_F32, SPS_F64};
    sps_schema *schema = &draft->schema;
    schema->record_size = job->points->layout.size;
    for (sps_cursor in = {.bytes = find_extra_bytes(draft->file)}; sps_cursor_left(&in) >= ENTRY_SIZE;) {
        const sps_bytes entry = sps_take(&in, ENTRY_SIZE);
        const int type = entry.data[2], options = entry.data[3], first = schema->count;
        const char *name = (const char *)entry.data + NAME;
        if (type == 0) /* undocumented bytes, counted by the options */
            SPS_TRY(sps_schema_add(schema, sps_span_of("_"), SPS_U8, options, err));
        else /* past 10, the types repeat as pairs and triples */
            SPS_TRY(sps_schema_add(schema, (sps_span){name, name + strnlen(name, 32)}, TYPES[(type - 1) % 10],
                                   (type + 9) / 10, err));
        for (int i = first; i < schema->count; i++) {
            const size_t place = sizeof(double) * (size_t)(i - first);
            SPS_TRY(add_extra_field(draft, job, &schema->columns[i],
                                    options & HAS_SCALE ? double_at(entry, SCALE + place) : 1,
                                    options & HAS_OFFSET ? double_at(entry, OFFSET + place) : 0, err));
        }
    }
    return SPS_OK;
}

static sps_status read_header(sps_bytes file, sps_las_points *points, decoding *job, sps_error *err) {
    if (!sps_starts_with(file, "LASF") || file.size < SHORTEST_HEADER)
        return sps_invalid(err, "is no LAS file, or is cut off within its header");
    const int major = file.data[VERSION], minor = file.data[VERSION + 1];
    points->format = file.data[FORMAT] & 0x3f;
    if (major != 1 || minor > 4 || points->format >= SPS_COUNT(LAYOUTS))
        return sps_unsupported(err, "is LAS %d.%d with point format %d, expected 1.0 to 1.4 with 0 to 10", major, minor,
                               points->format);
    points->layout = LAYOUTS[points->format];
    points->record_size = sps_number_at(file, RECORD_SIZE, 2);
    points->count = minor == 4 ? sps_number_at(file, COUNT, 8) : 0;
    points->count = points->count ? points->count : sps_number_at(file, LEGACY_COUNT, 4);
    if (points->record_size < points->layout.size)
        return sps_invalid(err, "its header gives points %zu bytes, but format %d needs %d", points->record_size,
                           points->format, points->layout.size);
    const size_t start = sps_number_at(file, POINTS_OFFSET, 4);
    if (start < SHORTEST_HEADER || start > file.size)
        return sps_invalid(err, "is cut off, or its header is wrong: that puts the points at byte %zu of %zu", start,
                           file.size);
    job->records = (sps_bytes){file.data + start, file.size - start};
    for (size_t axis = 0; axis < 3; axis++) {
        job->scales[axis] = double_at(file, SCALES + axis * sizeof(double));
        job->offsets[axis] = double_at(file, OFFSETS + axis * sizeof(double));
        if (!isnormal(job->scales[axis]) || !isfinite(job->offsets[axis]))
            return sps_invalid(err, "its header gives %c the scale %g and the offset %g", "xyz"[axis],
                               job -> scales[axis], job -> offsets[axis]);
    }
    return SPS_OK;
}

/* A writer that crashed leaves the count at 0. Other files just have padding after their points. */
static sps_status check_surplus(sps_draft *draft, const sps_las_points *points, sps_bytes records, sps_error *err) {
    const size_t start = (size_t)(records.data - draft->file.data);
    for (int minor = 3; minor <= draft->file.data[VERSION + 1]; minor++) {
        const uint64_t next = sps_number_at(draft->file, minor == 3 ? WAVEFORMS_OFFSET : EXTENDED_RECORDS_OFFSET, 8);
        records.size = next >= start ? SPS_MIN(records.size, next - start) : records.size;
    }
    const size_t room = records.size / points->record_size;
    if (room > 1 && points->count == 0) /* an empty LAZ file still has a chunk table */
        return sps_invalid(err, "was not finished: its header counts no points, but %zu bytes of them follow",
                           records.size);
    if (room > points->count && !(draft->file.data[FORMAT] & COMPRESSED))
        sps_draft_skip(draft, "data after the points that the header counts");
    return SPS_OK;
}

sps_status sps_read_las(sps_draft *draft, sps_error *err) {
    sps_las_points points;
    decoding job = {.points = &points};
    SPS_TRY(read_header(draft->file, &points, &job, err));
    const bool compressed = draft->file.data[FORMAT] & COMPRESSED;
    draft->frame.format = sps_arena_format(&draft->arena, "%s 1.%d, point format %d", compressed ? "LAZ" : "LAS",
                                           draft->file.data[VERSION + 1], points.format);
    SPS_TRY(SPS_ALLOCATED(draft->frame.format, err));
    SPS_TRY(check_surplus(draft, &points, job.records, err));
    if (compressed && points.count > 0)
        SPS_TRY(sps_laz_unpack(draft, &points, &job.records, err));
    SPS_TRY(sps_check_room(points.count, "points", points.record_size, job.records.size, err));
    SPS_TRY(SPS_RESERVE(&draft->arena, job.xyz, points.count + 1, err));
    SPS_TRY(SPS_RESERVE(&draft->arena, job.small, points.count + 1, err));
    draft->frame.cloud.count = (int64_t)points.count;
    sps_parallel_blocks(draft->options.threads, (int64_t)points.count, BLOCK, 128 * BLOCK, decode_block, &job);
    add_standard_fields(draft, &job);
    return add_extra_fields(draft, &job, err);
}
