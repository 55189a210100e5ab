#include "points/filter_cells.h"

#include <math.h>

#include "base/arith.h"

/* Both take the ball of diameter 1 to the cube of side 1. */
static void stretch_radially(float (*steps)[SPS_FILTER_BATCH], int count) {
    for (int i = 0; i < count; i++) {
        const float x = steps[0][i], y = steps[1][i], z = steps[2][i];
        const float flat = SPS_MAX(fabsf(x), fabsf(y)), largest = SPS_MAX(flat, fabsf(z));
        const float stretch = largest < 5e-9F ? 0 : sqrtf(x * x + y * y + z * z) / largest;
        for (int axis = 0; axis < 3; axis++)
            steps[axis][i] *= stretch;
    }
}

/* Griepentrog, Hoeppner, Kaiser and Rehberg's map: the polar caps and the belt to a cylinder, and discs to squares. */
static void keep_volumes(float (*steps)[SPS_FILTER_BATCH], int count) {
    for (int i = 0; i < count; i++) {
        const float x = steps[0][i], y = steps[1][i], z = steps[2][i];
        const float flat = x * x + y * y, length = sqrtf(flat + z * z);
        const bool is_polar = 1.25F * z * z > flat, along_x = fabsf(y) <= fabsf(x);
        const float radius = is_polar ? sqrtf(3 * length * flat / (length + fabsf(z))) : length;
        const float major = copysignf(radius, along_x ? x : y);
        const float minor = flat > 0 ? major * (float)(4 / M_PI) * atanf(along_x ? y / x : x / y) : 0;
        steps[0][i] = along_x ? major : minor;
        steps[1][i] = along_x ? minor : major;
        steps[2][i] = is_polar ? copysignf(length, z) : 1.5F * z;
    }
}

/* The two cells along an axis, and their shares. */
typedef struct {
    int32_t cells[2][SPS_FILTER_BATCH];
    float shares[2][SPS_FILTER_BATCH];
} brackets;

static void bracket(const sps_filter *filter, int axis, int stride, const float *steps, int count, brackets *found) {
    const int size = filter->size[axis];
    const float last = (float)(size - 1), scale = filter->align_corners ? last : (float)size,
                shift = last / 2 + (filter->align_corners ? 0 : filter->offset[axis]),
                margin = filter->interpolation == SPS_LINEAR_BORDER_FILTER ? 1.0F : 0,
                rounding = filter->interpolation == SPS_NEAREST_FILTER ? 0.5F : 0;
    for (int i = 0; i < count; i++) {
        const float free = steps[i] * scale + shift, above = free > -margin ? free : -margin;
        const float place = SPS_MIN(above, last + margin) + rounding;
        const int lower = (int)(place + 1) - 1;
        const float upper = rounding > 0 ? 0 : place - (float)lower;
        found->shares[0][i] = lower >= 0 && lower < size ? 1 - upper : 0;
        found->shares[1][i] = lower + 1 < size ? upper : 0;
        found->cells[0][i] = SPS_MIN(SPS_MAX(lower, 0), size - 1) * stride;
        found->cells[1][i] = SPS_MIN(lower + 1, size - 1) * stride;
    }
}

int sps_find_filter_cells(const sps_filter *filter, sps_filter_batch *batch, int count) {
    if (filter->mapping == SPS_BALL_TO_CUBE_RADIAL)
        stretch_radially(batch->steps, count);
    if (filter->mapping == SPS_BALL_TO_CUBE_VOLUME_PRESERVING)
        keep_volumes(batch->steps, count);
    brackets along[3];
    for (int axis = 0, stride = filter->cell_width; axis < 3; stride *= filter->size[axis++])
        bracket(filter, axis, stride, batch->steps[axis], count, &along[axis]);
    for (int i = 0; i < count; i++) {
#pragma GCC unroll 8
        for (int corner = 0; corner < 8; corner++) {
            const int x = corner & 1, y = corner >> 1 & 1, z = corner >> 2;
            batch->weights[i][corner] =
                batch->importances[i] * along[2].shares[z][i] * along[1].shares[y][i] * along[0].shares[x][i];
            batch->offsets[i][corner] = along[2].cells[z][i] + along[1].cells[y][i] + along[0].cells[x][i];
        }
    }
    return filter->interpolation == SPS_NEAREST_FILTER ? 1 : 8;
}
