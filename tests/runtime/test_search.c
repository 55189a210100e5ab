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

static sps_ragged points_of(float *xyz, int count) {
    return (sps_ragged){sps_tensor_view(xyz, SPS_F32, SPS_SHAPE(count, 3))};
}

static void check_nearest(const sps_point_index *index, const float *points, int count) {
    enum { QUERIES = 30, K = 9 };
    float *queries = random_floats(3L * QUERIES, -3, 3);
    const sps_ragged given = points_of(queries, QUERIES);
    sps_arrays found;
    assert_ok(sps_knn_search(index, &given, K, NULL, &found, &err));
    const int32_t *indices = found.tensors[0].data;
    const float *squared = found.tensors[1].data;
    for (int i = 0; i < QUERIES * K; i++) {
        const float *query = queries + 3L * (i / K);
        assert_int_equal(indices[i],
                         next_nearest(points, count, query, i % K ? squared[i - 1] : -1, i % K ? indices[i - 1] : -1));
        assert_true(squared[i] == (indices[i] < 0 ? INFINITY : squared_between(points + 3L * indices[i], query)));
    }
    sps_arrays_free(&found);
}

static void check_farthest(const sps_point_index *index, const float *points, int count) {
    int32_t picks = count > 0 ? 20 : 0;
    const sps_tensor counts = sps_tensor_view(&picks, SPS_I32, SPS_SHAPE(1));
    float *gaps = scratch(count, sizeof *gaps);
    sps_arrays found;
    assert_ok(sps_farthest_points(index, &counts, 1, &found, &err));
    for (int i = 0, next = 0; i < picks; i++) {
        const float *picked = points + 3L * next;
        assert_int_equal(((const int32_t *)found.tensors[0].data)[i], next);
        for (int other = next = 0; other < count; other++) {
            gaps[other] = fminf(i ? gaps[other] : INFINITY, squared_between(points + 3L * other, picked));
            next = gaps[other] > gaps[next] ? other : next;
        }
    }
    sps_arrays_free(&found);
}

TEST(searches_are_exact_also_among_equal_points) {
    static const int COUNTS[] = {0, 1, 5, 32, 33, 513, 9000};
    for (int isa = 0; float_isa(isa); isa++) {
        setenv("SPARSIGHT_ISA", float_isa(isa)->name, 1);
        for (int c = 0; c < 2 * SPS_COUNT(COUNTS); c++) {
            const int count = COUNTS[c / 2];
            float *points = random_floats(3L * count, -2, 2);
            const sps_ragged given = points_of(points, count);
            sps_point_index *index = NULL;
            for (int i = 0; c % 2 && i < 3 * count; i++)
                points[i] = roundf(points[i]);
            assert_ok(sps_point_index_create(&given, 2, &index, &err));
            check_nearest(index, points, count);
            check_farthest(index, points, count);
            sps_point_index_free(index);
        }
    }
    const sps_ragged broken = points_of((float[]){0, NAN, 0}, 1);
    assert_refused(sps_point_index_create(&broken, 1, &(sps_point_index *){NULL}, &err), "row 0 is not finite");
}

TEST(normals_stand_on_a_sphere_a_line_and_a_point) {
    enum { COUNT = 3000 };
    float *points = random_floats(3L * COUNT, -1, 1);
    const sps_ragged given = points_of(points, COUNT);
    for (int shape = 0; shape < 3; shape++) {
        sps_point_index *index = NULL;
        sps_arrays found;
        for (float *point = points; point < points + 3L * COUNT; point += 3) {
            if (shape == 0)
                sps_normalize(point);
            else
                point[1] = point[2] = point[0] *= (float)(2 - shape);
        }
        assert_ok(sps_point_index_create(&given, 0, &index, &err));
        assert_ok(sps_estimate_normals(index, 12, 0, &found, &err));
        const float *normals = found.tensors[0].data;
        for (ptrdiff_t i = 0; i < 3L * COUNT; i += 3) {
            assert_near(sps_dot(normals + i, normals + i), 1, 1e-5);
            assert_near(fabsf(sps_dot(normals + i, points + i)), shape == 0, 0.03);
        }
        sps_arrays_free(&found);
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
        CASE(searches_are_exact_also_among_equal_points),
        CASE(normals_stand_on_a_sphere_a_line_and_a_point),
        CASE(the_enclosing_sphere_is_the_smallest),
        CASE(a_scan_sees_the_outside_of_nested_octahedra_whatever_their_winding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
