/* The header of O-CNN's .points file. Its sections hold rows of floats. */
#ifndef SPS_IO_FORMATS_POINTS_H
#define SPS_IO_FORMATS_POINTS_H

#include <stdint.h>

#define SPS_POINTS_MAGIC "_POINTS_1.0_"

enum { SPS_POINTS_XYZ, SPS_POINTS_NORMALS, SPS_POINTS_FEATURES, SPS_POINTS_LABELS, SPS_POINTS_SECTIONS };

typedef struct {
    char magic[16];
    int32_t count, flags, channels[8], offsets[8];
} sps_points_header;

#endif
