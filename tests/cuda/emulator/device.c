/* A thread runs until it must wait, and only then needs a stack of its own. The order of blocks and threads changes
 * from one launch to the next, so that a result which depends on it shows. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "emulated_device.h"

enum { MOST_THREADS = 1024, STACK_BYTES = 1 << 16, WORDS = 6, COPY_BYTES = 16, MOST_COPIES = 64 };

/* A copy arrives as late as it may. */
typedef struct {
    void *to;
    const void *from;
    unsigned set;
} copy;

typedef struct {
    void *place[5]; /* for __builtin_setjmp, which unlike swapcontext makes no system call */
    bool has_stack, is_busy;
    unsigned thread;
    const unsigned *awaited; /* a round, which must move on from `seen` */
    unsigned seen;
    unsigned started_copies, arrived_copies, closed_sets;
    copy copies[MOST_COPIES];
} fiber;

typedef struct {
    unsigned arrived, round;
    uint32_t offers[2][SPS_WARP][WORDS]; /* by the round's parity, since a fast lane may be one ahead */
} meeting;

dim3 threadIdx, blockIdx, blockDim, gridDim;

static fiber fibers[MOST_THREADS], scheduler, *running;
static meeting barrier, warps[MOST_THREADS / SPS_WARP];
static void (*launched)(sps_job);
static const sps_job *argument;
static unsigned started, launches;
static bool has_awaited;
static void *dynamic_memory;

static void insist(bool condition, const char *otherwise) {
    if (!condition) {
        fprintf(stderr, "emulated CUDA: %s\n", otherwise);
        abort();
    }
}

__attribute__((noinline, no_sanitize("address"))) static void jump_to(fiber *next) {
    __builtin_longjmp(next->place, 1);
}

__attribute__((noinline, no_sanitize("address"))) static void switch_to(fiber *own, fiber *next) {
    static void (*volatile const jump)(fiber *) = jump_to; /* or callers would count on registers that it spares */
    if (!__builtin_setjmp(own->place))
        jump(next);
}

/* Some order of 0 to count - 1: 7919 is a prime above any count. */
static unsigned shuffled(unsigned index, unsigned count) {
    return launches % 3 == 0 ? index : launches % 3 == 1 ? count - 1 - index : index * 7919 % count;
}

static void serve(void) {
    for (fiber *own = running;; switch_to(own, &scheduler)) {
        own->is_busy = true;
        while (started < blockDim.x) {
            threadIdx.x = own->thread = shuffled(started++, blockDim.x);
            launched(*argument);
        }
        own->is_busy = false;
    }
}

__attribute__((noinline, no_sanitize("address"))) static void resume(fiber *next) {
    static _Alignas(64) char stacks[MOST_THREADS][STACK_BYTES];
    static ucontext_t start;
    running = next;
    threadIdx.x = next->thread;
    if (next->has_stack)
        return switch_to(&scheduler, next);
    next->has_stack = true;
    getcontext(&start);
    start.uc_stack = (stack_t){.ss_sp = stacks[next - fibers], .ss_size = STACK_BYTES};
    makecontext(&start, serve, 0);
    if (!__builtin_setjmp(scheduler.place))
        setcontext(&start);
}

static void run_block(void) {
    unsigned used = 0;
    for (started = 0; started < blockDim.x;)
        resume(&fibers[used++]);
    for (bool has_moved = true, is_done = false; !is_done;) {
        insist(has_moved, "some threads wait for others that never come");
        has_moved = false;
        is_done = true;
        for (fiber *next = fibers; next < fibers + used; next++) {
            for (; next->is_busy && *next->awaited != next->seen; has_moved = true)
                resume(next);
            is_done &= !next->is_busy;
        }
    }
}

void emulate_kernel(void (*kernel)(sps_job), const sps_job *job, unsigned blocks, unsigned threads,
                    size_t shared_bytes) {
    insist(posix_memalign(&dynamic_memory, 128, shared_bytes) == 0, "out of memory");
    has_awaited = false;
    launched = kernel;
    argument = job;
    gridDim.x = blocks;
    blockDim.x = threads;
    launches++;
    for (unsigned i = 0; i < blocks; i++) {
        blockIdx.x = shuffled(i, blocks);
        memset(dynamic_memory, 0xff, shared_bytes);
        run_block();
    }
    free(dynamic_memory);
    insist(has_awaited, "a kernel does not wait for the one before it");
}

void await_earlier_kernel(void) {
    has_awaited = true;
}

void *block_memory(void) {
    return dynamic_memory;
}

