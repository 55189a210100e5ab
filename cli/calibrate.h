/* import --calibrate: hands a batch's frames to the calibration, writes the model and reports. */
#ifndef CLI_CALIBRATE_H
#define CLI_CALIBRATE_H

#include "batch.h"

/* Gives the exit status. */
int calibrate_batch(batch *job);

#endif
