/* The public channel shuffle and anchor mask against plain loops. */
#include "kernels/kernels.h"
#include "sparsight/operators.h"
#include "support/testing.h"

static const sps_dtype TYPES[] = {SPS_U8, SPS_F16, SPS_F32, SPS_I64};
static const int GROUPS[] = {1, 2, 3, 4, 5, 8}, GROUP_SIZES[] = {1, 2, 16, 41, 49};

static uint8_t *random_bytes(int64_t count) {
    uint8_t *bytes = scratch(count, 1);
    for (int64_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)random_int(0, 255);
    return bytes;
}

/* Unaligned, and with a `step` above 1, with gaps along the last axis. */
static sps_tensor random_image(sps_dtype dtype, sps_layout layout, int channels, int width, int step) {
    sps_shape shape = layout == SPS_NCHW ? SPS_SHAPE(2, channels, 2, width) : SPS_SHAPE(2, 2, width, channels);
    shape.dims[3] *= step;
    const int64_t size = sps_shape_count(shape) * (int64_t)sps_dtype_size(dtype);
    sps_tensor image = sps_tensor_view(random_bytes(size + 1) + 1, dtype, shape);
    image.shape.dims[3] /= step;
    image.strides[3] *= step;
    image.layout = layout;
    return image;
}

static void check_shuffle(sps_tensor to, sps_tensor from, int groups) {
    const int axis = from.layout == SPS_NCHW ? 1 : 3;
    const int64_t size = from.shape.dims[axis] / groups;
    assert_ok(sps_channel_shuffle(&to, &from, groups, 2, &err));
    int64_t at[SPS_MAX_RANK];
    for (int64_t i = 0; sps_index_to_coords(from.shape, i, at); i++) {
        const void *want = sps_tensor_at(&from, at);
        at[axis] = at[axis] % size * groups + at[axis] / size;
        assert_memory_equal(sps_tensor_at(&to, at), want, sps_dtype_size(from.dtype));
    }
}

TEST(shuffle_equals_a_plain_loop) {
    seed(1);
    for (sps_layout layout = SPS_NCHW; layout <= SPS_NHWC; layout++) {
        for (int t = 0; t < SPS_COUNT(TYPES); t++) {
            for (int i = 0; i < SPS_COUNT(GROUPS) * SPS_COUNT(GROUP_SIZES); i++) {
                const int groups = GROUPS[i % SPS_COUNT(GROUPS)],
                          channels = groups * GROUP_SIZES[i / SPS_COUNT(GROUPS)];
                for (int gaps = 0; gaps < 3; gaps++) /* in neither, in the target, in the source */
                    check_shuffle(random_image(TYPES[t], layout, channels, 3, 1 + (gaps == 1)),
                                  random_image(TYPES[t], layout, channels, 3, 1 + (gaps == 2)), groups);
            }
        }
        /* Enough for several threads. */
        check_shuffle(random_image(SPS_I64, layout, 82, 131, 1), random_image(SPS_I64, layout, 82, 131, 1), 2);
    }
}

TEST(shuffle_refuses_what_does_not_fit) {
    sps_tensor to = random_image(SPS_F32, SPS_NCHW, 6, 3, 1), from = random_image(SPS_F32, SPS_NCHW, 6, 3, 1);
    const int wrong_groups[] = {-2, 0, 4, 12};
    for (int i = 0; i < SPS_COUNT(wrong_groups); i++)
        assert_refused(sps_channel_shuffle(&to, &from, wrong_groups[i], 1, &err), "a divisor of the 6 channels");
    assert_refused(sps_channel_shuffle(&from, &from, 2, 1, &err), "onto itself");
    to.dtype = SPS_I32;
    assert_refused(sps_channel_shuffle(&to, &from, 2, 1, &err), "of one type");
    to.dtype = SPS_F32;
    to.layout = SPS_NHWC;
    assert_refused(sps_channel_shuffle(&to, &from, 2, 1, &err), "both in NHWC");
    to.layout = from.layout = SPS_LAYOUT_NONE;
    assert_refused(sps_channel_shuffle(&to, &from, 2, 1, &err), "both in NHWC");
    to.layout = from.layout = SPS_NCHW;
    to.shape.dims[3] = 2;
    assert_refused(sps_channel_shuffle(&to, &from, 2, 1, &err), "to");
}

static void check_interleave(const sps_kernels *kernels, int groups, int size, size_t element) {
    const ptrdiff_t cells = 3, channels = (ptrdiff_t)groups * size, bytes = (ptrdiff_t)element;
    const uint8_t *in = random_bytes(cells * channels * bytes);
    uint8_t *out = scratch(cells * channels * bytes + 1, 1);
    kernels->interleave(out, in, cells, groups, size, element);
    for (ptrdiff_t i = 0; i < cells * channels; i++) {
        const ptrdiff_t c = i % channels;
        assert_memory_equal(out + (i - c + c % size * groups + c / size) * bytes, in + i * bytes, element);
    }
    assert_int_equal(out[cells * channels * bytes], 0);
}

