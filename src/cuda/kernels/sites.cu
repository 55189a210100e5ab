/* Which cells of a grid, and which voxels, have a row. */
#include "cuda/kernels/scan.h"

#include "ops/voxels/window.h"

enum { WORDS_AT_ONCE = 8 };

DEVICE void merge_lines(const sps_sites *sites, sps_interval lines, uint64_t *merged) {
    __syncwarp();
    for (int word = LANE; word < sites->words; word += SPS_WARP)
        merged[word] = 0;
    __syncwarp();
    for (int word = LANE % WORDS_AT_ONCE; word < sites->words; word += WORDS_AT_ONCE) {
        uint64_t bits = 0;
        UNROLLED_BY_8
        for (int y = lines.begin + LANE / WORDS_AT_ONCE; y < lines.end; y += SPS_WARP / WORDS_AT_ONCE)
            bits |= sps_sites_line(sites, y)[word];
        atomicOr((unsigned *)&merged[word], (unsigned)bits);
        atomicOr((unsigned *)&merged[word] + 1, (unsigned)(bits >> 32));
    }
    __syncwarp();
}

/* The table has `limit` lines, of any number of grids. */
KERNEL(reach_sites) {
    __shared__ uint64_t merged[SPS_SPREAD_THREADS / SPS_WARP][SPS_MAX_GRID_SIDE / 64];
    uint64_t *own = merged[THREAD / SPS_WARP];
    FOR_EACH_IN_WARPS (index, job->limit) {
        const sps_site_line line = ((const sps_site_line *)job->table)[index];
        const sps_sites sites = job->values[line.value].value.sites;
        if (line.root >= 0)
            merge_lines(&job->values[line.root].value.sites, line.lines, own);
        for (int x = LANE; x < 64 * sites.words; x += SPS_WARP) {
            bool is_reached = x < sites.width;
            if (is_reached && line.root >= 0)
                is_reached = sps_bits_find(own, line.columns[x].end, line.columns[x].begin, true) < line.columns[x].end;
            const unsigned bits = __ballot_sync(ALL_LANES, is_reached);
            if (LANE == 0)
                ((unsigned *)sps_sites_line(&sites, line.y))[x / SPS_WARP] = bits;
        }
    }
}

typedef struct {
    sps_sites sites;
    sps_cell *cells;
    int limit;
} numbering;

DEVICE int sites_in_word(const void *context, int word) {
    return sps_popcount(((const numbering *)context)->sites.bits[word]);
}

/* Other blocks may count a word before or after its surplus goes: they pass the limit either way. */
DEVICE void list_word(const void *context, int word, int before) {
    const numbering *own = (const numbering *)context;
    const int y = word / own->sites.words, x = word % own->sites.words * 64;
    uint64_t left = own->sites.bits[word];
    own->sites.before[word] = SPS_MIN(before, own->limit);
    for (; left && before < own->limit; left &= left - 1) {
        const sps_cell cell = {y, x + sps_lowest_bit(left)};
        own->cells[before++] = cell;
    }
    if (left)
        own->sites.bits[word] &= ~left;
}

/* Numbers and lists the first `limit` sites, and removes any others. The table has `taps` values. */
KERNEL(number_sites) {
    FOR_EACH_IN_BLOCKS (task, job->taps * PARTS) {
        sps_device_value *out = &job->values[((const int *)job->table)[task / PARTS]];
        const numbering own = {out->value.sites, out->cells, job->limit};
        int total = 0;
        if (scan_part(task % PARTS, own.sites.height * own.sites.words, sites_in_word, list_word, &own, &total))
            out->value.sites.count = SPS_MIN(total, job->limit);
    }
}

/* Of a stride over its input, into `limit` heights. Without an input, the columns are left empty. */
KERNEL(fill_columns) {
    const sps_value *out = output(job);
    FOR_EACH (site, out->sites.count)
        ((sps_column *)out->items)[site].bits = job->input_count == 0
                                                    ? 0
                                                    : sps_strided_column((const sps_voxel_window *)job->params,
                                                                         input(job, 0), cell_of(out, site), job->limit);
}

DEVICE int voxels_in_column(const void *columns, int site) {
    return sps_popcount(((const sps_column *)columns)[site].bits);
}

DEVICE void start_column(const void *columns, int site, int before) {
    ((sps_column *)columns)[site].first = before;
}

KERNEL(number_columns) {
    sps_value *out = output(job);
    int total = 0;
    FOR_EACH_IN_BLOCKS (part, PARTS)
        if (scan_part(part, out->sites.count, voxels_in_column, start_column, out->items, &total))
            out->item_count = total;
}
