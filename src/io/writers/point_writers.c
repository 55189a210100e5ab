/* Points as packed records, PCD, PLY and CSV. */
#include <inttypes.h>

#include "base/number.h"
#include "io/formats/ply_header.h"
#include "io/writers/writers.h"
#include "task/cloud.h"

enum { BUFFER = 1 << 16 };

/* Whether the points lie in memory as the file has them. */
static bool is_packed(const sps_record_plan *plan, size_t size) {
    const sps_field *first = plan->columns[0].field;
    size_t offset = 0;
    for (int i = 0; i < plan->count; offset += sps_dtype_size(plan->columns[i++].dtype)) {
        const sps_field *field = plan->columns[i].field;
        if (!field || field->dtype != plan->columns[i].dtype || field->stride != (ptrdiff_t)size ||
            (uintptr_t)field->data != (uintptr_t)first->data + offset)
            return false;
    }
    return plan->count > 0 && plan->frame->cloud.count > 0 && plan->frame->cloud.row_length == 0;
}

void sps_write_records(FILE *stream, const sps_record_plan *plan) {
    const sps_cloud *cloud = &plan->frame->cloud;
    size_t size = 0;
    for (int i = 0; i < plan->count; i++)
        size += sps_dtype_size(plan->columns[i].dtype);
    if (is_packed(plan, size)) {
        fwrite(plan->columns[0].field->data, size, (size_t)cloud->count, stream);
        return;
    }
    uint8_t records[BUFFER] = {0};
    const int batch = BUFFER / (int)SPS_MAX(size, 1);
    for (int64_t first = 0; first < cloud->count && !ferror(stream); first += batch) {
        const int count = (int)SPS_MIN(cloud->count - first, batch);
        uint8_t *column = records;
        for (int i = 0; i < plan->count; column += sps_dtype_size(plan->columns[i++].dtype))
            if (plan->columns[i].field)
                sps_cloud_cast(cloud, plan->columns[i].field, first, count, column, plan->columns[i].dtype,
                               (ptrdiff_t)size);
        fwrite(records, size, (size_t)count, stream);
    }
}

void sps_write_pcd(FILE *stream, const sps_record_plan *plan) {
    const int64_t points = plan->frame->cloud.count,
                  width = plan->frame->width > 0 && points % plan->frame->width == 0 ? plan->frame->width : points;
    fputs("# .PCD v0.7 - Point Cloud Data file format\nVERSION 0.7\nFIELDS", stream);
    for (int i = 0; i < plan->count; i++)
        fprintf(stream, " %s", plan->columns[i].name);
    fputs("\nSIZE", stream);
    for (int i = 0; i < plan->count; i++)
        fprintf(stream, " %zu", sps_dtype_size(plan->columns[i].dtype));
    fputs("\nTYPE", stream);
    for (int i = 0; i < plan->count; i++)
        fprintf(stream, " %c", sps_dtype_name(plan->columns[i].dtype)[0]);
    fputs("\nCOUNT", stream);
    for (int i = 0; i < plan->count; i++)
        fputs(" 1", stream);
    fprintf(stream,
            "\nWIDTH %" PRId64 "\nHEIGHT %" PRId64 "\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS %" PRId64 "\nDATA binary\n",
            width, width ? points / width : 1, points);
    sps_write_records(stream, plan);
}

void sps_write_ply(FILE *stream, const sps_record_plan *plan) {
    const sps_frame *frame = plan->frame;
    fprintf(stream, "ply\nformat binary_little_endian 1.0\nelement vertex %" PRId64 "\n", frame->cloud.count);
    for (int i = 0; i < plan->count; i++)
        fprintf(stream, "property %s %s\n", sps_ply_type_name(plan->columns[i].dtype), plan->columns[i].name);
    if (frame->triangle_count)
        fprintf(stream, "element face %" PRId64 "\nproperty list uchar int vertex_indices\n", frame->triangle_count);
    fputs("end_header\n", stream);
    sps_write_records(stream, plan);
    for (int64_t i = 0; i < frame->triangle_count; i++) {
        putc(3, stream);
        fwrite(frame->triangles + 3 * i, sizeof(int32_t), 3, stream);
    }
}

typedef union {
    double real;
    int64_t whole;
    uint64_t natural;
} csv_value;

static sps_dtype csv_type(sps_dtype dtype) {
    return dtype == SPS_I64 || dtype == SPS_U64 ? dtype : SPS_F64;
}

static int format_cell(char *text, csv_value value, sps_dtype dtype) {
    if (dtype == SPS_I64)
        return snprintf(text, SPS_NUMBER_SIZE, "%" PRId64, value.whole);
    if (dtype == SPS_U64)
        return snprintf(text, SPS_NUMBER_SIZE, "%" PRIu64, value.natural);
    /* A large float's shortest digits would read back as a double that is visibly elsewhere. */
    return sps_format_number(text, value.real, dtype == SPS_F32 && value.real > -1024 && value.real < 1024);
}

void sps_write_csv(FILE *stream, const sps_record_plan *plan) {
    enum { ROWS = 32 };
    const sps_cloud *cloud = &plan->frame->cloud;
    sps_field fields[SPS_MAX_FIELDS];
    for (int i = 0; i < plan->count; i++) {
        fprintf(stream, "%s%c", plan->columns[i].name, i + 1 < plan->count ? ',' : '\n');
        fields[i] = plan->columns[i].field ? *plan->columns[i].field : (sps_field){"", SPS_U8, "", 0};
        if (sps_is_packed_colour(fields[i].name, fields[i].dtype))
            fields[i].dtype = SPS_U32;
    }
    csv_value values[SPS_MAX_FIELDS][ROWS] = {0};
    char text[ROWS * SPS_MAX_FIELDS * SPS_NUMBER_SIZE];
    for (int64_t first = 0; first < cloud->count && !ferror(stream); first += ROWS) {
        const int count = (int)SPS_MIN(cloud->count - first, ROWS);
        for (int i = 0; i < plan->count; i++)
            sps_cloud_cast(cloud, &fields[i], first, count, values[i], csv_type(fields[i].dtype), sizeof(csv_value));
        char *at = text;
        for (int row = 0; row < count; row++) {
            for (int i = 0; i < plan->count; i++) {
                at += format_cell(at, values[i][row], fields[i].dtype);
                *at++ = i + 1 < plan->count ? ',' : '\n';
            }
        }
        fwrite(text, 1, (size_t)(at - text), stream);
    }
}
