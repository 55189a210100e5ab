/* A Python file that only assigns literals, lists, tuples, dicts and dict(...) calls. It is parsed, never run. */
#ifndef SPS_IO_PYTHON_LITERALS_H
#define SPS_IO_PYTHON_LITERALS_H

#include "base/json.h"

/* Gives a mapping of the assigned names, for the caller to release even after a failure. The message leaves out the
 * path. */
sps_status sps_python_read(const char *path, json_t **names, sps_error *err);

#endif
