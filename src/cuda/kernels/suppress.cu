/* Suppression. All pairs of boxes are compared side by side, and one block then settles which boxes stay. So that
 * memory does not grow with the square of their number, boxes go in windows of SPS_WINDOW_BOXES; `mode` is the first.
 */
#include "cuda/kernels/scan.h"

#include "ops/suppression.h"

enum { STRIPE_WORDS = SPS_ALONE_THREADS / SPS_WARP };

typedef struct {
    const sps_suppression *params;
    sps_rival *rivals;
    unsigned *counting; /* a bit for each settled box that removes others */
    unsigned *is_lost;  /* to a box of an earlier window */
    unsigned *threats;  /* [words, window]: a bit for each better box of the window that would remove this one */
    int first, end;
} contest;

DEVICE contest contest_of(const sps_job *job) {
    const int count = input(job, 0)->item_count;
    sps_rival *rivals = (sps_rival *)job->scratch;
    unsigned *words = (unsigned *)(rivals + count);
    const contest made = {(const sps_suppression *)job->params,
                          rivals,
                          words,
                          words + count,
                          words + 2 * (ptrdiff_t)count,
                          job->mode,
                          SPS_MIN(job->mode + SPS_WINDOW_BOXES, count)};
    return made;
}

DEVICE unsigned *threats_to(const contest *all, int box, int word) {
    return all->threats + (ptrdiff_t)(word - all->first / SPS_WARP) * (all->end - all->first) + (box - all->first);
}

DEVICE bool has_bit(const unsigned *words, int bit) {
    return words[bit / SPS_WARP] >> bit % SPS_WARP & 1;
}

KERNEL(place_rivals) {
    const contest all = contest_of(job);
    FOR_EACH (i, input(job, 0)->item_count) {
        const sps_scored_box *box = (const sps_scored_box *)input(job, 0)->items + i;
        const sps_rival own = {sps_rival_footprint(all.params, box), box->label};
        all.rivals[i] = own;
        all.is_lost[i] = false;
    }
}

KERNEL(compare_rivals) {
    const contest all = contest_of(job);
    const int boxes = all.end - all.first;
    if (boxes <= 0 || output(job)->item_count == job->limit)
        return;
    FOR_EACH_IN_WARPS (task, boxes * SPS_CEIL_DIV(all.end, SPS_WARP)) {
        const int box = all.first + task % boxes, word = task / boxes, better = word * SPS_WARP + LANE;
        if (better - LANE > box)
            continue;
        const bool is_settled = better < all.first;
        const unsigned threats =
            __ballot_sync(ALL_LANES, better < box && (!is_settled || has_bit(all.counting, better)) &&
                                         sps_removes(all.params, &all.rivals[better], &all.rivals[box]));
        if (LANE == 0 && !is_settled)
            *threats_to(&all, box, word) = threats;
        else if (LANE == 0 && threats)
            atomicOr(&all.is_lost[box], true);
    }
}

/* For a stripe of boxes, one to a thread. A box stays once all its threats have gone, and goes once one of them stays.
 */
DEVICE bool survives(const contest *all, int box) {
    __shared__ unsigned staying[STRIPE_WORDS], open[STRIPE_WORDS];
    const int first_word = (box - THREAD) / SPS_WARP, warp = THREAD / SPS_WARP;
    const bool is_box = box < all->end;
    unsigned lost = !is_box || all->is_lost[box], threats[STRIPE_WORDS];
    UNROLLED_BY_8
    for (int word = all->first / SPS_WARP; word < (is_box ? first_word : 0); word++)
        lost |= *threats_to(all, box, word) & all->counting[word];
    UNROLLED
    for (int word = 0; word < STRIPE_WORDS; word++) {
        threats[word] = is_box && word <= warp ? *threats_to(all, box, first_word + word) : 0;
        lost |= all->params->greedy ? 0 : threats[word];
    }
    bool is_open = !lost && all->params->greedy, stays = !lost && !is_open;
    while (__syncthreads_or(is_open)) {
        const unsigned stay_bits = __ballot_sync(ALL_LANES, stays), open_bits = __ballot_sync(ALL_LANES, is_open);
        if (LANE == 0) {
            staying[warp] = stay_bits;
            open[warp] = open_bits;
        }
        __syncthreads();
        unsigned pending = 0;
        UNROLLED
        for (int word = 0; word < STRIPE_WORDS; word++) {
            lost |= threats[word] & staying[word];
            pending |= threats[word] & open[word];
        }
        stays = !lost && !pending;
        is_open = !lost && pending;
    }
    return stays;
}

DEVICE bool is_within_quota(const contest *all, int box) {
    int ahead = 0;
    for (int word = 0; word * SPS_WARP < box && box >= all->params->keep && ahead < all->params->keep; word++) {
        for (uint64_t left = all->counting[word]; left; left &= left - 1) {
            const int better = word * SPS_WARP + sps_lowest_bit(left);
            ahead += better < box && all->rivals[better].label == all->rivals[box].label;
        }
    }
    return ahead < all->params->keep;
}

KERNEL(settle_rivals) {
    const contest all = contest_of(job);
    sps_value *out = output(job);
    int kept = out->item_count;
    __syncthreads();
    for (int box = all.first + THREAD; box - THREAD < all.end && kept < job->limit; box += THREADS) {
        bool stays = survives(&all, box);
        const unsigned counting = __ballot_sync(ALL_LANES, stays || !all.params->greedy);
        if (LANE == 0 && box < all.end)
            all.counting[box / SPS_WARP] = counting;
        __syncthreads();
        stays = stays && (!all.params->per_class || is_within_quota(&all, box));
        const int place = scan_block(stays, &kept);
        if (stays && place < job->limit)
            ((sps_scored_box *)out->items)[place] = ((const sps_scored_box *)input(job, 0)->items)[box];
    }
    if (THREAD == 0)
        out->item_count = SPS_MIN(kept, job->limit);
}
