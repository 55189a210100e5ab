#include "support/testing.h"

#include "base/arena.h"

sps_error err;

static unsigned short random_state[3];
static sps_arena arena;

void seed(uint64_t value) {
    value = (value + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 16;
    memcpy(random_state, &value, sizeof random_state);
}

double random_real(double min, double max) {
    return min + (max - min) * erand48(random_state);
}

int random_int(int min, int max) {
    return min + (int)random_real(0, max - min + 1);
}

void *scratch(int64_t count, size_t size) {
    void *memory = sps_arena_zeros(&arena, (size_t)count, size);
    if (!memory)
        abort();
    return memory;
}

float *random_floats(int64_t count, double min, double max) {
    float *values = scratch(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)random_real(min, max);
    return values;
}

int release_all(void **state) {
    (void)state;
    sps_arena_free(&arena);
    return 0;
}

float *random_row(int channels, double density) {
    float *row = scratch(sps_row_width(channels), sizeof *row);
    for (int c = 0; c < channels; c++)
        row[c] = random_real(0, 1) < density ? (float)random_real(-1, 1) : 0;
    return row;
}

const sps_isa *float_isa(int index) {
    for (int i = 1; sps_isa_available(i); i++)
        if ((i == 1 || sps_isa_available(i)->floats != sps_isa_available(i - 1)->floats) && index-- == 0)
            return sps_isa_available(i);
    return NULL;
}
