/* Work on each channel under a sliding window. Neighbouring windows go together, and share each load of a weight. */
#include "kernels/isa/vec.h"

enum { CELLS = 4, VECS = (int)LANES < SPS_ROW_ALIGN ? 2 : 1, LONE_VECS = 4, SUMS = 8 };

typedef struct {
    sps_windows windows;
    const float *bias;
    bool relu;
    ptrdiff_t width;
} window_task;

INLINE void reduce_tile(const window_task *task, ptrdiff_t cell, ptrdiff_t channel, float *out, int cells, int vecs,
                        bool weighs) {
    const ptrdiff_t step = task->windows.step, start = cell * step + channel;
    vec sums[SUMS];
    UNROLL
    for (ptrdiff_t i = 0; i < (ptrdiff_t)cells * vecs; i++)
        sums[i] = weighs ? vec_load(task->bias + channel + i % vecs * LANES) : vec_splat(-__builtin_inff());
    for (int tap = 0; tap < task->windows.count; tap++) {
        const float *in = task->windows.rows[tap] + start;
        UNROLL
        for (ptrdiff_t v = 0; v < vecs; v++) {
            const vec weight = weighs ? vec_load(task->windows.weights[tap] + channel + v * LANES) : vec_splat(0);
            UNROLL
            for (ptrdiff_t c = 0; c < cells; c++) {
                const vec value = vec_load(in + c * step + v * LANES);
                sums[c * vecs + v] =
                    weighs ? vec_fma(value, weight, sums[c * vecs + v]) : vec_max(sums[c * vecs + v], value);
            }
        }
    }
    UNROLL
    for (ptrdiff_t c = 0; c < cells; c++)
        store_sums(out + (cell + c) * task->width + channel, sums + c * vecs, vecs, task->relu);
}

INLINE void reduce(const window_task *task, float *out, bool weighs) {
    const int cells = task->windows.cells;
    /* The last tile overlaps the one before, which costs less than cells on their own. */
    for (int cell = 0; cells >= CELLS && cell < cells; cell += CELLS)
        for (int channel = 0; channel < task->width; channel += VECS * LANES)
            reduce_tile(task, SPS_MIN(cell, cells - CELLS), channel, out, CELLS, VECS, weighs);
    for (int cell = 0; cells < CELLS && cell < cells; cell++) {
        int channel = 0;
        for (; channel + LONE_VECS * LANES <= task->width; channel += LONE_VECS * LANES)
            reduce_tile(task, cell, channel, out, 1, LONE_VECS, weighs);
        for (; channel < task->width; channel += VECS * LANES)
            reduce_tile(task, cell, channel, out, 1, VECS, weighs);
    }
}

void KERNEL(depthwise)(const sps_windows *windows, const float *bias, bool relu, float *out, int width) {
    reduce(&(window_task){*windows, bias, relu, width}, out, true);
}

void KERNEL(pool_largest)(const sps_windows *windows, float *out, int width) {
    reduce(&(window_task){*windows, NULL, false, width}, out, false);
}
