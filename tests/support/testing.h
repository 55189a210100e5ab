/* cmocka, seeded random numbers and a few assertions. */
#ifndef TESTS_TESTING_H
#define TESTS_TESTING_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/arith.h"
#include "kernels/dispatch.h"
#include "sparsight/sparsight.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE(name) cmocka_unit_test_teardown(name, release_all)

/* Calls under test report here. */
extern sps_error err;

#define assert_ok(call)                  \
    do {                                 \
        if ((call) != SPS_OK)            \
            fail_msg("%s", err.message); \
    } while (0)

#define assert_refused(call, text)                              \
    do {                                                        \
        assert_int_not_equal(call, SPS_OK);                     \
        if (!strstr(err.message, text))                         \
            fail_msg("\"%s\" lacks \"%s\"", err.message, text); \
    } while (0)

#define assert_near(got, want, tolerance)                               \
    do {                                                                \
        const double got_ = (got), want_ = (want);                      \
        if (!(fabs(got_ - want_) <= (tolerance)))                       \
            fail_msg("%s: got %.9g, expected %.9g", #got, got_, want_); \
    } while (0)

/* One instruction set for each set of float kernels that this processor can run, and then NULL. */
const sps_isa *float_isa(int index);

void seed(uint64_t value);
/* In [min, max]. */
int random_int(int min, int max);
double random_real(double min, double max);

/* Zeroed memory that lives until the test ends. */
void *scratch(int64_t count, size_t size);
float *random_floats(int64_t count, double min, double max);
/* Padded as kernels need it, with values in [-1, 1] for the share `density` of the channels. */
float *random_row(int channels, double density);
int release_all(void **state);

#endif
