/* The table through which a graph reaches a device's operators. */
#ifndef SPS_OPS_BACKEND_H
#define SPS_OPS_BACKEND_H

#include "base/parallel.h"
#include "geometry/pillars.h"
#include "kernels/dispatch.h"
#include "ops/node.h"
#include "ops/value.h"

typedef struct sps_implementation sps_implementation;

/* A node prepared for a device. Immutable once planned. */
typedef struct sps_step {
    const sps_node *node;
    const sps_implementation *implementation;
    const void *state;                     /* packed weights and the like */
    size_t shared_scratch, worker_scratch; /* bytes that a run needs, once and for each thread */
    int row_scratch;                       /* and floats for each row of its first input */
    const sps_background *background;
    const struct sps_step *feeder;
    int format; /* of its products */
} sps_step;

typedef struct {
    const sps_kernels *kernels;
    int threads;
    sps_arena *arena;                        /* lives as long as the plan */
    const sps_step *steps;                   /* by node index; those of a step's inputs are planned */
    const sps_narrow_kernels *const *narrow; /* by format */
    int precision;                           /* the format that was asked for */
    bool narrows_all;                        /* even the layers that gain no speed by it */
} sps_planner;

/* Fills a batch with what remains of the SPS_POINT_BATCH points from `first` on. Threads may read side by side. */
typedef void sps_point_reader(void *context, int64_t first, sps_point_batch *batch);

/* A scan that is on the device already, in the model's frame. */
typedef struct {
    const float *data;
    ptrdiff_t stride;
    void *stream;
    double lift;
    int64_t non_finite, no_return; /* as the device counted them */
} sps_resident_points;

/* The octree that a decoder makes in one run. */
typedef struct {
    sps_octree *tree; /* NULL until it is begun */
    int first_depth, split_levels;
} sps_growth;

/* What one run of a graph works with. Scratch memory keeps nothing from one step to the next. */
typedef struct {
    const sps_kernels *kernels;
    int threads;
    void *shared_scratch;
    void **worker_scratch;
    float *row_scratch;
    const float *zeros;         /* a row of any width */
    int span_first, span_count; /* while a feeder runs, the rows that it puts at the start of its output */

    sps_point_reader *read_points;
    void *reader;
    sps_resident_points *device_points; /* instead of the reader; or NULL */
    int64_t point_count;                /* at most */
    float min_score;                    /* NaN for the model's own */
    int64_t pillars, out_of_range, over_capacity;

    const sps_octree *tree; /* that the step's output is on: the given one, or the growing one */
    const sps_octree *given_tree;
    sps_growth *growth;
    const sps_value *step_inputs[SPS_MAX_INPUTS];
    const sps_tensor *inputs;
    int input_count;
    const sps_tensor *queries; /* or NULL */
} sps_run;

struct sps_implementation {
    const sps_operator *op;
    /* Optional. Sets the step's state and scratch sizes. */
    sps_status (*plan)(sps_step *step, const sps_planner *planner, sps_error *err);
    /* Cannot fail and allocates nothing. A grid's sites and a matrix's rows are already set; others set their own.
     * NULL for a node that only lists others. */
    void (*run)(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *run);
    /* Optional, before the output gets its rows. Checks what the caller gave, may withdraw the omission of empty
     * nodes, and may grow the graph's own tree. */
    sps_status (*accept)(const sps_step *step, const sps_run *run, sps_value *out, sps_error *err);
};

/* Goes in blocks through the rows that the run wants of an output: all, or a feeder's span. */
static inline void sps_for_rows(const sps_run *run, const sps_value *out, int smallest, int largest, sps_block_fn *fn,
                                void *context) {
    if (run->span_count)
        fn(context, run->span_first, run->span_count, 0);
    else
        sps_parallel_blocks(run->threads, sps_value_count(out), smallest, largest, fn, context);
}

static inline float *sps_output_row(const sps_run *run, const sps_value *out, int64_t row) {
    return sps_value_row(out, row - run->span_first);
}

#define SPS_DECLARE_CPU(name) extern const sps_implementation sps_cpu_##name;
SPS_OPERATORS(SPS_DECLARE_CPU)

const sps_implementation *sps_cpu_implementation(const sps_operator *op);
size_t sps_item_size(sps_value_kind kind);

/* A graph's steps as planned for the CPU in fp32, which gives their backgrounds, and where their rows go. */
typedef struct {
    sps_step *steps;
    int count;
    const int *buffer_of;
    int buffer_count;
    int precision;
} sps_schedule;

typedef struct sps_program sps_program;
typedef struct sps_session sps_session;

/* A device that takes a graph whole. What a failed call has made must still be freed. */
typedef struct {
    sps_status (*create_program)(const sps_schedule *schedule, sps_program **program, sps_error *err);
    void (*free_program)(sps_program *program);
    sps_status (*open_session)(const sps_program *program, const sps_value *values, sps_session **session,
                               sps_error *err);
    void (*close_session)(sps_session *session);
    /* Runs steps that have accepted the run. Gives the host the rows that the step `end` accepts; after the last step,
     * the outputs and every value's counts. */
    sps_status (*execute)(sps_session *session, sps_value *values, int first, int end, sps_run *run, sps_error *err);
    int widest_projected; /* channels of a layer in bf16 that can have a projection */
} sps_backend;

#endif
