#include "geometry/sites.h"

#include <string.h>

sps_status sps_sites_create(sps_sites *sites, int height, int width, sps_arena *arena, sps_error *err) {
    *sites = (sps_sites){.height = height, .width = width, .words = SPS_CEIL_DIV(width, 64)};
    const int words = height * sites->words;
    SPS_TRY(SPS_NEW(arena, sites->bits, words, err));
    return SPS_NEW(arena, sites->before, words + 1L, err);
}

void sps_sites_clear(sps_sites *sites) {
    memset(sites->bits, 0, (size_t)sites->height * (size_t)sites->words * sizeof *sites->bits);
}

void sps_sites_number(sps_sites *sites) {
    const int words = sites->height * sites->words;
    int count = 0;
    for (int word = 0; word < words; word++) {
        sites->before[word] = count;
        count += sps_popcount(sites->bits[word]);
    }
    sites->before[words] = sites->count = count;
}

void sps_sites_list(const sps_sites *sites, int first, int count, sps_cell *cells) {
    int word = 0; /* the last one with at most `first` cells before it */
    for (int past = sites->height * sites->words; past - word > 1;) {
        const int middle = (word + past) / 2;
        *(sites->before[middle] <= first ? &word : &past) = middle;
    }
    for (int at = sites->before[word] - first; at < count; word++) {
        const int y = word / sites->words, x = word % sites->words * 64;
        for (uint64_t bits = sites->bits[word]; bits && at < count; bits &= bits - 1, at++)
            if (at >= 0)
                cells[at] = (sps_cell){y, x + __builtin_ctzll(bits)};
    }
}

void sps_sites_merge_lines(const sps_sites *sites, int begin, int end, uint64_t *line) {
    for (int word = 0; word < sites->words; word++) {
        uint64_t bits = 0;
        for (int y = SPS_MAX(begin, 0); y < SPS_MIN(end, sites->height); y++)
            bits |= sps_sites_line(sites, y)[word];
        line[word] = bits;
    }
}

int sps_sites_cover(const sps_sites *sites, int side, sps_cell *corners) {
    uint64_t band[SPS_MAX_GRID_SIDE / 64] = {0};
    int count = 0;
    for (int y = 0; y < sites->height; y += side) {
        sps_sites_merge_lines(sites, y, y + side, band);
        for (int x = 0; (x = sps_bits_find(band, sites->width, x, true)) < sites->width; x += side)
            corners[count++] = (sps_cell){y, x};
    }
    return count;
}
