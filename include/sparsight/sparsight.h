/* All of Sparsight's public interface. */
#ifndef SPARSIGHT_SPARSIGHT_H
#define SPARSIGHT_SPARSIGHT_H

#include "sparsight/detect.h"
#include "sparsight/import.h"
#include "sparsight/results.h"
#include "sparsight/window.h"

#endif
