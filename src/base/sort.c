#include "base/sort.h"

#include <string.h>

#include "base/arith.h"
#include "base/parallel.h"

enum { NARROWEST_DIGIT = 4, WIDEST_DIGIT = 11 };
enum { FEWEST_DEALT = 1 << 18, SHARES = 16, BUCKET_BITS = 10, BUCKETS = 1 << BUCKET_BITS };

sps_status sps_sorted_create(sps_arena *arena, int64_t count, sps_sorted *sorted, sps_error *err) {
    SPS_TRY(SPS_RESERVE(arena, sorted->keys, count, err));
    return SPS_RESERVE(arena, sorted->order, count, err);
}

static void sort_by_digit(sps_sorted from, sps_sorted to, int count, int shift, int width) {
    int next[1 << WIDEST_DIGIT];
    const uint64_t mask = (UINT64_C(1) << width) - 1;
    memset(next, 0, sizeof *next << width);
    for (int i = 0; i < count; i++)
        next[from.keys[i] >> shift & mask]++;
    for (int digit = 0, before = 0; digit < 1 << width; digit++) {
        before += next[digit];
        next[digit] = before - next[digit];
    }
    for (int i = 0; i < count; i++) {
        const int place = next[from.keys[i] >> shift & mask]++;
        to.keys[place] = from.keys[i];
        to.order[place] = from.order[i];
    }
}

static sps_sorted from_item(sps_sorted sorted, int first) {
    return (sps_sorted){sorted.keys + first, sorted.order + first};
}

/* From sides[start] into sides[0], by the lowest bits. */
static void sort_by_digits(const sps_sorted sides[2], int start, int count, int bits) {
    /* A digit with far more values than there are keys would spend its time on empty buckets. */
    const int widest = SPS_MIN(SPS_MAX(32 - __builtin_clz((unsigned)count | 1), NARROWEST_DIGIT), WIDEST_DIGIT);
    const int passes = SPS_CEIL_DIV(bits, widest);
    for (int pass = 0; pass < passes; pass++, start ^= 1) {
        const int width = SPS_CEIL_DIV(bits, passes);
        sort_by_digit(sides[start], sides[start ^ 1], count, pass * width, width);
    }
    if (start) {
        memcpy(sides[0].keys, sides[1].keys, (size_t)count * sizeof *sides->keys);
        memcpy(sides[0].order, sides[1].order, (size_t)count * sizeof *sides->order);
    }
}

/* Many items are first dealt into buckets by their highest bits. Each bucket is then sorted within a cache. */
typedef struct {
    sps_sorted items, spare;
    int count, shift;
    int next[SHARES][BUCKETS];
} deal;

static void count_share(void *context, int64_t share, int worker) {
    (void)worker;
    deal *job = context;
    const uint64_t *keys = job->items.keys;
    const int shift = job->shift;
    for (int64_t i = sps_share_start(job->count, share, SHARES), end = sps_share_start(job->count, share + 1, SHARES);
         i < end; i++)
        job->next[share][keys[i] >> shift]++;
}

static void deal_share(void *context, int64_t share, int worker) {
    (void)worker;
    deal *job = context;
    const sps_sorted from = job->items, to = job->spare;
    const int shift = job->shift;
    for (int64_t i = sps_share_start(job->count, share, SHARES), end = sps_share_start(job->count, share + 1, SHARES);
         i < end; i++) {
        const int place = job->next[share][from.keys[i] >> shift]++;
        to.keys[place] = from.keys[i];
        to.order[place] = from.order[i];
    }
}

static void sort_bucket(void *context, int64_t bucket, int worker) {
    (void)worker;
    const deal *job = context;
    const int *ends = job->next[SHARES - 1], first = bucket ? ends[bucket - 1] : 0;
    if (ends[bucket] > first)
        sort_by_digits((sps_sorted[]){from_item(job->items, first), from_item(job->spare, first)}, 1,
                       ends[bucket] - first, job->shift);
}

void sps_sort_pairs(sps_sorted items, sps_sorted spare, int count, int bits, int threads) {
    if (count < FEWEST_DEALT)
        return sort_by_digits((sps_sorted[]){items, spare}, 0, count, bits);
    deal job = {items, spare, count, SPS_MAX(bits - BUCKET_BITS, 0)};
    sps_parallel_for(threads, SHARES, count_share, &job);
    for (int bucket = 0, before = 0; bucket < BUCKETS; bucket++) {
        for (int share = 0; share < SHARES; share++) {
            before += job.next[share][bucket];
            job.next[share][bucket] = before - job.next[share][bucket];
        }
    }
    sps_parallel_for(threads, SHARES, deal_share, &job);
    sps_parallel_for(threads, BUCKETS, sort_bucket, &job);
}

void sps_sort_keys(sps_sorted items, sps_sorted spare, int count, int bits) {
    for (int i = 0; i < count; i++)
        items.order[i] = i;
    sps_sort_pairs(items, spare, count, bits, 1);
}
