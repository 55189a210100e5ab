/* Each instruction set's kernels against plain C twins. */
#include "support/testing.h"

#define EACH_ISA(kernels) for (int isa = 0; float_isa(isa) && ((kernels) = float_isa(isa)->floats); isa++)

enum { MAX_ROWS = 20, IN = SPS_TILE_IN, OUT = SPS_TILE_OUT };

static void check_product(const sps_kernels *kernels, int rows, int depth, int columns, double density) {
    const int width = sps_row_width(columns);
    const float *matrix = random_floats((int64_t)depth * columns, -1, 1), *scale = random_floats(columns, 0.5, 2);
    float *packed = scratch(sps_packed_size(kernels, depth, width), sizeof *packed);
    sps_pack(kernels, packed, depth, 0, 0, &(sps_matrix){matrix, scale, 1, depth, depth, columns});
    const float *in[MAX_ROWS], *before[MAX_ROWS];
    float *dense[MAX_ROWS], *sparse[MAX_ROWS];
    const size_t bytes = (size_t)width * sizeof(float);
    for (int r = 0; r < rows; r++) {
        in[r] = random_row(depth, density);
        before[r] = random_row(columns, 1);
        dense[r] = memcpy(random_row(columns, 0), before[r], bytes);
        sparse[r] = memcpy(random_row(columns, 0), before[r], bytes);
    }
    sps_product product = {.in = in, .out = dense, .rows = rows, .weights = {packed, depth, width}};
    product.bias = random_int(0, 1) ? random_row(columns, 1) : NULL;
    product.accumulate = random_int(0, 1);
    product.relu = random_int(0, 1);
    kernels->multiply(&product);
    product.out = sparse;
    kernels->multiply_sparse(&product);
    for (int r = 0; r < rows; r++) {
        for (int c = 0; c < width; c++) {
            double sum = product.accumulate ? before[r][c] : product.bias ? product.bias[c] : 0;
            for (int k = 0; k < depth && c < columns; k++)
                sum += (double)in[r][k] * matrix[c * depth + k] * scale[c];
            assert_near(dense[r][c], product.relu ? fmax(sum, 0) : sum, 5e-5);
            assert_near(sparse[r][c], dense[r][c], 0);
        }
    }
}

TEST(products_equal_their_twin_and_each_other) {
    const int depths[] = {1, 10, 16, 63, 64, 65, 150, 600}, columns[] = {1, 18, 48, 64, 65, 112, 128, 240};
    const double densities[] = {0, 0.03, 0.3, 1};
    const sps_kernels *kernels;
    EACH_ISA(kernels) {
        seed(1);
        for (int i = 0; i < 8 * 8 * 4; i++)
            check_product(kernels, i % (i % 8 == 7 ? 3 : MAX_ROWS + 1), depths[i % 8], columns[i / 8 % 8],
                          densities[i / 64]);
    }
}

/* With one weight a channel, the three transforms around an element-wise product are a convolution. */
TEST(winograd_transforms_make_a_convolution) {
    enum { WIDTH = 32 };
    const sps_kernels *kernels;
    EACH_ISA(kernels) {
        seed(2);
        const float *taps = random_floats(9L * WIDTH, -1, 1), *bias = random_row(WIDTH, 1), *in[IN * IN];
        float positions[IN * IN * WIDTH], transformed[IN * IN * WIDTH], *out[OUT * OUT];
        for (int i = 0; i < IN * IN; i++)
            in[i] = random_row(WIDTH, 1);
        for (int i = 0; i < OUT * OUT; i++)
            out[i] = random_row(WIDTH, 1);
        const sps_tile tile = {transformed, (ptrdiff_t)IN * WIDTH, WIDTH};
        kernels->winograd_weights(taps, positions, WIDTH, WIDTH);
        kernels->winograd_input(in, tile, WIDTH);
        for (int i = 0; i < IN * IN * WIDTH; i++)
            transformed[i] *= positions[i];
        for (int relu = 0; relu < 2; relu++) {
            kernels->winograd_output(tile, bias, relu, out, WIDTH);
            for (int i = 0; i < OUT * OUT * WIDTH; i++) {
                const int cell = i / WIDTH, c = i % WIDTH;
                double sum = bias[c];
                for (int tap = 0; tap < 9; tap++)
                    sum += taps[tap * WIDTH + c] * in[(cell / OUT + tap / 3) * IN + cell % OUT + tap % 3][c];
                assert_near(out[cell][c], relu ? fmax(sum, 0) : sum, 5e-5);
            }
        }
    }
}

