/* run_graph MODEL FOLDER [FILE SHAPE]...: runs a bare graph on raw float32 files, and writes FOLDER/0.npy and so on.
 * A shape is written as 1x3x8x8. Prints each stage's operator. */
#include <stdio.h>
#include <stdlib.h>

#include "sparsight/import.h"
#include "sparsight/io.h"
#include "sparsight/operators.h"

enum { MAX_INPUTS = 8, THREADS = 2, RUNS = 2 /* so that what one run leaves behind shows */ };

static bool read_input(const char *path, char *dims, sps_tensor *tensor) {
    sps_shape shape = {0};
    size_t count = 1;
    for (; *dims && shape.rank < SPS_MAX_RANK; dims += *dims == 'x')
        count *= (size_t)(shape.dims[shape.rank++] = strtoll(dims, &dims, 10));
    *tensor = sps_tensor_view(calloc(count, sizeof(float)), SPS_F32, shape);
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    const bool is_read = tensor->data && fread(tensor->data, sizeof(float), count, file) == count;
    fclose(file);
    return is_read;
}

static bool run(sps_runner *runner, const sps_tensor *inputs, int count, const char *folder, sps_error *err) {
    sps_graph_outputs outputs;
    bool ok = true;
    for (int i = 0; i < RUNS && ok; i++)
        ok = sps_graph_run(runner, inputs, count, &outputs, err) == SPS_OK;
    sps_stage stage;
    for (int i = 0; sps_runner_stage(runner, i, &stage); i++)
        puts(stage.op);
    for (int i = 0; ok && i < outputs.count; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%d.npy", folder, i);
        ok = sps_write_npy(path, &outputs.tensors[i], err) == SPS_OK;
    }
    return ok;
}

int main(int argc, char **argv) {
    const int count = (argc - 3) / 2;
    sps_error err = {.message = "cannot read the inputs"};
    sps_tensor inputs[MAX_INPUTS] = {0};
    sps_model *model = NULL;
    sps_plan *plan = NULL;
    sps_runner *runner = NULL;
    bool ok = argc >= 3 && count <= MAX_INPUTS;
    for (int i = 0; i < count && ok; i++)
        ok = read_input(argv[3 + 2 * i], argv[4 + 2 * i], &inputs[i]);
    ok = ok && sps_model_import(&(sps_import_options){.weights = argv[1]}, &model, &err) == SPS_OK &&
         sps_plan_create(model, &(sps_plan_options){.threads = THREADS}, &plan, &err) == SPS_OK &&
         sps_runner_create(plan, THREADS, &runner, &err) == SPS_OK && run(runner, inputs, count, argv[2], &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    sps_runner_free(runner);
    sps_plan_free(plan);
    sps_model_free(model);
    for (int i = 0; i < MAX_INPUTS; i++)
        free(inputs[i].data);
    return !ok;
}
