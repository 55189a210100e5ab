/* The message sensor_msgs/PointCloud2, as ROS 1 and ROS 2 serialise it. */
#ifndef SPS_IO_RECORDINGS_POINT_CLOUD2_H
#define SPS_IO_RECORDINGS_POINT_CLOUD2_H

#include "io/frame.h"

/* Fills the draft from the message that is its `file`. */
sps_status sps_decode_point_cloud2(sps_draft *draft, bool is_ros1, sps_error *err);
/* Reads a file that is one ROS 2 message. */
sps_status sps_read_cdr(sps_draft *draft, sps_error *err);

#endif
