#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/arith.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

void *sps_grow(void *items, size_t *capacity, size_t needed, size_t size) {
    if (items && needed <= *capacity)
        return items;
    const size_t wanted = SPS_MAX(needed, 2 * *capacity + 4);
    void *grown = reallocarray(items, wanted, size);
    if (grown)
        *capacity = wanted;
    return grown;
}

void *sps_allocate(size_t count, size_t size) {
    size_t bytes = 0;
    void *block = NULL;
    if (__builtin_mul_overflow(count, size, &bytes) ||
        posix_memalign(&block, bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, SPS_MAX(bytes, 1)) != 0)
        return NULL;
    /* Weights and activations are swept every frame, and small pages would miss the TLB. Only a hint. */
    if (bytes >= HUGE_PAGE)
        madvise(block, bytes, MADV_HUGEPAGE);
    return block;
}

void *sps_arena_reserve(sps_arena *arena, size_t count, size_t size) {
    void *block =
        SPS_GROW(arena->blocks, arena->capacity, arena->count + 1, NULL) == SPS_OK ? sps_allocate(count, size) : NULL;
    if (block)
        arena->blocks[arena->count++] = block;
    return block;
}

void *sps_arena_zeros(sps_arena *arena, size_t count, size_t size) {
    void *block = sps_arena_reserve(arena, count, size);
    return block ? memset(block, 0, count * size) : NULL;
}

char *sps_arena_format(sps_arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = sps_arena_reserve(arena, size, 1);
    if (text) {
        va_start(args, format);
        vsnprintf(text, size, format, args);
        va_end(args);
    }
    return text;
}

void sps_arena_free(sps_arena *arena) {
    for (size_t i = 0; i < arena->count; i++)
        free(arena->blocks[i]);
    free(arena->blocks);
    *arena = (sps_arena){0};
}
