#include "task/shapes/point_set.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "geometry/bounds.h"
#include "task/cloud.h"
#include "task/intensity.h"

enum { MAX_POINTS = 1 << 30, BATCH = 1024 };

static sps_status read_normals(sps_point_set *set, const sps_cloud *cloud, sps_error *err) {
    const sps_field *fields[3];
    if (!sps_cloud_normals(cloud, fields))
        return SPS_OK;
    SPS_TRY(SPS_RESERVE(&set->arena, set->normals, set->count, err));
    for (int axis = 0; axis < 3; axis++)
        sps_cloud_cast(cloud, fields[axis], 0, set->count, *set->normals + axis, SPS_F32, sizeof *set->normals);
    /* Exporters write the fields even when they have nothing to put there. */
    for (int i = 0; i < set->count && !set->use.normals; i++)
        if (fabsf(set->normals[i][0]) + fabsf(set->normals[i][1]) + fabsf(set->normals[i][2]) > 0)
            set->use.normals = "given";
    if (!set->use.normals && set->count > 0)
        set->normals = NULL;
    return SPS_OK;
}

sps_status sps_set_read(sps_point_set *set, const sps_cloud *cloud, bool with_normals, bool with_labels,
                        sps_error *err) {
    SPS_TRY(sps_cloud_check(cloud, err));
    if (cloud->count > MAX_POINTS)
        return sps_unsupported(err, "has %" PRId64 " points; the limit is %d", cloud->count, MAX_POINTS);
    set->use.points = set->count = (int)cloud->count;
    set->is_single = true;
    SPS_TRY(SPS_RESERVE(&set->arena, set->xyz, set->count, err));
    SPS_TRY(SPS_RESERVE(&set->arena, set->origins, set->count, err));
    for (int axis = 0; axis < 3 && set->count > 0; axis++) {
        const sps_field *field = NULL;
        SPS_TRY(sps_cloud_require(cloud, sps_axis_name(axis), &field, err));
        sps_cloud_cast(cloud, field, 0, set->count, *set->xyz + axis, SPS_F64, sizeof *set->xyz);
        set->is_single &= field->dtype == SPS_F32;
    }
    for (int i = 0; i < set->count; i++)
        set->origins[i] = i;
    const sps_field *labels = with_labels ? sps_cloud_field(cloud, "label") : NULL;
    if (labels) {
        SPS_TRY(SPS_RESERVE(&set->arena, set->labels, set->count, err));
        SPS_TRY(sps_cloud_labels(cloud, labels, set->labels, err));
    }
    return with_normals ? read_normals(set, cloud, err) : SPS_OK;
}

static int colour_channel(const char *name) {
    return sps_word_index("red green blue", name);
}

/* Under its own name or initial, or as a byte of PCL's packed colour. */
static sps_status find_colour(const sps_cloud *cloud, const char *name, sps_field *colour, sps_error *err) {
    const sps_field *own = sps_cloud_field(cloud, name), *packed = sps_cloud_field(cloud, "rgb");
    own = own ? own : sps_cloud_field(cloud, (const char[]){name[0], 0});
    packed = packed ? packed : sps_cloud_field(cloud, "rgba");
    if (!own && packed && sps_dtype_size(packed->dtype) == 4) {
        *colour = (sps_field){name, SPS_U8, (const char *)packed->data + 2 - colour_channel(name), packed->stride};
        return SPS_OK;
    }
    if (!own)
        SPS_TRY(sps_cloud_require(cloud, name, &own, err));
    *colour = *own;
    return SPS_OK;
}

/* Colours come as fractions, bytes or 16 bits, and the model gets fractions. */
static sps_status scale_colours(const sps_point_set *set, const char *const *names, bool are_whole, sps_error *err) {
    const ptrdiff_t width = set->feature_count, end = width * set->count;
    float brightest = 0;
    for (int f = 0; f < width; f++)
        for (ptrdiff_t i = colour_channel(names[f]) < 0 ? end : f; i < end; i += width)
            brightest = isfinite(set->features[i]) ? SPS_MAX(set->features[i], brightest) : brightest;
    if (brightest > UINT16_MAX)
        return sps_invalid(err, "colours reach %g, expected 0 to 1, 255 or 65535", brightest);
    const float full = brightest > UINT8_MAX ? 65535.0F : brightest > 1 || are_whole ? 255.0F : 1;
    for (int f = 0; f < width; f++)
        for (ptrdiff_t i = colour_channel(names[f]) < 0 ? end : f; i < end; i += width)
            set->features[i] /= full;
    return SPS_OK;
}

