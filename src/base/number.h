/* Numbers in text, whatever locale the host program has set. */
#ifndef SPS_BASE_NUMBER_H
#define SPS_BASE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SPS_NUMBER_SIZE = 32 };

/* Reads a decimal number, infinity or NaN, correctly rounded, from text that ends in a zero byte somewhere. `mark` is
 * accepted beside the decimal point. Gives the number's end, or NULL. */
const char *sps_scan_number(const char *text, char mark, double *value);
/* True if all `length` characters, of text that goes on to a zero byte, are one number. */
bool sps_parse_number(const char *text, size_t length, double *value);
/* Reads a sign and digits without passing through a double. NULL also if the number does not fit. */
const char *sps_scan_integer(const char *text, bool is_signed, uint64_t *bits);

/* Writes few digits that read back as the same double, or as the same float. Gives their count. */
int sps_format_number(char text[SPS_NUMBER_SIZE], double value, bool is_float);

#endif
