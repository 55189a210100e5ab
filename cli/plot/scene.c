#include "plot/scene.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 1024, QUANTILE_SAMPLES = 4096 };

/* Beyond this, a scan is not in its sensor's frame, or a point is a stray. */
static const double FARTHEST = 5000;

static int by_rising_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts up to QUANTILE_SAMPLES finite values of one axis, leaving out the zeros of lost beams. Gives their count. */
static int sample_axis(const sps_cloud *cloud, int axis, double *values) {
    int count = 0;
    const int64_t samples = cloud->count < QUANTILE_SAMPLES ? cloud->count : QUANTILE_SAMPLES;
    for (int64_t i = 0; i < samples; i++) {
        const int64_t point =
            (int64_t)(fmod((double)i * 0.6180339887, 1) * (double)cloud->count); /* never in step with the beams */
        if (sps_cloud_get(cloud, (char[]){"xyz"[axis], 0}, samples == cloud->count ? i : point, 1, &values[count],
                          NULL) == SPS_OK)
            count += isfinite(values[count]) && values[count] != 0;
    }
    qsort(values, (size_t)count, sizeof *values, by_rising_value);
    return count;
}

static void take_in(scene *shown, const double *center, const double *size) {
    for (int axis = 0; axis < 2; axis++) {
        const double middle = center[axis] - shown->origin[axis], reach = fmin(hypot(size[0], size[1]) / 2, 20);
        if (fabs(middle) < FARTHEST) {
            shown->low[axis] = fminf(shown->low[axis], (float)(middle - reach));
            shown->high[axis] = fmaxf(shown->high[axis], (float)(middle + reach));
        }
    }
}

static void find_bounds(scene *shown) {
    for (int axis = 0; axis < 3; axis++) {
        double values[QUANTILE_SAMPLES] = {0};
        const int count = sample_axis(&shown->result->frame->cloud, axis, values),
                  outliers = count / (axis < 2 ? 100 : 50);
        shown->origin[axis] = fabs(values[count / 2]) > FARTHEST / 10 ? round(values[count / 2]) : 0;
        shown->low[axis] =
            (float)fmin(fmax(values[outliers] - shown->origin[axis], -FARTHEST), axis < 2 ? 0 : FARTHEST);
        shown->high[axis] = (float)fmax(fmin(values[count ? count - 1 - outliers : 0] - shown->origin[axis], FARTHEST),
                                        axis < 2 ? 0 : -FARTHEST);
    }
    for (int i = 0; i < shown->result->found.count; i++)
        take_in(shown, shown->result->found.boxes[i].center, shown->result->found.boxes[i].size);
    for (size_t i = 0; i < shown->labels.count; i++)
        take_in(shown, shown->labels.items[i].center, shown->labels.items[i].size);
}

sps_status scene_sample(scene *shown, int64_t most, sps_error *err) {
    const sps_cloud *cloud = &shown->result->frame->cloud;
    find_bounds(shown);
    shown->points = calloc((size_t)(cloud->count < most ? cloud->count : most) + 1, sizeof *shown->points);
    if (!shown->points)
        return invalid(err, "out of memory");
    unsigned short random[3] = {1, 2, 3}; /* every nth point would be the same few beams */
    for (int64_t first = 0; first < cloud->count; first += BATCH) {
        const int count = cloud->count - first < BATCH ? (int)(cloud->count - first) : BATCH;
        double xyz[3][BATCH];
        for (int axis = 0; axis < 3; axis++)
            if (sps_cloud_get(cloud, (char[]){"xyz"[axis], 0}, first, count, xyz[axis], err) != SPS_OK)
                return SPS_INVALID;
        for (int i = 0; i < count && shown->point_count < most; i++) {
            const double x = xyz[0][i] - shown->origin[0], y = xyz[1][i] - shown->origin[1],
                         z = xyz[2][i] - shown->origin[2];
            const double size = fabs(x) + fabs(y) + fabs(z);
            if (size > 0 && size < FARTHEST &&
                (cloud->count <= most || erand48(random) * (double)cloud->count < (double)most))
                memcpy(shown->points[shown->point_count++], (float[]){(float)x, (float)y, (float)z},
                       sizeof *shown->points);
        }
    }
    return SPS_OK;
}

/* Bright, and apart from each other and from the points' blues also for the colour-blind. */
unsigned class_colour(int class_index) {
    static const unsigned COLOURS[] = {0xffb000, 0xff5fa2, 0x3ee68f, 0xb78cff, 0xf4f06a,
                                       0xff6b3d, 0x4de1ff, 0xc0e060, 0xffb3c7, 0xd9a066};
    return COLOURS[(size_t)class_index % (sizeof COLOURS / sizeof *COLOURS)];
}

int height_step(const scene *shown, float z) {
    const float share = (z - shown->low[2]) / fmaxf(shown->high[2] - shown->low[2], 1);
    return (int)(fminf(fmaxf(share, 0), 1) * (HEIGHT_STEPS - 1));
}

unsigned height_colour(int step) {
    static const int LOWEST[] = {0x35, 0x4f, 0x78}, HIGHEST[] = {0xd2, 0xec, 0xf8};
    unsigned colour = 0;
    for (int channel = 0; channel < 3; channel++)
        colour = colour << 8 |
                 (unsigned)(LOWEST[channel] + (HIGHEST[channel] - LOWEST[channel]) * step / (HEIGHT_STEPS - 1));
    return colour;
}

void scene_title(const scene *shown, char *title, size_t size) {
    const sps_result *result = shown->result;
    const char *name = *basename(result->source) ? basename(result->source) : result->source;
    snprintf(title, size, result->frame->topic ? "%s, frame %lld" : "%s", name, (long long)result->frame->index);
    make_utf8(title);
}

void make_utf8(char *text) {
    json_t *valid = json_string(text);
    for (; *text; text++)
        if ((!valid && *text & 0x80) || (unsigned char)*text < ' ')
            *text = '?';
    json_decref(valid);
}
