/* Where a LAS point record keeps what, for the point formats 0 to 10. */
#ifndef SPS_IO_FORMATS_LAS_H
#define SPS_IO_FORMATS_LAS_H

#include "io/formats/formats.h"

enum { SPS_LAS_FIRST_EXTENDED = 6 };

typedef struct {
    uint8_t size;                        /* without extra bytes */
    uint8_t time, colour, near_infrared; /* offsets; 0 if absent */
} sps_las_layout;

typedef struct {
    int format;
    sps_las_layout layout;
    size_t record_size;
    uint64_t count;
} sps_las_points;

/* Unpacks a LAZ file's points into LAS records, through LASzip. */
sps_status sps_laz_unpack(sps_draft *draft, const sps_las_points *points, sps_bytes *records, sps_error *err);

#endif
