#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void sps_error_set(sps_error *err, const char *format, ...) {
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    /* Messages quote files, whose control characters must not reach a terminal. */
    for (char *c = err->message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
}

void sps_error_prefix(sps_error *err, const char *place) {
    enum { LONGEST_PLACE = 256 }; /* of a longer path, the end says most */
    if (!err)
        return;
    const sps_error cause = *err;
    const size_t length = strlen(place);
    if (length > LONGEST_PLACE)
        sps_error_set(err, "...%s: %s", place + length - LONGEST_PLACE, cause.message);
    else
        sps_error_set(err, "%s: %s", place, cause.message);
}

void sps_append(char *text, size_t size, const char *format, ...) {
    const size_t used = strlen(text);
    va_list args;
    va_start(args, format);
    vsnprintf(text + used, size - used, format, args);
    va_end(args);
}
