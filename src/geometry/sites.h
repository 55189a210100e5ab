/* A set of cells of a 2D grid. Its cells are numbered in row-major order, and a cell's number is its row in the
 * matrices that hold values on the set. */
#ifndef SPS_GEOMETRY_SITES_H
#define SPS_GEOMETRY_SITES_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/arith.h"

enum { SPS_MAX_GRID_SIDE = 16384, SPS_MAX_GRID_CELLS = 1 << 24 };

typedef struct {
    int y, x;
} sps_cell;

typedef struct {
    int height, width;
    int words;      /* per line */
    uint64_t *bits; /* [height, words] */
    int *before;    /* cells of the set that precede each word, and then their total */
    int count;
} sps_sites;

/* Makes an empty set. */
sps_status sps_sites_create(sps_sites *sites, int height, int width, sps_arena *arena, sps_error *err);

/* To fill a set: clear it, add cells, then number them. */
void sps_sites_clear(sps_sites *sites);
void sps_sites_number(sps_sites *sites);

SPS_SHARED uint64_t *sps_sites_line(const sps_sites *sites, int y) {
    return sites->bits + (ptrdiff_t)y * sites->words;
}

static inline void sps_sites_add(sps_sites *sites, int y, int x) {
    sps_sites_line(sites, y)[x >> 6] |= UINT64_C(1) << (x & 63);
}

SPS_SHARED bool sps_sites_has(const sps_sites *sites, int y, int x) {
    return sps_sites_line(sites, y)[x >> 6] >> (x & 63) & 1;
}

/* How many cells of the set precede this one: its number, if it is in the set. */
SPS_SHARED int sps_sites_rank(const sps_sites *sites, int y, int x) {
    const int word = y * sites->words + (x >> 6);
    return sites->before[word] + sps_popcount(sites->bits[word] & ((UINT64_C(1) << (x & 63)) - 1));
}

/* The cells numbered [first, first + count). */
void sps_sites_list(const sps_sites *sites, int first, int count, sps_cell *cells);

/* Covers the set with squares, in bands of `side` lines, each square starting at the band's next uncovered cell.
 * Gives their number, which is at most ceil(height / side) * ceil(width / side). */
int sps_sites_cover(const sps_sites *sites, int side, sps_cell *corners);

/* For lines of `width` bits: the first position from `x` on whose bit equals `value`, else `width`. */
SPS_SHARED int sps_bits_find(const uint64_t *line, int width, int x, bool value) {
    for (; x < width; x = (x | 63) + 1) {
        const uint64_t ahead = (value ? line[x >> 6] : ~line[x >> 6]) >> (x & 63);
        if (ahead)
            return SPS_MIN(x + sps_lowest_bit(ahead), width);
    }
    return width;
}

static inline void sps_bits_fill(uint64_t *line, int begin, int end) {
    for (int x = begin; x < end; x = (x | 63) + 1) {
        const int count = SPS_MIN(end - x, 64);
        line[x >> 6] |= UINT64_MAX >> (64 - count) << (x & 63);
    }
}

/* The union of the lines [begin, end) that lie within the grid. */
void sps_sites_merge_lines(const sps_sites *sites, int begin, int end, uint64_t *line);

#endif
