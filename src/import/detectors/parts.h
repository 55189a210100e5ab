/* The parts that all detectors are built from, whichever framework describes them. Nodes take their modules' names. */
#ifndef SPS_IMPORT_DETECTORS_PARTS_H
#define SPS_IMPORT_DETECTORS_PARTS_H

#include "import/builder.h"
#include "ops/node.h"

/* Fixed in the frameworks' code, and absent from checkpoints. Heads mostly have PyTorch's default. */
#define SPS_BACKBONE_EPSILON 1e-3
#define SPS_TORCH_EPSILON 1e-5

enum { SPS_MAX_BLOCKS = SPS_MAX_INPUTS, SPS_MAX_HEADS = 64 };

/* A detector so far, handed from one part to the next. */
typedef struct {
    sps_builder builder;
    const sps_weights *tensors;
    json_t *classes;
    double range[6], size[3];
    int grid[3];    /* x, y, z */
    sps_name last;  /* the latest node */
    int channels;   /* of that node */
    int extents[2]; /* of the backbone's output */
} sps_detector;

typedef sps_status sps_detector_section(sps_detector *model, const json_t *section, sps_error *err);

sps_detector sps_detector_begin(const sps_weights *tensors);
/* Translates the mapping under `key`, and puts the key before any message. */
sps_status sps_detector_read(sps_detector *model, const json_t *parent, const char *key, sps_detector_section *read,
                             sps_error *err);
/* A flag that keeps its value when it is left out, or null. */
sps_status sps_read_flag(const json_t *section, const char *key, bool *value, sps_error *err);
/* Refuses a flag that is set. */
sps_status sps_refuse_flag(const json_t *section, const char *key, sps_error *err);

/* What a data set's class says of the intensities and the sensor's height, as settings of the task. */
json_t *sps_dataset_settings(const char *dataset);

/* Adds a node without weights that reads one other. Takes over the settings. */
sps_name sps_add_step(sps_detector *model, sps_name name, const char *op, sps_name input, json_t *settings);

json_t *sps_conv_settings(int channels, int kernel, int stride, int pad);
/* A convolution with stride 1 and a bias, which keeps the grid's size. */
sps_name sps_add_projection(sps_detector *model, sps_name module, sps_name input, int channels, int kernel);

/* A convolution, its batch norm and a ReLU. */
typedef struct {
    sps_name conv, norm, relu;
    bool has_bias;
    double epsilon;
} sps_layer;

/* The three modules from `index` on of a Sequential. */
sps_layer sps_layer_at(const char *sequence, int index);
/* Takes over the inputs and settings. Stops after the batch norm if the ReLU has no name. */
sps_name sps_add_layer(sps_detector *model, sps_layer layer, const char *op, json_t *inputs, json_t *settings);
sps_name sps_add_layer_3x3(sps_detector *model, sps_layer layer, sps_name input, int channels);

typedef struct {
    const char *name;          /* of the node, and the start of its modules' */
    const char *linear, *norm; /* the modules of a lone layer; NULL for the usual list */
    bool has_norm, is_padded;
    json_t *describe; /* taken over */
} sps_encoder;

/* `key` names the list of widths. */
sps_status sps_add_encoder(sps_detector *model, sps_encoder encoder, const json_t *section, const char *key,
                           sps_error *err);

/* A dialect's keys for a backbone's settings, and the names of its modules, which end in a number. */
typedef struct {
    const char *layers, *strides, *widths, *upsample_strides, *upsample_widths, *conv_for_no_stride;
    const char *output, *block, *upsampler;
    int first_number, first_conv;
} sps_backbone_names;

sps_status sps_add_backbone(sps_detector *model, const json_t *section, const sps_backbone_names *names,
                            sps_error *err);

/* Adds the anchors of one size to a list. They fill the backbone's grid between x0, y0 and x1, y1 of `area`. */
typedef struct {
    double area[4], size[3], bottom;
    bool is_centered; /* in their cells; else the first and last stand on the area's very edges */
    const json_t *rotations;
    bool rounds_first; /* the area and the step, before they are added; an anchor mask can tell */
} sps_anchor_set;

sps_status sps_add_anchors(sps_detector *model, const sps_anchor_set *set, json_t *anchors, sps_error *err);

/* From a head's maps to its boxes. All JSON is taken over. */
typedef struct {
    sps_name prefix;              /* of the nodes' names */
    json_t *scores;               /* the inputs of select_anchors */
    json_t *maps;                 /* the other inputs of the decoder */
    const char *decoder;          /* its operator */
    json_t *selection, *decoding; /* settings */
    json_t *suppression;          /* likewise */
    json_t *range;                /* optional: of the centres that enter the suppression */
} sps_head_tail;

sps_name sps_add_boxes(sps_detector *model, sps_head_tail tail);
/* Merges the heads' boxes in the node "boxes". */
void sps_join_heads(sps_detector *model, const sps_name *heads, int count);
/* The positions of `names` among the model's classes, as a new list. */
sps_status sps_class_labels(const sps_detector *model, const json_t *names, json_t **labels, sps_error *err);

#endif
