/* From class logits to the best-scoring anchors; a heat map has one anchor a cell. A score is a logit's sigmoid. */
#include <math.h>

#include "base/parallel.h"
#include "ops/anchors.h"
#include "ops/backend.h"

enum { SCREEN_BLOCK = 4096 };

/* The best candidates so far, as a heap with the worst of them on top. */
typedef struct {
    const sps_node *node;
    const sps_anchor_selection *params;
    const sps_value *logits, *mask;
    int only; /* the class that is ranked, or -1 for all */

    const sps_kernels *kernels;
    float min_score, min_logit;
    bool *promising; /* for each stored row */
    sps_candidate *heap;
    int count;
} selection;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_anchor_selection *params = node->params;
    int anchors = 0, pick = SPS_PICK_BEST;
    double min_score = 0;
    SPS_TRY(sps_json_int(source->settings, "anchors", 1, SPS_MAX_ANCHORS_PER_CELL, &anchors, err));
    SPS_TRY(sps_json_int(source->settings, "classes", 1, SPS_MAX_CLASSES, &params->classes, err));
    SPS_TRY(sps_json_int(source->settings, "keep", 1, SPS_MAX_CANDIDATES, &params->keep, err));
    SPS_TRY(SPS_OPTIONAL(sps_json_choice, source->settings, "pick", SPS_PICKS, &pick, err));
    params->pick = (sps_pick)pick;
    for (int i = 0; i < params->classes; i++)
        params->labels[i] = i;
    SPS_TRY(SPS_OPTIONAL(sps_json_ints, source->settings, "labels", params->classes, 0, SPS_MAX_CLASSES - 1,
                         params->labels, err));
    SPS_TRY(sps_json_number(source->settings, "min_score", 0, 1, &min_score, err));
    sps_dims dims = SPS_DIMS({"anchors", anchors}, {"classes", params->classes});
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_GRID, &dims, "height, width, anchors * classes", err));
    if (node->input_count == 2) {
        SPS_TRY(sps_check_input(node, 1, SPS_VALUE_MASK, &dims, "height, width, anchors", err));
        node->at = node->inputs[1]; /* so that the mask is known before the network runs */
    }
    const int keep = params->keep * (pick >= SPS_PICK_ALL_OF_BEST ? params->classes : 1);
    if (keep > SPS_MAX_CANDIDATES)
        return sps_unsupported(err, "keeps %d candidates in all; the limit is %d", keep, SPS_MAX_CANDIDATES);
    params->min_score = (float)min_score;
    const sps_value_type grid = node->inputs[0]->type;
    node->type = (sps_value_type){SPS_VALUE_CANDIDATES, grid.height, grid.width, anchors, .max_items = keep};
    return SPS_OK;
}

static sps_status plan(sps_step *step, const sps_planner *planner, sps_error *err) {
    (void)planner, (void)err;
    step->shared_scratch = (size_t)step->node->inputs[0]->type.max_rows * sizeof(bool);
    return SPS_OK;
}

/* A logit below which no score reaches `score`, however it is rounded. */
static float logit_bound(float score) {
    const double nearly = 0.9999 * score;
    return (float)log(nearly / (1 - nearly));
}

static bool is_better(sps_candidate a, sps_candidate b) {
    return a.score > b.score ||
           (a.score == b.score && (a.anchor < b.anchor || (a.anchor == b.anchor && a.label < b.label)));
}

