/* Feeds a caller's cloud to the graph batch by batch: picks fields by name, converts, filters and transforms. */
#ifndef SPS_TASK_POINT_SOURCE_H
#define SPS_TASK_POINT_SOURCE_H

#include "graph/task_settings.h"
#include "sparsight/detect.h"

typedef struct {
    const sps_cloud *cloud;
    const sps_task_settings *task;
    const sps_detect_options *options;
    const sps_field *fields[SPS_MAX_POINT_FEATURES];
    int intensity_index; /* among the model's fields, or -1 */
    sps_intensity_range intensity;
    double lift; /* added to z, after the mounting */
    int threads;
    int64_t clamped;
    sps_dropped dropped;
} sps_point_source;

sps_status sps_point_source_open(sps_point_source *source, const sps_cloud *cloud, const sps_task_settings *task,
                                 const sps_detect_options *options, int threads, sps_error *err);
/* An sps_point_reader. */
void sps_point_source_read(void *context, int64_t first, sps_point_batch *batch);

#endif
