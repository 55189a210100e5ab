#include "geometry/boxes.h"

double sps_wrap_angle(double angle) {
    const double wrapped = remainder(angle, 2 * M_PI);
    return wrapped <= -M_PI ? M_PI : wrapped;
}
