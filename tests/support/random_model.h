/* Seeded detectors of random architecture. While one is built, its layers are also computed for one scan, densely
 * and in doubles, by plain loops that share nothing with the library. */
#ifndef TESTS_RANDOM_MODEL_H
#define TESTS_RANDOM_MODEL_H

#include "graph/model.h"
#include "support/testing.h"

enum { MAX_STAGES = 80, ANCHORS = 2, CLASSES = 3 };

typedef struct {
    char name[16];
    int channels, height, width;
    double *values; /* [channels, height, width] */
} dense_stage;

typedef struct {
    sps_model *model;
    float *points; /* x, y, z, intensity */
    int point_count;
    dense_stage stages[MAX_STAGES];
    int stage_count;
} random_model;

/* The grid has about `side` pillars a side, of half a metre each. */
random_model *make_random_model(int seed_value, int side, int min_channels, int max_channels);
const dense_stage *find_stage(const random_model *made, const char *name);

#endif