TEST(row_kernels_equal_their_twins) {
    enum { WIDTH = 48 };
    const sps_kernels *kernels;
    EACH_ISA(kernels) {
        const float *rows[] = {random_row(WIDTH, 1), random_row(WIDTH, 1), random_row(WIDTH, 1)};
        const float *weights[] = {random_row(WIDTH, 1), random_row(WIDTH, 1)};
        float sum[WIDTH], largest[WIDTH], positive[WIDTH], blend[WIDTH], power[WIDTH], best = -INFINITY;
        const float *exponents = random_floats(WIDTH, -86, 86);
        kernels->exponential(exponents, 0.5F, power, WIDTH);
        kernels->blend(rows, weights[0], 2, blend, WIDTH);

        kernels->sum(rows, 3, sum, WIDTH);
        kernels->largest(rows, 3, largest, WIDTH);
        kernels->relu(rows[0], positive, WIDTH);
        for (int c = 0; c < WIDTH; c++) {
            assert_near(sum[c], rows[0][c] + rows[1][c] + rows[2][c], 0);
            assert_near(largest[c], fmaxf(fmaxf(rows[0][c], rows[1][c]), rows[2][c]), 0);
            assert_near(blend[c], rows[0][c] * weights[0][0] + rows[1][c] * weights[0][1], 1e-6);
            assert_near(power[c] / exp((double)(exponents[c] - 0.5F)), 1, 2.4e-7);
            assert_near(positive[c], fmaxf(rows[0][c], 0), 0);
            best = fmaxf(best, rows[0][c]);
            assert_true(kernels->reaches(rows[0], c + 1, best));
            assert_false(kernels->reaches(rows[0], c + 1, nextafterf(best, 2)));
        }
    }
}

static void check_windows(const sps_kernels *kernels, int cells, int width, int stride, bool relu) {
    enum { TAPS = 3 };
    const ptrdiff_t step = (ptrdiff_t)stride * width;
    const float *rows[TAPS], *weights[TAPS], *bias = random_row(width, 1);
    for (int tap = 0; tap < TAPS; tap++) {
        rows[tap] = random_floats((cells - 1) * step + width, -1, 1);
        weights[tap] = random_row(width, 1);
    }
    float *sums = random_row(cells * width, 1), *largest = random_row(cells * width, 1);
    kernels->depthwise(&(sps_windows){rows, weights, TAPS, cells, step}, bias, relu, sums, width);
    kernels->pool_largest(&(sps_windows){rows, NULL, TAPS, cells, step}, largest, width);
    for (int i = 0; i < cells * width; i++) {
        double sum = bias[i % width], best = -INFINITY;
        for (int tap = 0; tap < TAPS; tap++) {
            const double value = rows[tap][i / width * step + i % width];
            sum += value * weights[tap][i % width];
            best = fmax(best, value);
        }
        assert_near(sums[i], relu ? fmax(sum, 0) : sum, 1e-6);
        assert_near(largest[i], best, 0);
    }
}

TEST(window_kernels_equal_their_twins) {
    const sps_kernels *kernels;
    EACH_ISA(kernels) {
        seed(3);
        for (int i = 0; i < 60; i++)
            check_windows(kernels, 1 + i % 10, SPS_ROW_ALIGN * (1 + i / 10), random_int(1, 2), random_int(0, 1));
    }
}

TEST(outer_products_equal_their_twins) {
    enum { PAIRS = 5, DEPTH = 6, WIDTH = 112, SPREAD = 28 };
    const sps_kernels *kernels;
    EACH_ISA(kernels) {
        const float *a[PAIRS], *b[PAIRS];
        float *sums = random_floats(8L * WIDTH, 1, 1), *spread = random_floats(2L * SPREAD, 1, 1);
        for (int i = 0; i < PAIRS; i++) {
            a[i] = random_floats(DEPTH, -1, 1);
            b[i] = random_row(WIDTH, 1);
        }
        kernels->outer_products(a, b, PAIRS, DEPTH, sums, WIDTH);
        for (int at = 0; at < DEPTH * WIDTH; at++) {
            double sum = 1;
            for (int i = 0; i < PAIRS; i++)
                sum += a[i][at / WIDTH] * b[i][at % WIDTH];
            assert_near(sums[at], sum, 1e-5);
        }
        kernels->spread(b[0], a[0], (const int32_t[]){SPREAD, 0, SPREAD}, 3, spread, SPREAD);
        for (int c = 0; c < 2 * SPREAD; c++)
            assert_near(spread[c], 1 + b[0][c % SPREAD] * (c < SPREAD ? a[0][1] : a[0][0] + a[0][2]), 1e-5);
    }
}

TEST(the_cap_limits_the_choice) {
    const sps_isa *isa, *chosen = NULL;
    for (int i = 0; (isa = sps_isa_available(i)); i++) {
        print_message("testing %s\n", isa->name);
        setenv("SPARSIGHT_ISA", isa->name, 1);
        assert_ok(sps_isa_choose(NULL, &chosen, &err));
        assert_ptr_equal(chosen, isa);
    }
    unsetenv("SPARSIGHT_ISA");
    assert_ok(sps_isa_choose(NULL, &isa, &err));
    assert_ptr_equal(isa, chosen);
#ifdef __aarch64__
    const char *core = getenv("QEMU_CPU");
    if (core)
        assert_string_equal(isa->name, strcmp(core, "max") == 0 ? "armbf16" : "neon");
#endif
    assert_refused(sps_isa_choose("mmx", &chosen, &err), "got mmx, expected one of: reference plain");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(products_equal_their_twin_and_each_other),
        CASE(winograd_transforms_make_a_convolution),
        CASE(row_kernels_equal_their_twins),
        CASE(window_kernels_equal_their_twins),
        CASE(outer_products_equal_their_twins),
        CASE(the_cap_limits_the_choice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
