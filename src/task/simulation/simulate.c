/* Casts a spinning sensor's beams at a street. */
#include "sparsight/simulate.h"

#include <math.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/arith.h"
#include "task/simulation/street.h"

enum { COLUMNS = 2000 };

static const double LOWEST = -25 * M_PI / 180, HIGHEST = 3 * M_PI / 180, REACH = 100, NOISE = 0.03, ASPHALT = 0.2;

typedef struct {
    sps_simulation scan; /* first, so that the caller's pointer frees all */
    sps_street street;
    int hits[SPS_MAX_STREET_OBJECTS];
    float points[];
} simulation;

/* The parts that the vertical half plane at this azimuth may cut. */
static int list_parts(const sps_street *street, double azimuth, const sps_street_part **parts) {
    const double cosine = cos(azimuth), sine = sin(azimuth);
    int count = 0;
    for (const sps_street_part *part = street->parts; part < street->parts + street->part_count; part++) {
        const double *center = part->solid.center, reach = part->solid.radii[0] + part->solid.radii[1];
        if (fabs(center[1] * cosine - center[0] * sine) < reach && center[0] * cosine + center[1] * sine > -reach)
            parts[count++] = part;
    }
    return count;
}

static void cast(simulation *made, const sps_street_part *const *parts, int count, const double *direction,
                 double sensor_height, unsigned short *random) {
    double nearest = direction[2] < 0 ? -sensor_height / direction[2] : INFINITY;
    const sps_street_part *hit = NULL;
    for (int i = 0; i < count; i++) {
        const double distance = sps_solid_hit(&parts[i]->solid, direction);
        if (distance < nearest && erand48(random) >= parts[i]->material.clearness) {
            nearest = distance;
            hit = parts[i];
        }
    }
    if (nearest > REACH)
        return;
    nearest += NOISE * (erand48(random) - 0.5);
    nearest += hit ? hit->material.depth * erand48(random) : 0;
    float *point = made->points + 4 * made->scan.cloud.count++;
    for (int axis = 0; axis < 3; axis++)
        point[axis] = (float)(nearest * direction[axis]);
    point[3] = (float)((hit ? hit->material.reflectance : ASPHALT) * (0.7 + 0.6 * erand48(random)));
    if (hit && hit->object >= 0)
        made->hits[hit->object]++;
}

static void sweep(simulation *made, sps_simulation_options options, unsigned short *random) {
    for (int i = 0; i < made->street.part_count; i++)
        made->street.parts[i].solid.center[2] -= options.sensor_height;
    for (int column = 0; column < COLUMNS; column++) {
        const sps_street_part *parts[SPS_MAX_STREET_PARTS];
        const double azimuth = 2 * M_PI * (column + 0.5) / COLUMNS;
        const int count = list_parts(&made->street, azimuth, parts);
        for (int beam = 0; beam < options.beams; beam++) {
            const double up = LOWEST + (HIGHEST - LOWEST) * (beam + 0.5) / options.beams;
            cast(made, parts, count, (const double[]){cos(up) * cos(azimuth), cos(up) * sin(azimuth), sin(up)},
                 options.sensor_height, random);
        }
    }
}

sps_status sps_simulate(const sps_simulation_options *given, sps_simulation **scan, sps_error *err) {
    sps_simulation_options options = given ? *given : (sps_simulation_options){0};
    options.beams = options.beams ? options.beams : 64;
    options.sensor_height = options.sensor_height != 0 ? options.sensor_height : 1.75;
    *scan = NULL;
    if (options.beams < 1 || options.beams > SPS_MAX_BEAMS)
        return sps_invalid(err, "beams: got %d, expected 1 to %d", options.beams, SPS_MAX_BEAMS);
    if (!(options.sensor_height > 0 && options.sensor_height < REACH))
        return sps_invalid(err, "sensor_height: got %g, expected 0 to %g", options.sensor_height, REACH);
    simulation *made = calloc(1, sizeof *made + (size_t)options.beams * COLUMNS * 4 * sizeof(float));
    SPS_TRY(SPS_ALLOCATED(made, err));
    unsigned short random[3] = {1, (unsigned short)options.seed, (unsigned short)(options.seed >> 16)};
    sps_lay_out_street(&made->street, random);
    sweep(made, options, random);
    int seen = 0;
    for (int i = 0; i < made->street.object_count; i++) {
        made->street.objects[seen] = made->street.objects[i];
        made->street.objects[seen].center[2] -= options.sensor_height;
        made->hits[seen] = made->hits[i];
        seen += made->hits[i] > 0;
    }
    made->scan =
        (sps_simulation){sps_cloud_xyzi(made->points, made->scan.cloud.count), made->street.objects, made->hits, seen};
    *scan = &made->scan;
    return SPS_OK;
}

void sps_simulation_free(sps_simulation *scan) {
    free(scan);
}
