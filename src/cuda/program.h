/* A plan on a CUDA device: its weights, and its kernels in order. */
#ifndef SPS_CUDA_PROGRAM_H
#define SPS_CUDA_PROGRAM_H

#include "cuda/job.h"
#include "cuda/memory.h"
#include "ops/backend.h"

typedef void sps_kernel(sps_job job);
typedef enum { SPS_SPREAD, SPS_ALONE, SPS_IN_TILES } sps_launch_shape;

typedef struct {
    sps_kernel *kernel;
    sps_launch_shape shape;
    int blocks, threads, shared_bytes;
    sps_job job; /* without the pointers that belong to a runner */
} sps_launch;

/* Which cells of the pillars, voxels or candidates at its root reach each line and column of a grid. */
typedef struct {
    bool is_traced;
    const sps_node *root;       /* NULL if it has every cell */
    sps_interval *intervals[2]; /* by line and by column */
} sps_reach;

/* A node whose rows a product reads in bf16 has a twin, which is as many values further on as there are nodes. */
typedef struct {
    const sps_background *background, *twin_background;
    bool has_twin, needs_floats;
    sps_reach reach;
    size_t first_launch;
} sps_device_node;

struct sps_program {
    sps_schedule schedule;
    int device, processors;
    sps_arena arena;
    sps_device_arena memory;
    bool overlaps_kernels;
    sps_device_node *nodes; /* and one more, where the launches end */
    int linked_depths[2];   /* of each tree, while lowering */
    sps_launch *launches;
    size_t launch_count, launch_capacity;
    size_t scratch, point_scratch; /* bytes, once and for each point */
};

/* One node on its way into a program. Each launch takes a copy of the job. */
typedef struct {
    sps_program *program;
    sps_step *step;
    const sps_node *node;
    sps_job job;
    sps_error *err;
} sps_lowering;

sps_status sps_add_launch(const sps_lowering *at, sps_kernel *kernel, sps_launch_shape shape, int shared_bytes);
#define SPS_LAUNCH(at, name, shape) sps_add_launch(at, sps_cuda_##name, shape, 0)

static inline sps_status sps_upload(const sps_lowering *at, const void *data, size_t bytes, void *result) {
    return sps_device_copy(&at->program->memory, data, bytes, result, at->err);
}

/* These two are for a kernel that writes the output through store_quad. After others, a twin takes a launch. */
static inline void sps_write_twin_too(sps_lowering *at) {
    const sps_device_node *own = &at->program->nodes[at->job.out];
    at->job.narrow_out = own->has_twin ? at->program->schedule.count + at->job.out : -1;
    at->job.stores_floats = own->needs_floats || !own->has_twin;
}

static inline sps_status sps_add_writer(sps_lowering *at, sps_kernel *kernel) {
    sps_write_twin_too(at);
    return sps_add_launch(at, kernel, SPS_SPREAD, 0);
}

/* Whether the node is a product that reads the twin of its first input. */
bool sps_reads_twin(const sps_program *program, const sps_node *node);
/* Adds the node's launches, or refuses its operator. */
sps_status sps_lower_node(sps_lowering *at);

/* Its rows are made on the host, and go up with the run. */
static inline bool sps_is_uploaded(const sps_node *node) {
    return node->input_count == 0 && !(node->op->traits & SPS_READS_POINTS);
}

sps_status sps_program_create(const sps_schedule *schedule, sps_program **created, sps_error *err);
void sps_program_free(sps_program *program);

#endif
