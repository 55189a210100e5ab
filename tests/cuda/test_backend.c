/* The C interface on the emulated device. */
#include "cuda_runtime_api.h"
#include "support/detector.h"
#include "support/random_model.h"

static const sps_plan_options ON_CUDA = {.device = "cuda"};

TEST(random_networks_give_the_boxes_of_the_cpu) {
    for (int seed_value = 0; seed_value < 4; seed_value++) {
        const random_model *made = make_random_model(seed_value, 21 + 3 * seed_value, 3, 20);
        const sps_cloud cloud = sps_cloud_xyzi(made->points, made->point_count);
        const detector cpu = open_detector(made->model, (sps_plan_options){0}),
                       cuda = open_detector(made->model, ON_CUDA);
        const sps_detections want = detect(cpu, &cloud, NULL);
        assert_true(want.count > 0);
        assert_same_boxes(detect(cuda, &cloud, NULL), want, 1e-3);
        close_detector(cpu);
        close_detector(cuda);
        sps_model_free(made->model);
    }
}

TEST(a_warm_run_is_one_upload_one_graph_and_one_download) {
    const random_model *made = make_random_model(1, 16, 3, 8);
    const sps_cloud many = sps_cloud_xyzi(made->points, made->point_count), few = sps_cloud_xyzi(made->points, 5);
    const detector cuda = open_detector(made->model, ON_CUDA);
    const sps_detections first = detect(cuda, &few, NULL);
    detect(cuda, &many, NULL);
    const struct emulated_counts before = emulated;
    assert_same_boxes(detect(cuda, &few, NULL), first, 0);
    assert_int_equal(emulated.allocations, before.allocations);
    assert_int_equal(emulated.graphs, before.graphs);
    assert_int_equal(emulated.uploads, before.uploads + 1);
    assert_int_equal(emulated.downloads, before.downloads + 1);
    close_detector(cuda);
    sps_model_free(made->model);
}

TEST(points_on_the_device_come_after_the_work_on_their_stream) {
    const random_model *made = make_random_model(2, 16, 3, 8);
    const size_t bytes = (size_t)made->point_count * 4 * sizeof(float);
    const sps_cloud cloud = sps_cloud_xyzi(made->points, made->point_count);
    const detector cpu = open_detector(made->model, (sps_plan_options){0}), cuda = open_detector(made->model, ON_CUDA);
    made->points[1] = NAN;
    memset(made->points + 4, 0, 3 * sizeof(float));
    void *data = NULL;
    cudaStream_t stream = NULL;
    assert_int_equal(cudaMalloc(&data, bytes), cudaSuccess);
    assert_int_equal(cudaStreamCreateWithFlags(&stream, 0), cudaSuccess);
    assert_int_equal(cudaMemcpyAsync(data, made->points, bytes, cudaMemcpyHostToDevice, stream), cudaSuccess);

    sps_device_points points = {data, made->point_count, 4, stream};
    const sps_detections want = detect(cpu, &cloud, NULL);
    sps_detections got;
    assert_ok(sps_detect_on_device(cuda.runner, &points, NULL, &got, &err));
    assert_same_boxes(got, want, 1e-3);
    assert_memory_equal(&got.dropped, &want.dropped, sizeof got.dropped);
    assert_true(got.dropped.non_finite > 0 && got.dropped.no_return > 0);

    assert_refused(sps_detect_on_device(cpu.runner, &points, NULL, &got, &err), "a plan for that device");
    points.stride = 3;
    assert_refused(sps_detect_on_device(cuda.runner, &points, NULL, &got, &err), "4 fields");
    assert_refused(sps_detect_on_device(cuda.runner, &(sps_device_points){made->points, 9, 4}, NULL, &got, &err),
                   "not in the memory of CUDA device 0");
    cudaStreamDestroy(stream);
    cudaFree(data);
    close_detector(cpu);
    close_detector(cuda);
    sps_model_free(made->model);
}

/* Lets a call have no allocation, then one and so on, until it succeeds. */
#define FAIL_EACH_ALLOCATION(call)                                                                            \
    for (int allowed = 0, status = SPS_NO_MEMORY; status != SPS_OK; allowed++) {                              \
        emulated.allocations_left = allowed;                                                                  \
        status = (int)(call);                                                                                 \
        emulated.allocations_left = -1;                                                                       \
        assert_true(status == SPS_OK ? allowed > 0                                                            \
                                     : status == SPS_NO_MEMORY && strstr(err.message, "out of CUDA memory")); \
    }

TEST(running_out_of_memory_leaves_everything_usable) {
    const random_model *made = make_random_model(3, 16, 3, 8);
    const sps_cloud cloud = sps_cloud_xyzi(made->points, made->point_count), few = sps_cloud_xyzi(made->points, 5);
    const detector undisturbed = open_detector(made->model, ON_CUDA);
    detector cuda;
    sps_detections got;
    FAIL_EACH_ALLOCATION(sps_plan_create(made->model, &ON_CUDA, &cuda.plan, &err))
    FAIL_EACH_ALLOCATION(sps_runner_create(cuda.plan, 1, &cuda.runner, &err))
    FAIL_EACH_ALLOCATION(sps_detect(cuda.runner, &few, NULL, &got, &err))
    FAIL_EACH_ALLOCATION(sps_detect(cuda.runner, &cloud, NULL, &got, &err))
    assert_same_boxes(got, detect(undisturbed, &cloud, NULL), 0);
    close_detector(undisturbed);
    close_detector(cuda);
    sps_model_free(made->model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(random_networks_give_the_boxes_of_the_cpu),
        CASE(a_warm_run_is_one_upload_one_graph_and_one_download),
        CASE(points_on_the_device_come_after_the_work_on_their_stream),
        CASE(running_out_of_memory_leaves_everything_usable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
