/* Joins a description, translated from a config, with the weights of a checkpoint. */
#include "sparsight/import.h"

#include <string.h>

#include "graph/model.h"
#include "import/caffe.h"
#include "import/checkpoint.h"
#include "import/detectors/describe.h"
#include "import/ocnn.h"
#include "import/onnx/describe.h"

typedef struct {
    sps_checkpoint checkpoint;
    sps_weights used;
    json_t *description;
} import_job;

/* Copies each tensor that a "weights" mapping names, at any depth. Validation reports those that are missing. */
static sps_status copy_named(import_job *job, json_t *value, bool is_role, sps_error *err) {
    const char *key = json_string_value(value);
    const sps_tensor *tensor = key && is_role ? sps_weights_find(&job->checkpoint.tensors, key) : NULL;
    if (tensor && !sps_weights_find(&job->used, key))
        return sps_weights_add_copy(&job->used, key, tensor, err);
    for (size_t i = 0; i < json_array_size(value); i++)
        SPS_TRY(copy_named(job, json_array_get(value, i), false, err));
    json_t *member = NULL;
    json_object_foreach (value, key, member)
        SPS_TRY(copy_named(job, member, is_role || strcmp(key, "weights") == 0, err));
    return SPS_OK;
}

/* A tensor left over means that the trained network had a layer that the config lacks. */
static sps_status check_all_used(const sps_weights *stored, const sps_weights *used, sps_error *err) {
    for (size_t i = 0; i < stored->count; i++) {
        const char *name = stored->items[i].name, *dot = strrchr(name, '.');
        if (sps_word_index("global_step num_batches_tracked head_label_indices total count prec_total prec_count "
                           "rec_total rec_count",
                           dot ? dot + 1 : name) < 0 &&
            !sps_weights_find(used, name))
            return sps_invalid(err, "no layer of the config uses the tensor %s", name);
    }
    return SPS_OK;
}

static sps_status join(import_job *job, sps_model **model, sps_error *err) {
    SPS_TRY(sps_model_create(json_incref(job->description), &job->used, model, err));
    const sps_status status = check_all_used(&job->checkpoint.tensors, &(*model)->weights, err);
    if (status != SPS_OK) {
        sps_model_free(*model);
        *model = NULL;
    }
    return status;
}

static sps_status import_octree_network(import_job *job, const sps_import_options *options, sps_model **model,
                                        sps_error *err) {
    if (job->checkpoint.is_caffe) {
        SPS_TRY(sps_caffe_describe(job->checkpoint.file, options, &job->description, &job->used, err));
    } else {
        SPS_TRY(sps_ocnn_describe(&job->checkpoint.tensors, options, &job->description, err));
        SPS_TRY(copy_named(job, job->description, false, err));
    }
    return join(job, model, err);
}

static sps_status import_detector(import_job *job, const sps_import_options *options, sps_model **model,
                                  sps_error *err) {
    SPS_TRY(sps_describe_detector(&job->checkpoint.tensors, options, &job->description, err));
    SPS_TRY(sps_within(options->weights, copy_named(job, job->description, false, err), err));
    const char *both = sps_arena_format(&job->checkpoint.arena, "%s with %s", basename(options->weights),
                                        options->config ? basename(options->config) : options->preset);
    SPS_TRY(SPS_ALLOCATED(both, err));
    return sps_within(both, join(job, model, err), err);
}

static sps_status import_onnx(import_job *job, const sps_import_options *options, sps_model **model, sps_error *err) {
    const sps_bytes file = job->checkpoint.file;
    if (options->config || options->preset || options->second_file)
        SPS_TRY(sps_onnx_describe_detector(file, options, &job->description, &job->used, err));
    else
        SPS_TRY(sps_within(options->weights,
                           sps_onnx_describe_graph(file, options->weights, &job->description, &job->used, err), err));
    const char *files = options->second_file ? sps_arena_format(&job->checkpoint.arena, "%s with %s", options->weights,
                                                                options->second_file)
                                             : options->weights;
    SPS_TRY(SPS_ALLOCATED(files, err));
    return sps_within(files, join(job, model, err), err);
}

static sps_status run_import(import_job *job, const sps_import_options *options, sps_model **model, sps_error *err) {
    const char *path = options->weights;
    if (!path)
        return sps_invalid(err, "no weights were given (--model)");
    SPS_TRY(sps_within(path, sps_checkpoint_read(&job->checkpoint, path, err), err));
    if (job->checkpoint.is_onnx)
        return import_onnx(job, options, model, err);
    if (options->second_file)
        return sps_invalid(err, "%s: is no ONNX file, and only those come in pairs", path);
    const bool is_complete = sps_describes_model(job->checkpoint.metadata);
    if (is_complete && !options->config && !options->preset)
        return sps_within(path, sps_model_decode(job->checkpoint.file, model, err), err);
    if (job->checkpoint.is_caffe || sps_is_ocnn(&job->checkpoint.tensors))
        return sps_within(path, import_octree_network(job, options, model, err), err);
    if (is_complete && options->preset)
        return sps_invalid(err, "%s: holds its own settings, and takes no --preset", path);
    return import_detector(job, options, model, err);
}

sps_status sps_model_import(const sps_import_options *options, sps_model **model, sps_error *err) {
    import_job job = {0};
    *model = NULL;
    const sps_status status = run_import(&job, options, model, err);
    json_decref(job.description);
    sps_weights_free(&job.used);
    sps_checkpoint_free(&job.checkpoint);
    return status;
}
