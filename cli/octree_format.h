/* The options that choose an .octree file's keys. */
#ifndef CLI_OCTREE_FORMAT_H
#define CLI_OCTREE_FORMAT_H

#include "options.h"

#define KEY_OPTIONS OPT_KEY_BITS, OPT_KEYS

/* Each is the place of the option's value among its choices, or -1. */
typedef struct {
    int width, kind;
} key_choice;

/* Prints a usage error if it gives false. */
static inline bool parse_keys(const arguments *args, key_choice *choice) {
    *choice = (key_choice){-1, -1};
    return choice_option(args, OPT_KEY_BITS, "32|64", &choice->width) &&
           choice_option(args, OPT_KEYS, "morton|xyz", &choice->kind);
}

static inline sps_octree_format chosen_format(const key_choice *choice, sps_octree_format usual) {
    return (sps_octree_format){choice->width < 0 ? usual.key_bits : 32 << choice->width,
                               choice->kind < 0 ? usual.xyz_keys : choice->kind, usual.neighbors};
}

#endif
