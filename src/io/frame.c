#include "io/frame.h"

#include <math.h>
#include <stdlib.h>

#include "io/cursor.h"

sps_status sps_draft_create(sps_draft **draft, const char *path, sps_read_options options, sps_error *err) {
    SPS_TRY(SPS_ALLOCATED(*draft = calloc(1, sizeof **draft), err));
    (*draft)->path = path;
    (*draft)->options = options;
    (*draft)->frame.skipped = (*draft)->skipped;
    return SPS_OK;
}

void sps_frame_free(sps_frame *frame) {
    sps_draft *draft = (sps_draft *)frame;
    if (!draft)
        return;
    sps_octree_free(frame->octree);
    sps_arena_free(&draft->arena);
    free(draft->corners);
    free(draft);
}

void sps_draft_skip(sps_draft *draft, const char *name) {
    sps_append(draft->skipped, sizeof draft->skipped, "%s%s", draft->skipped[0] ? ", " : "", name);
}

void sps_draft_field(sps_draft *draft, const char *name, sps_dtype dtype, const void *data, size_t stride) {
    sps_cloud *cloud = &draft->frame.cloud;
    if (cloud->field_count < SPS_MAX_FIELDS)
        cloud->fields[cloud->field_count++] = (sps_field){name, dtype, data, (ptrdiff_t)stride};
    else
        sps_draft_skip(draft, name);
}

sps_status sps_draft_features(sps_draft *draft, const void *rows, int count, sps_error *err) {
    for (int f = 0; f < count; f++) {
        const char *name = sps_arena_format(&draft->arena, "feature_%d", f);
        SPS_TRY(SPS_ALLOCATED(name, err));
        sps_draft_field(draft, name, SPS_F32, (const char *)rows + (size_t)f * sizeof(float),
                        (size_t)count * sizeof(float));
    }
    return SPS_OK;
}

sps_status sps_draft_settle(sps_draft *draft, sps_error *err) {
    SPS_TRY(sps_schema_settle(&draft->schema, err));
    for (int i = 0; i < draft->schema.count; i++)
        if (!draft->schema.columns[i].kept && strcmp(draft->schema.columns[i].name, "_") != 0)
            sps_draft_skip(draft, draft->schema.columns[i].name);
    return SPS_OK;
}

sps_status sps_check_room(uint64_t count, const char *what, size_t size, size_t available, sps_error *err) {
    if (count <= available / SPS_MAX(size, 1))
        return SPS_OK;
    return sps_invalid(
        err, "is cut off, or its header is wrong: that counts %" PRIu64 " %s, but the %zu bytes after it hold only %zu",
        count, what, available, available / SPS_MAX(size, 1));
}

sps_status sps_draft_records(sps_draft *draft, sps_bytes data, uint64_t count, size_t stride, sps_error *err) {
    SPS_TRY(sps_draft_settle(draft, err));
    SPS_TRY(sps_check_room(count, "points", stride, data.size, err));
    draft->frame.cloud.count = (int64_t)count;
    for (int i = 0; i < draft->schema.count; i++) {
        const sps_column *column = &draft->schema.columns[i];
        if (column->kept)
            sps_draft_field(draft, column->name, column->dtype, count ? data.data + column->offset : NULL, stride);
    }
    return SPS_OK;
}

static inline void swap_each(uint8_t *data, ptrdiff_t stride, int64_t count, size_t size) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t value = 0;
        memcpy(&value, data + i * stride, size);
        value = __builtin_bswap64(value) >> (64 - 8 * size);
        memcpy(data + i * stride, &value, size);
    }
}

void sps_draft_swap(sps_draft *draft, int field) {
    const sps_cloud *cloud = &draft->frame.cloud;
    const sps_field *swapped = &cloud->fields[field];
    const int64_t length = cloud->row_length ? cloud->row_length : cloud->count;
    for (int64_t row = 0; row * length < cloud->count; row++) {
        uint8_t *data = (uint8_t *)swapped->data + row * cloud->row_stride;
        switch (sps_dtype_size(swapped->dtype)) { /* a constant size makes each swap one instruction */
        case 2: swap_each(data, swapped->stride, length, 2); break;
        case 4: swap_each(data, swapped->stride, length, 4); break;
        case 8: swap_each(data, swapped->stride, length, 8); break;
        default: return;
        }
    }
}

sps_status sps_draft_corner(sps_draft *draft, sps_polygon *polygon, double index, sps_error *err) {
    if (!(index >= 0 && index < (double)SPS_MIN(polygon->vertices, INT32_MAX)) || (double)(int32_t)index != index)
        return sps_invalid(err, "a face has the vertex index %.15g, but there are %" PRId64 " vertices", index,
                           polygon->vertices);
    if (polygon->corners == 0)
        polygon->first = (int32_t)index;
    if (polygon->corners++ >= 2) {
        const size_t used = 3 * (size_t)draft->frame.triangle_count++;
        SPS_TRY(SPS_GROW(draft->corners, draft->corner_capacity, used + 3, err));
        memcpy(draft->corners + used, (int32_t[]){polygon->first, polygon->last, (int32_t)index}, sizeof(int32_t[3]));
        draft->frame.triangles = draft->corners;
    }
    polygon->last = (int32_t)index;
    return SPS_OK;
}
