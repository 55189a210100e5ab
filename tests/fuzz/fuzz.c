/* libFuzzer's entry. An input is a header and then a file's content. The header has the file's ending, and may name a
 * partner in the folder "partners": the config of some weights, or the weights of a config. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sparsight/sparsight.h"

enum { NAME_BYTES = 24, HEADER_BYTES = 2 * NAME_BYTES, PATH_BYTES = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* No input may lead out of the working folder. */
static void make_path(char *path, const char *start, const uint8_t *name) {
    int length = 0;
    while (length < NAME_BYTES && (isalnum(name[length]) || name[length] == '.'))
        length++;
    snprintf(path, PATH_BYTES, "%s%.*s", start, length, (const char *)name);
}

static bool is_config(const char *path) {
    return strstr(path, ".yaml") || strstr(path, ".py");
}

static void read_model(const char *path, const char *partner) {
    const sps_import_options files = {is_config(path) ? partner : path, is_config(path)      ? path
                                                                        : is_config(partner) ? partner
                                                                                             : NULL};
    sps_model *model = NULL;
    sps_error err;
    if (sps_model_import(&files, &model, &err) == SPS_OK)
        sps_model_free(model);
}

static void read_points(const char *path) {
    char *json = NULL;
    sps_error err;
    sps_describe_points(path, &(sps_read_options){.threads = 1}, &json, &err);
    free(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char start[PATH_BYTES], path[PATH_BYTES], partner[PATH_BYTES];
    if (size < HEADER_BYTES)
        return 0;
    snprintf(start, sizeof start, "input%d", getpid());
    make_path(path, start, data);
    make_path(partner, "partners/_", data + NAME_BYTES);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data + HEADER_BYTES, 1, size - HEADER_BYTES, file) != size - HEADER_BYTES || fclose(file) != 0)
        abort();
    if (data[NAME_BYTES])
        read_model(path, partner);
    else
        read_points(path);
    remove(path);
    return 0;
}
