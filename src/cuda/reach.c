/* Through any number of layers, a cell reads a rectangle of the pillars, voxels or candidates at their root. So all
 * layers find their sites from the root in one launch. Where rectangles are joined, their hull stands for them: a cell
 * that is computed without need only gets its background's values. */
#include "cuda/reach.h"

#include <stdlib.h>

static int extent_of(const sps_node *node, int axis) {
    return axis ? node->type.width : node->type.height;
}

static void widen(sps_interval *hull, sps_interval part) {
    if (part.begin < part.end)
        *hull = hull->begin < hull->end ? (sps_interval){SPS_MIN(hull->begin, part.begin), SPS_MAX(hull->end, part.end)}
                                        : part;
}

/* `read` is NULL for the root itself. */
static void reach_through(sps_stencil stencil, const sps_interval *read, int read_extent, sps_interval *own,
                          int extent) {
    for (int position = 0; position < extent; position++) {
        const int first = position / stencil.upsample * stencil.stride - stencil.pad;
        for (int i = SPS_MAX(first, 0); i < SPS_MIN(first + stencil.kernel, read_extent); i++)
            widen(&own[position], read ? read[i] : (sps_interval){i, i + 1});
    }
}

static int source_count(const sps_node *node) {
    return node->type.is_dense ? 0 : node->at ? 1 : node->input_count;
}

static const sps_node *source_of(const sps_node *node, int index) {
    const sps_node *source = node->at ? node->at : node->inputs[index];
    return source->type.layout ? source->type.layout : source;
}

static bool can_be_traced(const sps_lowering *at, const sps_node *node) {
    bool can = node == at->node || node->type.kind == SPS_VALUE_GRID;
    for (int i = 0; can && i < source_count(node); i++) {
        const sps_node *source = source_of(node, i);
        can = source->type.kind == SPS_VALUE_GRID ? at->program->nodes[source->index].reach.is_traced
                                                  : source->index < at->node->index;
    }
    return can && !at->program->nodes[node->index].reach.is_traced;
}

static sps_status trace(sps_program *program, const sps_node *node, sps_error *err) {
    sps_reach *own = &program->nodes[node->index].reach;
    own->is_traced = true;
    for (int axis = 0; axis < 2; axis++)
        SPS_TRY(SPS_NEW(&program->arena, own->intervals[axis], extent_of(node, axis), err));
    for (int i = 0; i < source_count(node); i++) {
        const sps_node *source = source_of(node, i);
        const sps_reach read =
            source->type.kind == SPS_VALUE_GRID ? program->nodes[source->index].reach : (sps_reach){.root = source};
        own->root = i == 0 || own->root == read.root ? read.root : NULL;
        for (int axis = 0; axis < 2; axis++)
            reach_through(node->at ? sps_stencil_around(node->margin) : node->stencil, read.intervals[axis],
                          extent_of(source, axis), own->intervals[axis], extent_of(node, axis));
    }
    return SPS_OK;
}

typedef struct {
    sps_site_line *lines;
    size_t count, capacity;
} batch;

static sps_status add_lines(const sps_node *node, sps_site_line line, const sps_interval *lines, batch *found,
                            sps_error *err) {
    SPS_TRY(SPS_GROW(found->lines, found->capacity, found->count + (size_t)node->type.height, err));
    for (line.value = node->index; line.y < node->type.height; line.y++) {
        line.lines = lines ? lines[line.y] : line.lines;
        found->lines[found->count++] = line;
    }
    return SPS_OK;
}

static sps_status add_grids(const sps_lowering *at, batch *found) {
    for (int i = at->node->index; i < at->program->schedule.count; i++) {
        const sps_node *node = at->program->schedule.steps[i].node;
        if (!can_be_traced(at, node))
            continue;
        SPS_TRY(trace(at->program, node, at->err));
        const sps_reach reach = at->program->nodes[i].reach;
        sps_site_line line = {.root = reach.root ? reach.root->index : -1};
        SPS_TRY(sps_upload(at, reach.intervals[1], (size_t)node->type.width * sizeof(sps_interval), &line.columns));
        SPS_TRY(add_lines(node, line, reach.intervals[0], found, at->err));
    }
    return SPS_OK;
}

/* Frees the batch. */
static sps_status upload_batch(sps_lowering *at, batch *found, sps_status status) {
    at->job.taps = (int)found->count;
    if (status == SPS_OK)
        status = sps_upload(at, found->lines, found->count * sizeof *found->lines, &at->job.table);
    free(found->lines);
    return status;
}

sps_status sps_lower_sites(sps_lowering at) {
    if (at.program->nodes[at.node->index].reach.is_traced)
        return SPS_OK;
    batch found = {0};
    at.job.limit = INT32_MAX;
    SPS_TRY(upload_batch(&at, &found, add_grids(&at, &found)));
    SPS_TRY(SPS_LAUNCH(&at, reach_sites, SPS_SPREAD));
    return SPS_LAUNCH(&at, number_sites, SPS_SPREAD);
}

sps_status sps_lower_numbering(sps_lowering at, int limit) {
    batch found = {0};
    at.job.limit = limit;
    SPS_TRY(upload_batch(&at, &found, add_lines(at.node, (sps_site_line){0}, NULL, &found, at.err)));
    return SPS_LAUNCH(&at, number_sites, SPS_SPREAD);
}
