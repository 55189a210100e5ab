/* O-CNN's .points: positions, normals, all other fields as features, and labels. */
#include "base/arith.h"
#include "io/formats/points.h"
#include "io/writers/writers.h"
#include "task/cloud.h"

static int section_of(const sps_cloud *cloud, const sps_field *field) {
    const sps_field *normals[3];
    const bool has_normals = sps_cloud_normals(cloud, normals);
    for (int axis = 0; axis < 3; axis++) {
        if (field == sps_cloud_axis(cloud, axis))
            return SPS_POINTS_XYZ;
        if (has_normals && field == normals[axis])
            return SPS_POINTS_NORMALS;
    }
    return field == sps_cloud_field(cloud, "label") ? SPS_POINTS_LABELS : SPS_POINTS_FEATURES;
}

sps_status sps_plan_points(sps_record_plan *plan, sps_losses *losses, sps_error *err) {
    const sps_cloud *cloud = &plan->frame->cloud;
    const sps_field *leading[6] = {NULL};
    char renamed[400] = "";
    if (cloud->count < 1 ||
        cloud->count > (INT32_MAX - (int64_t)sizeof(sps_points_header)) / 4 / SPS_MAX(cloud->field_count, 1))
        return sps_unsupported(err, "the format holds at least one point, and at most 2 GiB");
    for (int axis = 0; axis < 3; axis++)
        SPS_TRY(sps_cloud_require(cloud, sps_axis_name(axis), &leading[axis], err));
    for (int i = 0, count = sps_cloud_normals(cloud, leading + 3) ? 6 : 3; i < count; i++)
        sps_plan_column(plan, leading[i]->name, SPS_F32);
    for (int section = SPS_POINTS_FEATURES; section <= SPS_POINTS_LABELS; section++) {
        for (const sps_field *field = cloud->fields; field < cloud->fields + cloud->field_count; field++) {
            if (section_of(cloud, field) != section)
                continue;
            sps_plan_column(plan, field->name, SPS_F32);
            if (section == SPS_POINTS_FEATURES && strncmp(field->name, "feature_", strlen("feature_")) != 0)
                sps_append(renamed, sizeof renamed, "%s%s", renamed[0] ? ", " : "", field->name);
        }
    }
    if (renamed[0])
        sps_add_loss(losses, "these become features without names: ", renamed);
    return SPS_OK;
}

void sps_write_points(FILE *stream, const sps_record_plan *plan) {
    sps_points_header header = {SPS_POINTS_MAGIC, (int32_t)plan->frame->cloud.count, .offsets = {sizeof header}};
    for (int i = 0; i < plan->count; i++)
        header.channels[section_of(&plan->frame->cloud, plan->columns[i].field)]++;
    for (int section = 0; section < SPS_POINTS_SECTIONS; section++) {
        header.flags |= (header.channels[section] > 0) << section;
        header.offsets[section + 1] = header.offsets[section] + header.channels[section] * 4 * header.count;
    }
    fwrite(&header, sizeof header, 1, stream);
    for (int section = 0, first = 0; section < SPS_POINTS_SECTIONS; first += header.channels[section++]) {
        sps_record_plan part = {plan->frame, .count = header.channels[section]};
        memcpy(part.columns, plan->columns + first, (size_t)part.count * sizeof *part.columns);
        if (part.count > 0)
            sps_write_records(stream, &part);
    }
}
