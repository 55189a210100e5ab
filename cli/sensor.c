#include "sensor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "paths.h"

static bool parse_mounting(const arguments *args, sps_transform *mounting) {
    double v[16];
    const int count = parse_numbers(args->values[OPT_TRANSFORM], v, 16);
    if (count == 6) {
        if (fmax(fabs(v[3]), fmax(fabs(v[4]), fabs(v[5]))) > 2 * M_PI + 1e-3)
            return bad_value(args, OPT_TRANSFORM, "angles in radians; write degrees as 15deg");
        *mounting = sps_transform_from_pose(v[0], v[1], v[2], v[3], v[4], v[5]);
        return true;
    }
    if (count != 12 && !(count == 16 && v[12] == 0 && v[13] == 0 && v[14] == 0 && v[15] == 1))
        return bad_value(args, OPT_TRANSFORM, "x,y,z,roll,pitch,yaw, or a 3x4 or 4x4 matrix row by row");
    memcpy(mounting->matrix, v, sizeof mounting->matrix);
    return sps_transform_check_rigid(mounting, NULL) == SPS_OK ||
           bad_value(args, OPT_TRANSFORM, "a matrix that only turns and moves");
}

static bool parse_intensity(const arguments *args, sps_intensity_range *range) {
    double v[2] = {0};
    const int count = parse_numbers(args->values[OPT_INTENSITY_RANGE], v, 2);
    *range = count == 1 ? (sps_intensity_range){0, v[0]} : (sps_intensity_range){v[0], v[1]};
    return (count > 0 && range->min < range->max) || bad_value(args, OPT_INTENSITY_RANGE, "MAX or MIN,MAX, rising");
}

static bool parse_image_size(const arguments *args, sensor *parsed) {
    enum { LARGEST = 100000 };
    char *end = NULL;
    const long width = strtol(args->values[OPT_IMAGE_SIZE], &end, 10);
    const long height = *end && strchr("xX,", *end) ? strtol(end + 1, &end, 10) : 0;
    if (*end || width < 1 || height < 1 || width > LARGEST || height > LARGEST)
        return bad_value(args, OPT_IMAGE_SIZE, "a size such as 1242x375");
    parsed->image_width = (int)width;
    parsed->image_height = (int)height;
    return parsed->calibration || bad_value(args, OPT_IMAGE_SIZE, "it only together with --calib");
}

static bool parse_height(const arguments *args, double *height) {
    return strcmp(args->values[OPT_SENSOR_HEIGHT], "auto") == 0 ||
           number_option(args, OPT_SENSOR_HEIGHT, -10000, 10000, height);
}

bool parse_sensor(const arguments *args, sensor *parsed) {
    *parsed = (sensor){.height = NAN,
                       .is_mounted = args->values[OPT_TRANSFORM] != NULL,
                       .ignores_intensity = args->values[OPT_NO_INTENSITY] != NULL,
                       .calibration = args->values[OPT_CALIB]};
    return (!parsed->is_mounted || parse_mounting(args, &parsed->mounting)) &&
           (!args->values[OPT_SENSOR_HEIGHT] || parse_height(args, &parsed->height)) &&
           (!args->values[OPT_INTENSITY_RANGE] || parse_intensity(args, &parsed->intensity)) &&
           (!args->values[OPT_IMAGE_SIZE] || parse_image_size(args, parsed));
}

sps_status read_camera(const sensor *parsed, const char *input, sps_camera *camera, sps_error *err) {
    const path_buffer matched = companion_path(parsed->calibration, sps_name_frame(input, NULL));
    const sps_status status = sps_read_calibration(matched.text, camera, err);
    if (parsed->image_width) {
        camera->width = parsed->image_width;
        camera->height = parsed->image_height;
    }
    return status;
}

sps_cloud sensor_cloud(const sensor *parsed, const sps_frame *frame, sps_intensity_range settled) {
    static const float ZERO = 0;
    sps_cloud cloud = frame->cloud;
    cloud.intensity = parsed->intensity.min < parsed->intensity.max ? parsed->intensity : settled;
    if (parsed->ignores_intensity) {
        const sps_field *own = sps_cloud_field(&cloud, "intensity");
        cloud.field_count += !own && cloud.field_count < SPS_MAX_FIELDS;
        cloud.fields[own ? own - cloud.fields : cloud.field_count - 1] = (sps_field){"intensity", SPS_F32, &ZERO, 0};

        cloud.intensity = (sps_intensity_range){0};
    }
    return cloud;
}
