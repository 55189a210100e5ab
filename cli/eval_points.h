/* sparsight eval, for labels of points. */
#ifndef CLI_EVAL_POINTS_H
#define CLI_EVAL_POINTS_H

#include "options.h"

/* Gives the exit status. */
int score_points(const arguments *args, bool as_json);

#endif
