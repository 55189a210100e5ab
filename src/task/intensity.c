#include "task/intensity.h"

#include <float.h>
#include <math.h>

#include "base/parallel.h"
#include "task/cloud.h"

enum { CHUNK = 512, BYTE_MAX = 255, MOST_PARTS = 16, FEWEST_PER_PART = 4096 };

static const char REFLECTIVITY[] = "reflectivity";
static const double ROUNDING = 1.0001; /* how far rounding may have lifted a value above its range */

typedef struct {
    double min, max;
    int64_t fractions, larger; /* values within (0, 1), and from 1 on */
} survey;

/* Drivers put anything into the intensity of a lost beam, and such a point is dropped anyway. */
static void blank_lost_points(const sps_cloud *cloud, int64_t first, int count, double *values) {
    double sizes[CHUNK] = {0}, coordinates[CHUNK];
    for (int axis = 0; axis < 3; axis++) {
        const sps_field *field = sps_cloud_axis(cloud, axis);
        if (!field)
            return;
        sps_cloud_read(cloud, field, first, count, coordinates);
        for (int i = 0; i < count; i++)
            sizes[i] += fabs(coordinates[i]);
    }
    for (int i = 0; i < count; i++)
        values[i] = sizes[i] > 0 && isfinite(sizes[i]) ? values[i] : 0;
}

/* Most chunks lie within 0 to 1, and go through on vectors. Their largest value matters only as being above 0. */
SPS_WIDE_VECTORS static bool survey_within_unit(const float *values, int count, survey *seen) {
    int outside = 0, positive = 0, ones = 0;
    for (int i = 0; i < count; i++) {
        outside |= !(values[i] >= 0) | !(values[i] <= 1);
        positive += values[i] > 0;
        ones += values[i] == 1;
    }
    if (!outside)
        *seen = (survey){seen->min, SPS_MAX(seen->max, positive > 0), seen->fractions + positive - ones,
                         seen->larger + ones};
    return !outside;
}

typedef struct {
    const sps_cloud *cloud;
    const sps_field *field;
    int parts;
    survey seen[MOST_PARTS];
} survey_job;

static void survey_part(void *context, int64_t part, int worker) {
    (void)worker;
    survey_job *job = context;
    const sps_cloud *cloud = job->cloud;
    const int64_t chunks = SPS_CEIL_DIV(cloud->count, CHUNK);
    survey seen = {0};
    double values[CHUNK];
    for (int64_t at = sps_share_start(chunks, part, job->parts); at < sps_share_start(chunks, part + 1, job->parts);
         at++) {
        const int count = (int)SPS_MIN(cloud->count - at * CHUNK, CHUNK);
        float rounded[CHUNK];
        sps_cloud_cast(cloud, job->field, at * CHUNK, count, rounded, SPS_F32, sizeof *rounded);
        if (survey_within_unit(rounded, count, &seen))
            continue;
        sps_cloud_read(cloud, job->field, at * CHUNK, count, values);
        blank_lost_points(cloud, at * CHUNK, count, values);
        for (int i = 0; i < count; i++) {
            const double value = isfinite(values[i]) ? values[i] : 0;
            seen.min = SPS_MIN(seen.min, value);
            seen.max = SPS_MAX(seen.max, value);
            seen.fractions += (value > 0) & (value < 1);
            seen.larger += value >= 1;
        }
    }
    job->seen[part] = seen;
}

static survey survey_values(const sps_cloud *cloud, const sps_field *field, int threads) {
    survey_job job = {cloud, field, (int)SPS_MIN(SPS_MIN(threads, MOST_PARTS), cloud->count / FEWEST_PER_PART + 1)};
    sps_parallel_for(threads, job.parts, survey_part, &job);
    survey all = {0};
    for (const survey *seen = job.seen; seen < job.seen + job.parts; seen++)
        all = (survey){SPS_MIN(all.min, seen->min), SPS_MAX(all.max, seen->max), all.fractions + seen->fractions,
                       all.larger + seen->larger};
    return all;
}