static void replace_worst(sps_candidate *heap, int count, sps_candidate candidate) {
    int at = 0;
    for (int child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_better(heap[child], heap[child + 1]);
        if (!is_better(candidate, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = candidate;
}

static void push(sps_candidate *heap, int at, sps_candidate candidate) {
    for (; at > 0 && is_better(heap[(at - 1) / 2], candidate); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = candidate;
}

static void offer(selection *best, float logit, int label, int anchor) {
    if (logit < best->min_logit)
        return;
    const sps_candidate candidate = {sps_score_of(logit), label, anchor};
    if (!(candidate.score >= best->min_score))
        return;
    if (best->count < best->params->keep) {
        push(best->heap, best->count++, candidate);
    } else if (is_better(candidate, best->heap[0])) {
        replace_worst(best->heap, best->count, candidate);
        best->min_logit = logit_bound(best->heap[0].score);
    }
}

static void offer_cell(selection *best, int y, int x, const float *logits) {
    const sps_value_type type = best->node->type;
    const int classes = best->params->classes, first = (y * type.width + x) * type.channels;
    for (int anchor = first; anchor < first + type.channels; anchor++, logits += classes) {
        if (best->mask && !((const bool *)best->mask->items)[anchor])
            continue;
        if (best->params->pick == SPS_PICK_EACH) {
            for (int label = 0; label < classes; label++)
                offer(best, logits[label], label, anchor);
            continue;
        }
        const int label = best->only < 0 ? sps_best_of(logits, classes) : best->only;
        offer(best, logits[label], label, anchor);
    }
}

static bool is_promising(const selection *best, const float *logits) {
    return best->kernels->reaches(logits, best->node->inputs[0]->type.channels, best->min_logit);
}

static void screen_rows(void *context, int64_t first, int count, int worker) {
    (void)worker;
    const selection *best = context;
    for (int64_t row = first; row < first + count; row++)
        best->promising[row] = is_promising(best, sps_value_row(best->logits, row));
}

static void offer_stored(selection *best) {
    const sps_sites *sites = &best->logits->sites;
    for (int row = 0; row < sites->count; row++) {
        if (best->promising[row] && is_promising(best, sps_value_row(best->logits, row))) { /* the bound rises */
            sps_cell cell;
            sps_sites_list(sites, row, 1, &cell);
            offer_cell(best, cell.y, cell.x, sps_value_row(best->logits, row));
        }
    }
}

/* Empty space has scores too, and they count if they pass. */
static void offer_background(selection *best) {
    const sps_value *logits = best->logits;
    const sps_background *background = logits->background;
    const ptrdiff_t rows = (ptrdiff_t)sps_repeat_classes(background->y) * sps_repeat_classes(background->x);
    bool promising = false;
    for (ptrdiff_t row = 0; row < rows && !promising; row++)
        promising = is_promising(best, background->rows + row * logits->width);
    for (int y = 0; promising && y < logits->sites.height; y++)
        for (int x = 0; x < logits->sites.width; x++)
            if (!sps_sites_has(&logits->sites, y, x) && is_promising(best, sps_background_row(background, y, x)))
                offer_cell(best, y, x, sps_background_row(background, y, x));
}

/* Gives the number of candidates after each has been joined by its anchor's other classes that pass. */
static int add_other_classes(const selection *best) {
    const sps_value_type type = best->node->type;
    int count = best->count;
    for (int i = 0; i < best->count; i++) {
        const sps_candidate found = best->heap[i];
        const int cell = found.anchor / type.channels;
        const float *logits = sps_grid_row(best->logits, cell / type.width, cell % type.width) +
                              (ptrdiff_t)(found.anchor % type.channels) * best->params->classes;
        for (int label = 0; label < best->params->classes; label++)
            if (label != found.label && sps_score_of(logits[label]) >= best->min_score)
                best->heap[count++] = (sps_candidate){sps_score_of(logits[label]), label, found.anchor};
    }
    return count;
}

static int gather(selection start, int threads) {
    const bool by_class = start.params->pick == SPS_PICK_PER_CLASS;
    int count = 0;
    sps_parallel_blocks(threads, start.logits->sites.count, SCREEN_BLOCK / 2, SCREEN_BLOCK, screen_rows, &start);
    for (int round = 0; round < (by_class ? start.params->classes : 1); round++) {
        selection best = start;
        best.only = by_class ? round : -1;
        best.heap += count;
        offer_stored(&best);
        offer_background(&best);
        count += start.params->pick == SPS_PICK_ALL_OF_BEST ? add_other_classes(&best) : best.count;
    }
    return count;
}

static void sort(sps_candidate *candidates, int count) {
    for (int i = 1; i < count; i++)
        push(candidates, i, candidates[i]);
    while (count-- > 0) {
        const sps_candidate worst = candidates[0];
        replace_worst(candidates, count, candidates[count]);
        candidates[count] = worst;
    }
}

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    const sps_anchor_selection *params = step->node->params;
    const float min_score = isnan(context->min_score) ? params->min_score : context->min_score;
    sps_candidate *candidates = out->items;
    const selection start = {.node = step->node,
                             .params = params,
                             .logits = inputs[0],
                             .mask = inputs[1],
                             .kernels = context->kernels,
                             .min_score = min_score,
                             .min_logit = logit_bound(min_score),
                             .promising = context->shared_scratch,
                             .heap = candidates};
    /* A scan without points has no boxes, whatever the background scores. */
    out->item_count = context->pillars > 0 ? gather(start, context->threads) : 0;
    sort(candidates, out->item_count);
    sps_sites_clear(&out->sites);
    for (int i = 0; i < out->item_count; i++) {
        const int cell = candidates[i].anchor / step->node->type.channels;
        candidates[i].label = params->labels[candidates[i].label];
        sps_sites_add(&out->sites, cell / out->sites.width, cell % out->sites.width);
    }
    sps_sites_number(&out->sites);
}

const sps_operator sps_op_select_anchors = {
    "select_anchors", "anchors classes keep min_score pick labels", "", 1, 2, sizeof(sps_anchor_selection), validate};
const sps_implementation sps_cpu_select_anchors = {&sps_op_select_anchors, plan, run};
