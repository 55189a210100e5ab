#include "sparsight/poses.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "io/text.h"

enum { COLUMNS = 8, MAX_CELLS = 64, MAX_BYTES = 1 << 30 };

static const double SLACK = 0.01, MAX_GAP = 1; /* seconds */

typedef struct {
    sps_poses *poses;
    size_t capacity;
    int cells;           /* of a line */
    int column[COLUMNS]; /* of each value, in TUM's order */
} pose_reader;

/* Gives the number of cells that hold more than a unit in brackets. A comma is a decimal one where other separators
 * leave no doubt. */
static int split(sps_span line, sps_span *cells) {
    const size_t length = (size_t)(line.end - line.begin);
    const bool has_commas =
        memchr(line.begin, ',', length) &&
        (!memchr(line.begin, ' ', length) || memchr(line.begin, '.', length) || memchr(line.begin, '[', length) ||
         memchr(line.begin, '(', length) || memmem(line.begin, length, ", ", 2));
    const int separator = memchr(line.begin, ';', length)    ? ';'
                          : memchr(line.begin, '\t', length) ? '\t'
                          : has_commas                       ? ','
                                                             : ' ';
    int count = 0;
    while (!sps_span_empty(line) && count < MAX_CELLS) {
        cells[count] = sps_next_cell(&line, (char)separator);
        count += !sps_span_empty(cells[count]) && !strchr("[(", *cells[count].begin);
    }
    return count;
}

/* Passes over letter case, underscores and a unit. */
static int meaning_of(sps_span cell) {
    static const char *const NAMES[COLUMNS] = {
        "time timestamp stamp t", "x tx px", "y ty py", "z tz pz", "qx", "qy", "qz", "qw"};
    char name[16] = "";
    for (size_t length = 0; cell.begin < cell.end && !strchr(" [(", *cell.begin) && length + 1 < sizeof name;
         cell.begin++)
        if (*cell.begin != '_')
            name[length++] = (char)tolower((unsigned char)*cell.begin);
    for (int i = 0; i < COLUMNS; i++)
        if (sps_word_index(NAMES[i], name) >= 0)
            return i;
    return -1;
}

/* A line of words before the first pose is a title, unless it names columns or has as many words as there are. */
static sps_status read_heading(pose_reader *reader, const sps_span *cells, int count, bool is_comment, sps_error *err) {
    unsigned seen = 0;
    int named = 0, column[COLUMNS] = {0};
    for (int i = 0; i < count; i++) {
        const int meaning = meaning_of(cells[i]);
        if (meaning >= 0) {
            seen |= 1U << meaning;
            column[meaning] = i;
            named++;
        }
    }
    if (count < COLUMNS || (named == 0 && (is_comment || count > COLUMNS)))
        return SPS_OK;
    if (named != COLUMNS || sps_popcount(seen) != COLUMNS)
        return sps_invalid(err, "expected the column names time, x, y, z, qx, qy, qz and qw, once each");
    memcpy(reader->column, column, sizeof column);
    reader->cells = count;
    return SPS_OK;
}

static bool is_mostly_numbers(const sps_span *cells, int count) {
    int numbers = 0;
    for (double value = 0; count > 0 && numbers < COLUMNS / 2; count--)
        numbers += sps_span_number(cells[count - 1], &value);
    return numbers == COLUMNS / 2;
}

/* Times in nanoseconds, or frame numbers, would keep every sweep apart. */
static sps_status check_unit(const sps_poses *poses, sps_error *err) {
    for (int64_t i = 1; i < poses->count; i++)
        if (poses->items[i].seconds - poses->items[i - 1].seconds < MAX_GAP)
            return SPS_OK;
    return poses->count == 1 ? SPS_OK
                             : sps_invalid(err, "no two of its times are less than 1 apart; they must be in seconds");
}