static sps_status find_range(const sps_cloud *cloud, const char *name, int threads, sps_intensity_range *range,
                             sps_error *err) {
    const sps_field *field = NULL;
    *range = (sps_intensity_range){0};
    SPS_TRY(sps_cloud_require(cloud, name, &field, err));
    const survey seen = survey_values(cloud, field, threads);
    if (seen.min < 0)
        return sps_invalid(err,
                           "intensity reaches %g: either the points have other fields than assumed, or its range needs "
                           "--intensity-range",
                           seen.min);
    if (seen.max > BYTE_MAX * ROUNDING)
        return sps_invalid(
            err, "intensity reaches %g, so its range is neither 0-1 nor 0-255; give it with --intensity-range",
            seen.max);
    const bool beyond_unit = seen.max > ROUNDING;
    /* Mostly fractions with a few bright returns above 1: dividing by 255 would silently blank the channel. */
    if (beyond_unit && seen.fractions > seen.larger)
        return sps_invalid(
            err, "intensity is mostly below 1 but reaches %g, so its range is unclear; give it with --intensity-range",
            seen.max);
    if (seen.max > 0)
        range->max = beyond_unit || sps_dtype_is_integer(field->dtype) ? BYTE_MAX : 1;
    return SPS_OK;
}

static sps_status find_intensity(const sps_cloud *cloud, int threads, sps_intensity_range *range, sps_error *err) {
    SPS_TRY(sps_cloud_check(cloud, err));
    const sps_status status = find_range(cloud, "intensity", threads, range, err);
    if (status == SPS_OK || find_range(cloud, REFLECTIVITY, threads, range, NULL) != SPS_OK || range->max == 0)
        return status;
    range->field = REFLECTIVITY;
    return SPS_OK;
}

sps_status sps_cloud_find_intensity(const sps_cloud *cloud, sps_intensity_range *range, sps_error *err) {
    return find_intensity(cloud, 1, range, err);
}

sps_status sps_settle_intensity(const sps_cloud *cloud, sps_intensity_convention convention, int threads,
                                sps_intensity_range *range, sps_error *err) {
    *range = cloud->intensity;
    if (!range->field && !sps_cloud_field(cloud, "intensity") && sps_cloud_field(cloud, REFLECTIVITY))
        range->field = REFLECTIVITY;
    if (range->min == range->max)
        return convention == SPS_INTENSITY_RAW ? SPS_OK : find_intensity(cloud, threads, range, err);
    if (!(range->min < range->max && isfinite(range->max - range->min)))
        return sps_invalid(err, "intensity range: got %g to %g, expected a finite rising one", range->min, range->max);
    if (convention == SPS_INTENSITY_RAW)
        return sps_invalid(err, "an intensity range was given, but the model does not record the range that it was "
                                "trained on; set DATA_CONFIG.INTENSITY_CONVENTION in its config");
    return SPS_OK;
}

SPS_WIDE_VECTORS static int scale_values(double *values, int count, double lowest, double scale, double highest) {
    double clamped = 0; /* so that it has the values' lanes */
#pragma omp simd reduction(+ : clamped)
    for (int i = 0; i < count; i++) {
        const double scaled = (values[i] - lowest) * scale, above = SPS_MAX(scaled, 0),
                     within = SPS_MIN(above, highest);
        const bool is_finite = fabs(values[i]) <= DBL_MAX;
        clamped += (is_finite & ((scaled < 0) | (scaled > highest * ROUNDING))) ? 1.0 : 0.0;
        values[i] = is_finite ? within : values[i];
    }
    return (int)clamped;
}

int sps_convert_intensity(double *values, int count, sps_intensity_range range, sps_intensity_convention convention) {
    if (range.min == range.max)
        return 0;
    const double full = convention == SPS_INTENSITY_BYTE ? BYTE_MAX : 1;
    const int clamped = scale_values(values, count, range.min, full / (range.max - range.min),
                                     convention == SPS_INTENSITY_TANH ? INFINITY : full);
    for (int i = 0; convention == SPS_INTENSITY_TANH && i < count; i++)
        values[i] = isfinite(values[i]) ? tanh(values[i]) : values[i];
    return clamped;
}
