#include "io/json_text.h"

#include <stdlib.h>
#include <string.h>

json_t *sps_json_text(const char *text) {
    json_t *valid = json_string(text);
    char *ascii = valid ? NULL : strdup(text);
    if (!ascii)
        return valid;
    for (char *c = ascii; *c; c++)
        *c = (char)(*c & 0x80 ? '?' : *c);
    valid = json_string(ascii);
    free(ascii);
    return valid;
}
