/* Building failure messages. */
#ifndef SPS_BASE_ERROR_H
#define SPS_BASE_ERROR_H

#include <stddef.h>

#include "sparsight/status.h"

#define SPS_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define SPS_TRY(call)                     \
    do {                                  \
        const sps_status tried_ = (call); \
        if (tried_ != SPS_OK)             \
            return tried_;                \
    } while (0)

void sps_error_set(sps_error *err, const char *format, ...) SPS_PRINTF(2);
void sps_error_prefix(sps_error *err, const char *place);

/* Macros, so that compilers and analysers see which status results. */
#define sps_fail(err, status, ...) (sps_error_set(err, __VA_ARGS__), (sps_status)(status))
#define sps_invalid(err, ...) sps_fail(err, SPS_INVALID, __VA_ARGS__)
#define sps_unsupported(err, ...) sps_fail(err, SPS_UNSUPPORTED, __VA_ARGS__)
#define sps_no_memory(err) sps_fail(err, SPS_NO_MEMORY, "out of memory")

/* Passes a status on. After a failure, the message then opens with "place: ". */
static inline sps_status sps_within(const char *place, sps_status status, sps_error *err) {
    if (status != SPS_OK)
        sps_error_prefix(err, place);
    return status;
}

/* Adds to a terminated string, cutting off what does not fit. */
void sps_append(char *text, size_t size, const char *format, ...) SPS_PRINTF(3);

#endif
