#include "geometry/surface.h"

#include <stdlib.h>
#include <string.h>

static double area_of(const sps_mesh *mesh, int triangle, float *normal) {
    sps_triangle_normal(mesh, triangle, normal);
    return sps_normalize(normal);
}

static void random_point(const sps_mesh *mesh, int triangle, unsigned short *random, float *point) {
    const int32_t *corners = mesh->triangles[triangle];
    const float far = sqrtf((float)erand48(random)), across = (float)erand48(random);
    for (int axis = 0; axis < 3; axis++)
        point[axis] =
            (1 - far) * mesh->vertices[corners[0]][axis] +
            far * ((1 - across) * mesh->vertices[corners[1]][axis] + across * mesh->vertices[corners[2]][axis]);
}

/* The points stand at equal steps along the triangles' summed areas. */
sps_status sps_sample_surface(const sps_mesh *mesh, int count, sps_arena *arena, sps_surface *surface, sps_error *err) {
    unsigned short random[3] = {1, 2, 3};
    float normal[3];
    double total = 0, passed = 0;
    surface->count = 0;
    SPS_TRY(SPS_RESERVE(arena, surface->points, count, err));
    SPS_TRY(SPS_RESERVE(arena, surface->normals, count, err));
    for (int triangle = 0; triangle < mesh->triangle_count; triangle++)
        total += area_of(mesh, triangle, normal);
    for (int triangle = 0; triangle < mesh->triangle_count; triangle++) {
        passed += area_of(mesh, triangle, normal);
        for (; surface->count < count && (surface->count + 0.5) * total < passed * count; surface->count++) {
            random_point(mesh, triangle, random, surface->points[surface->count]);
            memcpy(surface->normals[surface->count], normal, sizeof normal);
        }
    }
    return SPS_OK;
}

void sps_vertex_normals(const sps_mesh *mesh, float (*normals)[3]) {
    memset(normals, 0, (size_t)mesh->vertex_count * sizeof *normals);
    for (int triangle = 0; triangle < mesh->triangle_count; triangle++) {
        float normal[3];
        sps_triangle_normal(mesh, triangle, normal);
        for (int i = 0; i < 9; i++)
            normals[mesh->triangles[triangle][i / 3]][i % 3] += normal[i % 3];
    }
    for (int vertex = 0; vertex < mesh->vertex_count; vertex++)
        sps_normalize(normals[vertex]);
}

sps_status sps_mesh_of_patches(const sps_surface *surface, const float *half_sides, sps_arena *arena, sps_mesh *mesh,
                               sps_error *err) {
    float(*vertices)[3] = NULL;
    int32_t(*triangles)[3] = NULL;
    SPS_TRY(SPS_RESERVE(arena, vertices, 4 * surface->count, err));
    SPS_TRY(SPS_RESERVE(arena, triangles, 2 * surface->count, err));
    *mesh =
        (sps_mesh){(const float(*)[3])vertices, (const int32_t(*)[3])triangles, 4 * surface->count, 2 * surface->count};
    for (int i = 0; i < surface->count; i++, triangles += 2) {
        float first[3], second[3];
        sps_tangents(surface->normals[i], first, second);
        for (int corner = 0; corner < 4; corner++, vertices++)
            for (int axis = 0; axis < 3; axis++)
                (*vertices)[axis] =
                    surface->points[i][axis] + half_sides[i] * ((corner & 1 ? first[axis] : -first[axis]) +
                                                                (corner & 2 ? second[axis] : -second[axis]));
        memcpy(triangles, (const int32_t[]){4 * i, 4 * i + 1, 4 * i + 3, 4 * i, 4 * i + 3, 4 * i + 2},
               2 * sizeof *triangles);
    }
    return SPS_OK;
}
