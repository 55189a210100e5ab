/* Which cells of a grid, and which voxels, have a row. */
#include "cuda/kernels/kernel.h"

#include "ops/voxels/window.h"

KERNEL(clear_sites) {
    const sps_sites *sites = &output(&job)->sites;
    FOR_EACH (word, (int64_t)sites->height * sites->words)
        sites->bits[word] = 0;
}

DEVICE bool reads_a_site(sps_stencil stencil, const sps_value *in, int y, int x) {
    const sps_sites *sites = in->layout ? &in->layout->sites : &in->sites;
    const int top = y / stencil.upsample * stencil.stride - stencil.pad,
              left = x / stencil.upsample * stencil.stride - stencil.pad;
    for (y = SPS_MAX(top, 0); y < SPS_MIN(top + stencil.kernel, sites->height); y++)
        for (x = SPS_MAX(left, 0); x < SPS_MIN(left + stencil.kernel, sites->width); x++)
            if (sps_sites_has(sites, y, x))
                return true;
    return false;
}

/* A warp makes half a word. */
KERNEL(reach_sites) {
    const sps_value *out = output(&job);
    const int line = 64 * out->sites.words;
    FOR_EACH (bit, (int64_t)job.height * line) {
        const int y = (int)bit / line, x = (int)bit % line;
        bool is_reached = x < job.width && out->is_dense;
        for (int i = 0; i < job.input_count && x < job.width && !is_reached; i++)
            is_reached = reads_a_site(job.stencil, input(&job, i), y, x);
        const unsigned bits = __ballot_sync(ALL_LANES, is_reached);
        if (bit % SPS_WARP == 0)
            ((unsigned *)out->sites.bits)[bit / SPS_WARP] = bits;
    }
}

/* Numbers and lists the first `limit` sites, and removes any others. */
KERNEL(number_sites) {
    sps_device_value *out = &job.values[job.out];
    const sps_sites sites = out->value.sites;
    sps_cell *cells = out->cells;
    const span own = own_span(sites.height * sites.words);
    int count = 0, total = 0;
    for (int word = own.first; word < own.end; word++)
        count += sps_popcount(sites.bits[word]);
    const int before = scan_block(count, &total);
    for (int word = own.first, next = SPS_MIN(before, job.limit); word < own.end; word++) {
        uint64_t left = sites.bits[word];
        sites.before[word] = next;
        for (; left && next < job.limit; left &= left - 1) {
            const sps_cell cell = {word / sites.words, word % sites.words * 64 + sps_lowest_bit(left)};
            cells[next++] = cell;
        }
        sites.bits[word] &= ~left;
    }
    if (THREAD == 0)
        out->value.sites.count = SPS_MIN(total, job.limit);
}

/* Of a stride over its input, into `limit` heights. Without an input, the columns are left empty. */
KERNEL(fill_columns) {
    const sps_value *out = output(&job);
    FOR_EACH (site, out->sites.count)
        ((sps_column *)out->items)[site].bits = job.input_count == 0
                                                    ? 0
                                                    : sps_strided_column((const sps_voxel_window *)job.params,
                                                                         input(&job, 0), cell_of(out, site), job.limit);
}

KERNEL(number_columns) {
    sps_value *out = output(&job);
    sps_column *columns = (sps_column *)out->items;
    const span own = own_span(out->sites.count);
    int count = 0, total = 0;
    for (int site = own.first; site < own.end; site++)
        count += sps_popcount(columns[site].bits);
    for (int site = own.first, row = scan_block(count, &total); site < own.end; site++) {
        columns[site].first = row;
        row += sps_popcount(columns[site].bits);
    }
    if (THREAD == 0)
        out->item_count = total;
}
