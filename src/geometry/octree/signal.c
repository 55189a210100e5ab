#include "geometry/octree/signal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void set_normal(const sps_members *members, float *sum, float *normal) {
    if (members->spare >= 0 && sps_dot(sum, sum) < 1e-12F)
        memcpy(sum, members->normals + members->spare * members->normal_stride, 3 * sizeof *sum);
    const float length = sqrtf(sps_dot(sum, sum)), inverse = 1 / SPS_MAX(length, 1e-12F);
    for (int axis = 0; axis < 3; axis++)
        normal[axis] = sum[axis] * inverse;
}

/* In float32 and in the rows' order, as both libraries add them. */
void sps_average(const sps_octree_info *info, const sps_members *members, float scale, float *signal, float *mean) {
    const float count = (float)SPS_MAX(members->count, 1);
    /* One loop, since its unpredictable end costs more than its sums. Without normals, the points stand in. */
    const float *normals = info->normals ? members->normals : members->points;
    const ptrdiff_t normal_stride = info->normals ? members->normal_stride : 3;
    float point[3] = {0}, normal[3] = {0};
    for (int i = 0; i < members->count; i++) {
        const ptrdiff_t row = members->order[i];
        for (int axis = 0; axis < 3; axis++) {
            point[axis] += members->points[3 * row + axis];
            normal[axis] += normals[normal_stride * row + axis];
        }
    }
    for (int axis = 0; axis < 3; axis++)
        mean[axis] = point[axis] / count * scale;
    if (info->normals)
        set_normal(members, (float[]){normal[0], normal[1], normal[2]}, signal);
    float *features = signal + sps_features_start(info);
    for (int f = 0; f < info->features; f++) {
        float sum = 0;
        for (int i = 0; i < members->count; i++)
            sum += members->features[members->order[i] * members->feature_stride + f];
        features[f] = sum / count;
    }
}

void sps_set_displacement(const sps_octree_info *info, const float *offset, float *signal) {
    if (info->displacement && !info->normals)
        memcpy(signal, offset, 3 * sizeof *signal);
    if (info->displacement)
        signal[3] = (info->normals ? sps_dot(offset, signal) : 1) * SPS_DISPLACEMENT_SCALE;
}

static int by_rising_label(const void *a, const void *b) {
    return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

int32_t sps_majority(int32_t *labels, int count) {
    int alike = 0;
    while (alike < count && labels[alike] == labels[0])
        alike++;
    if (alike < count)
        qsort(labels, (size_t)count, sizeof *labels, by_rising_label);
    int32_t best = -1;
    for (int i = 0, run = 0, longest = 0; i < count; i++) {
        run = i > 0 && labels[i] == labels[i - 1] ? run + 1 : 1;
        if (labels[i] >= 0 && run > longest) {
            longest = run;
            best = labels[i];
        }
    }
    return best;
}
