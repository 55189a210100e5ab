/* A class for each point, alone or with the points. */
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "io/kinds.h"
#include "io/writers/writers.h"
#include "sparsight/labels.h"
#include "task/cloud.h"

/* Hues a golden angle apart, in three shades, so that classes with near numbers look different. */
unsigned sps_label_colour(int class_index) {
    static const double SHADES[][2] = {{0.98, 0.75}, {0.75, 0.8}, {0.95, 0.42}}; /* value and saturation */
    if (class_index < 0)
        return 0x808080;
    const double hue = fmod(0.6 + class_index * 0.381966, 1) * 6, *shade = SHADES[class_index % 3];
    unsigned colour = 0;
    for (int start = 5; start > 0; start -= 2) {
        const double place = fmod(start + hue, 6), fall = fmax(0, fmin(fmin(place, 4 - place), 1));
        colour = colour << 8 | (unsigned)lrint(255 * shade[0] * (1 - shade[1] * fall));
    }
    return colour;
}

static sps_status write_ids(const char *path, const sps_prediction *prediction, sps_arena *arena, sps_error *err) {
    uint32_t *ids = NULL;
    SPS_TRY(SPS_RESERVE(arena, ids, prediction->count, err));
    for (int64_t i = 0; i < prediction->count; i++)
        ids[i] = (uint32_t)SPS_MAX(prediction->ids[i], 0);
    return sps_write_file(path, ids, (size_t)prediction->count * sizeof *ids, err);
}

static bool is_replaced(const char *name) {
    static const char *const NAMES[] = {"label", "score", "red", "green", "blue", "r", "g", "b", "rgb", "rgba"};
    for (int i = 0; i < SPS_COUNT(NAMES); i++)
        if (strcasecmp(name, NAMES[i]) == 0)
            return true;
    return false;
}

/* The rows of an organised cloud may have gaps, and the added fields have none. */
static sps_status close_gaps(const sps_cloud *cloud, sps_field *field, sps_arena *arena, sps_error *err) {
    const size_t size = sps_dtype_size(field->dtype);
    char *packed = NULL;
    SPS_TRY(SPS_RESERVE(arena, packed, (size_t)cloud->count * size, err));
    sps_cloud_cast(cloud, field, 0, (int)cloud->count, packed, field->dtype, (ptrdiff_t)size);
    *field = (sps_field){field->name, field->dtype, packed, (ptrdiff_t)size};
    return SPS_OK;
}

static sps_status write_cloud(const char *path, sps_frame frame, const sps_prediction *prediction, sps_arena *arena,
                              sps_losses *losses, sps_error *err) {
    unsigned *palette = NULL, *colours = NULL;
    SPS_TRY(SPS_RESERVE(arena, palette, prediction->class_count + 1, err));
    SPS_TRY(SPS_RESERVE(arena, colours, prediction->count, err));
    for (int c = -1; c < prediction->class_count; c++)
        palette[c + 1] = sps_label_colour(c);
    for (int64_t i = 0; i < prediction->count; i++)
        colours[i] = palette[prediction->classes[i] + 1];
    const sps_field added[] = {{"red", SPS_U8, (const char *)colours + 2, 4},
                               {"green", SPS_U8, (const char *)colours + 1, 4},
                               {"blue", SPS_U8, colours, 4},
                               {"label", SPS_I32, prediction->ids, 4},
                               {"score", SPS_F32, prediction->scores, 4}};
    const sps_cloud input = frame.cloud;
    sps_cloud *cloud = &frame.cloud;
    char replaced[256] = "";
    *cloud = (sps_cloud){.count = input.count};
    for (int axis = 0; axis < 3 && input.field_count == 0; axis++) /* an empty frame may have no fields */
        cloud->fields[cloud->field_count++] = (sps_field){sps_axis_name(axis), SPS_F32};
    for (const sps_field *field = input.fields; field < input.fields + input.field_count; field++) {
        if (is_replaced(field->name) || cloud->field_count + SPS_COUNT(added) == SPS_MAX_FIELDS) {
            sps_append(replaced, sizeof replaced, "%s%s", replaced[0] ? ", " : "", field->name);
            continue;
        }
        cloud->fields[cloud->field_count++] = *field;
        if (input.row_length)
            SPS_TRY(close_gaps(&input, &cloud->fields[cloud->field_count - 1], arena, err));
    }
    for (int i = 0; i < SPS_COUNT(added); i++)
        cloud->fields[cloud->field_count++] = added[i];
    SPS_TRY(sps_write_frame(path, &frame, losses, err));
    if (replaced[0])
        sps_add_loss(losses, "the results take the place of the input's ", replaced);
    return SPS_OK;
}

sps_status sps_write_point_labels(const char *path, const sps_frame *frame, const sps_prediction *prediction,
                                  sps_losses *losses, sps_error *err) {
    losses->text[0] = '\0';
    if (prediction->count != frame->cloud.count)
        return sps_invalid(err, "%s: got %" PRId64 " labels for %" PRId64 " points", path, prediction->count,
                           frame->cloud.count);
    if (!sps_has_suffix(path, ".label .ply .pcd .npy .csv"))
        return sps_unsupported(err, "%s: expected a name that ends in .label, .ply, .pcd, .npy or .csv", path);
    sps_arena arena = {0};
    const sps_status status = sps_has_suffix(path, ".label")
                                  ? write_ids(path, prediction, &arena, err)
                                  : write_cloud(path, *frame, prediction, &arena, losses, err);
    sps_arena_free(&arena);
    return status;
}
