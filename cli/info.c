/* sparsight info */
#include <jansson.h>
#include <stdlib.h>

#include "feed.h"
#include "paths.h"
#include "plot/octree.h"

enum { TABLE, JSON, KEY_WIDTH = 16, MAX_COLUMNS = 8 };

static char *text_of(const json_t *value) {
    return json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
}

/* Gives the length of a value's text, and prints it if asked to. */
static int show(const json_t *value, bool prints) {
    char *made = text_of(value);
    const char *text = made ? made : json_is_string(value) ? json_string_value(value) : "";
    const int length = prints ? print_text(stdout, text) : snprintf(NULL, 0, "%s", text);
    free(made);
    return length;
}

/* A list of objects with the same keys, in aligned columns under those keys. */
static void print_rows(const json_t *rows) {
    const char *keys[MAX_COLUMNS], *key = NULL;
    int widths[MAX_COLUMNS], count = 0;
    const json_t *value = NULL;
    json_object_foreach (json_array_get(rows, 0), key, value) {
        if (count == MAX_COLUMNS)
            break;
        widths[count] = snprintf(NULL, 0, "%s", key);
        for (size_t row = 0; row < json_array_size(rows); row++) {
            const int length = show(json_object_get(json_array_get(rows, row), key), false);
            widths[count] = length > widths[count] ? length : widths[count];
        }
        keys[count++] = key;
    }
    for (size_t line = 0; line <= json_array_size(rows); line++) {
        printf("%*s", line ? KEY_WIDTH + 2 : 0, "");
        for (int i = 0; i < count; i++) {
            const int length =
                line ? show(json_object_get(json_array_get(rows, line - 1), keys[i]), true) : printf("%s", keys[i]);
            printf("%*s", i + 1 < count ? widths[i] - length + 2 : 0, "");
        }
        putchar('\n');
    }
}

static void print_table(json_t *description) {
    show(json_object_get(description, "source"), true);
    putchar('\n');
    json_object_del(description, "source");
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (description, key, value) {
        printf("  %-*s", KEY_WIDTH, key);
        if (json_is_object(json_array_get(value, 0))) {
            print_rows(value);
            continue;
        }
        for (size_t i = 0; i < json_array_size(value); i++) {
            fputs(i ? ", " : "", stdout);
            show(json_array_get(value, i), true);
        }
        if (!json_is_array(value))
            show(value, true);
        putchar('\n');
    }
}

static bool is_model(const arguments *args, const char *path) {
    static const char *const SUFFIXES[] = {".pth", ".pt",         ".ckpt", ".safetensors",
                                           ".tar", ".caffemodel", ".onnx", ".tckpt"};
    bool named_so = args->values[OPT_CONFIG] || args->values[OPT_PRESET];
    for (size_t i = 0; i < sizeof SUFFIXES / sizeof *SUFFIXES; i++)
        named_so |= ends_with(path, SUFFIXES[i]);
    return named_so;
}

static sps_status describe(const arguments *args, const char *path, char **json, sps_error *err) {
    const sps_import_options files = {path, args->values[OPT_CONFIG], args->values[OPT_PRESET]};
    const sps_read_options options = read_options(args);
    if (is_model(args, path))
        return sps_describe_model(&files, json, err);
    if (!options.fields && !sps_is_point_file(path) && sps_describe_model(&files, json, NULL) == SPS_OK)
        return SPS_OK;
    return sps_describe_points(path, &options, json, err);
}

static int print_description(const arguments *args, const char *path, int format) {
    char *json = NULL;
    sps_error err;
    const sps_status status = describe(args, path, &json, &err);
    json_t *description = json && format == TABLE ? json_loads(json, 0, NULL) : NULL;
    if (description)
        print_table(description);
    else if (json)
        puts(json);
    json_decref(description);
    free(json);
    fflush(stdout);
    return status == SPS_OK ? EXIT_SUCCESS : failure(&err);
}

static int draw(const arguments *args, const char *path, const octree_plot *plot) {
    sps_octree *tree = NULL;
    sps_error err;
    const bool is_drawn = !args->values[OPT_PLOT] || (sps_octree_load(path, 0, &tree, NULL, &err) == SPS_OK &&
                                                      draw_octree(plot, path, tree, &err) == SPS_OK);
    sps_octree_free(tree);
    return is_drawn ? EXIT_SUCCESS : failure(&err);
}

static int run(const arguments *args) {
    int format = TABLE;
    octree_plot plot;
    if (!choice_option(args, OPT_FORMAT, args->command->formats, &format) || !parse_octree_plot(args, &plot))
        return EXIT_USAGE;
    if (plot.path && (args->input_count != 1 || is_folder(args->inputs[0])))
        return usage_error(args, "--plot takes one .octree file");
    if (args->input_count == 0)
        return usage_error(args, "no file is given");
    sps_inputs inputs = {0};
    int status = list_inputs(args->inputs, args->input_count, &inputs);
    for (size_t i = 0; i < inputs.count; i++)
        status |= print_description(args, inputs.items[i].path, format);
    sps_inputs_free(&inputs);
    return status == EXIT_SUCCESS ? draw(args, args->inputs[0], &plot) : status;
}

const command INFO_COMMAND = {
    .name = "info",
    .usage = "[OPTION]... FILE|FOLDER...",
    .summary = "Describe clouds, meshes, recordings, octrees and models.",
    .example = "--format json survey.laz",
    .formats = "table|json",
    .options = {READ_OPTIONS, OPT_CONFIG, OPT_PRESET, OPT_FORMAT, OPT_PLOT, OPT_UP},
    .run = run,
};
