#include "support/testing.h"

#define check(dims, pattern, ...) sps_check_shape(dims, "t", SPS_SHAPE(__VA_ARGS__), pattern, &err)

TEST(names_bind_on_first_use) {
    sps_dims dims = {0};
    assert_ok(check(&dims, "n, c, n", 5, 3, 5));
    assert_int_equal(sps_dim(&dims, "c"), 3);
    assert_true(sps_dim(&dims, "other") == SPS_UNKNOWN);
    assert_refused(check(&dims, "c", 4), "t: got [4], expected [c(3)]");
    assert_refused(check(NULL, "n, n", 1, 2), "expected [n(1), n(1)]");
    assert_refused(check(NULL, "a, b", 1), "t: got [1], expected [a(?), b(?)]");
    assert_ok(sps_check_shape(NULL, "scalar", (sps_shape){0}, "", &err));
}

TEST(a_failure_shows_the_values_and_binds_nothing) {
    sps_dims dims = SPS_DIMS({"features", 10});
    assert_int_equal(sps_check_shape(&dims, "weights", SPS_SHAPE(64, 9), "out, features", &err), SPS_INVALID);
    assert_string_equal(err.message, "weights: got [64, 9], expected [out(64), features(10)]");
    assert_true(sps_dim(&dims, "out") == SPS_UNKNOWN);
}

TEST(unknown_values_match_and_bind_nothing) {
    sps_dims dims = {0};
    assert_ok(check(&dims, "n, 7, ?", SPS_UNKNOWN, SPS_UNKNOWN, 9));
    assert_true(sps_dim(&dims, "n") == SPS_UNKNOWN);
    assert_ok(check(&dims, "5..., 3", 2, SPS_UNKNOWN, 3));
    assert_refused(check(&dims, "n, 3", SPS_UNKNOWN, 4), "got [?, 4]");
}

TEST(sums_and_differences_are_solved_for_one_unknown) {
    sps_dims dims = {0};
    assert_ok(check(&dims, "a + 1, 2 + b, c - a, 20 - d, 2 * a + (e - 1)", 4, 7, 6, 8, 10));
    const int64_t solved[] = {3, 5, 9, 12, 5};
    for (int i = 0; i < 5; i++)
        assert_int_equal(sps_dim(&dims, (char[]){(char)('a' + i), 0}), solved[i]);
    assert_refused(check(NULL, "n + 5", 3), "expected [n(?) + 5]");
    assert_refused(check(NULL, "a + b", 3), "too many unknowns");
}

TEST(products_and_quotients_need_known_values) {
    sps_dims dims = SPS_DIMS({"a", 6}, {"zero", 0}, {"huge", INT64_MAX});
    assert_ok(check(&dims, "a * 7, a / 4, (a + 2) / 2 * 3, 1 + a * 2", 42, 1, 12, 13));
    assert_refused(check(&dims, "a * 7", 41), "expected [a(6) * 7]");
    assert_refused(check(&dims, "n * 2", 4), "too many unknowns");
    assert_refused(check(&dims, "a / zero", 4), "no value");
    assert_refused(check(&dims, "huge * 2", 4), "no value");
}

TEST(alternatives_are_tried_in_order) {
    sps_dims dims = {0};
    assert_ok(check(&dims, "3|4, 1|n, 1|n|9", 4, 1, 8));
    assert_int_equal(sps_dim(&dims, "n"), 8);
    assert_refused(check(&dims, "1|n + 1", 8), "expected [1|n(8) + 1]");
}

TEST(surplus_axes_are_folded_or_ignored) {
    assert_ok(check(NULL, "24..., 5", 2, 3, 4, 5));
    assert_ok(check(NULL, "2, 60...", 2, 3, 4, 5));
    assert_ok(check(NULL, "120...", 2, 3, 4, 5));
    assert_ok(check(NULL, "..., 4, 5", 2, 3, 4, 5));
    assert_ok(check(NULL, "2, 3, ...", 2, 3, 4, 5));
    assert_ok(check(NULL, "2, 3, ...", 2, 3));
    assert_refused(check(NULL, "..., 2", 2, 3), "expected [..., 2]");
    assert_refused(check(NULL, "2, 3...", 2), "got [2]");
    assert_refused(check(NULL, "2, 3", 2, 3, 1), "got [2, 3, 1]");
}

TEST(malformed_patterns_are_refused) {
    const char *const patterns[] = {"a,",
                                    "a b",
                                    "(a",
                                    "a +",
                                    "a, ..., b",
                                    "..., a...",
                                    "1,2,3,4,5,6,7",
                                    "a_name_of_more_than_23_letters",
                                    "((((((((((((((((((a))))))))))))))))))"};
    for (int i = 0; i < SPS_COUNT(patterns); i++)
        assert_refused(check(NULL, patterns[i], 1), "malformed");
}

TEST(patterns_make_shapes) {
    sps_shape shape;
    assert_ok(sps_make_shape(&SPS_DIMS({"n", 4}), "n + 1, m, 2 * n", &shape, &err));
    assert_int_equal(shape.rank, 3);
    assert_memory_equal(shape.dims, ((int64_t[]){5, SPS_UNKNOWN, 8}), sizeof(int64_t[3]));
    assert_refused(sps_make_shape(NULL, "1 - 2", &shape, &err), "negative");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(names_bind_on_first_use),
        CASE(a_failure_shows_the_values_and_binds_nothing),
        CASE(unknown_values_match_and_bind_nothing),
        CASE(sums_and_differences_are_solved_for_one_unknown),
        CASE(products_and_quotients_need_known_values),
        CASE(alternatives_are_tried_in_order),
        CASE(surplus_axes_are_folded_or_ignored),
        CASE(malformed_patterns_are_refused),
        CASE(patterns_make_shapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
