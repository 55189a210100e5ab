/* The anchor mask, and the choice of the best anchors. */
#include "cuda/kernels/scan.h"

#include "ops/anchors.h"

KERNEL(sum_areas) {
    const sps_sites *pillars = &input(job, 0)->sites;
    FOR_EACH_IN_BLOCKS (x, pillars->width) {
        for (int y = THREAD, total = 0; y - THREAD < pillars->height; y += THREADS) {
            const bool is_line = y < pillars->height;
            const int own =
                is_line ? sps_sites_rank(pillars, y, x) + sps_sites_has(pillars, y, x) - sps_sites_rank(pillars, y, 0)
                        : 0;
            const int above = scan_block(own, &total);
            if (is_line)
                ((int *)job->scratch)[y * pillars->width + x] = above + own;
        }
    }
}

KERNEL(mask_anchors) {
    const sps_masking *params = (const sps_masking *)job->params;
    FOR_EACH (at, (int64_t)job->height * job->width * job->channels) {
        const int64_t cell = at / job->channels, anchor = at % job->channels;
        ((bool *)output(job)->items)[at] =
            sps_count_within((const int *)job->scratch, input(job, 0)->sites.width,
                             params->spans[1][anchor * job->height + cell / job->width],
                             params->spans[0][anchor * job->width + cell % job->width]) > params->threshold;
    }
}

/* A candidate as one number, which is larger for a better score, and then for a lower anchor and class. The scratch
 * memory holds room for `limit` chosen ones, and then those on offer. */
typedef uint64_t rank_key;

DEVICE rank_key key_of(const sps_anchor_selection *params, float score, int anchor, int label) {
    return (rank_key)sps_bits_of(score) << 32 | (uint32_t)(INT32_MAX - (anchor * params->classes + label));
}

DEVICE sps_candidate candidate_of(const sps_anchor_selection *params, rank_key key) {
    const int index = INT32_MAX - (int)(key & UINT32_MAX);
    const sps_candidate found = {sps_float_of((uint32_t)(key >> 32)), index % params->classes, index / params->classes};
    return found;
}

DEVICE const float *logits_of(const sps_job *job, int anchor) {
    const int cell = anchor / job->channels, classes = ((const sps_anchor_selection *)job->params)->classes;
    return sps_grid_row(input(job, 0), cell / job->width, cell % job->width) +
           (ptrdiff_t)(anchor % job->channels) * classes;
}

/* Lists the anchor's classes from `first` to before `end` that pass. */
DEVICE void list_classes(const sps_job *job, int anchor, int first, int end, rank_key *list, int *count) {
    const sps_anchor_selection *params = (const sps_anchor_selection *)job->params;
    const float min_score = isnan(job->run->min_score) ? params->min_score : job->run->min_score;
    for (int label = first; label < end; label++) {
        const float score = sps_score_of(logits_of(job, anchor)[label]);
        if (score >= min_score)
            list[atomicAdd(count, 1)] = key_of(params, score, anchor, label);
    }
}

/* `mode` is the class, if each is ranked by itself. A scan without points has no boxes. */
KERNEL(offer_anchors) {
    const sps_anchor_selection *params = (const sps_anchor_selection *)job->params;
    clear_sites(output(job));
    FOR_EACH (anchor, job->run->cells > 0 ? job->height * job->width * job->channels : 0) {
        if (job->input_count > 1 && !((const bool *)input(job, 1)->items)[anchor])
            continue;
        const bool each = params->pick == SPS_PICK_EACH;
        const int first = each || params->pick == SPS_PICK_PER_CLASS
                              ? job->mode
                              : sps_best_of(logits_of(job, (int)anchor), params->classes);
        list_classes(job, (int)anchor, first, each ? params->classes : first + 1, (rank_key *)job->scratch + job->limit,
                     &job->run->offered);
    }
}

/* A number that just `keep` keys reach, found byte by byte. */
DEVICE rank_key find_threshold(const rank_key *keys, int count, int keep) {
    __shared__ int counts[256], border[2]; /* the byte, and how many with it are kept */
    rank_key found = 0, settled = 0;
    for (int shift = 56; shift >= 0; shift -= 8) {
        if (THREAD < 256)
            counts[THREAD] = 0;
        __syncthreads();
        UNROLLED_BY_8
        for (int i = THREAD; i < count; i += THREADS)
            if ((keys[i] & settled) == found)
                atomicAdd(&counts[keys[i] >> shift & 255], 1);
        __syncthreads();
        const int byte = 255 - THREAD, own = byte >= 0 ? counts[byte] : 0;
        int total = 0;
        const int better = scan_block(own, &total);
        const bool is_border = better < keep && keep <= better + own;
        if (is_border) {
            border[0] = byte;
            border[1] = keep - better;
        }
        const bool is_exact = __syncthreads_or(is_border && keep == better + own);
        found |= (rank_key)border[0] << shift;
        settled |= (rank_key)255 << shift;
        keep = border[1];
        if (is_exact)
            break;
    }
    return found;
}

KERNEL(choose_anchors) {
    const sps_anchor_selection *params = (const sps_anchor_selection *)job->params;
    rank_key *chosen = (rank_key *)job->scratch, *offered = chosen + job->limit;
    const int count = job->run->offered;
    __syncthreads();
    if (THREAD == 0) {
        job->run->offered = 0;
        job->run->chosen = job->mode == 0 ? 0 : job->run->chosen;
    }
    __syncthreads();
    const rank_key threshold = count > params->keep ? find_threshold(offered, count, params->keep) : 0;
    for (int i = THREAD; i < count; i += THREADS) {
        if (offered[i] >= threshold && params->pick == SPS_PICK_ALL_OF_BEST)
            list_classes(job, candidate_of(params, offered[i]).anchor, 0, params->classes, chosen, &job->run->chosen);
        else if (offered[i] >= threshold)
            chosen[atomicAdd(&job->run->chosen, 1)] = offered[i];
    }
}

/* Each counts those that are better. */
KERNEL(sort_anchors) {
    const sps_anchor_selection *params = (const sps_anchor_selection *)job->params;
    const rank_key *chosen = (const rank_key *)job->scratch;
    sps_value *out = output(job);
    const int count = job->run->chosen;
    FOR_EACH_IN_WARPS (i, count) {
        sps_candidate found = candidate_of(params, chosen[i]);
        int better = 0;
        UNROLLED_BY_8
        for (int other = LANE; other < count; other += SPS_WARP)
            better += chosen[other] > chosen[i];
        const int place = __reduce_add_sync(ALL_LANES, better);
        if (LANE > 0)
            continue;
        found.label = params->labels[found.label];
        ((sps_candidate *)out->items)[place] = found;
        add_site(out, found.anchor / job->channels / job->width, found.anchor / job->channels % job->width);
        if (i == 0)
            out->item_count = count;
    }
}
