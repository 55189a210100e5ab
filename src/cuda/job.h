/* What the host hands to kernels. All pointers here are the device's. */
#ifndef SPS_CUDA_JOB_H
#define SPS_CUDA_JOB_H

#include "geometry/octree/tree.h"
#include "ops/description.h"
#include "ops/node.h"
#include "ops/value.h"

enum {
    SPS_WARP = 32,
    SPS_SPREAD_THREADS = 256, /* in a block of a kernel that takes the whole device */
    SPS_ALONE_THREADS = 512,  /* in a kernel of one block */
    SPS_TILE_THREADS = 128,
    SPS_TILE_ROWS = 64,
    SPS_MOST_TILE_COLUMNS = 128,
    SPS_CHUNK_BYTES = 128, /* of each row, at a time */
    SPS_STAGES = 3,        /* chunks in shared memory */
    SPS_TAPS_AT_ONCE = 32,
    SPS_SORTED_ROWS = 512, /* that a block looks through for those of one tap */
    SPS_WINDOW_BOXES = 4096,
};

typedef struct {
    sps_value value;
    sps_cell *cells;  /* of its sites, in order */
    int *line_counts; /* of its sites */
} sps_device_value;

/* On tensor cores, floats count as TF32. */
typedef enum { SPS_FLOATS, SPS_TENSOR_FLOATS, SPS_TENSOR_BF16 } sps_arithmetic;

/* What a block of a product computes at a time. */
typedef struct {
    sps_arithmetic arithmetic;
    int columns;
} sps_tile_kind;

/* Its shared memory: stages, a list of rows with its length, and each row's sources. */
static inline int sps_tile_bytes(sps_tile_kind kind, int taps) {
    return SPS_STAGES * (SPS_TILE_ROWS + kind.columns) * SPS_CHUNK_BYTES + (SPS_SORTED_ROWS + 2) * (int)sizeof(int) +
           SPS_MIN(taps, SPS_TAPS_AT_ONCE) * SPS_TILE_ROWS * (int)sizeof(void *);
}

/* All that differs from run to run is here or in the values, so that one CUDA graph serves every run. */
typedef struct {
    const float *points; /* those that the host has screened leave gaps, whose x is NaN; they count as no_return */
    ptrdiff_t point_stride, feature_stride;
    int point_count;
    int point_room; /* a power of two, and at least the count */
    bool is_raw;    /* the points are the caller's own, and neither screened nor lifted yet */
    double lift;
    char *point_scratch;
    float min_score;
    sps_octree trees[2]; /* the shapes of the given one and the growing one */
    const double *queries;
    int query_width; /* 3 if they name no sample */

    int non_finite, no_return, out_of_range, kept_points;
    int cells;         /* that hold a point */
    int first_surplus; /* the first point of the first cell beyond the cap */
    int listed;
    int offered, chosen;
} sps_device_run;

/* Which input rows an output row reads. */
typedef enum {
    SPS_MAP_WINDOW,
    SPS_MAP_ENLARGED, /* one cell, through the tap of the output's place within it */
    SPS_MAP_LINE,
    SPS_MAP_VOXELS,
    SPS_MAP_RUN, /* as many rows in turn as there are taps */
    SPS_MAP_NEIGHBORS,
    SPS_MAP_CHILDREN,
    SPS_MAP_SAME_NODE,
    SPS_MAP_GIVEN_TREE,
    SPS_MAP_VOLUME,
    SPS_MAP_SAMPLE,
    SPS_MAP_QUERIES,
    SPS_MAP_CENTERS,
} sps_map;

/* Which rows make a product's tile. Where each output reads a single tap, a tile has only that one. */
typedef enum { SPS_ALL_TAPS, SPS_INPUTS_BY_TAP, SPS_OUTPUTS_BY_TAP } sps_tiling;

typedef enum { SPS_TAKE_LARGEST, SPS_TAKE_SUM, SPS_TAKE_MEAN, SPS_TAKE_MEAN_OF_TAPS, SPS_TAKE_WEIGHTED } sps_reduction;
enum { SPS_DECODE_ANCHORS, SPS_DECODE_CENTERS, SPS_LIMIT_BOXES };

typedef struct {
    /* A product has a line of `depth` times 16 bytes for each output channel, which runs through taps and inputs. The
     * encoder has `depth` floats for each tap and input, and a depthwise layer a row for each tap. */
    const void *weights;
    const float *scale, *bias;
    const float *empty_row; /* if set, what an empty node gets */
    int in, out, depth;
    bool relu;
} sps_device_layer;

/* Every kernel's one argument. */
typedef struct {
    sps_device_run *run;
    sps_device_value *values;
    char *scratch;
    int out, inputs[SPS_MAX_INPUTS], input_count; /* among the values */
    int source, narrow_out;                       /* the first input or its twin in bf16; the output's twin, or -1 */
    bool stores_floats;
    bool is_grown;
    bool starts_early;           /* the kernel before it writes nothing but rows */
    int height, width, channels; /* of the output */
    const void *params, *table;
    sps_description description; /* with the grid, for all that read points */
    sps_stencil stencil;
    sps_device_layer layer, projection;
    sps_map map;
    sps_tiling tiling;
    int taps, mode, limit;
    bool skips_absent; /* the input's background is zero, and adds nothing */
    float filler;      /* for a row that reads none */
} sps_job;

typedef struct {
    int begin, end;
} sps_interval;

/* A cell of this line is a site if the root has one within the lines and within the cell's columns. */
typedef struct {
    int value, y;
    int root; /* -1 if every cell is one */
    sps_interval lines;
    const sps_interval *columns;
} sps_site_line;

/* A place in the table of cells that hold a point, which has two for each point. */
typedef struct {
    int cell, first_point, points, row;
    int list; /* where its points are listed */
} sps_cell_entry;

enum { SPS_GROUPING_BYTES = 2 * sizeof(sps_cell_entry) + 3 * sizeof(int) }; /* of scratch, for each point */

/* clang-format off */
#define SPS_KERNELS(X) \
    X(reach_sites) X(number_sites) X(fill_columns) X(number_columns) \
    X(clear_cells) X(enter_points) X(find_surplus) X(count_points) X(mark_voxels) X(place_cells) \
    X(list_points) X(order_points) X(average_voxels) X(flatten_voxels) \
    X(describe_pillars) X(encode_points) X(pool_points) X(pool_slots) \
    X(gather) X(link_level) X(unpool) X(normalise_groups) X(combine) X(scale) X(pick) X(apply) \
    X(sum_areas) X(mask_anchors) X(offer_anchors) X(choose_anchors) X(sort_anchors) \
    X(filter_boxes) X(place_rivals) X(compare_rivals) X(settle_rivals) X(join_boxes)
/* The kinds of tile, each with the blocks that a processor's registers must hold. */
#define SPS_PRODUCTS(X) \
    X(FLOATS, 32, 4) X(FLOATS, 64, 3) X(TENSOR_FLOATS, 32, 4) X(TENSOR_FLOATS, 64, 4) \
    X(TENSOR_BF16, 32, 4) X(TENSOR_BF16, 64, 4) X(TENSOR_BF16, 128, 3)
/* clang-format on */

#ifndef __CUDACC__
#define SPS_DECLARE_KERNEL(name) void sps_cuda_##name(sps_job job);
SPS_KERNELS(SPS_DECLARE_KERNEL)
#define SPS_DECLARE_PRODUCT(arithmetic, columns, blocks) SPS_DECLARE_KERNEL(multiply_##arithmetic##_##columns)
SPS_PRODUCTS(SPS_DECLARE_PRODUCT)
#endif

#endif
