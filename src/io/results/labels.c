#include "io/results/labels.h"

#include <ctype.h>
#include <strings.h>

#include "base/json.h"
#include "geometry/transform.h"
#include "io/results/kitti_frame.h"

enum { MAX_BYTES = 4 << 20, KITTI_WORDS = 15, LIDAR_WORDS = 8 };

typedef struct {
    sps_span words[KITTI_WORDS + 2];
    double numbers[KITTI_WORDS + 2];
    int count;
    unsigned numeric; /* a bit for each word */
} split_line;

static split_line split_by(sps_span line, char separator) {
    split_line out = {0};
    for (int i = 0; !sps_span_empty(line) && i < SPS_COUNT(out.words); i++) {
        out.words[i] = sps_next_cell(&line, separator);
        if (sps_span_number(out.words[i], &out.numbers[i]) && isfinite(out.numbers[i]))
            out.numeric |= 1U << i;
        out.count = sps_span_empty(out.words[i]) ? out.count : i + 1;
    }
    return out;
}

/* By the separator that gives most numbers, or for a header most words. A tab, semicolon or comma wins a tie, since a
 * class may have a blank in its name. */
static split_line split(sps_span line) {
    split_line best = {0};
    for (const char *separator = "\t;, "; *separator; separator++) {
        if (*separator != ' ' && !memchr(line.begin, *separator, (size_t)(line.end - line.begin)))
            continue;
        const split_line tried = split_by(line, *separator);
        if (sps_popcount(tried.numeric) > sps_popcount(best.numeric) || (!best.numeric && tried.count > best.count))
            best = tried;
    }
    return best;
}

/* A name followed only by numbers is a damaged box. */
static bool is_title(const split_line *line) {
    const int numbers = sps_popcount(line->numeric);
    return numbers == 0 || (numbers < 5 && !(line->numeric & 1) && line->count - numbers >= 2);
}

