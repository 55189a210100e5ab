#include "task/calibration/changes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLED_ROWS = 2048 };

static const double CONFIDENT = 0.3, SCORE_STEP = 0.1, BOX_STEP = 0.2, ROW_STEP = 0.05;

/* Boxes, or evenly spread rows without their padding. */
struct sps_kept_output {
    void *data;
    int count, rows; /* of all boxes or rows, and of those kept */
};

typedef struct {
    const sps_value *value;
    int count, channels; /* no channels for boxes */
} output;

static int list_outputs(const sps_runner *runner, output *outputs) {
    sps_node *last = sps_graph_output(&runner->plan->graph);
    const bool is_list = last->type.kind == SPS_VALUE_TENSORS;
    const int count = is_list ? last->input_count : 1;
    for (int i = 0; i < count; i++) {
        const sps_node *node = is_list ? last->inputs[i] : last;
        const sps_value *value = &runner->values[node->index];
        outputs[i] = node->type.kind == SPS_VALUE_BOXES ? (output){value, value->item_count, 0}
                                                        : (output){value, sps_value_count(value), node->type.channels};
    }
    return count;
}

static const float *sampled_row(const output *given, int64_t sample, int samples) {
    return sps_value_row(given->value, sample * given->count / samples);
}

sps_status sps_baseline_keep(sps_baseline *baseline, const sps_runner *runner, sps_error *err) {
    output outputs[SPS_MAX_INPUTS];
    for (int i = 0, count = list_outputs(runner, outputs); i < count; i++) {
        const output *given = &outputs[i];
        const size_t size = given->channels ? (size_t)given->channels * sizeof(float) : sizeof(sps_scored_box);
        const int rows = given->channels ? SPS_MIN(given->count, SAMPLED_ROWS) : given->count;
        char *data = sps_arena_reserve(&baseline->arena, (size_t)rows, size);
        SPS_TRY(SPS_ALLOCATED(data, err));
        SPS_TRY(SPS_GROW(baseline->outputs, baseline->capacity, baseline->count + 1, err));
        baseline->outputs[baseline->count++] = (struct sps_kept_output){data, given->count, rows};
        if (!given->channels && rows > 0)
            baseline->best_score = fmax(baseline->best_score, ((const sps_scored_box *)given->value->items)->score);
        for (int row = 0; row < rows; row++)
            memcpy(data + (size_t)row * size,
                   given->channels ? (const void *)sampled_row(given, row, rows)
                                   : (const sps_scored_box *)given->value->items + row,
                   size);
    }
    return SPS_OK;
}

static double distance(const float *a, const float *b, int count) {
    double squares = 0;
    for (int i = 0; i < count; i++)
        squares += ((double)a[i] - b[i]) * ((double)a[i] - b[i]);
    return sqrt(squares);
}

/* In steps, of which one counts as a change. */
static double box_difference(const sps_scored_box *a, const sps_scored_box *b) {
    const double moved = fmax(distance(a->center, b->center, 3), distance(a->size, b->size, 3));
    const double turned = fabs(remainder(a->yaw - b->yaw, 2 * M_PI));
    return a->label == b->label ? fmax(fabsf(a->score - b->score) / SCORE_STEP, fmax(moved, turned) / BOX_STEP)
                                : INFINITY;
}

static void find_in_others(const sps_scored_box *boxes, int count, const sps_scored_box *others, int other_count,
                           double confident, sps_changes *changes) {
    for (const sps_scored_box *box = boxes; box < boxes + count; box++) {
        double nearest = 1;
        for (int i = 0; i < other_count; i++)
            if (fabsf(box->center[0] - others[i].center[0]) < BOX_STEP)
                nearest = fmin(nearest, box_difference(box, &others[i]));
        changes->results += box->score >= confident;
        changes->changed += box->score >= confident && nearest == 1;
        changes->error += nearest * box->score;
    }
}

static double probability(const float *logits, int classes, int label) {
    double total = 0;
    for (int c = 0; c < classes; c++)
        total += exp((double)logits[c] - logits[label]);
    return 1 / total;
}

/* Near ties may fall either way, so it goes by the probabilities of the two winners. */
static bool label_changed(const float *before, const float *after, int classes) {
    int labels[2] = {0};
    for (int c = 1; c < classes; c++) {
        labels[0] = before[c] > before[labels[0]] ? c : labels[0];
        labels[1] = after[c] > after[labels[1]] ? c : labels[1];
    }
    bool is_same = true;
    for (int i = 0; i < 2; i++)
        is_same &= fabs(probability(before, classes, labels[i]) - probability(after, classes, labels[i])) < SCORE_STEP;
    return !is_same;
}

static void compare_rows(const struct sps_kept_output *kept, const output *given, bool are_logits,
                         sps_changes *changes) {
    const float *before = kept->data;
    double squares = 0;
    for (int64_t i = 0; i < (int64_t)kept->rows * given->channels; i++)
        squares += (double)before[i] * before[i];
    const double usual = sqrt(squares / SPS_MAX(kept->rows, 1)) + 1e-30;
    for (int row = 0; row < kept->rows; row++, before += given->channels) {
        const float *after = sampled_row(given, row, kept->rows);
        const double difference = distance(before, after, given->channels) / usual;
        changes->results++;
        changes->changed += are_logits ? label_changed(before, after, given->channels) : !(difference < ROW_STEP);
        changes->error += fmin(difference, 1);
    }
}

sps_status sps_baseline_compare(sps_baseline *baseline, const sps_runner *runner, sps_changes *changes,
                                sps_error *err) {
    output outputs[SPS_MAX_INPUTS];
    for (int i = 0, count = list_outputs(runner, outputs); i < count; i++) {
        const output *given = &outputs[i];
        if (baseline->next == baseline->count ||
            (given->channels && given->count != baseline->outputs[baseline->next].count))
            return sps_invalid(err, "the inputs changed while the model was calibrated on them");
        const struct sps_kept_output *kept = &baseline->outputs[baseline->next++];
        if (given->channels) {
            compare_rows(kept, given, runner->plan->task.type != SPS_TASK_NONE, changes);
        } else {
            const double confident = fmin(CONFIDENT, baseline->best_score / 2);
            find_in_others(kept->data, kept->count, given->value->items, given->count, confident, changes);
            find_in_others(given->value->items, given->count, kept->data, kept->count, confident, changes);
        }
    }
    return SPS_OK;
}

void sps_baseline_free(sps_baseline *baseline) {
    free(baseline->outputs);
    sps_arena_free(&baseline->arena);
}