TEST(each_instruction_set_interleaves) {
    seed(2);
    for (int isa = 0; float_isa(isa); isa++)
        for (size_t element = 1; element <= 8; element *= 2)
            for (int g = 0; g < SPS_COUNT(GROUPS); g++)
                for (int s = 0; s < SPS_COUNT(GROUP_SIZES); s++)
                    check_interleave(float_isa(isa)->floats, GROUPS[g], GROUP_SIZES[s], element);
}

/* A cell counts if it lies past the first that the rectangle covers within the grid, and not past the last. */
static bool covers(const float *rect, const sps_mask_grid *grid, int axis, int cell) {
    const float first = floorf((rect[axis] - grid->origin[axis]) / grid->pillar_size[axis]);
    const float last = floorf((rect[axis + 2] - grid->origin[axis]) / grid->pillar_size[axis]);
    return (float)cell > fmaxf(first, 0) && (float)cell <= last;
}

/* Gives how many anchors live. */
static int check_mask(int height, int width, int threshold) {
    enum { COUNT = 150 };
    const sps_mask_grid grid = {{-3, 2}, {0.16F, 0.3F}, threshold};
    uint8_t *cells = random_bytes((int64_t)height * width), *live = random_bytes(COUNT);
    for (int i = 0; i < height * width; i++)
        cells[i] = random_int(0, 7) ? 0 : cells[i];
    float edges[COUNT][4];
    for (int i = 0; i < COUNT; i++) {
        for (int axis = 0; axis < 2; axis++) {
            const double start = random_real(-12, (axis ? height : width) + 3);
            edges[i][axis] = (float)(grid.origin[axis] + start * grid.pillar_size[axis]);
            edges[i][axis + 2] = edges[i][axis] + (float)random_real(0, 14) * grid.pillar_size[axis];
        }
    }
    memcpy(edges[0], (const float[]){-1e30F, -1e30F, 1e30F, 1e30F}, sizeof edges[0]);
    const sps_tensor occupied = sps_tensor_view(cells, SPS_U8, SPS_SHAPE(height, width)),
                     rects = sps_tensor_view(edges, SPS_F32, SPS_SHAPE(COUNT, 4)),
                     mask = sps_tensor_view(live, SPS_U8, SPS_SHAPE(COUNT));
    assert_ok(sps_anchor_mask(&occupied, &rects, &grid, &mask, &err));
    int total = 0;
    for (int i = 0; i < COUNT; i++) {
        int count = 0;
        for (int c = 0; c < height * width; c++)
            count += cells[c] && covers(edges[i], &grid, 0, c % width) && covers(edges[i], &grid, 1, c / width);
        assert_int_equal(live[i], count > threshold);
        total += live[i];
    }
    return total;
}

TEST(anchor_mask_equals_counting) {
    static const int SIZES[][2] = {{1, 1}, {1, 9}, {9, 1}, {7, 13}, {33, 63}, {5, 64}, {21, 65}, {11, 531}, {531, 3}};
    seed(3);
    int live = 0;
    for (int i = 0; i < SPS_COUNT(SIZES); i++)
        for (int threshold = 0; threshold < 3; threshold++)
            live += check_mask(SIZES[i][0], SIZES[i][1], threshold);
    assert_true(live > 300);
}

TEST(anchor_mask_refuses_what_does_not_fit) {
    sps_mask_grid grid = {{0, 0}, {1, 0}, 1};
    sps_tensor occupied = sps_tensor_view(scratch(6, 1), SPS_U8, SPS_SHAPE(2, 3)),
               rects = sps_tensor_view(scratch(8, sizeof(float)), SPS_F32, SPS_SHAPE(2, 4)),
               mask = sps_tensor_view(scratch(2, 1), SPS_U8, SPS_SHAPE(2));
    assert_refused(sps_anchor_mask(&occupied, &rects, &grid, &mask, &err), "positive pillar size");
    grid.pillar_size[1] = 1;
    rects.dtype = SPS_I32;
    assert_refused(sps_anchor_mask(&occupied, &rects, &grid, &mask, &err), "rects in float32");
    rects.dtype = SPS_F32;
    mask.shape.dims[0] = 1;
    assert_refused(sps_anchor_mask(&occupied, &rects, &grid, &mask, &err), "mask");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(shuffle_equals_a_plain_loop),           CASE(shuffle_refuses_what_does_not_fit),
        CASE(each_instruction_set_interleaves),      CASE(anchor_mask_equals_counting),
        CASE(anchor_mask_refuses_what_does_not_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
