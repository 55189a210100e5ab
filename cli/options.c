#include "options.h"

#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *value, *help;
} OPTIONS[OPTION_COUNT] = {
    [OPT_HELP] = {"help", NULL, "show this help"},
    [OPT_MODEL] = {"model", "FILE",
                   "a Sparsight model, a checkpoint, a .caffemodel or ONNX; twice for a pair of ONNX files"},
    [OPT_CONFIG] = {"config", "FILE", "the config that the weights were trained with, or changes to a preset"},
    [OPT_PRESET] = {"preset", "NAME", "the settings of a stock model or data set, such as second-car or semantickitti"},
    [OPT_PRECISION] = {"precision", "NAME", "fp32 (the default), bf16, or int8 for a calibrated model"},
    [OPT_CALIBRATE] = {"calibrate", NULL, "prepare the model for int8 on the scans or shapes that follow"},
    [OPT_DEVICE] = {"device", "NAME", "cpu (the default) or cuda"},
    [OPT_THREADS] = {"threads", "N", "by default all cores"},
    [OPT_FIELDS] = {"fields", "LIST", "the columns of a file that does not name them: x,y,z,intensity,ring:u16"},
    [OPT_TOPIC] = {"topic", "NAME", "the topic of a recording that has several"},
    [OPT_FRAME] = {"frame", "N", "only this frame of a recording, counted from 0"},
    [OPT_NO_INTENSITY] = {"no-intensity", NULL, "give the model 0 for every intensity; expect worse boxes"},
    [OPT_PLOT] = {"plot", "FILE", "draw boxes or an octree as a .png, or boxes as an .html page in 3D"},
    [OPT_LABELS] = {"labels", "PATH", "the folder of true labels, with a file for each scan"},
    [OPT_RESULTS] = {"results", "PATH", "a folder with a file for each scan, or a .jsonl file of boxes"},
    [OPT_IOU] = {"iou", "LIST", "the overlap that a match must exceed: 0.5, or Car=0.5,Post=0.25"},
    [OPT_CALIB] = {"calib", "FILE|DIR", "crop to the camera of a KITTI calibration; a folder is matched by file stem"},
    [OPT_IMAGE_SIZE] = {"image-size", "WxH", "that camera's image, by default 1242x375"},
    [OPT_TRANSFORM] = {"transform", "POSE",
                       "the sensor's mounting: x,y,z,roll,pitch,yaw (radians, or 15deg), or a matrix"},
    [OPT_SENSOR_HEIGHT] = {"sensor-height", "METRES", "the sensor's height above the ground; to detect, also auto"},
    [OPT_INTENSITY_RANGE] = {"intensity-range", "[MIN,]MAX", "the input's intensities, if not 0-1 or 0-255"},
    [OPT_POSES] = {"poses", "FILE", "the sensor's path, as lines of time x y z qx qy qz qw, to join sweeps"},
    [OPT_SWEEPS] = {"sweeps", "N", "how many to join, by default as many as in training"},
    [OPT_SCORE] = {"score", "T", "the lowest score to report, by default the model's own"},
    [OPT_FORMAT] = {"format", "NAME", NULL},
    [OPT_OUT] = {"out", "PATH", "where to write"},
    [OPT_PROFILE] = {"profile", NULL, "print each stage's mean time to standard error"},
    [OPT_DUMP] = {"dump", "DIR", "write each stage's output for one scan as .npy files"},
    [OPT_UP] = {"up", "x|y|z", "the input's axis that points up"},
    [OPT_DEPTH] = {"depth", "D", "the finest level, with 2^D cells a side"},
    [OPT_FULL_DEPTH] = {"full-depth", "F", "the last level that has all its nodes, by default 2"},
    [OPT_BOX] = {"box", "MIN,MAX", "two or six numbers; by default a cube around the points"},
    [OPT_OFFSET] = {"offset", "CELLS", "fit a sphere and move points along their normals; O-CNN's builder takes 0.55"},
    [OPT_FEATURES] = {"features", "LIST", "the fields to store as features: red,green,blue"},
    [OPT_DISPLACEMENT] = {"displacement", NULL, "store each node's distance from its surface"},
    [OPT_MEAN_POINTS] = {"mean-points", NULL, "store each node's mean point"},
    [OPT_ALL_LEVELS] = {"all-levels", NULL, "store features and labels on every level"},
    [OPT_SPLITS] = {"splits", NULL, "store split labels"},
    [OPT_ADAPTIVE] = {"adaptive", "D[,DIST,NORMAL]",
                      "from depth D on, prune nodes within these errors of a plane: 4,2,0.1"},
    [OPT_KEY_BITS] = {"key-bits", "32|64", "of an .octree; by default the input's, or 32 if the tree fits"},
    [OPT_KEYS] = {"keys", "morton|xyz", "of an .octree; by default the input's, or morton"},
    [OPT_SEED] = {"seed", "N", "which street, by default 0"},
    [OPT_BEAMS] = {"beams", "N", "of the simulated sensor, by default 64"},
    [OPT_RUNS] = {"runs", "N", "how many runs; bench makes 50 and selftest 3"},
};

enum { FIRST_CODE = 256 }; /* getopt's codes for long options, clear of its characters */

static int option_total(const command *chosen) {
    int count = 0;
    while (chosen->options[count] != OPT_HELP)
        count++;
    return count + 1;
}

