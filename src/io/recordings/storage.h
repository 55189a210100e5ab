/* The containers of ROS recordings, behind one table. Messages of failures leave out the path. */
#ifndef SPS_IO_RECORDINGS_STORAGE_H
#define SPS_IO_RECORDINGS_STORAGE_H

#include "base/file.h"
#include "base/json.h"

typedef struct {
    sps_bytes data; /* valid until the next call */
    bool is_ros1;
} sps_message;

typedef struct {
    const char *name;
    size_t state_size;
    /* Adds the PointCloud2 topics as keys of `topics`, if that is given; else readies the messages of `topic`. The
     * state starts as zeros, and is closed even after a failure. */
    sps_status (*open)(void *state, const char *path, const char *topic, json_t *topics, sps_error *err);
    /* Gives no data after the last message. After a failure it goes on with what can still be read. */
    sps_status (*next)(void *state, sps_message *message, sps_error *err);
    double (*progress)(const void *state);
    void (*close)(void *state);
} sps_storage_format;

extern const sps_storage_format sps_mcap_storage, sps_sqlite_storage;

/* The type's name in ROS 1 and in ROS 2, separated by a space. */
#define SPS_POINT_CLOUD_TYPES "sensor_msgs/PointCloud2 sensor_msgs/msg/PointCloud2"

enum { SPS_MAX_RECORD = 1 << 30 };

#endif
