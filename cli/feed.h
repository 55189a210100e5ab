/* The frames of a command's inputs, in order, read ahead on a thread of their own. */
#ifndef CLI_FEED_H
#define CLI_FEED_H

#include <pthread.h>

#include "options.h"

#define READ_OPTIONS OPT_FIELDS, OPT_TOPIC

typedef struct {
    size_t input;     /* its place among the inputs */
    sps_frame *frame; /* the taker's to free; NULL with a message in `err` */
    sps_error err;
    double progress; /* of all the inputs, from 0 to 1 */
} feed_item;

typedef struct {
    const sps_inputs *inputs;
    sps_read_options options;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    feed_item ready;
    bool is_ready, has_ended;
    size_t skip_before; /* the first input that is still wanted */
} feed;

sps_read_options read_options(const arguments *args);
/* Expands folders. Reports those that give nothing, and then gives 1. */
int list_inputs(char *const *paths, int count, sps_inputs *inputs);

sps_status feed_start(feed *source, const sps_inputs *inputs, sps_read_options options, sps_error *err);
/* False after the last item. */
bool feed_next(feed *source, feed_item *item);
/* Gives up the rest of an input. */
void feed_skip(feed *source, size_t input);
void feed_stop(feed *source);

#endif
