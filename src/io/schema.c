#include "io/schema.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/json.h"

enum { LONGEST_VECTOR = 16, ROLES = 4, MAX_REPEAT = 1 << 20 };

/* The standard name first, then others by falling preference. */
static const char *const ROLE_NAMES[ROLES] = {
    "x easting east points:0 points_m_xyz:0",
    "y northing north points:1 points_m_xyz:1",
    "z elevation height altitude up points:2 points_m_xyz:2",
    "intensity scalar_intensity reflectance remission i",
};
static const char *const STANDARD_NAMES[ROLES] = {"x", "y", "z", "intensity"};

static bool is_plain(char c) {
    return c && isascii(c) && (isalnum(c) || strchr("_:./[]()", c));
}

bool sps_is_packed_colour(const char *name, sps_dtype dtype) {
    return dtype == SPS_F32 && (strcmp(name, "rgb") == 0 || strcmp(name, "rgba") == 0);
}

bool sps_is_plain_name(const char *name) {
    const char *at = name;
    while (is_plain(*at))
        at++;
    return at > name && !*at;
}

static void copy_name(char *to, size_t size, sps_span name) {
    size_t length = 0;
    for (const char *at = name.begin; at < name.end && length + 1 < size; at++)
        to[length++] = (char)(is_plain(*at) ? *at : '_');
    to[length] = '\0';
}

sps_status sps_schema_add(sps_schema *schema, sps_span name, sps_dtype dtype, int64_t repeat, sps_error *err) {
    if (repeat < 0 || repeat > MAX_REPEAT)
        return sps_invalid(err, "the field %.*s has %" PRId64 " values a point; the limit is %d", SPS_QUOTE(name),
                           repeat, MAX_REPEAT);
    const bool kept = repeat <= LONGEST_VECTOR && !sps_span_is(name, "_");
    for (int i = 0; i < (kept ? repeat : 1); i++) {
        if (schema->count == SPS_MAX_COLUMNS)
            return sps_unsupported(err, "has more than %d columns", SPS_MAX_COLUMNS);
        sps_column *column = &schema->columns[schema->count++];
        *column = (sps_column){.dtype = dtype, .offset = schema->record_size, .cells = kept ? 1 : repeat, .kept = kept};
        copy_name(column->name, sizeof column->name - 8, name); /* room for a number */
        if (!column->name[0])
            sps_append(column->name, sizeof column->name, "column%d", schema->count);
        if (kept && repeat > 1)
            sps_append(column->name, sizeof column->name, "_%d", i);
        schema->record_size += (size_t)column->cells * sps_dtype_size(dtype);
    }
    return SPS_OK;
}

sps_status sps_schema_parse(sps_schema *schema, const char *fields, sps_dtype dtype, sps_error *err) {
    for (sps_span rest = sps_span_of(fields); !sps_span_empty(rest);) {
        sps_span type = sps_next_cell(&rest, strchr(fields, ',') ? ',' : ' ');
        const sps_span name = sps_next_cell(&type, ':');
        sps_dtype chosen = sps_span_empty(type) ? dtype : SPS_F32;
        while (!sps_span_empty(type) && chosen < SPS_DTYPE_COUNT && !sps_span_is(type, sps_dtype_name(chosen)))
            chosen++;
        if (chosen == SPS_DTYPE_COUNT || sps_span_empty(name))
            return sps_invalid(
                err, "--fields: got \"%s\", expected names with optional types, as in x,y,z:f64,ring:u16", fields);
        SPS_TRY(sps_schema_add(schema, name, chosen, 1, err));
    }
    return SPS_OK;
}

sps_status sps_schema_by_position(sps_schema *schema, int64_t count, sps_dtype dtype, sps_error *err) {
    for (int i = 0; i < count; i++)
        SPS_TRY(sps_schema_add(schema, sps_span_of(i < 3 || count == ROLES ? STANDARD_NAMES[i] : ""), dtype, 1, err));
    return SPS_OK;
}

bool sps_means_metres(sps_span unit) {
    static const char *const WORDS[] = {"m", "meter", "meters", "metre", "metres"};
    if (unit.end - unit.begin > 2 && (*unit.begin == '(' || *unit.begin == '['))
        unit = (sps_span){unit.begin + 1, unit.end - 1};
    for (int i = 0; i < SPS_COUNT(WORDS); i++)
        if (sps_span_is(unit, WORDS[i]))
            return true;
    return false;
}

/* Where a name stands among a role's, or -1. A unit after it, as in "X_(m)" or "z[m]", does not matter. */
static int rank_in_role(const char *name, int role) {
    char plain[sizeof((sps_column *)NULL)->name] = "";
    size_t length = SPS_MIN(strcspn(name, "(["), sizeof plain - 1);
    const char *unit = name + length;
    while (length > 0 && name[length - 1] == '_')
        length--;

    for (size_t i = 0; i < length; i++)
        plain[i] = (char)tolower(name[i]);
    if (role < 3 && length > 2 && sps_word_index("_m _coord _coordinate", plain + 1) >= 0)
        plain[1] = '\0';
    /* Coordinates in another unit would be taken for metres. */
    const bool in_metres = !*unit || role == 3 || sps_means_metres(sps_span_of(unit));
    return in_metres ? sps_word_index(ROLE_NAMES[role], plain) : -1;
}

int sps_role_of(const char *name) {
    for (int role = 0; role < ROLES; role++)
        if (rank_in_role(name, role) >= 0)
            return role;
    return -1;
}

static sps_status report_missing(const sps_schema *schema, int role, sps_error *err) {
    char names[256] = "";
    for (int i = 0; i < schema->count; i++)
        sps_append(names, sizeof names, "%s%s", i ? ", " : "", schema->columns[i].name);
    return sps_invalid(err, "has no field %s among [%s]", STANDARD_NAMES[role], names);
}

static sps_status settle_role(sps_schema *schema, int role, sps_error *err) {
    sps_column *best = NULL;
    int best_rank = INT32_MAX;
    for (sps_column *column = schema->columns; column < schema->columns + schema->count; column++) {
        const int rank = column->kept ? rank_in_role(column->name, role) : -1;
        if (rank == best_rank)
            return sps_invalid(err, "has the field %s twice", column->name);
        if (rank >= 0 && rank < best_rank) {
            best = column;
            best_rank = rank;
        }
    }
    if (best)
        snprintf(best->name, sizeof best->name, "%s", STANDARD_NAMES[role]);
    return best || role == 3 ? SPS_OK : report_missing(schema, role, err);
}

sps_status sps_schema_settle(sps_schema *schema, sps_error *err) {
    for (int role = 0; role < ROLES; role++)
        SPS_TRY(settle_role(schema, role, err));
    for (int i = 0, others = 0; i < schema->count; i++) {
        sps_column *column = &schema->columns[i];
        for (int earlier = 0; earlier < i && column->kept; earlier++)
            if (schema->columns[earlier].kept && strcasecmp(schema->columns[earlier].name, column->name) == 0)
                sps_append(column->name, sizeof column->name, "_%d", i + 1);
        if (column->kept && sps_word_index("x y z intensity", column->name) < 0)
            column->kept = ++others <= SPS_MAX_FIELDS - ROLES;
    }
    return SPS_OK;
}

bool sps_dtype_from(char kind, int64_t size, sps_dtype *dtype) {
    for (*dtype = SPS_F32; *dtype < SPS_DTYPE_COUNT; (*dtype)++)
        if (sps_dtype_name(*dtype)[0] == toupper((unsigned char)kind) && *dtype != SPS_BF16 &&
            (int64_t)sps_dtype_size(*dtype) == size)
            return true;
    return false;
}
