/* Wall time for stage timings. */
#ifndef SPS_BASE_CLOCK_H
#define SPS_BASE_CLOCK_H

#include <time.h>

static inline double sps_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

#endif
