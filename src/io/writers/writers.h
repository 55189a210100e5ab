/* What the writers of point files share. Their callers check the stream for errors. */
#ifndef SPS_IO_WRITERS_WRITERS_H
#define SPS_IO_WRITERS_WRITERS_H

#include "base/file.h"
#include "sparsight/io.h"

/* The columns of a file to write. */
typedef struct {
    const sps_frame *frame;
    struct {
        const char *name;
        const sps_field *field; /* NULL for zeros */
        sps_dtype dtype;
    } columns[SPS_MAX_FIELDS];
    int count;
} sps_record_plan;

typedef void sps_point_writer(FILE *stream, const sps_record_plan *plan);

sps_point_writer sps_write_records, sps_write_pcd, sps_write_ply, sps_write_csv, sps_write_npy_points;

#endif
