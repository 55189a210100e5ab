/* Stands in for libFuzzer where that is not linked: a fixed number of seeded mutations, without guidance.
 * Usage: mutate FOLDER RUNS */
#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST = 1 << 18, HEADER_BYTES = 48, FRONT_BYTES = 600 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t below(size_t end) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % end;
}

/* Most structure is at a file's start. */
static size_t mutate(uint8_t *data, size_t size) {
    static const char LIKELY[] = "\0\1\x7f\x80\xff\n 09-[{,";
    for (size_t changes = 1 + below(4); changes > 0 && size > 0; changes--) {
        const size_t at = below(size > FRONT_BYTES && below(2) ? FRONT_BYTES : size), kind = below(8);
        if (kind == 0)
            size = at;
        else if (kind == 1)
            memmove(data + at, data + at + 1, --size - at);
        else
            data[at] = (uint8_t)(kind < 5 ? (size_t)LIKELY[below(sizeof LIKELY - 1)] : data[at] ^ 1U << below(8));
    }
    return size;
}

static int is_seed(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

int main(int argc, char **argv) {
    static uint8_t data[LARGEST];
    struct dirent **seeds = NULL;
    const int count = argc == 3 ? scandir(argv[1], &seeds, is_seed, alphasort) : 0;
    if (count <= 0)
        return EXIT_FAILURE;
    const long runs = strtol(argv[2], NULL, 10);
    for (long run = 0; run < runs; run++) {
        char path[1024];
        snprintf(path, sizeof path, "%s/%s", argv[1], seeds[below((size_t)count)]->d_name);
        FILE *file = fopen(path, "rb");
        const size_t size = file ? fread(data, 1, sizeof data, file) : 0;
        if (size < HEADER_BYTES || fclose(file) != 0)
            abort();
        LLVMFuzzerTestOneInput(data, HEADER_BYTES + mutate(data + HEADER_BYTES, size - HEADER_BYTES));
    }
    fprintf(stderr, "number_of_executed_units: %ld\n", runs);
    for (int i = 0; i < count; i++)
        free(seeds[i]);
    free(seeds);
    return EXIT_SUCCESS;
}
