/* How points become the octree that a model was trained on. docs/octree-models.md describes each setting. */
#ifndef SPS_GRAPH_PREPARATION_H
#define SPS_GRAPH_PREPARATION_H

#include "graph/graph.h"

#define SPS_PREPARATION_KEYS "full_depth center scale fit offset clip orient_normal mesh_points up adaptive"

enum { SPS_NO_AXIS = -1, SPS_ALL_AXES = 3 };

typedef struct {
    sps_octree_options tree;
    bool needs_normals;
    bool in_sphere;    /* centred in their smallest enclosing sphere; else at `center` */
    double center[3];  /* NaN for the middle of their bounds */
    double scale, fit; /* one is 0 */
    double offset;     /* along the normals, in cells */
    double clip;       /* or 0 */
    int orient_normal, up;
    int mesh_points; /* at random on a mesh's whole surface, or 0 to scan what is visible */
} sps_preparation;

/* The depth, the convention and the need for normals come from the graph's sources. */
sps_status sps_preparation_parse(sps_preparation *preparation, const json_t *settings, const sps_graph *graph,
                                 int user_features, sps_error *err);

#endif
