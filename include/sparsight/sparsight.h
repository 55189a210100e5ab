/* All of Sparsight's public interface. */
#ifndef SPARSIGHT_SPARSIGHT_H
#define SPARSIGHT_SPARSIGHT_H

#include "sparsight/calibrate.h"
#include "sparsight/detect.h"
#include "sparsight/import.h"
#include "sparsight/labels.h"
#include "sparsight/octree_gradients.h"
#include "sparsight/octree_io.h"
#include "sparsight/octree_network.h"
#include "sparsight/operators.h"
#include "sparsight/point_operators.h"
#include "sparsight/poses.h"
#include "sparsight/results.h"
#include "sparsight/search.h"
#include "sparsight/shapes.h"
#include "sparsight/simulate.h"
#include "sparsight/sweeps.h"
#include "sparsight/window.h"

#endif
