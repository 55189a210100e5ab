#include "task/simulation/street.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"

static const sps_material PAINT = {0.35}, GLASS = {0.05, 0.45}, RUBBER = {0.05}, CLOTH = {0.25, 0, 0.04},
                          STONE = {0.45}, METAL = {0.7}, LEAVES = {0.3, 0.3, 0.5};

/* From the middle of either road, in metres. */
static const double LANE = 1.8, PARKING = 4.7, PAVEMENT = 7.3, FRONTS = 10.5, LENGTH = 66;

/* A part of something, in shares of its size, from the middle of its underside. */
typedef struct {
    sps_solid solid;
    const sps_material *material;
} piece;

static const piece CAR[] = {
    {{{0, 0, 0.39}, {0.5, 0.5, 0.23}, 0, {0.68, 0.6, 0.14}, {0.02, 0.03}}, &PAINT},
    {{{-0.08, 0, 0.79}, {0.36, 0.47, 0.19}, 0, {0.55, 0.55, 0}, {0.42, 0.2}}, &GLASS},
    {{{-0.08, 0, 0.96}, {0.22, 0.38, 0.04}, 0, {0.55, 0.55, 0.3}}, &PAINT},
    {{{-0.08, 0, 0.72}, {0.03, 0.44, 0.22}}, &CLOTH},
    {{{0.3, 0, 0.2}, {0.075, 0.49, 0.2}, 0, {1, 0, 1}}, &RUBBER},
    {{{-0.3, 0, 0.2}, {0.075, 0.49, 0.2}, 0, {1, 0, 1}}, &RUBBER},
};
static const piece PERSON[] = {
    {{{0, 0, 0.93}, {0.14, 0.14, 0.07}, 0, {1, 1, 1}}, &CLOTH},
    {{{0, 0, 0.66}, {0.2, 0.33, 0.2}, 0, {1, 1, 0.3}}, &CLOTH},
    {{{-0.15, 0.4, 0.62}, {0.08, 0.08, 0.17}, 0, {1, 1}}, &CLOTH},
    {{{0.15, -0.4, 0.62}, {0.08, 0.08, 0.17}, 0, {1, 1}}, &CLOTH},
    {{{0.1, 0.15, 0.38}, {0.13, 0.14, 0.13}, 0, {1, 1}}, &CLOTH},
    {{{-0.08, -0.15, 0.38}, {0.13, 0.14, 0.13}, 0, {1, 1}}, &CLOTH},
    {{{0.27, 0.15, 0.13}, {0.11, 0.11, 0.13}, 0, {1, 1}}, &CLOTH},
    {{{-0.28, -0.15, 0.13}, {0.11, 0.11, 0.13}, 0, {1, 1}}, &CLOTH},
};
static const piece BUILDING[] = {{{{0, 0, 0.5}, {0.5, 0.5, 0.5}}, &STONE}};
static const piece POLE[] = {{{{0, 0, 0.5}, {0.5, 0.5, 0.5}, 0, {1, 1}}, &METAL}};
static const piece TREE[] = {{{{0, 0, 0.25}, {0.05, 0.05, 0.25}, 0, {1, 1}}, &STONE},
                             {{{0, 0, 0.7}, {0.5, 0.5, 0.3}, 0, {1, 1, 1}}, &LEAVES}};

/* One side of one of the four roads that leave the crossing. */
typedef struct {
    sps_street *street;
    unsigned short *random;
    double crossing, heading;
    int side;
} verge;

static double pick(const verge *road, double min, double max) {
    return min + (max - min) * erand48(road->random);
}

