/* A stable sort of keys that carry an index. */
#ifndef SPS_BASE_SORT_H
#define SPS_BASE_SORT_H

#include <stdint.h>

#include "base/arena.h"

typedef struct {
    uint64_t *keys;
    int32_t *order;
} sps_sorted;

sps_status sps_sorted_create(sps_arena *arena, int64_t count, sps_sorted *sorted, sps_error *err);
/* Sorts keys below 2^bits, and sets `order` to where each was. `spare` has as much room. */
void sps_sort_keys(sps_sorted items, sps_sorted spare, int count, int bits);
/* The same, but `order` holds values that move with their keys. */
void sps_sort_pairs(sps_sorted items, sps_sorted spare, int count, int bits, int threads);

#endif