static sps_status read_intensity(sps_point_set *set, const sps_cloud *cloud, sps_intensity_convention convention,
                                 float *column, sps_error *err) {
    const sps_field *field = NULL;
    sps_intensity_range *range = &set->use.intensity;
    SPS_TRY(sps_settle_intensity(cloud, convention, 1, range, err));
    SPS_TRY(sps_cloud_require(cloud, range->field ? range->field : "intensity", &field, err));
    for (int first = 0; first < set->count; first += BATCH) {
        const int count = SPS_MIN(set->count - first, BATCH);
        double values[BATCH];
        sps_cloud_read(cloud, field, first, count, values);
        set->use.intensity_clamped += sps_convert_intensity(values, count, *range, convention);
        for (int i = 0; i < count; i++, column += set->feature_count)
            *column = (float)values[i];
    }
    return SPS_OK;
}

sps_status sps_set_read_features(sps_point_set *set, const sps_cloud *cloud, const char *const *names, int count,
                                 const sps_task_settings *task, sps_error *err) {
    bool whole_colours = false;
    set->feature_count = count;
    SPS_TRY(SPS_RESERVE(&set->arena, set->features, (int64_t)set->count * count, err));
    for (int f = 0; f < count && set->count > 0; f++) {
        sps_field colour;
        const sps_field *field = &colour;
        if (task && strcasecmp(names[f], "intensity") == 0) {
            SPS_TRY(read_intensity(set, cloud, task->intensity, set->features + f, err));
            continue;
        }
        if (colour_channel(names[f]) >= 0) {
            SPS_TRY(find_colour(cloud, names[f], &colour, err));
            whole_colours |= sps_dtype_is_integer(colour.dtype);
        } else {
            SPS_TRY(sps_cloud_require(cloud, names[f], &field, err));
        }
        sps_cloud_cast(cloud, field, 0, set->count, set->features + f, SPS_F32, count * (ptrdiff_t)sizeof(float));
    }
    return task ? scale_colours(set, names, whole_colours, err) : SPS_OK;
}

int sps_set_compact(sps_point_set *set) {
    const ptrdiff_t before = set->count, width = set->feature_count;
    ptrdiff_t kept = 0;
    while (kept < before && !isnan(set->xyz[kept][0]))
        kept++;
    for (ptrdiff_t i = kept; i < before; i++) {
        if (isnan(set->xyz[i][0]))
            continue;
        memcpy(set->xyz[kept], set->xyz[i], sizeof *set->xyz);
        if (set->normals)
            memcpy(set->normals[kept], set->normals[i], sizeof *set->normals);
        if (width)
            memcpy(set->features + kept * width, set->features + i * width, (size_t)width * sizeof *set->features);
        if (set->labels)
            set->labels[kept] = set->labels[i];
        if (set->origins)
            set->origins[kept] = set->origins[i];
        kept++;
    }
    set->count = (int)kept;
    return (int)(before - kept);
}

void sps_set_drop_non_finite(sps_point_set *set) {
    for (ptrdiff_t i = 0; i < set->count; i++) {
        bool is_finite = true;
        for (int axis = 0; axis < 3; axis++)
            is_finite &=
                (fabs(set->xyz[i][axis]) <= FLT_MAX) & (!set->normals || fabsf(set->normals[i][axis]) <= FLT_MAX);
        for (int f = 0; f < set->feature_count; f++)
            is_finite &= fabsf(set->features[i * set->feature_count + f]) <= FLT_MAX;
        if (!is_finite)
            set->xyz[i][0] = NAN;
    }
    set->use.non_finite += sps_set_compact(set);
}

void sps_set_bounds(const sps_point_set *set, double *low, double *high) {
    const sps_tensor xyz = sps_tensor_view(set->xyz, SPS_F64, SPS_SHAPE(set->count, 3));
    sps_find_extremes(&xyz, low, high);
}

sps_status sps_set_build(const sps_point_set *set, sps_octree_options options, sps_octree **tree, sps_error *err) {
    sps_octree_points points = {sps_tensor_view(set->xyz, SPS_F64, SPS_SHAPE(set->count, 3))};
    if (set->normals)
        points.normals = sps_tensor_view(set->normals, SPS_F32, SPS_SHAPE(set->count, 3));
    if (set->feature_count)
        points.features = sps_tensor_view(set->features, SPS_F32, SPS_SHAPE(set->count, set->feature_count));
    if (set->labels)
        points.labels = sps_tensor_view(set->labels, SPS_I32, SPS_SHAPE(set->count));
    options.threads = set->threads;
    return sps_octree_build(&points, 1, &options, NULL, tree, err);
}