/* `box` has its middle along and across the road, and its yaw from the road's. */
static void put(const verge *road, const piece *pieces, int count, sps_box box) {
    sps_street *street = road->street;
    const double along = box.center[0], across = box.center[1] * road->side;
    box.center[0] = road->crossing + along * cos(road->heading) - across * sin(road->heading);
    box.center[1] = LANE + along * sin(road->heading) + across * cos(road->heading); /* the sensor is in a lane */
    box.center[2] = box.size[2] / 2;
    box.yaw = remainder(box.yaw + road->heading, 2 * M_PI);
    if ((fabs(box.center[0]) < 6 && fabs(box.center[1]) < 2) || street->part_count + count > SPS_MAX_STREET_PARTS ||
        street->object_count == SPS_MAX_STREET_OBJECTS)
        return;
    for (int i = 0; i < count; i++) {
        sps_solid solid = pieces[i].solid;
        const double x = solid.center[0] * box.size[0], y = solid.center[1] * box.size[1];
        solid.center[0] = box.center[0] + x * cos(box.yaw) - y * sin(box.yaw);
        solid.center[1] = box.center[1] + x * sin(box.yaw) + y * cos(box.yaw);
        solid.center[2] *= box.size[2];
        for (int axis = 0; axis < 3; axis++)
            solid.radii[axis] *= box.size[axis];
        solid.yaw = box.yaw;
        street->parts[street->part_count++] =
            (sps_street_part){solid, *pieces[i].material, box.label ? street->object_count : -1};
    }
    if (box.label)
        street->objects[street->object_count++] = box;
}

#define PUT(road, pieces, ...) put(road, pieces, SPS_COUNT(pieces), (sps_box){__VA_ARGS__})

/* Each number is drawn in a statement of its own: within one, compilers may choose the order. */
static void put_cars(const verge *road, double across, double least_gap, double most_gap) {
    for (double along = pick(road, 9, 9 + most_gap / 2); along < LENGTH;) {
        const double scale = pick(road, 0.92, 1.1), height = pick(road, 1.42, 1.62);
        const double aside = pick(road, -0.2, 0.2), yaw = pick(road, -0.05, 0.05) + (road->side > 0 ? M_PI : 0);
        PUT(road, CAR, "Car", 0, 1, {along, across + aside}, {4.1 * scale, 1.68 * sqrt(scale), height}, yaw);
        along += 4.6 + pick(road, least_gap, most_gap);
    }
}

static void put_pavement(const verge *road) {
    for (double along = pick(road, 7, 12); along < LENGTH;) {
        const double kind = pick(road, 0, 1), scale = pick(road, 0.93, 1.07), across = pick(road, -0.6, 1.2);
        if (kind < 0.45)
            PUT(road, PERSON, "Pedestrian", 1, 1, {along, PAVEMENT + across}, {0.8, 0.62, 1.75 * scale},
                pick(road, -M_PI, M_PI));
        else if (kind < 0.75)
            PUT(road, POLE, .center = {along, PAVEMENT - 1}, .size = {0.16, 0.16, 5 * scale});
        else
            PUT(road, TREE, .center = {along, PAVEMENT + 1}, .size = {3.6 * scale, 3.6 * scale, 6.5 * scale});
        along += pick(road, 3, 9);
    }
}

static void put_buildings(const verge *road) {
    for (double along = FRONTS + 2; along < LENGTH + 10;) {
        const double length = pick(road, 8, 20), set_back = pick(road, 0, 4), height = pick(road, 5, 14);
        PUT(road, BUILDING, .center = {along + length / 2, FRONTS + set_back + 5}, .size = {length, 10, height});
        along += length + pick(road, 0.5, 7);
    }
}

void sps_lay_out_street(sps_street *street, unsigned short *random) {
    verge road = {street, random};
    road.crossing = pick(&road, 2, 10);
    street->part_count = street->object_count = 0;
    for (int i = 0; i < 8; i++) {
        road.heading = M_PI_2 * (i % 4);
        road.side = i < 4 ? 1 : -1;
        put_cars(&road, LANE, 8, 60);
        put_cars(&road, PARKING, 1, 22);
        put_pavement(&road);
        put_buildings(&road);
    }
}
