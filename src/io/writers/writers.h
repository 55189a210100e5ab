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

sps_point_writer sps_write_records, sps_write_pcd, sps_write_ply, sps_write_csv, sps_write_npy_points, sps_write_points;

/* Adds the frame's field of that name. */
void sps_plan_column(sps_record_plan *plan, const char *name, sps_dtype dtype);
void sps_add_loss(sps_losses *losses, const char *what, const char *detail);
/* The columns for sps_write_points. */
sps_status sps_plan_points(sps_record_plan *plan, sps_losses *losses, sps_error *err);

#endif
