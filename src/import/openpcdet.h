/* OpenPCDet's dialect: from its config to a model description. */
#ifndef SPS_IMPORT_OPENPCDET_H
#define SPS_IMPORT_OPENPCDET_H

#include "import/builder.h"

sps_status sps_openpcdet_describe(const json_t *config, json_t **description, sps_error *err);

/* The translation so far, handed from one section of the config to the next. */
typedef struct {
    sps_builder builder;
    json_t *classes;
    double range[6];
    int grid[2];    /* x, y */
    sps_name last;  /* the latest node */
    int channels;   /* of that node */
    int extents[2]; /* of the backbone's output */
} sps_openpcdet;

typedef sps_status sps_openpcdet_section(sps_openpcdet *model, const json_t *section, sps_error *err);

/* Translates the mapping under `key`, and puts the key before any message. */
sps_status sps_openpcdet_read(sps_openpcdet *model, const json_t *parent, const char *key, sps_openpcdet_section *read,
                              sps_error *err);
/* A flag that is false when it is left out. */
sps_status sps_openpcdet_flag(const json_t *section, const char *key, bool *value, sps_error *err);
/* Refuses a flag that is set. */
sps_status sps_openpcdet_refuse_flag(const json_t *section, const char *key, sps_error *err);

sps_openpcdet_section sps_openpcdet_data, sps_openpcdet_encoder, sps_openpcdet_scatter, sps_openpcdet_backbone;
/* Takes all of MODEL, since the head's nodes also need POST_PROCESSING. */
sps_openpcdet_section sps_openpcdet_head;

#endif
