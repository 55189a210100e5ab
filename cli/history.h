/* --poses and --sweeps: joins each frame with those before it, for models that were trained on several. */
#ifndef CLI_HISTORY_H
#define CLI_HISTORY_H

#include "batch.h"

typedef struct {
    int count; /* as asked for; 0 for the model's own */
    sps_poses poses;
    sps_sweeps *sweeps; /* NULL if the model takes single sweeps */
} history;

/* Once the model is loaded. Gives an exit status. */
int history_open(history *past, const batch *job);
/* Gives the cloud that the model should see. */
sps_status history_add(history *past, const batch *job, const sps_frame *frame, sps_cloud *cloud, sps_error *err);
void history_close(history *past);

#endif
