#include "geometry/octree/signal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In float32 and in the rows' order, as both libraries add them. */
static inline void sum_triples(const float *rows, ptrdiff_t stride, const sps_members *members, float *sum) {
    float x = 0, y = 0, z = 0;
    for (int i = 0; i < members->count; i++) {
        const float *row = rows + members->order[i] * stride;
        x += row[0];
        y += row[1];
        z += row[2];
    }
    sum[0] = x, sum[1] = y, sum[2] = z;
}

static void average_normals(const sps_members *members, float *normal) {
    float sum[3];
    sum_triples(members->normals, members->normal_stride, members, sum);
    if (members->spare >= 0 && sps_dot(sum, sum) < 1e-12F)
        memcpy(sum, members->normals + members->spare * members->normal_stride, sizeof sum);
    const float length = sqrtf(sps_dot(sum, sum)), inverse = 1 / SPS_MAX(length, 1e-12F);
    for (int axis = 0; axis < 3; axis++)
        normal[axis] = sum[axis] * inverse;
}

void sps_average(const sps_octree_info *info, const sps_members *members, float scale, float *signal, float *mean) {
    const float count = (float)SPS_MAX(members->count, 1);
    sum_triples(members->points, 3, members, mean);
    for (int axis = 0; axis < 3; axis++)
        mean[axis] = mean[axis] / count * scale;
    if (info->normals)
        average_normals(members, signal);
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
