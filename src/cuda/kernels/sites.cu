/* Which cells of a grid, and which voxels, have a row. */
#include "cuda/kernels/scan.h"

#include "ops/voxels/window.h"

enum { WORDS_AT_ONCE = 8, AHEAD = 4 };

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

/* For this and the next, the table has `taps` lines, of any number of grids. */
KERNEL(reach_sites) {
    __shared__ uint64_t merged[SPS_SPREAD_THREADS / SPS_WARP][SPS_MAX_GRID_SIDE / 64];
    uint64_t *own = merged[THREAD / SPS_WARP];
    FOR_EACH_IN_WARPS (index, job->taps) {
        const sps_site_line line = ((const sps_site_line *)job->table)[index];
        const sps_sites sites = job->values[line.value].value.sites;
        if (line.root >= 0)
            merge_lines(&job->values[line.root].value.sites, line.lines, own);
        int count = 0;
        for (int left = 0; left < 64 * sites.words; left += AHEAD * SPS_WARP) {
            sps_interval columns[AHEAD];
            UNROLLED
            for (int i = 0; i < AHEAD; i++)
                columns[i] = line.columns[SPS_MIN(left + i * SPS_WARP + LANE, sites.width - 1)];
            UNROLLED
            for (int i = 0; i < AHEAD; i++) {
                const int x = left + i * SPS_WARP + LANE;
                const unsigned bits = __ballot_sync(
                    ALL_LANES, x < sites.width && (line.root < 0 || sps_bits_find(own, columns[i].end, columns[i].begin,
                                                                                  true) < columns[i].end));
                count += sps_popcount(bits);
                if (LANE == 0 && x < 64 * sites.words)
                    ((unsigned *)sps_sites_line(&sites, line.y))[x / SPS_WARP] = bits;
            }
        }
        if (LANE == 0)
            job->values[line.value].line_counts[line.y] = count;
    }
}

/* Numbers and lists the first `limit` sites, and removes any others. */
KERNEL(number_sites) {
    FOR_EACH_IN_WARPS (index, job->taps) {
        const sps_site_line line = ((const sps_site_line *)job->table)[index];
        sps_device_value *out = &job->values[line.value];
        const sps_sites sites = out->value.sites;
        sps_cell *cells = out->cells;
        int next = 0;
        UNROLLED_BY_8
        for (int y = LANE; y < line.y; y += SPS_WARP)
            next += out->line_counts[y];
        next = __reduce_add_sync(ALL_LANES, next);
        for (int word = 0; word < sites.words; word++) {
            uint64_t *place = sps_sites_line(&sites, line.y) + word, surplus = 0;
            const uint64_t bits = *place;
            for (int bit = LANE; bit < 64; bit += SPS_WARP) {
                const sps_cell cell = {line.y, 64 * word + bit};
                const int number = next + sps_popcount(bits & ((UINT64_C(1) << bit) - 1));
                if (bits >> bit & 1 && number < job->limit)
                    cells[number] = cell;
                if (next + sps_popcount(bits) > job->limit)
                    surplus |= (uint64_t)__ballot_sync(ALL_LANES, number >= job->limit) << (bit - LANE);
            }
            if (LANE == 0 && surplus)
                *place = bits & ~surplus;
            if (LANE == 0)
                sites.before[line.y * sites.words + word] = SPS_MIN(next, job->limit);
            next += sps_popcount(bits);
        }
        if (LANE == 0 && line.y == sites.height - 1)
            out->value.sites.count = SPS_MIN(next, job->limit);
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
