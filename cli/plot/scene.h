/* One frame as both kinds of plot show it. */
#ifndef CLI_PLOT_SCENE_H
#define CLI_PLOT_SCENE_H

#include "options.h"

typedef struct {
    const sps_result *result;
    const sps_plan *plan;
    sps_objects labels;
    /* An even sample of the points, from `origin`. That is the sensor, unless the coordinates are a survey's. */
    double origin[3];
    float (*points)[3];
    int point_count;
    float low[3], high[3]; /* of most of the points; x and y also take in all boxes */
} scene;

sps_status scene_sample(scene *shown, int64_t most, sps_error *err);

/* Colours are 0xRRGGBB. */
enum { BACKGROUND_COLOUR = 0x0f141b, TRUTH_COLOUR = 0xffffff, HEIGHT_STEPS = 32 };
unsigned class_colour(int class_index);
/* A point's step on the scale of heights, and that step's colour. */
int height_step(const scene *shown, float z);
unsigned height_colour(int step);

/* The frame's name for people, as valid UTF-8. */
void scene_title(const scene *shown, char *title, size_t size);

/* Replaces control characters, and if the text is not UTF-8, all but ASCII. */
void make_utf8(char *text);

sps_status write_picture(const char *path, const scene *shown, sps_error *err);

void page_begin(FILE *stream);
/* False when out of memory. */
bool page_add(FILE *stream, const scene *shown);
void page_end(FILE *stream);

#endif
