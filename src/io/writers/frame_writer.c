/* Choosing a file's columns and their types, and accounting for all that the choice loses. */
#include <math.h>

#include "io/formats/ply_header.h"
#include "io/kinds.h"
#include "io/writers/writers.h"
#include "task/cloud.h"
#include "tensor/dtype.h"

enum { BLOCK = 1024 };

static const double LARGEST_ROUNDING = 1e-4;

typedef struct {
    const char *suffix;
    sps_point_writer *write;
    const char *columns; /* if the format fixes them, as floats */
} target;

static const target TARGETS[] = {
    {".pcd.bin", sps_write_records, "x y z intensity ring"},
    {".bin", sps_write_records, "x y z intensity"},
    {".pcd", sps_write_pcd},
    {".ply", sps_write_ply},
    {".npy", sps_write_npy_points},
    {".csv", sps_write_csv},
    {".points", sps_write_points},
};

/* The largest change that storing a field as `dtype` makes. */
static double rounding_of(const sps_cloud *cloud, const sps_field *field, sps_dtype dtype) {
    double worst = 0;
    for (int64_t first = 0; first < cloud->count && dtype != field->dtype; first += BLOCK) {
        const int count = (int)SPS_MIN(cloud->count - first, BLOCK);
        uint64_t own[BLOCK] = {0}, stored[BLOCK], back[BLOCK] = {0};
        double before[BLOCK], after[BLOCK];
        sps_cloud_cast(cloud, field, first, count, own, field->dtype, sizeof *own);
        sps_cast_row(stored, dtype, sizeof *stored, own, field->dtype, sizeof *own, count);
        sps_cast_row(back, field->dtype, sizeof *back, stored, dtype, sizeof *stored, count);
        sps_cast_row(before, SPS_F64, sizeof *before, own, field->dtype, sizeof *own, count);
        sps_cast_row(after, SPS_F64, sizeof *after, stored, dtype, sizeof *stored, count);
        if (sps_dtype_is_integer(field->dtype) && memcmp(own, back, sizeof own) != 0)
            worst = fmax(worst, 1); /* doubles may not show it */
        for (int i = 0; i < count; i++)
            worst = SPS_MAX(fabs(after[i] - before[i]), worst);
    }
    return worst;
}

void sps_add_loss(sps_losses *losses, const char *what, const char *detail) {
    sps_append(losses->text, sizeof losses->text, "%s%s%s", losses->text[0] ? "; " : "", what, detail);
}

void sps_plan_column(sps_record_plan *plan, const char *name, sps_dtype dtype) {
    plan->columns[plan->count].name = name;
    plan->columns[plan->count].field = sps_cloud_field(&plan->frame->cloud, name);
    plan->columns[plan->count++].dtype = dtype;
}

static void plan_fixed_columns(sps_record_plan *plan, const char *wanted, sps_losses *losses) {
    static const char *const NAMES[] = {"x", "y", "z", "intensity", "ring"};
    const sps_cloud *cloud = &plan->frame->cloud;
    for (int i = 0; i < SPS_COUNT(NAMES) && sps_word_index(wanted, NAMES[i]) >= 0; i++) {
        sps_plan_column(plan, NAMES[i], SPS_F32);
        if (!plan->columns[i].field && cloud->count > 0)
            sps_add_loss(losses, NAMES[i], " is missing, and written as 0");
    }
    char others[400] = "";
    for (int f = 0; f < cloud->field_count; f++) {
        bool kept = false;
        for (int i = 0; i < plan->count; i++)
            kept |= plan->columns[i].field == &cloud->fields[f];
        if (!kept)
            sps_append(others, sizeof others, "%s%s", others[0] ? ", " : "", cloud->fields[f].name);
    }
    if (others[0])
        sps_add_loss(losses, "the format has no room for ", others);
}

static sps_status plan_own_columns(sps_record_plan *plan, const target *format, sps_error *err) {
    const sps_cloud *cloud = &plan->frame->cloud;
    for (const sps_field *field = cloud->fields; field < cloud->fields + cloud->field_count; field++) {
        if (!sps_is_plain_name(field->name))
            return sps_invalid(err, "the field name \"%s\" holds more than letters, digits and _:./[]()", field->name);
        sps_dtype dtype = field->dtype == SPS_F16 || field->dtype == SPS_BF16 ? SPS_F32 : field->dtype;
        if (format->write == sps_write_ply && !sps_ply_type_name(dtype))
            dtype = SPS_F64;
        sps_plan_column(plan, field->name, dtype);
    }
    for (int axis = 0; axis < 3 && cloud->field_count == 0; axis++)
        sps_plan_column(plan, sps_axis_name(axis), SPS_F32);
    return SPS_OK;
}

static sps_status check_rounding(const sps_record_plan *plan, sps_losses *losses, sps_error *err) {
    double worst = 0;
    for (int i = 0; i < plan->count; i++) {
        const sps_field *field = plan->columns[i].field;
        if (!field)
            continue;
        const double rounding = rounding_of(&plan->frame->cloud, field, plan->columns[i].dtype);
        if (rounding > LARGEST_ROUNDING && (i < 3 || sps_dtype_is_integer(field->dtype)))
            return sps_invalid(
                err,
                "the format stores %s as %s, which would change it by up to %.2g; .pcd, .npy and .csv keep it exactly",
                field->name, sps_dtype_name(plan->columns[i].dtype), rounding);
        worst = fmax(worst, rounding);
    }
    char amount[32];
    snprintf(amount, sizeof amount, "%.2g", worst);
    if (worst > 0)
        sps_add_loss(losses, "values are rounded by up to ", amount);
    return SPS_OK;
}

static sps_status write_frame(const char *path, const sps_frame *frame, sps_losses *losses, sps_error *err) {
    const target *format = TARGETS;
    while (!sps_has_suffix(path, format->suffix))
        if (++format == TARGETS + SPS_COUNT(TARGETS))
            return sps_unsupported(err,
                                   "expected a name that ends in .bin, .pcd.bin, .pcd, .ply, .npy, .csv or .points");
    sps_record_plan plan = {.frame = frame};
    SPS_TRY(sps_cloud_check(&frame->cloud, err));
    if (format->columns)
        plan_fixed_columns(&plan, format->columns, losses);
    else if (format->write == sps_write_points)
        SPS_TRY(sps_plan_points(&plan, losses, err));
    else
        SPS_TRY(plan_own_columns(&plan, format, err));
    SPS_TRY(check_rounding(&plan, losses, err));
    if (frame->triangle_count && format->write != sps_write_ply)
        sps_add_loss(losses, "the faces are left out", ", which only .ply keeps");
    if (frame->skipped && frame->skipped[0])
        sps_add_loss(losses, "the input's other fields were not read: ", frame->skipped);
    sps_output output;
    SPS_TRY(sps_output_open(&output, path, err));
    char buffer[1 << 16]; /* a small file takes one write */
    setvbuf(output.stream, buffer, _IOFBF, sizeof buffer);
    format->write(output.stream, &plan);
    return sps_output_close(&output, SPS_OK, err);
}

sps_status sps_write_frame(const char *path, const sps_frame *frame, sps_losses *losses, sps_error *err) {
    losses->text[0] = '\0';
    return sps_within(path, write_frame(path, frame, losses, err), err);
}

sps_status sps_write_file(const char *path, const void *data, size_t size, sps_error *err) {
    sps_output output;
    SPS_TRY(sps_within(path, sps_output_open(&output, path, err), err));
    fwrite(data, 1, size, output.stream);
    return sps_within(path, sps_output_close(&output, SPS_OK, err), err);
}
