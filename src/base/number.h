/* Numbers in text, whatever locale the host program has set. */
#ifndef SPS_BASE_NUMBER_H
#define SPS_BASE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

/* True if all `length` characters are one decimal number, infinity or NaN. */
bool sps_parse_number(const char *text, size_t length, double *value);

#endif
