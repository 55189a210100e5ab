/* Points with normals on a mesh. */
#ifndef SPS_GEOMETRY_SURFACE_H
#define SPS_GEOMETRY_SURFACE_H

#include <stdint.h>

#include "base/arena.h"
#include "geometry/vector.h"

/* Its triangles have only finite vertices, within a sphere of radius 1 around the origin. */
typedef struct {
    const float (*vertices)[3];
    const int32_t (*triangles)[3];
    int vertex_count, triangle_count;
} sps_mesh;

typedef struct {
    float (*points)[3], (*normals)[3];
    int count;
} sps_surface;

/* What a scanner with `pixels` rays across sees from 14 sides. Normals face it, whatever the triangles' winding. */
sps_status sps_scan_surface(const sps_mesh *mesh, int pixels, int threads, sps_arena *arena, sps_surface *surface,
                            sps_error *err);
/* Seeded random points on all triangles, hidden ones too. There are none if the mesh has no area. */
sps_status sps_sample_surface(const sps_mesh *mesh, int count, sps_arena *arena, sps_surface *surface, sps_error *err);
/* Each vertex's unit normal, from its triangles by their area. */
void sps_vertex_normals(const sps_mesh *mesh, float (*normals)[3]);
/* A mesh of one square for each point, in the plane of its normal. */
sps_status sps_mesh_of_patches(const sps_surface *surface, const float *half_sides, sps_arena *arena, sps_mesh *mesh,
                               sps_error *err);

/* Twice as long as its area. */
static inline void sps_triangle_normal(const sps_mesh *mesh, int triangle, float *normal) {
    const int32_t *corners = mesh->triangles[triangle];
    float first[3], second[3];
    sps_subtract(mesh->vertices[corners[1]], mesh->vertices[corners[0]], first);
    sps_subtract(mesh->vertices[corners[2]], mesh->vertices[corners[0]], second);
    sps_cross(first, second, normal);
}

#endif
