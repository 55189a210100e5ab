#include "import/protobuf.h"

enum { BYTES_PER_BLOCK = 64 };

typedef struct {
    sps_arena *arena;
    size_t bytes_left;
    bool has_run_out; /* the system's, not the budget */
} budget;

static void *allocate(void *context, size_t size) {
    budget *memory = context;
    if (size + BYTES_PER_BLOCK > memory->bytes_left)
        return NULL;
    memory->bytes_left -= size + BYTES_PER_BLOCK;
    void *block = sps_arena_reserve(memory->arena, size, 1);
    memory->has_run_out |= !block;
    return block;
}

static void release_later(void *context, void *block) {
    (void)context, (void)block;
}

sps_status sps_protobuf_unpack(const ProtobufCMessageDescriptor *type, sps_bytes file, sps_arena *arena,
                               ProtobufCMessage **message, sps_error *err) {
    budget memory = {arena, 2 * file.size + (16 << 20)};
    *message =
        protobuf_c_message_unpack(type, &(ProtobufCAllocator){allocate, release_later, &memory}, file.size, file.data);
    return memory.has_run_out ? sps_no_memory(err) : SPS_OK;
}
