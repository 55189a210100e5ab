/* From clouds and meshes to octrees, classes and labels. */
#ifndef SPARSIGHT_SHAPES_H
#define SPARSIGHT_SHAPES_H

#include "sparsight/cloud.h"
#include "sparsight/model.h"
#include "sparsight/octree.h"

SPS_BEGIN_DECLS

/* A cloud, whose normals are its fields nx, ny and nz or normal_x, normal_y and normal_z; or a mesh. */
typedef struct {
    const sps_cloud *cloud;
    const int32_t *triangles; /* three point indices each */
    int64_t triangle_count;
    char up; /* 'x', 'y' or 'z' to turn that axis to the model's; 0 to leave the input as it is */
} sps_geometry;

/* What became of an input's points. */
typedef struct {
    int64_t points; /* the input's own */
    int64_t non_finite, out_of_range;
    const char *normals;           /* "given", "faces" or "estimated"; NULL if none were used */
    sps_intensity_range intensity; /* as in sps_detections */
    int64_t intensity_clamped;
} sps_point_use;

typedef struct {
    sps_octree_options tree;
    /* The fields to average, separated by commas. NULL for feature_0, feature_1 and so on, as far as there are any. */
    const char *features;
    /* Above 0, the box is around the smallest enclosing sphere, and points move this many cells along their normals.
     * O-CNN's own builder takes 0.55. */
    double offset;
} sps_geometry_options;

/* A tree of a cloud with its normals and its field "label", or of a mesh's visible surface. Points that are not finite
 * are left out. */
SPS_API sps_status sps_octree_of_geometry(const sps_geometry *input, const sps_geometry_options *options,
                                          sps_octree **tree, sps_point_use *use, sps_error *err);

/* What a model says of samples or points. It is valid until the runner's next run. */
typedef struct {
    int64_t count;
    const int32_t *classes; /* the best of each; -1 for a point that the model did not see */
    const int32_t *ids;     /* the same as the data set's label ids */
    const float *scores;    /* the best class's softmax */
    const float *logits;    /* [count, class_count]; zero where the class is -1 */
    int class_count;
    sps_point_use use;
    double ms;
} sps_prediction;

/* Zero means the default for each. */
typedef struct {
    sps_stage_observer *observer; /* needs a plan with keep_stages */
    void *observer_context;
} sps_predict_options;

/* One class for the whole input, which is first prepared as the model's training data was. `options` may be NULL. */
SPS_API sps_status sps_classify(sps_runner *runner, const sps_geometry *input, const sps_predict_options *options,
                                sps_prediction *prediction, sps_error *err);
/* One class for each sample of a tree, which is used as it is. */
SPS_API sps_status sps_classify_octree(sps_runner *runner, const sps_octree *tree, const sps_predict_options *options,
                                       sps_prediction *prediction, sps_error *err);
/* One class for each point or vertex, in the input's order. */
SPS_API sps_status sps_segment(sps_runner *runner, const sps_geometry *input, const sps_predict_options *options,
                               sps_prediction *prediction, sps_error *err);

SPS_END_DECLS

#endif
