/* The launches that find which cells of a grid have a row. */
#ifndef SPS_CUDA_REACH_H
#define SPS_CUDA_REACH_H

#include "cuda/program.h"

/* Finds the sites of the node, unless that is done, and of all later grids that have their roots by now. */
sps_status sps_lower_sites(sps_lowering at);
/* Numbers the first `limit` of the sites that the node has marked itself. */
sps_status sps_lower_numbering(sps_lowering at, int limit);

#endif
