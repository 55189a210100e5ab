/* Products in fewer bits: against their plain C twins, and against exact sums within what rounding allows. */
#include "support/testing.h"

enum { MAX_ROWS = 30 };

typedef struct {
    int rows, depth, columns;
    float *matrix, *factors, *bias, *before; /* [columns, depth], [depth], and two rows */
    float *in[MAX_ROWS];
    bool accumulate, relu;
} problem;

typedef enum { DENSE, SPARSE, NARROWED_FIRST } method;

static problem random_problem(int format, int rows, int depth, int columns, double density) {
    problem p = {rows, depth, columns, random_floats((int64_t)depth * columns, -1, 1), random_row(depth, 0)};
    p.bias = random_int(0, 1) ? random_row(columns, 1) : NULL;
    p.before = random_row(columns, 1);
    p.accumulate = random_int(0, 1);
    p.relu = random_int(0, 1);
    for (int k = 0; k < depth; k++)
        p.factors[k] = (float)random_real(0.5, 1);
    for (int r = 0; r < rows; r++) {
        const float size = powf(10, (float)random_int(-3, 3));
        p.in[r] = random_row(depth, density);
        for (int k = 0; k < depth; k++)
            p.in[r][k] = size * (format == SPS_IN_INT8 ? fabsf(p.in[r][k]) : p.in[r][k]);
    }
    return p;
}

/* Gives [rows, width]. */
static float *solve(const problem *p, const sps_narrow_kernels *kernels, method how) {
    const int width = sps_row_width(p->columns), narrow_width = sps_narrow_width(kernels->format, p->depth);
    float *floats = scratch(sps_packed_size(kernels->floats, p->depth, width), sizeof *floats);
    float *words = scratch(sps_narrow_size(kernels, p->depth, width), sizeof *words);
    float *result = scratch((int64_t)p->rows * width, sizeof *result), *out[MAX_ROWS];
    float *narrowed = scratch((int64_t)p->rows * narrow_width, sizeof *narrowed);
    const float *narrow_rows[MAX_ROWS];
    sps_pack(kernels->floats, floats, p->depth, 0, 0,
             &(sps_matrix){p->matrix, random_floats(p->columns, 1, 1), 1, p->depth, p->depth, p->columns});
    kernels->pack(&(sps_packed){floats, p->depth, width, p->factors}, words);
    for (ptrdiff_t r = 0; r < p->rows; r++) {
        out[r] = memcpy(result + r * width, p->before, (size_t)width * sizeof *result);
        narrow_rows[r] = narrowed + r * narrow_width;
    }
    sps_product product = {(const float *const *)p->in,
                           out,
                           p->rows,
                           .weights = {words, p->depth, width, p->factors},
                           p->bias,
                           p->accumulate,
                           p->relu};
    if (how == NARROWED_FIRST) {
        kernels->narrow(&product, narrowed);
        product.in = narrow_rows;
        product.weights.depth = sps_word_count(kernels->format, p->depth);
    }
    (how == DENSE ? kernels->multiply : how == SPARSE ? kernels->multiply_sparse : kernels->multiply_words)(&product);
    return result;
}

/* Roundings add up like a random walk, so the allowed error is a share of the two lengths' product. */
static void check_problem(const problem *p, const sps_narrow_kernels *kernels) {
    static const double SHARES[SPS_FORMATS] = {0, 8e-3, 6e-4, 1.2e-2};
    const int width = sps_row_width(p->columns);
    const float *dense = solve(p, kernels, DENSE), *sparse = solve(p, kernels, SPARSE),
                *first = solve(p, kernels, NARROWED_FIRST),
                *twin = solve(p, sps_isa_available(0)->narrow[kernels->format], DENSE);
    for (int i = 0; i < p->rows * width; i++) {
        const int r = i / width, c = i % width;
        double sum = p->accumulate ? p->before[c] : p->bias ? p->bias[c] : 0, row_squares = 0, column_squares = 0;
        for (int k = 0; k < p->depth && c < p->columns; k++) {
            const double value = p->in[r][k], weight = p->matrix[c * p->depth + k];
            sum += value * weight;
            row_squares += value * value;
            column_squares += weight * weight;
        }
        const double size = sqrt(row_squares * column_squares);
        assert_near(dense[i], p->relu ? fmax(sum, 0) : sum, SHARES[kernels->format] * size + 2e-6);
        assert_near(dense[i], twin[i], kernels->format == SPS_IN_INT8 ? 0 : 2e-5 * size + 2e-6);
        assert_near(sparse[i], dense[i], 0);
        assert_near(first[i], dense[i], 0);
    }
}

static void for_each_kernel(void (*check)(const sps_narrow_kernels *kernels)) {
    for (int format = SPS_IN_BF16; format < SPS_FORMATS; format++) {
        const sps_narrow_kernels *last = NULL;
        for (int i = 0; sps_isa_available(i); i++) {
            const sps_narrow_kernels *kernels = sps_isa_available(i)->narrow[format];
            if (kernels && kernels != last) {
                print_message("testing %s\n", kernels->name);
                seed(1);
                check(last = kernels);
            }
        }
    }
}

static void check_random(const sps_narrow_kernels *kernels) {
    const int depths[] = {1, 7, 16, 34, 65, 128, 150, 530}, columns[] = {1, 18, 48, 64, 130, 200};
    const double densities[] = {0, 0.02, 0.2, 1};
    for (int i = 0; i < 8 * 6 * 4; i++) {
        const problem p = random_problem(kernels->format, i % (i % 8 == 7 ? 5 : 15), depths[i % 8], columns[i / 8 % 6],
                                         densities[i / 48]);
        check_problem(&p, kernels);
    }
}

TEST(narrow_products_equal_their_twins_and_each_other) {
    for_each_kernel(check_random);
}

/* Equal values make the largest sums, and more rows of this depth than the kernels narrow at once. */
static void check_extremes(const sps_narrow_kernels *kernels) {
    problem p = random_problem(kernels->format, MAX_ROWS, SPS_MAX_DEPTH, 2, 0);
    p.relu = false;
    for (int k = 0; k < p.depth; k++) {
        p.factors[k] = p.matrix[k] = 1;
        p.matrix[p.depth + k] = -1;
        for (int r = 0; r < p.rows; r++)
            p.in[r][k] = ldexpf(1, r - 10);
    }
    check_problem(&p, kernels);
}

TEST(no_sum_saturates_or_overflows) {
    for_each_kernel(check_extremes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(narrow_products_equal_their_twins_and_each_other),
        CASE(no_sum_saturates_or_overflows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
