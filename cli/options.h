/* The command line: one table of options, from which each command picks its own. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stdio.h>

#include "sparsight/sparsight.h"

enum { EXIT_USAGE = 2, MAX_THREADS = 256 };

typedef enum {
    OPT_HELP, /* also ends a list of options */
    OPT_MODEL,
    OPT_CONFIG,
    OPT_PRESET,
    OPT_PRECISION,
    OPT_DEVICE,
    OPT_THREADS,
    OPT_CALIBRATE,
    OPT_FIELDS,
    OPT_TOPIC,
    OPT_FRAME,
    OPT_CALIB,
    OPT_IMAGE_SIZE,
    OPT_TRANSFORM,
    OPT_SENSOR_HEIGHT,
    OPT_INTENSITY_RANGE,
    OPT_NO_INTENSITY,
    OPT_POSES,
    OPT_SWEEPS,
    OPT_SCORE,
    OPT_FORMAT,
    OPT_OUT,
    OPT_PLOT,
    OPT_LABELS,
    OPT_RESULTS,
    OPT_IOU,
    OPT_PROFILE,
    OPT_DUMP,
    OPT_UP,
    OPT_DEPTH,
    OPT_FULL_DEPTH,
    OPT_BOX,
    OPT_OFFSET,
    OPT_FEATURES,
    OPT_DISPLACEMENT,
    OPT_MEAN_POINTS,
    OPT_ALL_LEVELS,
    OPT_SPLITS,
    OPT_ADAPTIVE,
    OPT_KEY_BITS,
    OPT_KEYS,
    OPT_SEED,
    OPT_BEAMS,
    OPT_RUNS,
    OPTION_COUNT,
} option_id;

typedef struct command command;

typedef struct {
    const command *command;
    const char *values[OPTION_COUNT]; /* NULL if not given; "" for a flag */
    const char *second_model;
    char **inputs;
    int input_count;
} arguments;

struct command {
    const char *name, *usage, *summary, *example;
    const char *formats; /* for --format, separated by |; the first is the default */
    option_id options[OPTION_COUNT];
    int (*run)(const arguments *args);
};

extern const command DETECT_COMMAND, IMPORT_COMMAND, INFO_COMMAND, CONVERT_COMMAND, EVAL_COMMAND, CLASSIFY_COMMAND,
    SEGMENT_COMMAND, OCTREE_BUILD_COMMAND, OCTREE_MERGE_COMMAND, SIMULATE_COMMAND, BENCH_COMMAND, SELFTEST_COMMAND;

/* Parses the words after the command's name and runs it. Gives the exit status. */
int run_command(const command *chosen, int argc, char **argv);

/* One line on standard error. */
void tell(const char *message);
/* Both print a message and give the exit status. */
int usage_error(const arguments *args, const char *format, ...) __attribute__((format(printf, 2, 3)));
int failure(const sps_error *err);
/* Fills in a message, and gives SPS_INVALID. */
sps_status invalid(sps_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Prints users' text with its control characters as '?'. Gives its length. */
int print_text(FILE *stream, const char *text);
/* The exit status after a command's last output. */
int finish_output(int status);
/* A usage error that quotes an option's value. Gives false. */
bool bad_value(const arguments *args, option_id option, const char *expected);

/* The following leave their result alone if the option is absent, and print a usage error if they give false. */
bool choice_option(const arguments *args, option_id option, const char *choices, int *index);
bool number_option(const arguments *args, option_id option, double min, double max, double *value);
bool count_option(const arguments *args, option_id option, int min, int max, int *value);

/* Reads up to `capacity` finite numbers, separated by commas or spaces. Those where a pose has its angles may end in
 * "deg". Gives their count, or -1. */
int parse_numbers(const char *text, double *values, int capacity);

#endif
