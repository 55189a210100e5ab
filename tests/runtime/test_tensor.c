#include "support/testing.h"

static void cast_one(void *to, sps_dtype to_type, void *from, sps_dtype from_type) {
    const sps_tensor out = sps_tensor_view(to, to_type, (sps_shape){0}),
                     in = sps_tensor_view(from, from_type, (sps_shape){0});
    assert_ok(sps_tensor_cast(&out, &in, 1, &err));
}

static sps_shape random_shape(int largest) {
    sps_shape shape = {.rank = random_int(0, SPS_MAX_RANK)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = random_int(1, largest);
    return shape;
}

static sps_tensor counting(sps_shape shape) {
    int32_t *values = scratch(sps_shape_count(shape), sizeof *values);
    for (int i = 0; i < sps_shape_count(shape); i++)
        values[i] = i;
    return sps_tensor_view(values, SPS_I32, shape);
}

TEST(indices_and_coordinates_are_inverse) {
    int64_t coords[SPS_MAX_RANK];
    assert_true(sps_index_to_coords(SPS_SHAPE(2, 3, 4), 21, coords));
    assert_memory_equal(coords, ((int64_t[]){1, 2, 1}), sizeof(int64_t[3]));
    assert_int_equal(sps_coords_to_index(SPS_SHAPE(2, 3, 4), coords), 21);
    assert_false(sps_index_to_coords(SPS_SHAPE(2, 3, 4), 24, coords));
    assert_false(sps_index_to_coords(SPS_SHAPE(2, 0), 0, coords));
    assert_true(sps_coords_to_index(SPS_SHAPE(2, 3), (int64_t[]){0, 3}) == -1);
}

TEST(layouts_convert_by_the_meaning_of_axes) {
    sps_tensor planar = counting(SPS_SHAPE(2, 70, 5, 19)), packed = counting(SPS_SHAPE(2, 5, 19, 70));
    assert_true(sps_tensor_axis(&planar, SPS_AXIS_CHANNEL) == -1);
    assert_refused(sps_tensor_copy(&packed, &planar, 1, &err),
                   "destination: got [2, 5, 19, 70], expected [2, 70, 5, 19]");
    planar.layout = SPS_NCHW;
    packed.layout = SPS_NHWC;
    assert_int_equal(sps_tensor_axis(&planar, SPS_AXIS_WIDTH), 3);
    assert_int_equal(sps_tensor_axis(&packed, SPS_AXIS_WIDTH), 2);
    assert_ok(sps_tensor_copy(&packed, &planar, 1, &err));
    for (int i = 0; i < 2 * 95 * 70; i++)
        assert_int_equal(((int32_t *)packed.data)[i], (i / (95 * 70) * 70 + i % 70) * 95 + i / 70 % 95);
}

TEST(permuting_slices_moves_each_element) {
    for (int round = 0; round < 200; round++) {
        seed((uint64_t)round);
        sps_tensor from = counting(round == 0 ? SPS_SHAPE(3, 400, 500) : random_shape(5)), moved;
        int order[SPS_MAX_RANK] = {0};
        for (int axis = 0; axis < from.shape.rank; axis++) {
            const int other = random_int(0, axis);
            order[axis] = order[other];
            order[other] = axis;
            if (round > 0)
                assert_ok(sps_tensor_slice(&from, axis, random_int(0, 1), from.shape.dims[axis], random_int(1, 2),
                                           &from, &err));
        }
        assert_ok(sps_tensor_transpose(&from, order, &moved, &err));
        const sps_tensor to = counting(moved.shape);
        assert_ok(sps_tensor_permute(&to, &from, order, 3, &err));
        int64_t coords[SPS_MAX_RANK], source[SPS_MAX_RANK];
        for (int64_t i = 0; sps_index_to_coords(to.shape, i, coords); i++) {
            for (int axis = 0; axis < to.shape.rank; axis++)
                source[order[axis]] = coords[axis];
            assert_int_equal(((int32_t *)to.data)[i], *(int32_t *)sps_tensor_at(&from, source));
        }
    }
}

TEST(strides_may_repeat_reverse_and_misalign) {
    char bytes[1 + sizeof(int16_t[3])];
    memcpy(bytes + 1, (int16_t[]){1, -2, 3}, sizeof(int16_t[3]));
    const sps_tensor from = {bytes + 5, SPS_I16, SPS_LAYOUT_NONE, SPS_SHAPE(2, 3), {0, -2}};
    float got[6];
    const sps_tensor to = sps_tensor_view(got, SPS_F32, from.shape);
    assert_false(sps_tensor_is_contiguous(&from));
    assert_true(sps_tensor_is_contiguous(&to));
    assert_ok(sps_tensor_cast(&to, &from, 0, &err));
    assert_memory_equal(got, ((float[]){3, -2, 1, 3, -2, 1}), sizeof got);
    assert_refused(sps_tensor_copy(&to, &from, 0, &err), "got F32, expected I16");
    assert_refused(sps_tensor_permute(&to, &to, (int[]){1, 1}, 0, &err), "each of 0 to 1 once");
}

/* Every finite value, and the ties and near-ties above it, against the format's definition. */
static void check_half_format(sps_dtype dtype, int mantissa_bits, int bias) {
    const int infinity = 0x7fff >> mantissa_bits << mantissa_bits;
    for (int bits = 0; bits < infinity; bits++) {
        const int exponent = bits >> mantissa_bits, mantissa = bits & ((1 << mantissa_bits) - 1);
        const double unit = ldexp(1, SPS_MAX(exponent, 1) - bias - mantissa_bits);
        const double value = unit * (mantissa + (exponent ? 1 << mantissa_bits : 0));
        uint16_t half = (uint16_t)(bits | 0x8000);
        float wide = 0;
        cast_one(&wide, SPS_F32, &half, dtype);
        assert_true(wide == -value);
        for (int quarters = 0; quarters < 4; quarters++) {
            wide = (float)(value + unit * quarters / 4);
            cast_one(&half, dtype, &wide, SPS_F32);
            assert_int_equal(half, bits + (quarters == 3 || (quarters == 2 && bits % 2)));
        }
    }
    const float specials[] = {NAN, INFINITY, -INFINITY};
    for (int i = 0; i < 3; i++) {
        float wide = specials[i];
        uint16_t half = 0;
        cast_one(&half, dtype, &wide, SPS_F32);
        cast_one(&wide, SPS_F32, &half, dtype);
        assert_true(i == 0 ? isnan(wide) : wide == specials[i]);
    }
}

TEST(small_numbers_survive_every_pair_of_types) {
    const sps_tensor start = counting(SPS_SHAPE(6, 100));
    for (int i = 0; i < 600; i++)
        ((int32_t *)start.data)[i] %= 127;
    for (int pair = 0; pair < SPS_DTYPE_COUNT * SPS_DTYPE_COUNT; pair++) {
        const sps_tensor first = sps_tensor_view(scratch(600, 8), (sps_dtype)(pair / SPS_DTYPE_COUNT), start.shape);
        const sps_tensor second = sps_tensor_view(scratch(600, 8), (sps_dtype)(pair % SPS_DTYPE_COUNT), start.shape),
                         end = counting(start.shape);
        assert_ok(sps_tensor_cast(&first, &start, 1, &err));
        assert_ok(sps_tensor_cast(&second, &first, 1, &err));
        assert_ok(sps_tensor_cast(&end, &second, 1, &err));
        assert_memory_equal(end.data, start.data, sizeof(int32_t[600]));
    }
}

TEST(halves_round_to_nearest_even) {
    check_half_format(SPS_F16, 10, 15);
    check_half_format(SPS_BF16, 7, 127);
}

TEST(integers_truncate_and_saturate) {
    const double values[] = {2.9, -2.9, NAN, 1e30, -1e30};
    for (sps_dtype dtype = SPS_I8; dtype <= SPS_U64; dtype++) {
        const bool is_signed = sps_dtype_name(dtype)[0] == 'I';
        const double past = ldexp(1, 8 * (int)sps_dtype_size(dtype) - is_signed);
        const double expected[] = {2, is_signed ? -2 : 0, 0, past - 1, is_signed ? -past : 0};
        for (int i = 0; i < SPS_COUNT(values); i++) {
            double value = values[i];
            uint64_t stored = 0;
            cast_one(&stored, dtype, &value, SPS_F64);
            cast_one(&value, SPS_F64, &stored, dtype);
            assert_near(value, expected[i], 0);
            float single = (float)values[i];
            uint64_t again = 0;
            cast_one(&again, dtype, &single, SPS_F32);
            assert_true(again == stored);
        }
    }
    int64_t exact = INT64_MAX - 1;
    uint64_t widened = 0;
    cast_one(&widened, SPS_U64, &exact, SPS_I64);
    assert_true(widened == INT64_MAX - 1);
    widened = UINT64_MAX;
    cast_one(&exact, SPS_I64, &widened, SPS_U64);
    assert_true(exact == INT64_MAX);
}

static bool in_window(const sps_window *window, const int64_t *coords) {
    for (int axis = 0; axis < window->rank; axis++) {
        const sps_range range = window->axes[axis];
        if (coords[axis] < range.start || coords[axis] >= range.end || (coords[axis] - range.start) % range.step)
            return false;
    }
    return true;
}

TEST(shares_of_a_window_visit_each_position_once) {
    for (int round = 0; round < 300; round++) {
        seed((uint64_t)round);
        const sps_shape shape = random_shape(5);
        int32_t *visits = scratch(sps_shape_count(shape), sizeof *visits);
        sps_tensor tensors[] = {counting(shape), sps_tensor_view(visits, SPS_I32, shape)};
        sps_window window = sps_window_over(shape);
        for (int axis = 0; axis < shape.rank; axis++)
            if (random_int(0, 1))
                window.axes[axis] =
                    (sps_range){random_int(0, 1), SPS_MAX(shape.dims[axis] - random_int(0, 1), 1), random_int(1, 3)};
        sps_window walked = window;
        if (round % 2)
            assert_ok(sps_window_collapse(&walked, tensors, 2, &err));
        for (int part = 0, parts = random_int(1, 7); part < parts; part++) {
            const sps_window share = sps_window_split(&walked, part, parts);
            sps_rows rows;
            assert_ok(sps_rows_begin(&rows, &share, tensors, 2, &err));
            while (sps_rows_next(&rows)) {
                assert_ptr_equal(rows.data[0], sps_tensor_at(&tensors[0], rows.coords));
                for (int64_t i = 0; i < rows.length; i++)
                    *(int32_t *)(rows.data[1] + i * rows.stride[1]) +=
                        1 + *(int32_t *)(rows.data[0] + i * rows.stride[0]);
            }
        }
        int64_t coords[SPS_MAX_RANK];
        for (int64_t i = 0; sps_index_to_coords(shape, i, coords); i++)
            assert_int_equal(visits[i], in_window(&window, coords) ? i + 1 : 0);
    }
}

TEST(windows_collapse_where_contiguous_and_split_evenly) {
    sps_tensor tensor = counting(SPS_SHAPE(2, 3, 4, 5));
    sps_window window = sps_window_over(tensor.shape);
    window.axes[1].end = 2;
    assert_ok(sps_window_collapse(&window, &tensor, 1, &err));
    assert_ok(sps_check_shape(NULL, "collapsed", tensor.shape, "2, 40", &err));
    for (int part = 0; part < 3; part++) {
        const sps_window share = sps_window_split(&window, part, 3);
        assert_int_equal(sps_window_count(&share), part == 0 ? 28 : 26);
    }
    sps_rows rows;
    window.axes[1].end = 41;
    assert_refused(sps_rows_begin(&rows, &window, &tensor, 1, &err), "0:41:1 does not fit axis 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(indices_and_coordinates_are_inverse),
        CASE(layouts_convert_by_the_meaning_of_axes),
        CASE(permuting_slices_moves_each_element),
        CASE(strides_may_repeat_reverse_and_misalign),
        CASE(small_numbers_survive_every_pair_of_types),
        CASE(halves_round_to_nearest_even),
        CASE(integers_truncate_and_saturate),
        CASE(shares_of_a_window_visit_each_position_once),
        CASE(windows_collapse_where_contiguous_and_split_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
