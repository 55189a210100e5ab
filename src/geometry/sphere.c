/* At most four points rest on the sphere. The farthest point joins them until none is outside. */
#include "geometry/sphere.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

enum { MOST_SUPPORTS = 4, MOST_ROUNDS = 200 };

static double dot(const double *a, const double *b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static double squared_distance(const double *a, const double *b) {
    const double step[3] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
    return dot(step, step);
}

/* The nearest centre that is equally far from all the points. Each moves it at right angles to the earlier ones. */
static bool circumcenter(const double *const *points, int count, double *center) {
    double axes[MOST_SUPPORTS][3];
    memcpy(center, points[0], 3 * sizeof *center);
    for (int i = 1; i < count; i++) {
        double *axis = axes[i];
        for (int c = 0; c < 3; c++)
            axis[c] = points[i][c] - points[0][c];
        const double length = dot(axis, axis);
        for (int j = 1; j < i; j++) {
            const double share = dot(axis, axes[j]) / dot(axes[j], axes[j]);
            for (int c = 0; c < 3; c++)
                axis[c] -= share * axes[j][c];
        }
        if (!(dot(axis, axis) > 1e-20 * length))
            return false;
        const double step =
            (squared_distance(points[i], center) - squared_distance(points[0], center)) / (2 * dot(axis, axis));
        for (int c = 0; c < 3; c++)
            center[c] += step * axis[c];
    }
    return true;
}

/* Tries the newcomer with each subset of the supports, and keeps the smallest sphere that holds them all. */
static double take_in(const double **supports, int *count, const double *newcomer, double *center) {
    const double *old[MOST_SUPPORTS];
    const int old_count = *count;
    double best = INFINITY;
    memcpy(old, supports, sizeof old);
    for (int subset = 1; subset < 1 << old_count && subset < (1 << MOST_SUPPORTS) - 1; subset++) {
        const double *chosen[MOST_SUPPORTS] = {newcomer};
        int used = 1;
        double middle[3];
        for (int i = 0; i < old_count; i++)
            if (subset >> i & 1)
                chosen[used++] = old[i];
        if (!circumcenter(chosen, used, middle))
            continue;
        double squared = squared_distance(newcomer, middle);
        for (int i = 0; i < old_count; i++)
            squared = fmax(squared, squared_distance(old[i], middle));
        if (squared < best) {
            best = squared;
            *count = used;
            memcpy(supports, chosen, sizeof chosen);
            memcpy(center, middle, sizeof middle);
        }
    }
    return best;
}

sps_sphere sps_enclosing_sphere(const double *points, int count) {
    const double *supports[MOST_SUPPORTS] = {points};
    int support_count = 1;
    sps_sphere sphere = {{points[0], points[1], points[2]}};
    double held = 0;
    for (int round = 0;; round++) {
        const double *farthest = points;
        double reach = 0;
        for (const double *point = points; point < points + 3 * (ptrdiff_t)count; point += 3) {
            const double squared = squared_distance(point, sphere.center);
            if (squared > reach) {
                reach = squared;
                farthest = point;
            }
        }
        sphere.radius = sqrt(reach);
        if (reach <= held * (1 + 1e-9) || round == MOST_ROUNDS)
            return sphere;
        held = take_in(supports, &support_count, farthest, sphere.center);
    }
}