void start_copy(void *to, const void *from, bool is_wanted, bool is_read_again) {
    static const char ZEROS[COPY_BYTES];
    (void)is_read_again;
    insist(((uintptr_t)to | (uintptr_t)from) % COPY_BYTES == 0, "a copy is not aligned");
    insist(running->started_copies - running->arrived_copies < MOST_COPIES, "too many copies are under way");
    memset(to, 0xff, COPY_BYTES);
    running->copies[running->started_copies++ % MOST_COPIES] =
        (copy){to, is_wanted ? from : ZEROS, running->closed_sets};
}

void close_copies(void) {
    running->closed_sets++;
}

void await_copies(unsigned pending) {
    for (; running->arrived_copies != running->started_copies; running->arrived_copies++) {
        const copy next = running->copies[running->arrived_copies % MOST_COPIES];
        if (running->closed_sets - next.set <= pending)
            break;
        memcpy(next.to, next.from, COPY_BYTES);
    }
}

static void meet(meeting *place, unsigned members) {
    if (++place->arrived == members) {
        place->arrived = 0;
        place->round++;
        return;
    }
    running->awaited = &place->round;
    running->seen = place->round;
    switch_to(running, &scheduler);
}

/* Gives what all lanes of the warp have offered. */
static uint32_t (*exchange(const void *words, size_t count))[WORDS] {
    meeting *warp = &warps[threadIdx.x / SPS_WARP];
    uint32_t(*offers)[WORDS] = warp->offers[warp->round % 2];
    memcpy(offers[threadIdx.x % SPS_WARP], words, count * sizeof(uint32_t));
    meet(warp, SPS_WARP);
    return offers;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
int __syncthreads_or(int vote) {
    uint32_t *any = barrier.offers[barrier.round % 2][0];
    *any = (barrier.arrived > 0 && *any) || vote;
    meet(&barrier, blockDim.x);
    return (int)*any;
}

unsigned __ballot_sync(unsigned lanes, int vote) {
    uint32_t(*votes)[WORDS] = exchange(&(uint32_t){vote != 0}, 1);
    unsigned bits = 0;
    for (int lane = 0; lane < SPS_WARP; lane++)
        bits |= votes[lane][0] << lane;
    return bits & lanes;
}

int __reduce_add_sync(unsigned lanes, int value) {
    uint32_t(*values)[WORDS] = exchange(&(uint32_t){(uint32_t)value}, 1), sum = 0;
    for (int lane = 0; lane < SPS_WARP; lane++)
        sum += lanes >> lane & 1 ? values[lane][0] : 0;
    return (int)sum;
}

int __shfl_up_sync(unsigned lanes, int value, unsigned distance) {
    (void)lanes;
    const unsigned lane = threadIdx.x % SPS_WARP;
    return (int)exchange(&(uint32_t){(uint32_t)value}, 1)[lane < distance ? lane : lane - distance][0];
}
/* NOLINTEND(bugprone-reserved-identifier) */

void load_in_warp(const void *line, uint32_t *words) {
    uint32_t(*lines)[WORDS] = exchange(line, 4);
    const unsigned lane = threadIdx.x % SPS_WARP;
    for (unsigned i = 0; i < 4; i++)
        words[i] = lines[8 * i + lane / 4][lane % 4];
}

typedef union {
    float value;
    uint32_t bits;
} word;

static uint32_t rounded(float value) {
    const uint32_t bits = (word){value}.bits;
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

uint32_t pack_bf16(float low, float high) {
    return rounded(high) << 16 | rounded(low);
}

/* As PTX lays out mma.m16n8k16 for bf16 and m16n8k8 for TF32. Lane 4g + t holds the words t and t + 4: of the rows g
 * and g + 8 in a, and of the column g in b. Its sums are those rows' columns 2t and 2t + 1. */
void multiply_in_warp(bool in_bf16, const uint32_t *a, const uint32_t *b, float *sums) {
    uint32_t(*lanes)[WORDS] = exchange((uint32_t[]){a[0], a[1], a[2], a[3], b[0], b[1]}, WORDS);
    const unsigned lane = threadIdx.x % SPS_WARP;
    for (unsigned i = 0; i < 4; i++) {
        const unsigned row = lane / 4 + i / 2 * 8, column = lane % 4 * 2 + i % 2;
        for (unsigned pair = 0; pair < 8; pair++) {
            const uint32_t left = lanes[row % 8 * 4 + pair % 4][row / 8 + pair / 4 * 2],
                           right = lanes[column * 4 + pair % 4][4 + pair / 4];
            const uint32_t upper = in_bf16 ? 0xffff0000 : 0xffffe000;
            sums[i] += (in_bf16 ? (word){.bits = left << 16}.value * (word){.bits = right << 16}.value : 0) +
                       (word){.bits = left & upper}.value * (word){.bits = right & upper}.value;
        }
    }
}
