/* From points to pillars or voxels. Atomics only find minima, counts and places in scratch memory, so the order in
 * which threads arrive never shows: the cells that appear first are kept, and in each its first points, as on the CPU.
 */
#include "cuda/kernels/scan.h"

#include "geometry/voxels.h"

enum { NONE = -1, NON_FINITE = -2, NO_RETURN = -3, OUT_OF_RANGE = -4 };

typedef struct {
    const sps_pillar_grid *grid;
    sps_device_run *run;
    sps_cell_entry *entries;
    int *entry_of;       /* by point */
    int *lists, *sorted; /* of points, cell by cell. At first, `sorted` has the rows' sizes */
    int *starts;         /* in `sorted`, by row */
    int entry_count;
    bool makes_voxels;
} grouping;

DEVICE grouping grouping_of(const sps_job *job) {
    const ptrdiff_t room = job->run->point_room;
    const sps_value *out = output(job);
    sps_cell_entry *entries = (sps_cell_entry *)job->run->point_scratch;
    int *numbers = (int *)(entries + 2 * room);
    const grouping made = {&job->description.grid,
                           job->run,
                           entries,
                           numbers,
                           numbers + room,
                           numbers + 2 * room,
                           (int *)(out->layout ? job->scratch : out->items),
                           (int)(2 * room),
                           out->layout != NULL};
    return made;
}

DEVICE float feature_of(const sps_device_run *run, int64_t point, int feature) {
    const float value = run->points[point * run->point_stride + feature * run->feature_stride];
    return feature == 2 && run->is_raw ? (float)(value + run->lift) : value;
}

/* Or why the point has none. */
DEVICE int find_cell(const sps_pillar_grid *grid, const sps_device_run *run, int64_t point) {
    const float *values = run->points + point * run->point_stride;
    const float xyz[3] = {feature_of(run, point, 0), feature_of(run, point, 1), feature_of(run, point, 2)};
    for (int f = 0; run->is_raw && f < grid->features; f++)
        if (!(fabsf(values[f]) <= FLT_MAX))
            return NON_FINITE;
    if (run->is_raw ? values[0] == 0 && values[1] == 0 && values[2] == 0 : isnan(xyz[0]))
        return NO_RETURN;
    int index[3] = {0, 0, 0};
    UNROLLED
    for (int axis = 0; axis < 3; axis++)
        index[axis] = axis < 2 || grid->depth > 0 ? sps_index_along(sps_grid_axis_of(grid, axis), xyz[axis]) : 0;
    return (index[0] | index[1] | index[2]) < 0 ? OUT_OF_RANGE
                                                : (index[1] * grid->width + index[0]) * SPS_MAX_GRID_DEPTH + index[2];
}

DEVICE sps_cell flat_cell(const sps_pillar_grid *grid, int cell) {
    const sps_cell flat = {cell / SPS_MAX_GRID_DEPTH / grid->width, cell / SPS_MAX_GRID_DEPTH % grid->width};
    return flat;
}

KERNEL(clear_cells) {
    const grouping all = grouping_of(job);
    const sps_cell_entry empty = {NONE, INT32_MAX, 0, NONE, 0};
    FOR_EACH (entry, all.entry_count)
        all.entries[entry] = empty;
    clear_sites(output(job));
}

DEVICE int enter_cell(const grouping *all, int cell, int *opened) {
    for (uint64_t at = (uint64_t)cell * UINT64_C(0x9E3779B97F4A7C15) >> 32;; at++) {
        const int entry = (int)(at & (uint64_t)(all->entry_count - 1));
        const int held = atomicCAS(&all->entries[entry].cell, NONE, cell);
        *opened += held == NONE;
        if (held == NONE || held == cell)
            return entry;
    }
}

KERNEL(enter_points) {
    const grouping all = grouping_of(job);
    int opened = 0, non_finite = 0, no_return = 0, out_of_range = 0;
    FOR_EACH (point, job->run->point_count) {
        const int cell = find_cell(all.grid, job->run, point),
                  entry = cell < 0 ? NONE : enter_cell(&all, cell, &opened);
        all.entry_of[point] = entry;
        if (entry != NONE)
            atomicMin(&all.entries[entry].first_point, (int)point);
        non_finite += cell == NON_FINITE;
        no_return += cell == NO_RETURN;
        out_of_range += cell == OUT_OF_RANGE;
    }
    count_in_block(&job->run->cells, opened);
    count_in_block(&job->run->non_finite, non_finite);
    count_in_block(&job->run->no_return, no_return);
    count_in_block(&job->run->out_of_range, out_of_range);
}

DEVICE int opens_cell(const void *context, int point) {
    const grouping *all = (const grouping *)context;
    return all->entry_of[point] != NONE && all->entries[all->entry_of[point]].first_point == point;
}

DEVICE void note_surplus(const void *context, int point, int opened) {
    const grouping *all = (const grouping *)context;
    if (opened == all->grid->max_pillars && opens_cell(all, point))
        all->run->first_surplus = point;
}

KERNEL(find_surplus) {
    const grouping all = grouping_of(job);
    int total = 0;
    if (job->run->cells > all.grid->max_pillars && all.grid->overflow != SPS_KEEP_LOWEST_CELLS)
        FOR_EACH_IN_BLOCKS (part, PARTS)
            scan_part(part, job->run->point_count, opens_cell, note_surplus, &all, &total);
}

