/* Linked into the command with --wrap, it fails one allocation: the first from the $STARVE-th different call stack. */
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { FRAMES = 7, MOST_STACKS = 1 << 14 };

static bool fails(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t seen[MOST_STACKS];
    static long count;
    void *frames[FRAMES] = {0};
    uint64_t stack = 0;
    backtrace(frames, FRAMES);
    for (int i = 0; i < FRAMES; i++)
        stack = stack * 1000003 + (uintptr_t)frames[i];
    pthread_mutex_lock(&lock);
    long place = 0;
    for (seen[count] = stack; seen[place] != stack;)
        place++;
    const bool is_chosen = place == count && count + 1 < MOST_STACKS && ++count == strtol(getenv("STARVE"), NULL, 10);
    pthread_mutex_unlock(&lock);
    if (is_chosen) {
        fputs("(starved)\n", stderr);
        errno = ENOMEM;
    }
    return is_chosen;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the names are the linker's */
#define WRAP(type, name, failure, parameters, ...)             \
    type __real_##name parameters, __wrap_##name parameters;   \
    type __wrap_##name parameters {                            \
        return fails() ? failure : __real_##name(__VA_ARGS__); \
    }

typedef void *block;
WRAP(block, malloc, NULL, (size_t size), size)
WRAP(block, calloc, NULL, (size_t count, size_t size), count, size)
WRAP(block, realloc, NULL, (void *old, size_t size), old, size)
WRAP(block, reallocarray, NULL, (void *old, size_t count, size_t size), old, count, size)
WRAP(int, posix_memalign, ENOMEM, (void **result, size_t alignment, size_t size), result, alignment, size)
WRAP(block, strdup, NULL, (const char *text), text)
WRAP(block, open_memstream, NULL, (char **text, size_t *size), text, size)
WRAP(block, fopen, NULL, (const char *path, const char *mode), path, mode)
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */
