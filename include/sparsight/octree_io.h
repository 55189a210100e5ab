/* O-CNN's .octree files. Not part of the runtime-only build. */
#ifndef SPARSIGHT_OCTREE_IO_H
#define SPARSIGHT_OCTREE_IO_H

#include "sparsight/io.h"

SPS_BEGIN_DECLS

/* Checks every offset, count, child and key. `format` may be NULL. */
SPS_API sps_status sps_octree_decode(const void *data, size_t size, int threads, sps_octree **tree,
                                     sps_octree_format *format, sps_error *err);
/* Gives memory for the caller to free. It fails if the tree is too large for the format. */
SPS_API sps_status sps_octree_encode(const sps_octree *tree, sps_octree_format format, void **data, size_t *size,
                                     sps_error *err);

SPS_API sps_status sps_octree_load(const char *path, int threads, sps_octree **tree, sps_octree_format *format,
                                   sps_error *err);
SPS_API sps_status sps_octree_save(const char *path, const sps_octree *tree, sps_octree_format format,
                                   sps_losses *losses, sps_error *err);

typedef struct {
    const void *data;
    size_t size;
} sps_encoded_octree;

/* As sps_octree_merge, from the content of files. `format` may be NULL; else it gets one that suits them all. */
SPS_API sps_status sps_octree_merge_encoded(const sps_encoded_octree *trees, const char *const *names, int count,
                                            int threads, sps_octree **batch, sps_octree_format *format, sps_error *err);
SPS_API sps_status sps_octree_merge_files(const char *const *paths, int count, int threads, sps_octree **batch,
                                          sps_octree_format *format, sps_error *err);

SPS_END_DECLS

#endif
