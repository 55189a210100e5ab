/* How a pillar's points are described to its encoder. */
#ifndef SPS_OPS_DESCRIPTION_H
#define SPS_OPS_DESCRIPTION_H

#include <math.h>

#include "geometry/point_grid.h"
#include "ops/value.h"

enum { SPS_MAX_POINT_PARTS = 8 };

#define SPS_POINT_PARTS "xyz extra from_mean from_center distance z xy_from_center"
typedef enum {
    SPS_PART_XYZ,
    SPS_PART_EXTRA,
    SPS_PART_FROM_MEAN,
    SPS_PART_FROM_CENTER,
    SPS_PART_DISTANCE,
    SPS_PART_Z,
    SPS_PART_XY_FROM_CENTER
} sps_point_part;

typedef struct {
    sps_pillar_grid grid;
    sps_point_part parts[SPS_MAX_POINT_PARTS];
    int part_count;
    bool padded;
    float center_origin[3]; /* the centre of the first pillar */
} sps_description;

typedef struct {
    const float *points;
    int count, rows;
    float mean[3], center[3];
} sps_pillar;

/* Training pads an unfilled pillar with rows of zeros, which pass through the layers and compete for the largest. One
 * such row stands for them all. */
SPS_SHARED int sps_pillar_rows(const sps_description *how, int points) {
    return points + (how->padded && points < how->grid.max_points);
}

SPS_SHARED sps_pillar sps_pillar_at(const sps_description *how, const sps_value *pillars, int number, sps_cell cell) {
    const int *starts = (const int *)pillars->items + number, count = starts[1] - starts[0],
              index[3] = {cell.x, cell.y, 0};
    sps_pillar pillar = {sps_value_row(pillars, *starts), count, sps_pillar_rows(how, count), {0}, {0}};
    for (int i = 0; i < count; i++)
        for (int axis = 0; axis < 3; axis++)
            pillar.mean[axis] += pillar.points[i * how->grid.features + axis];
    for (int axis = 0; axis < 3; axis++) {
        pillar.mean[axis] /= (float)count;
        pillar.center[axis] = (float)index[axis] * how->grid.size[axis] + how->center_origin[axis];
    }
    return pillar;
}

SPS_SHARED void sps_describe_point(const sps_description *how, const sps_pillar *pillar, ptrdiff_t number, float *row) {
    const float *point = pillar->points + number * how->grid.features;
    for (int i = 0; i < how->part_count; i++) {
        const sps_point_part kind = how->parts[i];
        if (kind == SPS_PART_DISTANCE)
            *row++ = sqrtf(point[0] * point[0] + point[1] * point[1] + point[2] * point[2]);
        else if (kind == SPS_PART_EXTRA)
            for (int f = 3; f < how->grid.features; f++)
                *row++ = point[f];
        else if (kind == SPS_PART_Z)
            *row++ = point[2];
        else
            for (int axis = 0; axis < (kind == SPS_PART_XY_FROM_CENTER ? 2 : 3); axis++)
                *row++ = point[axis] - (kind == SPS_PART_XYZ         ? 0
                                        : kind == SPS_PART_FROM_MEAN ? pillar->mean[axis]
                                                                     : pillar->center[axis]);
    }
}

#endif
