/* Names a cloud of x, y and z floats: classify MODEL.safetensors POINTS.bin */
#include <stdio.h>
#include <stdlib.h>

#include <sparsight/shapes.h>

enum { MAX_POINTS = 1 << 20 };

int main(int argc, char **argv) {
    static float points[MAX_POINTS][3];
    FILE *file = argc == 3 ? fopen(argv[2], "rb") : NULL;
    if (!file)
        return fputs("usage: classify MODEL POINTS\n", stderr), EXIT_FAILURE;
    sps_cloud cloud = {.count = (int64_t)fread(points, sizeof *points, MAX_POINTS, file), .field_count = 3};
    fclose(file);
    for (int axis = 0; axis < 3; axis++)
        cloud.fields[axis] =
            (sps_field){(const char *[]){"x", "y", "z"}[axis], SPS_F32, &points[0][axis], sizeof *points};

    sps_model *model = NULL;
    sps_plan *plan = NULL;
    sps_runner *runner = NULL;
    sps_prediction named;
    sps_error err;
    const bool failed = sps_model_load(argv[1], &model, &err) || sps_plan_create(model, NULL, &plan, &err) ||
                        sps_runner_create(plan, 0, &runner, &err) ||
                        sps_classify(runner, &(sps_geometry){&cloud}, NULL, &named, &err);
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    else
        printf("%s %.3f\n", sps_plan_class(plan, named.classes[0]), named.scores[0]);
    sps_runner_free(runner);
    sps_plan_free(plan);
    sps_model_free(model);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
