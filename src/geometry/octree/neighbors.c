#include "geometry/octree/neighbors.h"

#include "base/parallel.h"

enum { CENTER = 13, GROUPS_PER_BLOCK = 1024 };

/* Both loops unroll into straight code without a branch or a table. */
static inline __attribute__((always_inline)) void fill_block(const sps_level *level, bool occupied, int group,
                                                             int32_t *restrict rows) {
    static const int32_t ABSENT[SPS_SIBLINGS] = {-1, -1, -1, -1, -1, -1, -1, -1};
    const int32_t *around = level->around + (ptrdiff_t)group * SPS_NEIGHBORS, *children = level->children;
#pragma GCC unroll 27
    for (int side = 0; side < SPS_NEIGHBORS; side++) {
        const int32_t first = around[side] * SPS_SIBLINGS, absent = first >> 31;
        const uintptr_t mask = (uintptr_t)(intptr_t)absent;
        const uintptr_t address = ((uintptr_t)ABSENT & mask) | ((uintptr_t)(children + (first & ~absent)) & ~mask);
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): compilers make a branch of the plain choice */
        const int32_t *ranks = (const int32_t *)address;
#pragma GCC unroll 8
        for (int slot = 0; slot < SPS_SIBLINGS; slot++) {
            const unsigned x = (unsigned)(2 * (side / 9) + (slot >> 2) - 1),
                           y = (unsigned)(2 * (side / 3 % 3) + (slot >> 1 & 1) - 1),
                           z = (unsigned)(2 * (side % 3) + (slot & 1) - 1);
            if (x < 4 && y < 4 && z < 4)
                rows[16 * x + 4 * y + z] = occupied ? ranks[slot] : (first + slot) | absent;
        }
    }
}

void sps_octree_block(const sps_octree *tree, sps_nodes nodes, int group, int32_t *rows) {
    if (nodes.occupied)
        fill_block(&tree->levels[nodes.depth], true, group, rows);
    else
        fill_block(&tree->levels[nodes.depth], false, group, rows);
}

typedef struct {
    const sps_octree *tree;
    sps_nodes nodes;
    int32_t *table;
} table_job;

static void list_block(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const table_job *job = context;
    int32_t block[SPS_BLOCK_CELLS];
    for (int row = (int)first, group = -1; row < first + count; row++) {
        const int node = sps_node_of_row(job->tree, job->nodes, row);
        if (node / SPS_SIBLINGS != group) {
            group = node / SPS_SIBLINGS;
            sps_octree_block(job->tree, job->nodes, group, block);
        }
        const int32_t *corner = block + sps_block_cell(node % SPS_SIBLINGS, 0);
        int32_t *restrict out = job->table + (ptrdiff_t)row * SPS_NEIGHBORS;
#pragma GCC unroll 27
        for (int neighbor = 0; neighbor < SPS_NEIGHBORS; neighbor++)
            out[neighbor] = corner[sps_block_cell(0, neighbor)];
    }
}

static void list_neighbors(const sps_octree *tree, sps_nodes nodes, int32_t *table, int threads) {
    const int rows = sps_octree_count(tree, nodes);
    if (nodes.depth > 0)
        sps_parallel_blocks(threads, rows, GROUPS_PER_BLOCK, SPS_SIBLINGS * GROUPS_PER_BLOCK, list_block,
                            &(table_job){tree, nodes, table});
    for (int i = 0; nodes.depth == 0 && i < rows * SPS_NEIGHBORS; i++)
        table[i] = i % SPS_NEIGHBORS == CENTER ? i / SPS_NEIGHBORS : -1;
}

sps_status sps_octree_neighbors(const sps_octree *tree, sps_nodes nodes, int32_t *rows, int threads, sps_error *err) {
    SPS_TRY(sps_octree_check_depth(tree, nodes.depth, 0, err));
    SPS_TRY(sps_resolve_threads(&threads, err));
    list_neighbors(tree, nodes, rows, threads);
    return SPS_OK;
}

/* A level's groups are the occupied nodes of the level above. */
sps_status sps_octree_link_level(sps_octree *tree, int depth, int threads, sps_error *err) {
    sps_level *level = &tree->levels[depth];
    SPS_TRY(SPS_RESERVE(&level->arena, level->around, (int64_t)level->nodes / SPS_SIBLINGS * SPS_NEIGHBORS, err));
    list_neighbors(tree, (sps_nodes){depth - 1, true}, level->around, threads);
    return SPS_OK;
}

sps_status sps_octree_link(sps_octree *tree, int threads, sps_error *err) {
    for (int depth = 1; depth <= tree->info.depth; depth++)
        SPS_TRY(sps_octree_link_level(tree, depth, threads, err));
    return SPS_OK;
}
