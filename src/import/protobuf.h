/* Memory for protobuf-c. A message takes far more memory than its empty form in the file, so the parser's use is
 * capped. */
#ifndef SPS_IMPORT_PROTOBUF_H
#define SPS_IMPORT_PROTOBUF_H

#include <protobuf-c/protobuf-c.h>

#include "base/file.h"

/* The message is NULL if the file is damaged, and lives in the arena. */
sps_status sps_protobuf_unpack(const ProtobufCMessageDescriptor *type, sps_bytes file, sps_arena *arena,
                               ProtobufCMessage **message, sps_error *err);

#endif