KERNEL(count_points) {
    const grouping all = grouping_of(job);
    FOR_EACH (point, job->run->point_count) {
        if (all.entry_of[point] == NONE)
            continue;
        sps_cell_entry *entry = &all.entries[all.entry_of[point]];
        const sps_cell cell = flat_cell(all.grid, entry->cell);
        if ((all.grid->overflow == SPS_END_SCAN ? point : entry->first_point) >= job->run->first_surplus)
            all.entry_of[point] = NONE;
        else if (atomicAdd(&entry->points, 1) == 0)
            add_site(output(job), cell.y, cell.x);
    }
}

KERNEL(mark_voxels) {
    const grouping all = grouping_of(job);
    const sps_value *out = output(job);
    FOR_EACH (index, all.entry_count) {
        const sps_cell_entry entry = all.entries[index];
        if (entry.points == 0)
            continue;
        const sps_cell cell = flat_cell(all.grid, entry.cell);
        const int z = entry.cell % SPS_MAX_GRID_DEPTH;
        sps_column *column = (sps_column *)out->items + sps_sites_rank(&out->sites, cell.y, cell.x);
        atomicOr((unsigned *)&column->bits + z / 32, 1U << z % 32);
    }
}

/* Gives each cell that is kept its row and room for its list. */
KERNEL(place_cells) {
    const grouping all = grouping_of(job);
    const sps_value *out = output(job);
    int listed = 0;
    FOR_EACH (index, all.entry_count)
        listed += all.entries[index].points;
    listed = add_in_block(&job->run->listed, listed);
    FOR_EACH (index, all.entry_count) {
        sps_cell_entry *entry = &all.entries[index];
        const sps_cell cell = flat_cell(all.grid, entry->cell);
        if (entry->points == 0 || !sps_sites_has(&out->sites, cell.y, cell.x))
            continue;
        const int site = sps_sites_rank(&out->sites, cell.y, cell.x);
        entry->row = all.makes_voxels
                         ? sps_voxel_row((const sps_column *)out->items + site, entry->cell % SPS_MAX_GRID_DEPTH)
                         : site;
        entry->list = listed += entry->points; /* it fills backwards */
        all.sorted[entry->row] = SPS_MIN(entry->points, all.grid->max_points);
    }
}

DEVICE sps_cell_entry *kept_entry(const grouping *all, int64_t point) {
    const int entry = all->entry_of[point];
    return entry != NONE && all->entries[entry].row != NONE ? &all->entries[entry] : NULL;
}

DEVICE int size_of_row(const void *all, int row) {
    return ((const grouping *)all)->sorted[row];
}

DEVICE void start_row(const void *all, int row, int before) {
    ((const grouping *)all)->starts[row] = before;
}

KERNEL(list_points) {
    const grouping all = grouping_of(job);
    const int rows = sps_row_total(output(job));
    int total = 0;
    FOR_EACH_IN_BLOCKS (part, PARTS)
        if (scan_part(part, rows, size_of_row, start_row, &all, &total))
            job->run->kept_points = all.starts[rows] = total;
    FOR_EACH (point, job->run->point_count) {
        sps_cell_entry *entry = kept_entry(&all, point);
        if (entry)
            all.lists[atomicAdd(&entry->list, -1) - 1] = (int)point;
    }
}

/* From the end, where the points that came first are, so that a crowded cell takes no quadratic time. */
DEVICE int count_earlier(const int *list, int count, int point, int enough) {
    enum { RUN = 16 }; /* loads that wait for no comparison */
    int earlier = 0;
    for (int first = 0; first < count && earlier < enough; first += RUN) {
        UNROLLED
        for (int i = 0; i < RUN; i++)
            earlier += first + i < count && list[count - 1 - first - i] < point;
    }
    return earlier;
}

/* A point's place in its cell is the number of earlier ones there. */
KERNEL(order_points) {
    const grouping all = grouping_of(job);
    FOR_EACH (point, job->run->point_count) {
        const sps_cell_entry *entry = kept_entry(&all, point);
        const int most = all.grid->max_points;
        const int earlier = entry ? count_earlier(all.lists + entry->list, entry->points, (int)point, most) : most;
        if (earlier >= most)
            continue;
        const int place = all.starts[entry->row] + earlier;
        all.sorted[place] = (int)point;
        for (int first = 0; first < all.grid->features && !all.makes_voxels; first += 4) {
            const int count = all.grid->features - first;
            float values[4], *row = sps_value_row(output(job), place) + first;
            EACH_OF_FOUR (f) /* all loads first, since none may pass a store */
                values[f] = f < count ? feature_of(job->run, point, first + f) : 0;
            EACH_OF_FOUR (f)
                if (f < count)
                    row[f] = values[f];
        }
    }
}

KERNEL(average_voxels) {
    const grouping all = grouping_of(job);
    const sps_value *out = output(job);
    FOR_EACH (at, (int64_t)out->item_count * out->width) {
        const int *starts = all.starts + at / out->width, f = (int)(at % out->width);
        float sum = 0;
        for (int i = starts[0]; i < starts[1] && f < all.grid->features; i++)
            sum += feature_of(job->run, all.sorted[i], f);
        out->rows[at] = sum / (float)(starts[1] - starts[0]);
    }
}

/* `limit` is the input's depth. */
KERNEL(flatten_voxels) {
    const sps_value *in = input(job, 0), *out = output(job);
    FOR_EACH (at, (int64_t)out->sites.count * out->width) {
        const sps_column *column = (const sps_column *)in->layout->items + at / out->width;
        const int c = (int)(at % out->width), z = c % job->limit;
        out->rows[at] = c < job->channels && column->bits >> z & 1
                            ? sps_value_row(in, sps_voxel_row(column, z))[c / job->limit]
                            : 0;
    }
}
