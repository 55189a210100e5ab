#include "sparsight/sweeps.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/arena.h"
#include "geometry/transform.h"
#include "graph/plan.h"
#include "task/cloud.h"
#include "task/intensity.h"

enum { MAX_NAME = 64 };

static const double MAX_GAP = 1; /* seconds */

/* Rows of x, y, z, age and the other fields. */
typedef struct {
    float *rows;
    size_t capacity;
    int64_t count;
    sps_transform pose;
    double seconds;
} sweep;

enum { AGE = 3, FIRST_OTHER };

typedef struct {
    char names[SPS_MAX_FIELDS][MAX_NAME];
    int count;
} row_layout;

struct sps_sweeps {
    sweep *held; /* the newest first */
    int count, capacity;
    double clearance;
    sps_intensity_convention convention;
    row_layout layout;
    sweep joined;
};

int sps_plan_sweeps(const sps_plan *plan) {
    return plan->task.sweeps;
}

sps_status sps_sweeps_create(const sps_plan *plan, int count, sps_sweeps **sweeps, sps_error *err) {
    count = count ? count : plan->task.sweeps;
    *sweeps = NULL;
    if (count < 1 || count > SPS_MAX_SWEEPS)
        return sps_invalid(err, "sweeps: got %d, expected 1 to %d", count, SPS_MAX_SWEEPS);
    SPS_TRY(SPS_ALLOCATED(*sweeps = calloc(1, sizeof **sweeps + (size_t)count * sizeof(sweep)), err));
    (*sweeps)->held = (void *)(*sweeps + 1);
    (*sweeps)->capacity = count;
    (*sweeps)->clearance = plan->task.sweep_clearance;
    (*sweeps)->convention = SPS_INTENSITY_RAW;
    for (int f = 0; f < plan->task.field_count; f++)
        if (strcasecmp(plan->task.fields[f], "intensity") == 0)
            (*sweeps)->convention = plan->task.intensity;
    return SPS_OK;
}

void sps_sweeps_free(sps_sweeps *sweeps) {
    for (int i = 0; sweeps && i < sweeps->capacity; i++)
        free(sweeps->held[i].rows);
    if (sweeps)
        free(sweeps->joined.rows);
    free(sweeps);
}

static sps_status find_fields(const sps_cloud *cloud, row_layout *layout, const sps_field **fields, sps_error *err) {
    *layout = (row_layout){{"x", "y", "z", "age"}, FIRST_OTHER};
    for (int axis = 0; axis < 3; axis++)
        SPS_TRY(sps_cloud_require(cloud, layout->names[axis], &fields[axis], err));
    if (sps_cloud_field(cloud, "age"))
        return sps_invalid(err, "has the field age, so its sweeps are joined already");
    for (const sps_field *field = cloud->fields; field < cloud->fields + cloud->field_count; field++) {
        if (field == fields[0] || field == fields[1] || field == fields[2] || layout->count == SPS_MAX_FIELDS)
            continue;
        fields[layout->count] = field;
        snprintf(layout->names[layout->count++], MAX_NAME, "%s", field->name);
    }
    return SPS_OK;
}

static void copy_points(const sps_cloud *cloud, const sps_field *const *fields, int width, float *rows) {
    for (int64_t first = 0; first < cloud->count; first += SPS_POINT_BATCH) {
        const int count = (int)SPS_MIN(cloud->count - first, SPS_POINT_BATCH);
        for (int f = 0; f < width; f++) {
            double values[SPS_POINT_BATCH] = {0};
            if (f != AGE)
                sps_cloud_read(cloud, fields[f], first, count, values);
            for (int i = 0; i < count; i++)
                rows[(first + i) * width + f] = (float)values[i];
        }
    }
}

