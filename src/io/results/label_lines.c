/* The formats with one file a frame and one line a box: KITTI's, and OpenPCDet's for the LiDAR's frame. */
#include "geometry/boxes.h"
#include "geometry/transform.h"
#include "io/results/kitti_frame.h"
#include "io/results/lines.h"

/* These files separate by blanks. */
static void print_word(FILE *stream, const char *text) {
    if (!*text)
        putc('_', stream);
    for (; *text; text++)
        putc((unsigned char)*text <= ' ' ? '_' : *text, stream);
}

/* The bounds of the box's corners in the image. */
static void project(const sps_camera *camera, const double *bottom, const double *size, double rotation,
                    double *bounds) {
    const double nearest = 0.1; /* a corner behind the camera would land on the wrong side */
    const double limits[2] = {camera->width - 1, camera->height - 1};
    for (int corner = 0; corner < 8; corner++) {
        const double along = size[0] * ((corner & 1) - 0.5), across = size[1] * ((corner >> 1 & 1) - 0.5);
        double point[3] = {bottom[0] + along * cos(rotation) + across * sin(rotation),
                           bottom[1] - (corner >> 2) * size[2],
                           fmax(bottom[2] - along * sin(rotation) + across * cos(rotation), nearest)};
        sps_transform_point(&camera->to_image, point, point);
        for (int axis = 0; axis < 2; axis++) {
            const double pixel = fmin(fmax(point[axis] / point[2], 0), limits[axis]);
            bounds[axis] = corner ? fmin(bounds[axis], pixel) : pixel;
            bounds[axis + 2] = corner ? fmax(bounds[axis + 2], pixel) : pixel;
        }
    }
}

/* Of a box's heading, if the camera looks another way than the LiDAR's x does. */
static double rotation_in(const sps_camera *camera, const sps_box *box) {
    const double(*m)[4] = camera->to_camera.matrix, aligned = cos(3 * M_PI / 180);
    if (m[2][0] > aligned && -m[0][1] > aligned)
        return sps_wrap_angle(sps_swap_heading(box->yaw));
    const sps_transform heading = sps_transform_from_pose(0, 0, 0, box->roll, box->pitch, box->yaw);
    const sps_transform seen = sps_transform_chain(&heading, &camera->to_camera);
    return atan2(-seen.matrix[2][0], seen.matrix[0][0]);
}

bool sps_print_kitti(FILE *stream, const sps_result *result) {
    for (int i = 0; i < result->found.count; i++) {
        const sps_box *box = &result->found.boxes[i];
        const sps_transform pose =
            sps_transform_from_pose(box->center[0], box->center[1], box->center[2], box->roll, box->pitch, box->yaw);
        double bottom[3] = {0, 0, -box->size[2] / 2}, bounds[4];
        sps_transform_point(&pose, bottom, bottom);
        sps_transform_point(&result->camera->to_camera, bottom, bottom);
        const double rotation = rotation_in(result->camera, box);
        project(result->camera, bottom, box->size, rotation, bounds);
        print_word(stream, box->label);
        fprintf(stream, " -1 -1 %.4f %.4f %.4f %.4f %.4f %.4f %.4f %.4f %.4f %.4f %.4f %.4f %.6f\n",
                sps_wrap_angle(rotation - atan2(bottom[0], bottom[2])), bounds[0], bounds[1], bounds[2], bounds[3],
                box->size[2], box->size[1], box->size[0], bottom[0], bottom[1], bottom[2], rotation, box->score);
    }
    return true;
}

bool sps_print_lidar(FILE *stream, const sps_result *result) {
    for (int i = 0; i < result->found.count; i++) {
        const sps_box *box = &result->found.boxes[i];
        fprintf(stream, "%.4f %.4f %.4f %.4f %.4f %.4f %.4f ", box->center[0], box->center[1], box->center[2],
                box->size[0], box->size[1], box->size[2], box->yaw);
        print_word(stream, box->label);
        fprintf(stream, " %.6f\n", box->score);
    }
    return true;
}
