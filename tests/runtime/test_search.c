/* Nearest neighbours, normals, spheres and mesh scans, against brute force and known shapes. */
#include "geometry/sphere.h"
#include "geometry/surface.h"
#include "support/testing.h"

static float squared_between(const float *a, const float *b) {
    return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) + (a[2] - b[2]) * (a[2] - b[2]);
}

/* The point that follows (squared, index) in the order of the results, or -1. */
static int next_nearest(const float *points, int count, const float *query, float squared, int index) {
    int best = -1;
    for (int i = 0; i < count; i++) {
        const float own = squared_between(points + 3L * i, query);
        if ((own > squared || (own == squared && i > index)) &&
            (best < 0 || own < squared_between(points + 3L * best, query)))
            best = i;
    }
    return best;
}

TEST(nearest_neighbours_are_exact_also_among_equal_points) {
    enum { QUERIES = 30, K = 9 };
    static const int COUNTS[] = {0, 1, 5, 24, 25, 49, 777, 5000};
    for (int c = 0; c < 2 * SPS_COUNT(COUNTS); c++) {
        const int count = COUNTS[c / 2];
        float *points = random_floats(3L * count, -2, 2), *queries = random_floats(3L * QUERIES, -3, 3),
              squared[QUERIES * K];
        int32_t indices[QUERIES * K];
        sps_point_index *index = NULL;
        for (int i = 0; c % 2 && i < 3 * count; i++)
            points[i] = roundf(points[i]);
        assert_ok(sps_point_index_create(points, count, 2, &index, &err));
        assert_ok(sps_knn_search(index, queries, QUERIES, K, 2, indices, squared, &err));
        for (int i = 0; i < QUERIES * K; i++) {
            const float *query = queries + 3L * (i / K);
            assert_int_equal(indices[i], next_nearest(points, count, query, i % K ? squared[i - 1] : -1,
                                                      i % K ? indices[i - 1] : -1));
            assert_true(squared[i] == (indices[i] < 0 ? INFINITY : squared_between(points + 3L * indices[i], query)));
        }
        sps_point_index_free(index);
    }
    assert_refused(sps_point_index_create((float[]){0, NAN, 0}, 1, 1, &(sps_point_index *){NULL}, &err), "point 0");
}

TEST(normals_stand_on_a_sphere_a_line_and_a_point) {
    enum { COUNT = 3000 };
    float *points = random_floats(3L * COUNT, -1, 1), *normals = scratch(3L * COUNT, sizeof *normals);
    for (int shape = 0; shape < 3; shape++) {
        sps_point_index *index = NULL;
        for (float *point = points; point < points + 3L * COUNT; point += 3) {
            if (shape == 0)
                sps_normalize(point);
            else
                point[1] = point[2] = point[0] *= (float)(2 - shape);
        }
        assert_ok(sps_point_index_create(points, COUNT, 0, &index, &err));
        assert_ok(sps_estimate_normals(index, 12, 0, normals, NULL, &err));
        for (ptrdiff_t i = 0; i < 3L * COUNT; i += 3) {
            assert_near(sps_dot(normals + i, normals + i), 1, 1e-5);
            assert_near(fabsf(sps_dot(normals + i, points + i)), shape == 0, 0.03);
        }
        sps_point_index_free(index);
    }
}

/* A sphere is the smallest if no nearby centre has a nearer farthest point. */
TEST(the_enclosing_sphere_is_the_smallest) {
    for (int trial = 0; trial < 60; trial++) {
        const int count = random_int(1, 40);
        double *points = scratch(3L * count, sizeof *points);
        for (int i = 0; i < 3 * count; i++)
            points[i] = 1e6 + (trial % 3 == 0                 ? random_int(0, 1)
                               : trial % 3 == 1 && i % 3 == 2 ? 0
                                                              : random_real(-1, 1));
        const sps_sphere sphere = sps_enclosing_sphere(points, count);
        for (int probe = 0; probe < 200; probe++) {
            double center[3], reach = 0;
            for (int axis = 0; axis < 3; axis++)
                center[axis] = sphere.center[axis] + (probe ? random_real(-0.01, 0.01) : 0);
            for (const double *p = points; p < points + 3L * count; p += 3)
                reach = fmax(reach, hypot(hypot(p[0] - center[0], p[1] - center[1]), p[2] - center[2]));
            assert_true(reach >= sphere.radius - 1e-8 && (probe || reach <= sphere.radius + 1e-8));
        }
    }
}

TEST(a_scan_sees_the_outside_of_nested_octahedra_whatever_their_winding) {
    float vertices[12][3] = {{0}};
    int32_t triangles[16][3];
    for (int i = 0; i < 12; i++)
        vertices[i][i % 3] = (i % 6 < 3 ? 1.0F : -1.0F) * (i < 6 ? 0.9F : 0.5F);
    for (int i = 0; i < 48; i++)
        triangles[i / 3][i % 3] = i / 24 * 6 + i % 3 + 3 * (i / 3 >> i % 3 & 1);
    const sps_mesh mesh = {(const float(*)[3])vertices, (const int32_t(*)[3])triangles, 12, 16};
    sps_arena arena = {0};
    sps_surface seen, sampled;
    assert_ok(sps_scan_surface(&mesh, 64, 2, &arena, &seen, &err));
    assert_ok(sps_sample_surface(&mesh, 1060, &arena, &sampled, &err));
    assert_in_range(seen.count, 14 * 1400, 14 * 1700); /* its shadow covers 1.4 to 1.62 of the view's 4 */
    for (int i = 0; i < seen.count; i++)
        assert_near(sps_dot(seen.points[i], seen.normals[i]), 0.9 / sqrt(3), 1e-4);
    int inner = 0;
    for (int i = 0; i < sampled.count; i++)
        inner += fabsf(sps_dot(sampled.points[i], sampled.normals[i])) < 0.3F;
    assert_int_equal(inner, 250);
    sps_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(nearest_neighbours_are_exact_also_among_equal_points),
        CASE(normals_stand_on_a_sphere_a_line_and_a_point),
        CASE(the_enclosing_sphere_is_the_smallest),
        CASE(a_scan_sees_the_outside_of_nested_octahedra_whatever_their_winding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
