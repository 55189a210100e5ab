/* Reading files with one box a line: KITTI's, and OpenPCDet's for the LiDAR's frame. */
#ifndef SPS_IO_RESULTS_LABELS_H
#define SPS_IO_RESULTS_LABELS_H

#include "io/text.h"
#include "sparsight/results.h"

enum { SPS_MAX_SCENE_OBJECTS = 10000 };

/* Appends the objects of a file. Its style must agree with `style`, unless that is still unknown. */
sps_status sps_read_objects(const char *path, int scene, bool scored, sps_label_style *style, sps_objects *objects,
                            sps_error *err);
/* Checks an object, and appends it under a name in which blanks are underscores. */
sps_status sps_add_object(sps_objects *objects, sps_object object, sps_span label, sps_error *err);

#endif