/* Values go by position, so a header must not promise another order. */
static sps_status check_header(const split_line *line, sps_span text, sps_error *err) {
    static const char *const SEQUENCE[LIDAR_WORDS - 2] = {"x", "y", "z", "length l dx", "width w dy", "height h dz"};
    bool has_x = false, in_order = true;
    for (int i = 0; i < line->count; i++) {
        char word[16] = "";
        sps_append(word, sizeof word, "%.*s", SPS_QUOTE(line->words[i]));
        for (char *c = word; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        has_x |= strcmp(word, "x") == 0;
        in_order &= i >= SPS_COUNT(SEQUENCE) || sps_word_index(SEQUENCE[i], word) >= 0;
    }
    if (has_x && !in_order && line->count >= LIDAR_WORDS && line->count < KITTI_WORDS)
        return sps_invalid(err, "got the header \"%.*s\", expected the order \"x y z length width height yaw class\"",
                           SPS_QUOTE(text));
    return SPS_OK;
}

sps_status sps_add_object(sps_objects *objects, sps_object object, sps_span label, sps_error *err) {
    if (label.end - label.begin >= (ptrdiff_t)sizeof object.label)
        return sps_unsupported(err, "the class %.*s... has more than %zu bytes", SPS_QUOTE(label),
                               sizeof object.label - 1);
    for (const char *at = label.begin; at < label.end; at++)
        object.label[at - label.begin] = (char)((unsigned char)*at <= ' ' ? '_' : *at);
    if (objects->count >= SPS_MAX_SCENE_OBJECTS &&
        objects->items[objects->count - SPS_MAX_SCENE_OBJECTS].scene == object.scene)
        return sps_unsupported(err, "a scene has more than %d objects", SPS_MAX_SCENE_OBJECTS);
    SPS_TRY(SPS_GROW(objects->items, objects->capacity, objects->count + 1, err));
    objects->items[objects->count++] = object;
    return SPS_OK;
}

/* Type, truncation, occlusion, alpha, image box, height, width, length, bottom centre, rotation_y. */
static sps_object kitti_object(const double *v) {
    sps_object object = {.size = {v[10], v[9], v[8]},
                         .yaw = sps_swap_heading(v[14]),
                         .score = v[KITTI_WORDS],
                         .image_box = {v[4], v[5], v[6], v[7]},
                         .truncation = v[1],
                         .occlusion = v[2]};
    sps_transform_point(&SPS_CAMERA_TO_UPRIGHT, v + 11, object.center);
    object.center[2] += object.size[2] / 2;
    return object;
}

static sps_status read_line(sps_span text, int scene, bool scored, sps_label_style *style, sps_objects *objects,
                            sps_error *err) {
    const split_line line = split(text);
    if (is_title(&line) && (objects->count == 0 || objects->items[objects->count - 1].scene != scene))
        return check_header(&line, text, err);
    const bool is_kitti = line.count >= KITTI_WORDS;
    const int needed = is_kitti ? KITTI_WORDS : LIDAR_WORDS, label = is_kitti ? 0 : LIDAR_WORDS - 1;
    if (line.count < needed || line.count > needed + 1 || (line.numeric | 1U << label) != (1U << line.count) - 1)
        return sps_invalid(err, "got \"%.*s\", expected KITTI's 15 values or \"x y z length width height yaw class\"",
                           SPS_QUOTE(text));
    if (scored && line.count == needed)
        return sps_invalid(err, "has no score after its %d values", needed);
    const sps_label_style own = is_kitti ? SPS_LABELS_KITTI : SPS_LABELS_LIDAR;
    if (*style != SPS_LABELS_UNKNOWN && *style != own)
        return sps_invalid(err, "is in the %s's frame, but earlier boxes are in the %s's",
                           is_kitti ? "camera" : "LiDAR", is_kitti ? "LiDAR" : "camera");
    *style = own;
    const double *v = line.numbers;
    sps_object object =
        is_kitti ? kitti_object(v)
                 : (sps_object){
                       .center = {v[0], v[1], v[2]}, .size = {v[3], v[4], v[5]}, .yaw = v[6], .score = v[LIDAR_WORDS]};
    object.scene = scene;
    if (!is_kitti && fmin(v[3], fmin(v[4], v[5])) < 0)
        return sps_invalid(err, "has a negative size");
    for (int axis = 0; axis < 3; axis++) /* KITTI's -1 means that there is no 3D box */
        object.size[axis] = fmax(object.size[axis], 0);
    return sps_add_object(objects, object, line.words[label], err);
}

static sps_status read_lines(const char *path, int scene, bool scored, sps_label_style *style, sps_objects *objects,
                             sps_arena *arena, sps_error *err) {
    sps_bytes file;
    sps_text text;
    SPS_TRY(sps_read_file(path, MAX_BYTES, arena, &file, err));
    SPS_TRY(sps_text_decode(file, arena, &text, err));
    for (sps_span line; sps_next_content(&text, &line);) {
        const bool is_empty = strspn(line.begin, ",; \t") >= (size_t)(line.end - line.begin);
        const sps_status status = is_empty ? SPS_OK : read_line(line, scene, scored, style, objects, err);
        if (status != SPS_OK)
            return sps_at_line(&text, line.begin, status, err);
    }
    return SPS_OK;
}

sps_status sps_read_objects(const char *path, int scene, bool scored, sps_label_style *style, sps_objects *objects,
                            sps_error *err) {
    sps_arena arena = {0};
    const sps_status status = read_lines(path, scene, scored, style, objects, &arena, err);
    sps_arena_free(&arena);
    return sps_within(path, status, err);
}

sps_status sps_read_labels(const char *path, const sps_camera *camera, sps_objects *labels, sps_error *err) {
    sps_label_style style = SPS_LABELS_UNKNOWN;
    *labels = (sps_objects){0};
    SPS_TRY(sps_read_objects(path, 0, false, &style, labels, err));
    if (style != SPS_LABELS_KITTI)
        return SPS_OK;
    if (!camera)
        return sps_invalid(err, "%s: its boxes are in KITTI's camera frame, so they need --calib", path);
    const sps_transform to_upright = sps_transform_chain(&camera->to_camera, &SPS_CAMERA_TO_UPRIGHT),
                        to_lidar = sps_transform_inverse(&to_upright);
    size_t kept = 0;
    for (size_t i = 0; i < labels->count; i++) {
        sps_object object = labels->items[i];
        const sps_transform heading = sps_transform_from_pose(0, 0, 0, 0, 0, object.yaw),
                            turned = sps_transform_chain(&heading, &to_lidar);
        object.yaw = atan2(turned.matrix[1][0], turned.matrix[0][0]);
        sps_transform_point(&to_lidar, object.center, object.center);
        if (strcasecmp(object.label, "DontCare") != 0)
            labels->items[kept++] = object;
    }
    labels->count = kept;
    return SPS_OK;
}
