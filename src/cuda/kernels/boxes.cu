/* Decoding and joining boxes. `limit` is the most that the output holds. */
#include "cuda/kernels/scan.h"

#include "ops/decoding.h"

DEVICE bool make_box(const sps_job *job, int item, sps_scored_box *box) {
    const sps_value *inputs[SPS_CENTER_INPUTS];
    for (int i = 0; i < SPS_CENTER_INPUTS; i++)
        inputs[i] = i < job->input_count ? input(job, i) : NULL;
    switch (job->mode) {
    case SPS_DECODE_ANCHORS: return sps_decode_anchor((const sps_anchor_decoder *)job->params, inputs, item, box);
    case SPS_DECODE_CENTERS: return sps_decode_center((const sps_center_decoder *)job->params, inputs, item, box);
    default: return sps_limit_box((const sps_box_limits *)job->params, inputs, item, box);
    }
}

KERNEL(filter_boxes) {
    sps_value *out = output(job);
    const int count = input(job, 0)->item_count;
    int total = 0;
    for (int item = THREAD; item - THREAD < count; item += THREADS) {
        sps_scored_box box;
        const bool counts = item < count && make_box(job, item, &box);
        const int place = scan_block(counts, &total);
        if (counts)
            ((sps_scored_box *)out->items)[place] = box;
    }
    if (THREAD == 0)
        out->item_count = total;
}

/* How many of a list by falling score come before this score. */
DEVICE int count_better(const sps_value *list, float score, bool wins_ties) {
    int low = 0;
    for (int high = list->item_count; low < high;) {
        const int middle = (low + high) / 2;
        const float other = ((const sps_scored_box *)list->items)[middle].score;
        if (other > score || (wins_ties && other == score))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

KERNEL(join_boxes) {
    int total = 0;
    for (int list = 0; list < job->input_count; total += input(job, list++)->item_count) {
        FOR_EACH (i, input(job, list)->item_count) {
            const sps_scored_box box = ((const sps_scored_box *)input(job, list)->items)[i];
            int64_t place = i;
            for (int other = 0; other < job->input_count; other++)
                place += other == list ? 0 : count_better(input(job, other), box.score, other < list);
            if (place < job->limit)
                ((sps_scored_box *)output(job)->items)[place] = box;
        }
    }
    if (THREAD == 0)
        output(job)->item_count = SPS_MIN(total, job->limit);
}
