#include "geometry/boxes.h"
#include "geometry/pillars.h"
#include "geometry/stencil.h"
#include "geometry/transform.h"
#include "support/testing.h"

static sps_sites random_sites(int height, int width, double density, sps_arena *arena) {
    sps_sites sites;
    assert_ok(sps_sites_create(&sites, height, width, arena, &err));
    for (int cell = 0; cell < height * width; cell++)
        if (random_real(0, 1) < density)
            sps_sites_add(&sites, cell / width, cell % width);
    sps_sites_number(&sites);
    return sites;
}

TEST(sites_are_numbered_listed_and_covered) {
    sps_arena arena = {0};
    for (int round = 0; round < 40; round++) {
        seed((uint64_t)round);
        const int width = round % 2 ? 128 : random_int(1, 200);
        const sps_sites sites = random_sites(random_int(1, 20), width, round % 5 ? 0.05 : 1, &arena);
        sps_cell corners[4 * 34], listed;
        const int tiles = sps_sites_cover(&sites, 6, corners);
        int count = 0;
        for (int cell = 0; cell < sites.height * width; cell++) {
            const int y = cell / width, x = cell % width;
            assert_int_equal(sps_sites_rank(&sites, y, x), count);
            if (!sps_sites_has(&sites, y, x))
                continue;
            sps_sites_list(&sites, count++, 1, &listed);
            assert_int_equal(listed.y * width + listed.x, cell);
            int covers = 0;
            for (int t = 0; t < tiles; t++)
                covers += y >= corners[t].y && y < corners[t].y + 6 && x >= corners[t].x && x < corners[t].x + 6;
            assert_int_equal(covers, 1);
        }
        assert_int_equal(sites.count, count);
    }
    sps_arena_free(&arena);
}

TEST(reach_is_exactly_the_cells_that_read_a_site) {
    sps_arena arena = {0};
    for (int round = 0; round < 100; round++) {
        seed((uint64_t)round);
        sps_stencil s = {.kernel = random_int(1, 5), .stride = random_int(1, 3), .upsample = random_int(1, 3)};
        s.pad = random_int(0, s.kernel - 1);
        const sps_sites in = random_sites(random_int(5, 9), random_int(5, 140), round % 4 ? 0.03 : 0.9, &arena);
        sps_sites out = random_sites(sps_stencil_extent(s, in.height), sps_stencil_extent(s, in.width), 0, &arena);
        sps_stencil_reach(s, &in, &out);
        sps_sites_number(&out);
        int count = 0;
        for (int cell = 0; cell < out.height * out.width; cell++) {
            bool reads = false;
            for (int tap = 0; tap < s.kernel * s.kernel; tap++) {
                const int y = cell / out.width / s.upsample * s.stride - s.pad + tap / s.kernel;
                const int x = cell % out.width / s.upsample * s.stride - s.pad + tap % s.kernel;
                reads |= y >= 0 && y < in.height && x >= 0 && x < in.width && sps_sites_has(&in, y, x);
            }
            assert_int_equal(sps_sites_has(&out, cell / out.width, cell % out.width), reads);
            count += reads;
        }
        assert_int_equal(out.count, count);
    }
    sps_arena_free(&arena);
}

typedef struct {
    sps_pillar_builder builder;
    int starts[8];
    float points[8 * 32][4];
    sps_cell cells[8];
} pillars;

/* KITTI's grid. Each point's intensity is its position in the input. */
static pillars sort_points(float (*xyz)[3], int count, int max_pillars) {
    const sps_pillar_grid grid = {
        {0, -39.68F, -3}, {0.16F, 0.16F, 4}, {-99, -99, -99}, {69.12F, 39.68F, 99}, 496, 432, 4, 32, max_pillars, 1};
    sps_arena arena = {0};
    sps_sites sites = random_sites(grid.height, grid.width, 0, &arena);
    sps_point_batch batch = {.count = count};
    for (int i = 0; i < count; i++)
        for (int f = 0; f < 4; f++)
            batch.features[f][i] = f < 3 ? xyz[i][f] : (float)i;
    pillars sorted = {sps_pillars_begin(&grid, &sites, scratch(1, sps_pillars_scratch_size(&grid)))};
    sps_pillars_add(&sorted.builder, &batch);
    sps_pillars_finish(&sorted.builder, sorted.starts, (float *)sorted.points);
    sps_sites_list(&sites, 0, sites.count, sorted.cells);
    sps_arena_free(&arena);
    return sorted;
}

TEST(floats_next_to_every_bound_stay_within_the_grid) {
    const float min[] = {0, -39.68F, -3}, max[] = {69.12F, 39.68F, 1}, size[] = {0.16F, 0.16F, 4};
    const float extents[] = {432, 496, 1};
    for (int bound = 0; bound < 6; bound++) {
        const int axis = bound % 3;
        float value = bound < 3 ? min[axis] : max[axis];
        for (int step = 0; step < 4; step++)
            value = nextafterf(value, -INFINITY);
        for (int step = 0; step < 9; step++, value = nextafterf(value, INFINITY)) {
            float point[1][3] = {{10, 10, 0}};
            point[0][axis] = value;
            const float index = floorf((value - min[axis]) / size[axis]);
            const bool inside = index >= 0 && index < extents[axis] && (axis == 2 || value <= max[axis]);
            const pillars sorted = sort_points(point, 1, 4);
            assert_int_equal(sorted.builder.out_of_range, !inside);
            if (inside && axis < 2)
                assert_int_equal(axis ? sorted.cells[0].y : sorted.cells[0].x, (int)index);
        }
    }
    assert_int_equal(
        sort_points((float[][3]){{10, 39.6799965F, 0}, {1e30F, 0, 0}, {1, -INFINITY, 0}}, 3, 4).builder.out_of_range,
        3);
}