static sps_status read_pose(pose_reader *reader, const sps_span *cells, int count, sps_error *err) {
    double v[COLUMNS] = {0};
    if (count != reader->cells)
        return sps_invalid(err, "has %d values, expected the %d of time x y z qx qy qz qw%s", count, reader->cells,
                           reader->cells > COLUMNS ? " and the others" : "");
    for (int i = 0; i < COLUMNS; i++)
        if (!sps_span_number(cells[reader->column[i]], &v[i]) || !isfinite(v[i]))
            return sps_invalid(err, "got \"%.*s\", expected a number", SPS_QUOTE(cells[reader->column[i]]));
    const double norm = hypot(hypot(v[4], v[5]), hypot(v[6], v[7]));
    sps_poses *poses = reader->poses;
    if (fabs(norm - 1) > 0.01)
        return sps_invalid(err, "its quaternion has the length %g, expected 1", norm);
    if (poses->count > 0 && v[0] <= poses->items[poses->count - 1].seconds)
        return sps_invalid(err, "its time does not come after the one before");
    SPS_TRY(SPS_GROW(poses->items, reader->capacity, (size_t)poses->count + 1, err));
    poses->items[poses->count++] =
        (sps_pose){v[0], {v[1], v[2], v[3]}, {v[4] / norm, v[5] / norm, v[6] / norm, v[7] / norm}};
    return SPS_OK;
}

static sps_status read_file(const char *path, sps_arena *arena, sps_poses *poses, sps_error *err) {
    pose_reader reader = {poses, .cells = COLUMNS, {0, 1, 2, 3, 4, 5, 6, 7}};
    sps_bytes file;
    sps_text text;
    SPS_TRY(sps_read_file(path, MAX_BYTES, arena, &file, err));
    SPS_TRY(sps_text_decode(file, arena, &text, err));
    for (sps_span line, cells[MAX_CELLS]; sps_next_line(&text, &line);) {
        const bool is_comment = *line.begin == '#';
        const int count = split((sps_span){line.begin + is_comment, line.end}, cells);
        if (count == 0 || (is_comment && poses->count > 0))
            continue;
        const bool is_heading = poses->count == 0 && (is_comment || !is_mostly_numbers(cells, count));
        SPS_TRY(sps_at_line(&text, line.begin,
                            is_heading ? read_heading(&reader, cells, count, is_comment, err)
                                       : read_pose(&reader, cells, count, err),
                            err));
    }
    return poses->count > 0 ? check_unit(poses, err) : sps_invalid(err, "holds no line of time x y z qx qy qz qw");
}

sps_status sps_read_poses(const char *path, sps_poses *poses, sps_error *err) {
    sps_arena arena = {0};
    *poses = (sps_poses){0};
    const sps_status status = read_file(path, &arena, poses, err);
    sps_arena_free(&arena);
    if (status != SPS_OK) {
        free(poses->items);
        *poses = (sps_poses){0};
    }
    return sps_within(path, status, err);
}

/* Along the shorter arc, at an even rate. */
static sps_transform blend(const sps_pose *a, const sps_pose *b, double part) {
    double dot = 0, q[4], p[3];
    for (int i = 0; i < 4; i++)
        dot += a->rotation[i] * b->rotation[i];
    const double angle = fmax(acos(fmin(fabs(dot), 1)), 1e-9);
    for (int i = 0; i < 4; i++)
        q[i] = (sin((1 - part) * angle) * a->rotation[i] + sin(part * angle) * copysign(1, dot) * b->rotation[i]) /
               sin(angle);
    for (int i = 0; i < 3; i++)
        p[i] = a->position[i] + part * (b->position[i] - a->position[i]);
    const double x = q[0], y = q[1], z = q[2], w = q[3];
    return (sps_transform){{{1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), p[0]},
                            {2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), p[1]},
                            {2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), p[2]}}};
}

sps_status sps_pose_at(const sps_poses *poses, double seconds, sps_transform *pose, sps_error *err) {
    const sps_pose *before = poses->items, *after = poses->items + poses->count - 1;
    if (!(seconds >= before->seconds - SLACK && seconds <= after->seconds + SLACK))
        return sps_invalid(err, "its time %.3f is outside those of the poses, %.3f to %.3f", seconds, before->seconds,
                           after->seconds);
    while (after - before > 1) {
        const sps_pose *middle = before + (after - before) / 2;
        if (middle->seconds <= seconds)
            before = middle;
        else
            after = middle;
    }
    const double gap = after->seconds - before->seconds;
    if (gap > MAX_GAP && fmin(seconds - before->seconds, after->seconds - seconds) > SLACK)
        return sps_invalid(err, "its time %.3f falls into a gap of %.1f s between the poses", seconds, gap);
    *pose = blend(before, after, gap > 0 ? fmin(fmax((seconds - before->seconds) / gap, 0), 1) : 0);
    return SPS_OK;
}
