/* A sensor's path, from a text file. Not part of the runtime-only build. */
#ifndef SPARSIGHT_POSES_H
#define SPARSIGHT_POSES_H

#include <stdint.h>

#include "sparsight/frames.h"

SPS_BEGIN_DECLS

typedef struct {
    double seconds;
    double position[3];
    double rotation[4]; /* a unit quaternion: x, y, z, w */
} sps_pose;

typedef struct {
    sps_pose *items; /* by rising time; for the caller to free */
    int64_t count;
} sps_poses;

/* Reads lines of "time x y z qx qy qz qw", TUM's format. A line of column names may give another order. */
SPS_API sps_status sps_read_poses(const char *path, sps_poses *poses, sps_error *err);
/* Interpolates between the two nearest. Fails more than 10 ms outside their times, and within a gap of over a second.
 */
SPS_API sps_status sps_pose_at(const sps_poses *poses, double seconds, sps_transform *pose, sps_error *err);

SPS_END_DECLS

#endif