static void print_help(const command *chosen) {
    printf("Usage: sparsight %s %s\n\n%s\n\nOptions:\n", chosen->name, chosen->usage, chosen->summary);
    for (int i = 0; i < option_total(chosen); i++) {
        const option_id id = chosen->options[i];
        const int width = printf("  --%s %s", OPTIONS[id].name, OPTIONS[id].value ? OPTIONS[id].value : "");
        printf("%*s%s\n", 31 - width, "", id == OPT_FORMAT ? chosen->formats : OPTIONS[id].help);
    }
    printf("\nExample:\n  sparsight %s %s\n", chosen->name, chosen->example);
}

int run_command(const command *chosen, int argc, char **argv) {
    struct option known[OPTION_COUNT + 1] = {0};
    for (int i = 0; i < option_total(chosen); i++) {
        const option_id id = chosen->options[i];
        known[i] = (struct option){OPTIONS[id].name, OPTIONS[id].value ? required_argument : no_argument, NULL,
                                   FIRST_CODE + (int)id};
    }
    arguments args = {.command = chosen};
    for (int code; (code = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        if (code == 'h' || code == FIRST_CODE + OPT_HELP) {
            print_help(chosen);
            return finish_output(EXIT_SUCCESS);
        }
        if (code == '?' && optopt > 0 && optopt < FIRST_CODE)
            return usage_error(&args, "unknown option -%c", optopt);
        if (code < FIRST_CODE)
            return usage_error(&args, code == ':' ? "%s needs a value" : "unknown option %s", argv[optind - 1]);
        if (optarg && !*optarg)
            return usage_error(&args, "--%s is empty", OPTIONS[code - FIRST_CODE].name);
        if (code == FIRST_CODE + OPT_MODEL && args.values[OPT_MODEL] && !args.second_model) {
            args.second_model = optarg;
            continue;
        }
        if (args.values[code - FIRST_CODE])
            return usage_error(&args, "--%s is given %s", OPTIONS[code - FIRST_CODE].name,
                               code == FIRST_CODE + OPT_MODEL ? "three times" : "twice");
        args.values[code - FIRST_CODE] = optarg ? optarg : "";
    }
    args.inputs = argv + optind;
    args.input_count = argc - optind;
    return finish_output(chosen->run(&args));
}

int usage_error(const arguments *args, const char *format, ...) {
    va_list values;
    va_start(values, format);
    fputs("sparsight: ", stderr);
    vfprintf(stderr, format, values);
    va_end(values);
    fprintf(stderr, "\nSee `sparsight %s --help`.\n", args->command->name);
    return EXIT_USAGE;
}

void tell(const char *message) {
    fputs("sparsight: ", stderr);
    print_text(stderr, message);
    putc('\n', stderr);
}

int failure(const sps_error *err) {
    tell(err->message);
    return EXIT_FAILURE;
}

sps_status invalid(sps_error *err, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(err->message, sizeof err->message, format, values);
    va_end(values);
    return SPS_INVALID;
}

int print_text(FILE *stream, const char *text) {
    int length = 0;
    for (; text[length]; length++)
        putc((unsigned char)text[length] < ' ' || text[length] == '\x7f' ? '?' : text[length], stream);
    return length;
}

int finish_output(int status) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    perror("sparsight: cannot write the output");
    return EXIT_FAILURE;
}

bool bad_value(const arguments *args, option_id option, const char *expected) {
    usage_error(args, "--%s: got \"%s\", expected %s", OPTIONS[option].name, args->values[option], expected);
    return false;
}

bool choice_option(const arguments *args, option_id option, const char *choices, int *index) {
    const char *value = args->values[option], *choice = choices;
    if (!value)
        return true;
    for (*index = 0; *choice; ++*index) {
        const size_t length = strcspn(choice, "|");
        if (strlen(value) == length && strncmp(choice, value, length) == 0)
            return true;
        choice += length + (choice[length] == '|');
    }
    return bad_value(args, option, choices);
}

int parse_numbers(const char *text, double *values, int capacity) {
    enum { FIRST_ANGLE = 3 };
    for (int count = 0; count < capacity;) {
        char *end = NULL;
        values[count] = strtod(text, &end);
        if (end == text || !isfinite(values[count]))
            return -1;
        if (count >= FIRST_ANGLE && count < FIRST_ANGLE + 3 && strncmp(end, "deg", 3) == 0) {
            values[count] *= M_PI / 180;
            end += 3;
        }
        count++;
        text = end + strspn(end, " ");
        if (!*text)
            return count;
        if (*text != ',' && text == end)
            return -1;
        text += *text == ',';
    }
    return -1;
}

bool number_option(const arguments *args, option_id option, double min, double max, double *value) {
    if (!args->values[option] || (parse_numbers(args->values[option], value, 1) == 1 && *value >= min && *value <= max))
        return true;
    char expected[64];
    snprintf(expected, sizeof expected, "a number from %g to %g", min, max);
    return bad_value(args, option, expected);
}

bool count_option(const arguments *args, option_id option, int min, int max, int *value) {
    double number = *value;
    if (!number_option(args, option, min, max, &number))
        return false;
    *value = (int)number;
    return *value == number || bad_value(args, option, "a whole number");
}
