/* An octree's part of a file's description. */
#ifndef SPS_IO_OCTREE_DESCRIPTION_H
#define SPS_IO_OCTREE_DESCRIPTION_H

#include "base/json.h"
#include "sparsight/io.h"

/* NULL when out of memory. */
json_t *sps_describe_octree(const sps_octree *tree, sps_octree_format format);

#endif
