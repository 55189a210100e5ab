/* Allocations that are freed together. Each is its own heap block, so that sanitizers see overruns. */
#ifndef SPS_BASE_ARENA_H
#define SPS_BASE_ARENA_H

#include <stddef.h>

#include "base/error.h"

typedef struct {
    void **blocks;
    size_t count, capacity;
} sps_arena;

/* Aligned to a cache line and not initialised: pages that are never written cost nothing. NULL when out of memory.
 * The first gives a block for free(). */
void *sps_allocate(size_t count, size_t size);
void *sps_arena_reserve(sps_arena *arena, size_t count, size_t size);
void *sps_arena_zeros(sps_arena *arena, size_t count, size_t size);
char *sps_arena_format(sps_arena *arena, const char *format, ...) SPS_PRINTF(2);
void sps_arena_free(sps_arena *arena);

#define SPS_ALLOCATED(pointer, err) ((pointer) ? SPS_OK : sps_no_memory(err))
/* Both point `pointer` at `count` elements and give a status. */
#define SPS_NEW(arena, pointer, count, err) \
    SPS_ALLOCATED((pointer) = sps_arena_zeros(arena, (size_t)(count), sizeof(__typeof__(*(pointer)))), err)
#define SPS_RESERVE(arena, pointer, count, err) \
    SPS_ALLOCATED((pointer) = sps_arena_reserve(arena, (size_t)(count), sizeof(__typeof__(*(pointer)))), err)

/* Makes room for `needed` elements in a heap array, at least doubling it. Gives NULL, and leaves the array as it
 * was, when out of memory. */
void *sps_grow(void *items, size_t *capacity, size_t needed, size_t size);

#define SPS_GROW(items, capacity, needed, err)                                             \
    __extension__({                                                                        \
        void *grown_ = sps_grow(items, &(capacity), needed, sizeof(__typeof__(*(items)))); \
        if (grown_)                                                                        \
            (items) = grown_;                                                              \
        SPS_ALLOCATED(grown_, err);                                                        \
    })

#endif
