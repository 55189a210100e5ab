/* The readers of single files. Each finds the file's content in the draft and fills in its frame. Messages leave out
 * the path. */
#ifndef SPS_IO_FORMATS_FORMATS_H
#define SPS_IO_FORMATS_FORMATS_H

#include "io/cursor.h"
#include "io/frame.h"

typedef sps_status sps_format_reader(sps_draft *draft, sps_error *err);

sps_format_reader sps_read_kitti, sps_read_nuscenes, sps_read_npy, sps_read_pcd, sps_read_ply, sps_read_off,
    sps_read_obj, sps_read_las, sps_read_delimited, sps_read_pts, sps_read_points, sps_read_octree;

#endif
