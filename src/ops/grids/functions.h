/* The small functions of one or two values, and the modes of pool2d. */
#ifndef SPS_OPS_GRIDS_FUNCTIONS_H
#define SPS_OPS_GRIDS_FUNCTIONS_H

#include <math.h>

#include "base/arith.h"

/* The params of the operators of these names. */
#define SPS_FUNCTIONS "subtract multiply divide sigmoid tanh gelu softmax"
enum { SPS_SUBTRACT, SPS_MULTIPLY, SPS_DIVIDE, SPS_SIGMOID, SPS_TANH, SPS_GELU, SPS_SOFTMAX };

/* Any but softmax, which needs a whole row. */
SPS_SHARED float sps_apply(int function, float a, float b) {
    switch (function) {
    case SPS_SUBTRACT: return a - b;
    case SPS_MULTIPLY: return a * b;
    case SPS_DIVIDE: return a / b;
    case SPS_TANH: return tanhf(a);
    case SPS_GELU: return a / 2 * (1 + erff(a * (float)M_SQRT1_2));
    default: return 1 / (1 + expf(-a));
    }
}

/* "mean" counts the padding as zeros, and "mean_within" leaves it out. */
#define SPS_WINDOW_MODES "max mean mean_within"
enum { SPS_WINDOW_MAX, SPS_WINDOW_MEAN, SPS_WINDOW_MEAN_WITHIN };

#endif
