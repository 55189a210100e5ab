/* A virtual scanner with parallel rays, along the axes and the diagonals of a cube. One pass over the triangles keeps
 * the nearest and the farthest hit of each ray, and so serves two opposite sides. */
#include "base/arith.h"
#include "base/parallel.h"
#include "geometry/surface.h"

enum { VIEWS = 7 };

typedef struct {
    float depth[2]; /* the lowest and the highest */
    int32_t triangle[2];
} ray;

typedef struct {
    float axes[3][3]; /* across, down and along the rays */
    ray *rays;
    int hits, first_point;
} view;

typedef struct {
    const sps_mesh *mesh;
    int pixels;
    view views[VIEWS];
    const sps_surface *surface;
} scan_job;

/* The first pixel whose centre is not below a place. Those stand at whole numbers. */
static int pixel_from(float place, int pixels) {
    const float within = SPS_MIN(SPS_MAX(place, 0), (float)pixels);
    return (int)within + ((float)(int)within < within);
}

static void draw_row(ray *row, int pixels, const float *from, const float *to, int triangle) {
    const float slope = (to[1] - from[1]) / (to[0] - from[0]);
    for (int x = pixel_from(from[0], pixels), end = pixel_from(to[0], pixels); x < end; x++) {
        const float depth = from[1] + ((float)x - from[0]) * slope;
        for (int side = 0; side < 2; side++) {
            if (side ? depth > row[x].depth[side] : depth < row[x].depth[side]) {
                row[x].depth[side] = depth;
                row[x].triangle[side] = triangle;
            }
        }
    }
}

/* Where an edge meets a row: across, and in depth. Triangles that share it get the same, and so leave no gap. */
static void meet_row(const float *upper, const float *lower, int y, float *place) {
    const float share = ((float)y - upper[1]) / (lower[1] - upper[1]);
    place[0] = upper[0] + share * (lower[0] - upper[0]);
    place[1] = upper[2] + share * (lower[2] - upper[2]);
}

static void draw_triangle(const scan_job *job, const view *seen, int triangle) {
    const float half = (float)job->pixels / 2;
    float corners[3][3];
    const float *sorted[3] = {corners[0], corners[1], corners[2]};
    for (int i = 0; i < 3; i++) {
        const float *vertex = job->mesh->vertices[job->mesh->triangles[triangle][i]];
        for (int axis = 0; axis < 3; axis++)
            corners[i][axis] = (sps_dot(vertex, seen->axes[axis]) + 1) * half - 0.5F;
    }
    for (int i = 0; i < 3; i++) {
        const float *first = sorted[i % 2], *second = sorted[i % 2 + 1];
        sorted[i % 2] = second[1] < first[1] ? second : first;
        sorted[i % 2 + 1] = second[1] < first[1] ? first : second;
    }
    for (int y = pixel_from(sorted[0][1], job->pixels), end = pixel_from(sorted[2][1], job->pixels); y < end; y++) {
        const int part = (float)y >= sorted[1][1];
        float ends[2][2];
        meet_row(sorted[0], sorted[2], y, ends[0]);
        meet_row(sorted[part], sorted[part + 1], y, ends[1]);
        const int left = ends[1][0] < ends[0][0];
        draw_row(seen->rays + (ptrdiff_t)y * job->pixels, job->pixels, ends[left], ends[!left], triangle);
    }
}

static void cast_rays(void *context, int64_t index, int worker) {
    (void)worker;
    scan_job *job = context;
    view *seen = &job->views[index];
    const int rays = job->pixels * job->pixels;
    for (int axis = 0; axis < 3; axis++)
        seen->axes[2][axis] = index < 3 ? (float)(axis == index) : axis == index - 3 ? -1 : 1;
    sps_normalize(seen->axes[2]);
    sps_tangents(seen->axes[2], seen->axes[0], seen->axes[1]);
    for (int i = 0; i < rays; i++)
        seen->rays[i] = (ray){{INFINITY, -INFINITY}, {-1, -1}};
    for (int triangle = 0; triangle < job->mesh->triangle_count; triangle++)
        draw_triangle(job, seen, triangle);
    int hits = 0;
    for (int i = 0; i < rays; i++)
        hits += (seen->rays[i].triangle[0] >= 0) + (seen->rays[i].triangle[1] >= 0);
    seen->hits = hits;
}

static void collect_hits(void *context, int64_t index, int worker) {
    (void)worker;
    const scan_job *job = context;
    const view *seen = &job->views[index];
    const float pixel = 2 / (float)job->pixels;
    for (int side = 0, next = seen->first_point; side < 2; side++) {
        float normal[3] = {0};
        for (int i = 0, triangle = -1; i < job->pixels * job->pixels; i++) {
            if (seen->rays[i].triangle[side] < 0)
                continue;
            if (seen->rays[i].triangle[side] != triangle) {
                triangle = seen->rays[i].triangle[side];
                sps_triangle_normal(job->mesh, triangle, normal);
                sps_normalize(normal);
            }
            const float sign = (sps_dot(normal, seen->axes[2]) > 0) == side ? 1 : -1;
            const int x = i % job->pixels, y = i / job->pixels;
            const float place[3] = {((float)x + 0.5F) * pixel - 1, ((float)y + 0.5F) * pixel - 1,
                                    (seen->rays[i].depth[side] + 0.5F) * pixel - 1};
            for (int axis = 0; axis < 3; axis++) {
                job->surface->points[next][axis] =
                    place[0] * seen->axes[0][axis] + place[1] * seen->axes[1][axis] + place[2] * seen->axes[2][axis];
                job->surface->normals[next][axis] = sign * normal[axis];
            }
            next++;
        }
    }
}

sps_status sps_scan_surface(const sps_mesh *mesh, int pixels, int threads, sps_arena *arena, sps_surface *surface,
                            sps_error *err) {
    scan_job job = {mesh, pixels, .surface = surface};
    for (int i = 0; i < VIEWS; i++)
        SPS_TRY(SPS_RESERVE(arena, job.views[i].rays, pixels * pixels, err));
    sps_parallel_for(threads, VIEWS, cast_rays, &job);
    surface->count = 0;
    for (int i = 0; i < VIEWS; surface->count += job.views[i++].hits)
        job.views[i].first_point = surface->count;
    SPS_TRY(SPS_RESERVE(arena, surface->points, surface->count, err));
    SPS_TRY(SPS_RESERVE(arena, surface->normals, surface->count, err));
    sps_parallel_for(threads, VIEWS, collect_hits, &job);
    return SPS_OK;
}
