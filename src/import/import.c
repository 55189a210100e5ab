/* Joins a description, translated from a config, with the weights of a checkpoint. */
#include "sparsight/import.h"

#include <string.h>

#include "graph/model.h"
#include "graph/safetensors.h"
#include "import/openpcdet.h"
#include "import/openpcdet_config.h"
#include "import/torch_file.h"

typedef struct {
    sps_arena arena;
    sps_bytes file;
    sps_weights stored, used;
    json_t *config, *description, *metadata;
} import_job;

static sps_status read_checkpoint(import_job *job, sps_error *err) {
    static const char LFS[] = "version https://git-lfs";
    if (sps_is_torch_zip(job->file))
        return sps_read_torch_zip(job->file, &job->stored, err);
    if (sps_is_torch_legacy(job->file))
        return sps_read_torch_legacy(job->file, &job->stored, err);
    if (sps_is_safetensors(job->file))
        return sps_safetensors_parse(job->file, &job->stored, &job->metadata, err);
    if (strncmp((const char *)job->file.data, LFS, sizeof LFS - 1) == 0)
        return sps_invalid(err, "is a Git LFS pointer, not the weights; run `git lfs pull`");
    return sps_invalid(err, job->file.size ? "is neither a PyTorch checkpoint nor a safetensors file" : "is empty");
}

/* Wrappers for training on several GPUs, and torch.compile, put a prefix before every name. */
static void strip_prefix(sps_weights *weights, const char *prefix) {
    for (size_t i = 0; i < weights->count; i++)
        if (strncmp(weights->items[i].name, prefix, strlen(prefix)) != 0)
            return;
    for (size_t i = 0; i < weights->count; i++)
        weights->items[i].name += strlen(prefix);
}

/* Copies each tensor that a "weights" mapping names, at any depth. Validation reports those that are missing. */
static sps_status copy_named(import_job *job, json_t *value, bool is_role, sps_error *err) {
    const char *key = json_string_value(value);
    const sps_tensor *tensor = key && is_role ? sps_weights_find(&job->stored, key) : NULL;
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
        if (sps_word_index("global_step num_batches_tracked", dot ? dot + 1 : name) < 0 &&
            !sps_weights_find(used, name))
            return sps_invalid(err, "no layer of the config uses the tensor %s", name);
    }
    return SPS_OK;
}

static sps_status join(import_job *job, sps_model **model, sps_error *err) {
    SPS_TRY(sps_model_create(json_incref(job->description), &job->used, model, err));
    const sps_status status = check_all_used(&job->stored, &(*model)->weights, err);
    if (status != SPS_OK) {
        sps_model_free(*model);
        *model = NULL;
    }
    return status;
}

static sps_status open_weights(import_job *job, const sps_import_options *options, sps_model **model, sps_error *err) {
    SPS_TRY(sps_read_file(options->weights, SPS_MAX_WEIGHT_FILE, &job->arena, &job->file, err));
    if (!options->config && sps_is_safetensors(job->file))
        return sps_model_decode(job->file, model, err);
    SPS_TRY(read_checkpoint(job, err));
    if (!options->config)
        return sps_invalid(err, "is a checkpoint, which needs the config that it was trained with (--config)");
    strip_prefix(&job->stored, "module.");
    strip_prefix(&job->stored, "_orig_mod.");
    return copy_named(job, job->description, false, err);
}

static sps_status run_import(import_job *job, const sps_import_options *options, sps_model **model, sps_error *err) {
    if (!options->weights)
        return sps_invalid(err, "no weights were given (--model)");
    if (options->config) {
        SPS_TRY(sps_within(options->config, sps_openpcdet_read_config(options->config, &job->config, err), err));
        SPS_TRY(sps_within(options->config, sps_openpcdet_describe(job->config, &job->description, err), err));
    }
    SPS_TRY(sps_within(options->weights, open_weights(job, options, model, err), err));
    if (!options->config)
        return SPS_OK;
    const char *both =
        sps_arena_format(&job->arena, "%s with %s", basename(options->weights), basename(options->config));
    SPS_TRY(SPS_ALLOCATED(both, err));
    return sps_within(both, join(job, model, err), err);
}

sps_status sps_model_import(const sps_import_options *options, sps_model **model, sps_error *err) {
    import_job job = {0};
    *model = NULL;
    const sps_status status = run_import(&job, options, model, err);
    json_decref(job.config);
    json_decref(job.description);
    json_decref(job.metadata);
    sps_weights_free(&job.stored);
    sps_weights_free(&job.used);
    sps_arena_free(&job.arena);
    return status;
}
