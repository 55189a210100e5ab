/* Which layers of a graph may multiply in fewer bits. */
#ifndef SPS_GRAPH_PRECISION_H
#define SPS_GRAPH_PRECISION_H

#include "graph/graph.h"
#include "kernels/dispatch.h"

/* NULL means fp32. */
sps_status sps_precision_named(const char *name, int *format, sps_error *err);
/* What to tell a user whose processor lacks the precision's instructions, or NULL. */
const char *sps_precision_note(const sps_isa *isa, int format);

/* Marks the layers of a graph whose epilogues are folded. Those that give its results keep their floats. */
void sps_mark_narrow_layers(const sps_graph *graph);

#endif