static sps_status keep_newest(sps_sweeps *sweeps, const sps_cloud *cloud, double seconds, sps_error *err) {
    row_layout layout = sweeps->layout; /* drivers send empty frames without fields */
    const sps_field *fields[SPS_MAX_FIELDS] = {0};
    if (cloud->count > 0)
        SPS_TRY(find_fields(cloud, &layout, fields, err));
    sweep *spare = &sweeps->held[sweeps->capacity - 1];
    SPS_TRY(SPS_GROW(spare->rows, spare->capacity, (size_t)(cloud->count * layout.count) + 1, err));
    const double gap = seconds - sweeps->held[0].seconds;
    if (!(gap > 0 && gap <= MAX_GAP) || memcmp(&layout, &sweeps->layout, sizeof layout) != 0)
        sweeps->count = 0;
    sweeps->layout = layout;
    const sweep newest = {spare->rows, spare->capacity, cloud->count, .seconds = seconds};
    copy_points(cloud, fields, layout.count, newest.rows);
    memmove(sweeps->held + 1, sweeps->held, (size_t)(sweeps->capacity - 1) * sizeof(sweep));
    sweeps->held[0] = newest;
    sweeps->count = SPS_MIN(sweeps->count + 1, sweeps->capacity);
    return SPS_OK;
}

static void append_older(sps_sweeps *sweeps, const sweep *older) {
    const ptrdiff_t width = sweeps->layout.count;
    const sps_transform from_world = sps_transform_inverse(&sweeps->held[0].pose);
    const sps_transform motion = sps_transform_chain(&older->pose, &from_world);
    for (const float *in = older->rows; in < older->rows + older->count * width; in += width) {
        double point[3] = {in[0], in[1], in[2]};
        const bool has_no_return = point[0] == 0 && point[1] == 0 && point[2] == 0;
        if (has_no_return || (fabs(point[0]) < sweeps->clearance && fabs(point[1]) < sweeps->clearance))
            continue;
        float *out = memcpy(sweeps->joined.rows + sweeps->joined.count++ * width, in, (size_t)width * sizeof *in);
        sps_transform_point(&motion, point, point);
        for (int axis = 0; axis < 3; axis++)
            out[axis] = (float)point[axis];
        out[AGE] = (float)(sweeps->held[0].seconds - older->seconds);
    }
}

sps_status sps_sweeps_add(sps_sweeps *sweeps, const sps_cloud *cloud, const sps_transform *pose, double seconds,
                          sps_cloud *joined, sps_error *err) {
    SPS_TRY(sps_cloud_check(cloud, err));
    SPS_TRY(sps_within("pose", sps_transform_check_rigid(pose, err), err));
    if (!isfinite(seconds))
        return sps_invalid(err, "the sweep's time is not finite");
    sps_intensity_range intensity = cloud->intensity; /* settled now, while the fields have their own types */
    if (cloud->count > 0 && sweeps->convention != SPS_INTENSITY_RAW)
        SPS_TRY(sps_settle_intensity(cloud, sweeps->convention, 1, &intensity, err));
    SPS_TRY(keep_newest(sweeps, cloud, seconds, err));
    sweeps->held[0].pose = *pose;

    const int width = sweeps->layout.count;
    size_t floats = 1;
    for (int i = 0; i < sweeps->count; i++)
        floats += (size_t)(sweeps->held[i].count * width);
    SPS_TRY(SPS_GROW(sweeps->joined.rows, sweeps->joined.capacity, floats, err));
    sweeps->joined.count = cloud->count;
    memcpy(sweeps->joined.rows, sweeps->held[0].rows, (size_t)(cloud->count * width) * sizeof(float));
    for (int i = 1; i < sweeps->count; i++)
        append_older(sweeps, &sweeps->held[i]);

    *joined = (sps_cloud){.count = sweeps->joined.count, .field_count = width, .intensity = intensity};
    for (int f = 0; f < width; f++)
        joined->fields[f] =
            (sps_field){sweeps->layout.names[f], SPS_F32, sweeps->joined.rows + f, width * (ptrdiff_t)sizeof(float)};
    return SPS_OK;
}
