/* From class logits to the best-scoring anchors. An anchor's score is the sigmoid of its largest logit. */
#include <math.h>

#include "base/parallel.h"
#include "ops/anchors.h"
#include "ops/backend.h"

enum { SCREEN_BLOCK = 4096 };

/* The best candidates so far, as a heap with the worst of them on top. */
typedef struct {
    const sps_node *node;
    const sps_value *logits;
    const sps_kernels *kernels;
    float min_score, min_logit;
    bool *promising; /* for each stored row */
    sps_candidate *heap;
    int count;
} selection;

static sps_status validate(sps_node *node, const sps_node_source *source, sps_error *err) {
    sps_anchor_selection *params = node->params;
    int anchors = 0, keep = 0;
    double min_score = 0;
    SPS_TRY(sps_json_int(source->settings, "anchors", 1, SPS_MAX_ANCHORS_PER_CELL, &anchors, err));
    SPS_TRY(sps_json_int(source->settings, "classes", 1, SPS_MAX_CHANNELS, &params->classes, err));
    SPS_TRY(sps_json_int(source->settings, "keep", 1, SPS_MAX_CANDIDATES, &keep, err));
    SPS_TRY(sps_json_number(source->settings, "min_score", 0, 1, &min_score, err));
    sps_dims dims = SPS_DIMS({"anchors", anchors}, {"classes", params->classes});
    SPS_TRY(sps_check_input(node, 0, SPS_VALUE_GRID, &dims, "?, ?, anchors * classes", err));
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
    return a.score > b.score || (a.score == b.score && a.anchor < b.anchor);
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

static void offer(selection *best, sps_candidate candidate) {
    if (best->count < best->node->type.max_items) {
        int at = best->count++;
        for (; at > 0 && is_better(best->heap[(at - 1) / 2], candidate); at = (at - 1) / 2)
            best->heap[at] = best->heap[(at - 1) / 2];
        best->heap[at] = candidate;
    } else if (is_better(candidate, best->heap[0])) {
        replace_worst(best->heap, best->count, candidate);
        best->min_logit = logit_bound(best->heap[0].score);
    }
}

static void offer_cell(selection *best, int y, int x, const float *logits) {
    const sps_value_type type = best->node->type;
    const int classes = ((const sps_anchor_selection *)best->node->params)->classes;
    for (int anchor = 0; anchor < type.channels; anchor++, logits += classes) {
        int label = 0;
        for (int other = 1; other < classes; other++)
            label = logits[other] > logits[label] ? other : label;
        if (logits[label] < best->min_logit)
            continue;
        const float score = 1 / (1 + expf(-logits[label]));
        if (score >= best->min_score)
            offer(best, (sps_candidate){score, label, (y * type.width + x) * type.channels + anchor});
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

static void offer_stored(selection *best, int threads) {
    const sps_sites *sites = &best->logits->sites;
    sps_parallel_blocks(threads, sites->count, SCREEN_BLOCK / 2, SCREEN_BLOCK, screen_rows, best);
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

static void run(const sps_step *step, const sps_value *const *inputs, sps_value *out, sps_run *context) {
    const sps_anchor_selection *params = step->node->params;
    const float min_score = isnan(context->min_score) ? params->min_score : context->min_score;

    selection best = {
        step->node, inputs[0], context->kernels, min_score, logit_bound(min_score), context->shared_scratch,
        out->items, 0};
    if (context->pillars > 0) { /* a scan without points has no boxes, whatever the background scores */
        offer_stored(&best, context->threads);
        offer_background(&best);
    }
    out->item_count = best.count;
    sps_sites_clear(&out->sites);
    while (best.count > 0) {
        const sps_candidate worst = best.heap[0];
        best.count--;
        replace_worst(best.heap, best.count, best.heap[best.count]);
        best.heap[best.count] = worst;
        const int cell = worst.anchor / step->node->type.channels;
        sps_sites_add(&out->sites, cell / out->sites.width, cell % out->sites.width);
    }
    sps_sites_number(&out->sites);
}

const sps_operator sps_op_select_anchors = {
    "select_anchors", "anchors classes keep min_score", "", 1, 1, sizeof(sps_anchor_selection), validate};
const sps_implementation sps_cpu_select_anchors = {&sps_op_select_anchors, plan, run};
