/* The classes of data sets that label points. */
#ifndef SPS_IO_LABEL_SETS_H
#define SPS_IO_LABEL_SETS_H

#include <stdbool.h>

#define SPS_LABEL_SETS "semantickitti scannet"

typedef struct {
    int id;
    const char *name;
} sps_label;

typedef struct {
    int id, counts_as;
} sps_label_alias;

typedef struct {
    const char *name;
    const sps_label *classes; /* in the order of ocnn's outputs; the first is for points that do not count */
    int class_count;
    const sps_label_alias *aliases;
    int alias_count;
    bool is_closed; /* any other id is an error; else it does not count */
} sps_label_set;

/* NULL for an unknown one. */
const sps_label_set *sps_label_set_named(const char *name);
/* The id under which a label is scored, 0 if it does not count, or -1 if the set cannot have it. */
int sps_scored_id(const sps_label_set *set, int id);

#endif
