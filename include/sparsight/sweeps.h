/* The last few sweeps of a moving sensor as one cloud, for models that were trained on several. */
#ifndef SPARSIGHT_SWEEPS_H
#define SPARSIGHT_SWEEPS_H

#include "sparsight/cloud.h"
#include "sparsight/frames.h"
#include "sparsight/model.h"

SPS_BEGIN_DECLS

enum { SPS_MAX_SWEEPS = 100 };

typedef struct sps_sweeps sps_sweeps;

/* The number of sweeps that the model was trained on, or 0 if it knows of none. */
SPS_API int sps_plan_sweeps(const sps_plan *plan);

/* Holds up to `count` sweeps, the newest included; 0 means as many as the model was trained on. */
SPS_API sps_status sps_sweeps_create(const sps_plan *plan, int count, sps_sweeps **sweeps, sps_error *err);
SPS_API void sps_sweeps_free(sps_sweeps *sweeps);

/* Adds a sweep with its time, and its sensor's pose in any fixed frame. `joined` gets its points and then those of the
 * older sweeps, moved into its frame, with the added field "age" in seconds. It is valid until the next call.
 * Older sweeps lose the vehicle's own points if they did so in training. The history starts anew when the time
 * does not advance, jumps by more than a second, or the fields change. */
SPS_API sps_status sps_sweeps_add(sps_sweeps *sweeps, const sps_cloud *cloud, const sps_transform *pose, double seconds,
                                  sps_cloud *joined, sps_error *err);

SPS_END_DECLS

#endif
