#include "base/sort.h"

#include <string.h>

#include "base/arith.h"

enum { NARROWEST_DIGIT = 4, WIDEST_DIGIT = 11 };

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

void sps_sort_keys(sps_sorted items, sps_sorted spare, int count, int bits) {
    /* A digit with far more values than there are keys would spend its time on empty buckets. */
    const int widest = SPS_MIN(SPS_MAX(32 - __builtin_clz((unsigned)count | 1), NARROWEST_DIGIT), WIDEST_DIGIT);
    const int passes = SPS_CEIL_DIV(bits, widest);
    const sps_sorted sides[2] = {items, spare};
    if (passes % 2)
        memcpy(spare.keys, items.keys, (size_t)count * sizeof *items.keys);
    for (int i = 0; i < count; i++)
        sides[passes % 2].order[i] = i;
    for (int pass = 0; pass < passes; pass++) {
        const int width = SPS_CEIL_DIV(bits, passes);
        sort_by_digit(sides[(passes - pass) % 2], sides[(passes - pass - 1) % 2], count, pass * width, width);
    }
}