TEST(the_first_points_and_pillars_win) {
    float points[204][3] = {{30, 0, 0}, {20, 0, 0}, {10, 0, 0}, {30, 0, 0}};
    for (int i = 4; i < 204; i++)
        points[i][0] = 20;
    const pillars sorted = sort_points(points, 204, 2);
    assert_memory_equal(sorted.starts, ((int[]){0, 32, 34}), sizeof(int[3]));
    assert_int_equal(sorted.builder.over_capacity, 170);
    for (int row = 0; row < 34; row++)
        assert_near(sorted.points[row][3], row == 0 ? 1 : row < 32 ? row + 3 : row == 32 ? 0 : 3, 0);
}

TEST(grid_sizes_are_rounded) {
    int extents[3];
    assert_ok(sps_grid_extents((double[]){-74.88, 0, -2, 74.88, 32, 4}, (double[]){0.32, 0.32, 6}, 1, extents, &err));
    assert_int_equal(extents[0], 468);
    assert_refused(sps_grid_extents((double[]){0, 0, -2, 1, 1, 4}, (double[]){1, 1, 2}, 1, extents, &err),
                   "z from -2 to 4 into 3 cells");
}

static bool contains(const double *box, double x, double y) {
    const double dx = x - box[0], dy = y - box[1];
    return fabs(dx * box[4] + dy * box[5]) < box[2] / 2 && fabs(dy * box[4] - dx * box[5]) < box[3] / 2;
}

TEST(overlaps_equal_counted_samples_at_every_yaw) {
    enum { SAMPLES = 200 };
    seed(3);
    for (int degrees = 0; degrees <= 360; degrees += 5) {
        const double yaws[] = {degrees * M_PI / 180, degrees % 2 ? random_real(-7, 7) : 0};
        const double a[] = {0, 0, 3.9, 1.6, cos(yaws[0]), sin(yaws[0])};
        const double b[] = {random_real(-2, 2),  random_real(-2, 2), random_real(0.5, 5),
                            random_real(0.5, 2), cos(yaws[1]),       sin(yaws[1])};
        int inside = 0;
        for (int i = 0; i < SAMPLES; i++) {
            for (int j = 0; j < SAMPLES; j++) {
                const double x = (i + random_real(0, 1)) * 4.4 / SAMPLES - 2.2,
                             y = (j + random_real(0, 1)) * 4.4 / SAMPLES - 2.2;
                inside += contains(a, x, y) && contains(b, x, y);
            }
        }
        const double shared = inside * pow(4.4 / SAMPLES, 2);
        const sps_footprint first = sps_footprint_of(a[0], a[1], a[2], a[3], yaws[0]),
                            second = sps_footprint_of(b[0], b[1], b[2], b[3], yaws[1]);
        assert_near(sps_footprint_overlap(&first, &second), shared, 0.015);
        assert_near(sps_footprint_iou(&second, &first), shared / (a[2] * a[3] + b[2] * b[3] - shared), 0.004);
        assert_near(sps_footprint_iou(&first, &first), 1, 1e-12);
    }
}

TEST(angles_wrap_into_the_half_open_circle) {
    assert_near(sps_wrap_angle(-M_PI), M_PI, 0);
    assert_near(sps_wrap_angle(M_PI), M_PI, 0);
    assert_near(sps_wrap_angle(7), 7 - 2 * M_PI, 1e-15);
}

TEST(poses_turn_about_fixed_axes_and_give_their_angles_back) {
    double point[3] = {0, 1, 0}, roll, pitch, yaw;
    sps_transform pose = sps_transform_from_pose(10, 20, 30, M_PI / 2, M_PI / 2, M_PI); /* y to z, z to x, x to -x */
    sps_transform_point(&pose, point, point);
    assert_near(fabs(point[0] - 9) + fabs(point[1] - 20) + fabs(point[2] - 30), 0, 1e-12);
    pose = sps_transform_from_pose(1, 2, 3, 2.5, -0.4, -3);
    sps_transform_angles(&pose, &roll, &pitch, &yaw);
    assert_near(fabs(roll - 2.5) + fabs(pitch + 0.4) + fabs(yaw + 3), 0, 1e-12);
    assert_ok(sps_transform_check_rigid(&pose, &err));
    assert_refused(sps_transform_check_rigid(&(sps_transform){{{1}, {0, -1}, {0, 0, 1}}}, &err), "mirrors");
    assert_refused(sps_transform_check_rigid(&(sps_transform){{{1, 0.1}, {0, 1}, {0, 0, 1}}}, &err), "shears");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(sites_are_numbered_listed_and_covered),
        CASE(reach_is_exactly_the_cells_that_read_a_site),
        CASE(floats_next_to_every_bound_stay_within_the_grid),
        CASE(the_first_points_and_pillars_win),
        CASE(grid_sizes_are_rounded),
        CASE(overlaps_equal_counted_samples_at_every_yaw),
        CASE(angles_wrap_into_the_half_open_circle),
        CASE(poses_turn_about_fixed_axes_and_give_their_angles_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
