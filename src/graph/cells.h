/* Which cells of each grid a run computes: those that the points reach, and that the boxes depend on. */
#ifndef SPS_GRAPH_CELLS_H
#define SPS_GRAPH_CELLS_H

#include "graph/runner.h"

sps_status sps_prepare_cells(sps_runner *runner, sps_error *err);
/* After the runner's anchor mask has run: carries it backwards through the layers. */
void sps_find_needed_cells(const sps_runner *runner);
/* Sets the sites of a grid's value. */
void sps_find_sites(const sps_runner *runner, const sps_node *node);

#endif
