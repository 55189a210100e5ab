#include "import/checkpoint.h"

#include "graph/safetensors.h"
#include "import/caffe.h"
#include "import/onnx/trace.h"
#include "import/torch_file.h"

static sps_status read_container(sps_checkpoint *checkpoint, sps_error *err) {
    static const char LFS[] = "version https://git-lfs";
    if (sps_is_torch_zip(checkpoint->file)) {
        SPS_TRY(sps_read_torch_zip(checkpoint->file, &checkpoint->tensors, err));
        sps_arena_free(&checkpoint->arena); /* its tensors are unpacked copies */
        checkpoint->file = (sps_bytes){0};
        return SPS_OK;
    }
    if (sps_is_torch_legacy(checkpoint->file))
        return sps_read_torch_legacy(checkpoint->file, &checkpoint->tensors, err);
    if (sps_is_safetensors(checkpoint->file))
        return sps_safetensors_parse(checkpoint->file, &checkpoint->tensors, &checkpoint->metadata, err);
    if (strncmp((const char *)checkpoint->file.data, LFS, sizeof LFS - 1) == 0)
        return sps_invalid(err, "is a Git LFS pointer, not the weights; run `git lfs pull`");
    checkpoint->is_caffe = sps_looks_like_caffe(checkpoint->file);
    checkpoint->is_onnx = sps_looks_like_onnx(checkpoint->file);
    if (checkpoint->is_caffe || checkpoint->is_onnx)
        return SPS_OK;
    return sps_invalid(err, checkpoint->file.size
                                ? "is neither a PyTorch checkpoint nor a safetensors file, nor an ONNX or Caffe model"
                                : "is empty");
}

/* Wrappers for training on several GPUs, and torch.compile, put a prefix before every name. */
static void strip_prefix(sps_weights *weights, const char *prefix) {
    for (size_t i = 0; i < weights->count; i++)
        if (strncmp(weights->items[i].name, prefix, strlen(prefix)) != 0)
            return;
    for (size_t i = 0; i < weights->count; i++)
        weights->items[i].name += strlen(prefix);
}

sps_status sps_checkpoint_read(sps_checkpoint *checkpoint, const char *path, sps_error *err) {
    SPS_TRY(sps_read_file(path, SPS_MAX_WEIGHT_FILE, &checkpoint->arena, &checkpoint->file, err));
    SPS_TRY(read_container(checkpoint, err));
    strip_prefix(&checkpoint->tensors, "module.");
    strip_prefix(&checkpoint->tensors, "_orig_mod.");
    return SPS_OK;
}

void sps_checkpoint_free(sps_checkpoint *checkpoint) {
    json_decref(checkpoint->metadata);
    sps_weights_free(&checkpoint->tensors);
    sps_arena_free(&checkpoint->arena);
}
