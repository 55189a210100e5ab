#include "base/number.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

bool sps_parse_number(const char *text, size_t length, double *value) {
    char copy[128], *end = NULL;
    if (length == 0 || length >= sizeof copy)
        return false;
    memcpy(copy, text, length);
    copy[length] = '\0';
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return false;
    *value = strtod_l(copy, &end, plain);
    freelocale(plain);
    return end == copy + length && !strpbrk(copy, "xX");
}
