/* Small seeded models that between them hold every operator of the CUDA back end. */
#ifndef CLI_SELFTEST_TRIALS_H
#define CLI_SELFTEST_TRIALS_H

#include "options.h"

/* Sizes are no multiples of any block. */
enum { IMAGE_CHANNELS = 5, IMAGE_HEIGHT = 19, IMAGE_WIDTH = 23, TREE_DEPTH = 4 };

typedef enum { ON_SCANS, ON_IMAGES, ON_OCTREES } trial_input;

typedef struct {
    const char *name, *op;
    const char *inputs;   /* separated by spaces; NULL for the node before */
    const char *settings; /* the inside of a JSON object, with ' for " */
    const char *weights;  /* the same. A tensor's name is its shape, after a + if its values are positive */
} trial_node;

typedef struct {
    const char *name;
    trial_input input;
    const trial_node *nodes; /* up to one without a name */
} trial;

extern const trial TRIALS[]; /* the same */

sps_status define_trial(const trial *chosen, sps_model **model, sps_error *err);
/* In [-1, 1). */
float next_random(uint32_t *state);

#endif
