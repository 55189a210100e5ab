/* How a layer with a matrix of weights is cut into tiles. */
#ifndef SPS_CUDA_PRODUCTS_H
#define SPS_CUDA_PRODUCTS_H

#include "cuda/program.h"

sps_status sps_upload_product(sps_lowering *at);
/* Once the job has its map. */
sps_status sps_launch_product(sps_lowering *at);

#endif
