#include "feed.h"

#include <stdlib.h>
#include <string.h>

sps_read_options read_options(const arguments *args) {
    return (sps_read_options){.fields = args->values[OPT_FIELDS], .topic = args->values[OPT_TOPIC]};
}

int list_inputs(char *const *paths, int count, sps_inputs *inputs) {
    int status = EXIT_SUCCESS;
    sps_error err;
    for (int i = 0; i < count; i++)
        if (sps_inputs_add(inputs, paths[i], &err) != SPS_OK)
            status = failure(&err);
    return status;
}

/* Hands an item over, and waits until it is taken: so one frame is read while the one before it is worked on. False
 * if its input is no longer wanted. */
static bool offer(feed *source, const feed_item *item) {
    pthread_mutex_lock(&source->lock);
    source->ready = *item;
    source->is_ready = true;
    pthread_cond_broadcast(&source->changed);
    while (source->is_ready && item->input >= source->skip_before)
        pthread_cond_wait(&source->changed, &source->lock);
    if (source->is_ready)
        sps_frame_free(item->frame);
    source->is_ready = false;
    const bool wanted = item->input >= source->skip_before;
    pthread_mutex_unlock(&source->lock);
    return wanted;
}

static void read_input(feed *source, size_t input, double before, double share) {
    feed_item item = {.input = input, .progress = before + share};
    sps_reader *reader = NULL;
    if (sps_reader_open(source->inputs->items[input].path, &source->options, &reader, &item.err) != SPS_OK) {
        offer(source, &item);
        return;
    }
    for (bool more = true, first = true; more; first = false) {
        sps_status status = sps_reader_next(reader, &item.frame, &item.err);
        if (first && status == SPS_OK && !item.frame)
            status = invalid(&item.err, "%s: its topic has no frames", source->inputs->items[input].path);
        item.progress = before + share * sps_reader_progress(reader);
        more = (status != SPS_OK || item.frame) && offer(source, &item) && status != SPS_NO_MEMORY;
    }
    sps_reader_close(reader);
}

static bool is_wanted(feed *source, size_t input) {
    pthread_mutex_lock(&source->lock);
    const bool wanted = input >= source->skip_before;
    pthread_mutex_unlock(&source->lock);
    return wanted;
}

static void *read_all(void *context) {
    feed *source = context;
    const sps_inputs *inputs = source->inputs;
    double total = 0, done = 0;
    for (size_t i = 0; i < inputs->count; i++)
        total += (double)inputs->items[i].bytes + 1;
    for (size_t i = 0; i < inputs->count && is_wanted(source, i); i++) {
        const double share = ((double)inputs->items[i].bytes + 1) / total;
        read_input(source, i, done, share);
        done += share;
    }
    pthread_mutex_lock(&source->lock);
    source->has_ended = true;
    pthread_cond_broadcast(&source->changed);
    pthread_mutex_unlock(&source->lock);
    return NULL;
}

sps_status feed_start(feed *source, const sps_inputs *inputs, sps_read_options options, sps_error *err) {
    *source = (feed){inputs, options, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    const int problem = pthread_create(&source->thread, NULL, read_all, source);
    return problem ? invalid(err, "cannot start a thread: %s", strerror(problem)) : SPS_OK;
}

bool feed_next(feed *source, feed_item *item) {
    pthread_mutex_lock(&source->lock);
    while (!source->has_ended && !(source->is_ready && source->ready.input >= source->skip_before))
        pthread_cond_wait(&source->changed, &source->lock);
    const bool found = source->is_ready;
    *item = source->ready;
    source->is_ready = false;
    pthread_cond_broadcast(&source->changed);
    pthread_mutex_unlock(&source->lock);
    return found;
}

void feed_skip(feed *source, size_t input) {
    pthread_mutex_lock(&source->lock);
    source->skip_before = input + 1;
    pthread_cond_broadcast(&source->changed);
    pthread_mutex_unlock(&source->lock);
}

void feed_stop(feed *source) {
    feed_skip(source, source->inputs->count);
    pthread_join(source->thread, NULL);
}
