#include "import/protobuf.h"

enum { BYTES_PER_BLOCK = 64 };

typedef struct {
    sps_arena *arena;
    size_t bytes_left;
} budget;

static void *allocate(void *context, size_t size) {
    budget *memory = context;
    if (size + BYTES_PER_BLOCK > memory->bytes_left)
        return NULL;
    memory->bytes_left -= size + BYTES_PER_BLOCK;
    return sps_arena_reserve(memory->arena, size, 1);
}

static void release_later(void *context, void *block) {
    (void)context, (void)block;
}

void *sps_protobuf_unpack(const ProtobufCMessageDescriptor *type, sps_bytes file, sps_arena *arena) {
    budget memory = {arena, 2 * file.size + (16 << 20)};
    return protobuf_c_message_unpack(type, &(ProtobufCAllocator){allocate, release_later, &memory}, file.size,
                                     file.data);
}
