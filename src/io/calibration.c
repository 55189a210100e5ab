/* KITTI's calibration files: lines of a name and the numbers of a matrix, row by row. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/arith.h"
#include "base/file.h"
#include "base/number.h"
#include "geometry/transform.h"
#include "sparsight/io.h"

enum { MAX_BYTES = 1 << 20, IMAGE_WIDTH = 1242, IMAGE_HEIGHT = 375 };

static const char SEPARATORS[] = " \t:,;\xef\xbb\xbf"; /* the last three are a byte-order mark */

typedef struct {
    const char *name, *tracking_name; /* in the object benchmark, and in the tracking one */
    int columns;
    sps_transform value;
    bool found;
} matrix;

static size_t exponent_length(const char *number) {
    return strlen(number) - strcspn(number, "eE");
}

static sps_status read_numbers(matrix *wanted, char **rest, bool ends_file, sps_error *err) {
    if (wanted->found)
        return sps_invalid(err, "%s occurs twice", wanted->name);
    int count = 0;
    size_t shortest_exponent = SIZE_MAX;
    for (const char *word; (word = strtok_r(NULL, SEPARATORS, rest)); count++) {
        double number = 0;
        if (!sps_parse_number(word, strlen(word), &number) || !isfinite(number))
            return sps_invalid(err, "%s: got \"%.40s\", expected a number", wanted->name, word);
        if (ends_file && count == 3 * wanted->columns - 1 && exponent_length(word) < shortest_exponent)
            return sps_invalid(err, "is cut off within the last number of %s", wanted->name);
        shortest_exponent = SPS_MIN(shortest_exponent, exponent_length(word));
        if (count < 3 * wanted->columns)
            wanted->value.matrix[count / wanted->columns][count % wanted->columns] = number;
    }
    wanted->found = true;
    return sps_check_shape(&SPS_DIMS({"columns", wanted->columns}), wanted->name, SPS_SHAPE(count), "3 * columns", err);
}

static sps_status parse(char *text, sps_camera *camera, sps_error *err) {
    matrix matrices[] = {
        {.name = "P2", "P2", 4}, {.name = "R0_rect", "R_rect", 3}, {.name = "Tr_velo_to_cam", "Tr_velo_cam", 4}};
    for (char *line; (line = strsep(&text, "\r\n"));) {
        char *rest = NULL;
        const char *name = strtok_r(line, SEPARATORS, &rest);
        for (int i = 0; name && i < SPS_COUNT(matrices); i++)
            if (strcasecmp(name, matrices[i].name) == 0 || strcasecmp(name, matrices[i].tracking_name) == 0)
                SPS_TRY(read_numbers(&matrices[i], &rest, !text, err));
    }
    for (int i = 0; i < SPS_COUNT(matrices); i++)
        if (!matrices[i].found)
            return sps_invalid(err, "has no line for %s, so it is no KITTI calibration in plain text",
                               matrices[i].name);
    *camera = (sps_camera){sps_transform_chain(&matrices[2].value, &matrices[1].value), matrices[0].value, IMAGE_WIDTH,
                           IMAGE_HEIGHT};
    return SPS_OK;
}

sps_status sps_read_calibration(const char *path, sps_camera *camera, sps_error *err) {
    sps_arena arena = {0};
    sps_bytes text;
    sps_status status = sps_read_file(path, MAX_BYTES, &arena, &text, err);
    if (status == SPS_OK)
        status = parse((char *)text.data, camera, err);
    sps_arena_free(&arena);
    return sps_within(path, status, err);
}
