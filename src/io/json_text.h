/* Users' text in JSON. */
#ifndef SPS_IO_JSON_TEXT_H
#define SPS_IO_JSON_TEXT_H

#include "base/json.h"

/* JSON holds only UTF-8, and names may be anything: in one that is not, other bytes than ASCII become '?'. */
json_t *sps_json_text(const char *text);

#endif
