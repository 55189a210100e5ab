/* Merging trees as a data loader holds them: serialised, or in files. */
#include "base/parallel.h"
#include "io/octree/header.h"

typedef struct {
    const sps_encoded_octree *encoded; /* or NULL to read the named files */
    const char *const *names;
    sps_octree **trees;
    sps_octree_format *formats;
} decode_job;

static sps_status decode_one(const decode_job *job, int64_t index, sps_error *err) {
    sps_arena arena = {0};
    sps_bytes file = {0};
    sps_status status = SPS_OK;
    if (job->encoded)
        file = (sps_bytes){job->encoded[index].data, job->encoded[index].size};
    else
        status = sps_read_file(job->names[index], INT32_MAX, &arena, &file, err);
    if (status == SPS_OK)
        status = sps_decode_unlinked(file, 1, &job->trees[index], &job->formats[index], err);
    sps_arena_free(&arena);
    return status;
}

static void decode_task(void *context, int64_t index, int worker) {
    (void)worker;
    decode_one(context, index, NULL);
}

static sps_status merge(decode_job *job, int count, int threads, sps_arena *arena, sps_octree **batch,
                        sps_octree_format *format, sps_error *err) {
    SPS_TRY(sps_resolve_threads(&threads, err));
    if (count < 1 || count > SPS_MAX_OCTREE_SAMPLES)
        return sps_invalid(err, "got %d trees, expected 1 to %d", count, SPS_MAX_OCTREE_SAMPLES);
    SPS_TRY(SPS_NEW(arena, job->trees, count, err));
    SPS_TRY(SPS_NEW(arena, job->formats, count, err));
    sps_parallel_for(threads, count, decode_task, job);
    *format = (sps_octree_format){.xyz_keys = job->formats[0].xyz_keys, .neighbors = true};
    for (int i = 0; i < count; i++) {
        if (!job->trees[i]) { /* once more, for the message */
            char number[32];
            snprintf(number, sizeof number, "tree %d", i);
            SPS_TRY(sps_within(job->names ? job->names[i] : number, decode_one(job, i, err), err));
        }
        format->key_bits = SPS_MAX(format->key_bits, job->formats[i].key_bits);
    }
    return sps_octree_merge((const sps_octree *const *)job->trees, job->names, count, threads, batch, err);
}

sps_status sps_octree_merge_encoded(const sps_encoded_octree *trees, const char *const *names, int count, int threads,
                                    sps_octree **batch, sps_octree_format *format, sps_error *err) {
    decode_job job = {trees, names};
    sps_arena arena = {0};
    sps_octree_format unwanted;
    *batch = NULL;
    const sps_status status = merge(&job, count, threads, &arena, batch, format ? format : &unwanted, err);
    for (int i = 0; job.trees && i < count; i++)
        sps_octree_free(job.trees[i]);
    sps_arena_free(&arena);
    return status;
}

sps_status sps_octree_merge_files(const char *const *paths, int count, int threads, sps_octree **batch,
                                  sps_octree_format *format, sps_error *err) {
    return sps_octree_merge_encoded(NULL, paths, count, threads, batch, format, err);
}
