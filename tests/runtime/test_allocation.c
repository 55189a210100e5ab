/* Counts every allocation in the process, the C library's included. */
#include <stdatomic.h>

#include "support/detector.h"
#include "support/forest.h"
#include "support/random_model.h"

static atomic_long allocations;

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
#ifdef __SANITIZE_ADDRESS__
void __sanitizer_malloc_hook(const volatile void *block, size_t size);
__attribute__((visibility("default"))) void __sanitizer_malloc_hook(const volatile void *block, size_t size) {
    (void)block, (void)size;
    allocations++;
}
#else
#include <errno.h>
#include <malloc.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

SPS_API void *malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

SPS_API void *calloc(size_t count, size_t size) {
    allocations++;
    return __libc_calloc(count, size);
}

SPS_API void *realloc(void *block, size_t size) {
    allocations++;
    return __libc_realloc(block, size);
}

SPS_API void *memalign(size_t alignment, size_t size) {
    allocations++;
    return __libc_memalign(alignment, size);
}

SPS_API int posix_memalign(void **block, size_t alignment, size_t size) {
    *block = memalign(alignment, size);
    return *block ? 0 : ENOMEM;
}
#endif
/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */

TEST(a_warm_runner_allocates_nothing) {
    const random_model *made = make_random_model(4, 40, 8, 20);
    const float *many = random_floats(4L * 20000, 0, 1);
    for (int threads = 1; threads <= 3; threads++) {
        const long cold = allocations;
        const detector opened = open_detector(
            made->model, (sps_plan_options){.precision = threads == 3 ? "bf16" : NULL, .threads = threads});
        const sps_cloud clouds[] = {sps_cloud_xyzi(made->points, made->point_count), sps_cloud_xyzi(NULL, 0),
                                    sps_cloud_xyzi(many, 20000)};
        detect(opened, &clouds[0], NULL);
        const long warm = allocations;
        assert_true(warm > cold);
        for (int i = 0; i < 6; i++) {
            sps_detections found;
            assert_ok(sps_detect(opened.runner, &clouds[i % 3], NULL, &found, &err));
        }
        assert_int_equal(allocations, warm);
        close_detector(opened);
    }
    sps_model_free(made->model);
}

TEST(nor_does_one_on_octrees_that_are_no_larger) {
    const sps_octree_points samples[] = {random_sample(20000), random_sample(50)};
    sps_octree *trees[] = {build_tree(samples, 2, (sps_octree_options){6}),
                           build_tree(samples + 1, 1, (sps_octree_options){6})};
    const sps_named_tensor weight = {
        "weight", sps_tensor_view(random_floats(27L * 40 * 40, -1, 1), SPS_F32, SPS_SHAPE(27, 40, 40))};
    float *values = random_floats(40L * 20050, -1, 1);
    sps_model *model = NULL;
    assert_ok(sps_model_of_operator(&(sps_operator_call){"octree_conv", "{\"kernel\": [3, 3, 3], \"channels\": 40}",
                                                         &(sps_operand){{6, true}, 40}, 1, &weight, 1},
                                    &model, &err));
    const network opened = open_network(model, (sps_plan_options){.threads = 2});
    long warm = 0;
    for (int i = 0; i < 3; i++) {
        sps_tensor out, rows = sps_tensor_view(values, SPS_F32,
                                               SPS_SHAPE(sps_octree_count(trees[i % 2], (sps_nodes){6, true}), 40));
        assert_ok(sps_octree_run(opened.runner, trees[i % 2], &(sps_octree_feed){&rows, 1}, &out, &err));
        warm = i ? warm : allocations;
    }
    assert_int_equal(allocations, warm);
    close_network(opened);
    sps_octree_free(trees[0]);
    sps_octree_free(trees[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_warm_runner_allocates_nothing),
        CASE(nor_does_one_on_octrees_that_are_no_larger),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
