/* Prints the boxes in a KITTI scan. Usage: detect MODEL.safetensors SCAN.bin */
#include <sparsight/detect.h>
#include <stdio.h>

int main(int argc, char **argv) {
    static float points[1 << 20][4];
    FILE *scan = argc == 3 ? fopen(argv[2], "rb") : NULL;
    if (!scan)
        return fputs("usage: detect MODEL SCAN\n", stderr), 2;
    const size_t count = fread(points, sizeof *points, sizeof points / sizeof *points, scan);
    fclose(scan);

    const sps_cloud cloud = sps_cloud_xyzi(&points[0][0], (int64_t)count);
    sps_model *model = NULL;
    sps_plan *plan = NULL;
    sps_runner *runner = NULL;
    sps_detections found = {0};
    sps_error err;
    const int failed = sps_model_load(argv[1], &model, &err) || sps_plan_create(model, NULL, &plan, &err) ||
                       sps_runner_create(plan, 0, &runner, &err) || sps_detect(runner, &cloud, NULL, &found, &err);
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    for (int i = 0; i < found.count; i++)
        printf("%s %.3f at %.2f %.2f\n", found.boxes[i].label, found.boxes[i].score, found.boxes[i].center[0],
               found.boxes[i].center[1]);
    sps_runner_free(runner);
    sps_plan_free(plan);
    sps_model_free(model);
    return failed;
}
