/* MCAP: records of an opcode, a length and a body. Chunks hold further records, and a summary may end the file.
 * It is read front to back, one chunk at a time, so it needs no index and survives a crash of the recorder. */
#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arith.h"
#include "io/cursor.h"
#include "io/recordings/buffer.h"
#include "io/recordings/storage.h"

enum { FOOTER = 0x02, SCHEMA, CHANNEL, MESSAGE, CHUNK, MESSAGE_INDEX, DATA_END = 0x0f };
enum {
    MAGIC_SIZE = 8,
    RECORD_HEADER = 9,
    FOOTER_SIZE = RECORD_HEADER + 20,
    LONGEST_ENDING = 40,
    MESSAGE_HEADER = 22,
    IDS = 1 << 16
};
enum { UNWANTED, ROS1, CDR };

static const char MAGIC[] = "\x89MCAP0\r\n";

typedef struct {
    FILE *file;
    size_t size, at; /* `at` is the next top-level record */
    const char *topic;
    json_t *topics;
    bool has_summary, follows_chunk, is_cut, finished;
    size_t place; /* of the current top-level record */
    sps_buffer body, unpacked;
    sps_cursor chunk;      /* its records that are still to read */
    bool is_cloud[IDS];    /* by schema */
    uint8_t encoding[IDS]; /* by channel */
} mcap;

static bool read_at(const mcap *in, size_t offset, void *to, size_t size) {
    return pread(fileno(in->file), to, size, (off_t)offset) == (ssize_t)size;
}

/* A record's opcode, its length and, for those that open with one, the channel. The opcode is 0 past the end. */
typedef struct {
    int opcode;
    uint64_t length, channel;
} record_header;

static record_header peek_record(const mcap *in, size_t offset) {
    uint8_t bytes[RECORD_HEADER + 2] = {0};
    if (offset + RECORD_HEADER > in->size || !read_at(in, offset, bytes, SPS_MIN(sizeof bytes, in->size - offset)))
        return (record_header){0};
    const sps_bytes header = {bytes, sizeof bytes};
    return (record_header){bytes[0], sps_number_at(header, 1, 8), sps_number_at(header, RECORD_HEADER, 2)};
}

static sps_bytes take_text(sps_cursor *body) {
    return sps_take(body, sps_take_number(body, 4));
}

static sps_status note_channel(mcap *in, sps_cursor body, sps_error *err) {
    const uint64_t id = sps_take_number(&body, 2), schema = sps_take_number(&body, 2);
    const sps_bytes topic = take_text(&body), encoding = take_text(&body);
    const uint8_t kind = sps_bytes_are(encoding, "ros1") ? ROS1 : sps_bytes_are(encoding, "cdr") ? CDR : UNWANTED;
    if (!in->is_cloud[schema] || kind == UNWANTED)
        return SPS_OK;
    if (!in->topics)
        in->encoding[id] = sps_bytes_are(topic, in->topic) ? kind : UNWANTED;
    else if (json_object_setn_new_nocheck(in->topics, (const char *)topic.data, topic.size, json_true()) != 0)
        return sps_no_memory(err);
    return SPS_OK;
}

static sps_status handle_record(mcap *in, int opcode, sps_bytes bytes, sps_message *message, sps_error *err) {
    if (opcode == CHANNEL)
        return note_channel(in, (sps_cursor){.bytes = bytes}, err);
    sps_cursor body = {.bytes = bytes};
    const uint64_t id = sps_take_number(&body, 2);
    if (opcode == SCHEMA) {
        char name[64];
        const sps_bytes text = take_text(&body);
        snprintf(name, sizeof name, "%.*s", (int)SPS_MIN(text.size, sizeof name), text.data);
        in->is_cloud[id] = sps_word_index(SPS_POINT_CLOUD_TYPES, name) >= 0;
    } else if (opcode == MESSAGE && in->encoding[id] != UNWANTED) {
        sps_take(&body, MESSAGE_HEADER - 2);
        *message = (sps_message){sps_take(&body, sps_cursor_left(&body)), in->encoding[id] == ROS1};
    }
    return SPS_OK;
}

static sps_status unpack_chunk(mcap *in, sps_error *err) {
    sps_cursor body = {.bytes = {in->body.data, in->body.size}};
    sps_take(&body, 16); /* the times of its first and last message */
    const uint64_t size = sps_take_number(&body, 8), checksum = sps_take_number(&body, 4);
    const sps_bytes compression = take_text(&body);
    const uint64_t packed_size = sps_take_number(&body, 8);
    /* A recorder that crashed may not have filled in the sizes. */
    sps_bytes records = sps_take(&body, in->is_cut ? sps_cursor_left(&body) : packed_size);
    if (body.overran)
        return sps_invalid(err, "is shorter than its header says");
    if (compression.size > 0) {
        const bool is_zstd = sps_bytes_are(compression, "zstd");
        if (!is_zstd && !sps_bytes_are(compression, "lz4"))
            return sps_unsupported(err, "has the compression \"%.*s\", expected zstd or lz4",
                                   (int)SPS_MIN(compression.size, 20), compression.data);
        SPS_TRY((is_zstd ? sps_unpack_zstd : sps_unpack_lz4)(
            records, in->is_cut ? SPS_MAX_RECORD : SPS_MIN(size, SPS_MAX_RECORD), &in->unpacked, err));
        records = (sps_bytes){in->unpacked.data, in->unpacked.size};
    }
    if (!in->is_cut &&
        (records.size != size || (checksum != 0 && libdeflate_crc32(0, records.data, records.size) != checksum)))
        return sps_invalid(err, "is damaged: its size or checksum is wrong");
    in->chunk = (sps_cursor){.bytes = records};
    return SPS_OK;
}

/* The indexes after a chunk name its channels, which spares unpacking the chunks of other sensors. */
static bool can_skip_chunk(const mcap *in) {
    bool indexed = false;
    record_header index;
    for (size_t at = in->at; in->has_summary && (index = peek_record(in, at)).opcode == MESSAGE_INDEX;
         at += RECORD_HEADER + index.length) {
        if (in->encoding[index.channel] != UNWANTED || index.length > in->size)
            return false;
        indexed = true;
    }
    return indexed;
}

static bool is_needed(const mcap *in, record_header record) {
    switch (record.opcode) {
    case SCHEMA:
    case CHANNEL: return !in->is_cut;
    case MESSAGE: return !in->is_cut && in->encoding[record.channel] != UNWANTED;
    case CHUNK: return !can_skip_chunk(in);
    default: return false;
    }
}

static sps_status read_top_record(mcap *in, sps_message *message, sps_error *err) {
    const record_header record = peek_record(in, in->at);
    in->place = in->at;
    in->finished = (record.opcode == FOOTER || record.opcode == DATA_END) && record.length <= LONGEST_ENDING;
    const size_t start = SPS_MIN(in->at + RECORD_HEADER, in->size);
    in->is_cut = !in->finished && (record.opcode == 0 || record.length > in->size - start);
    in->at = in->is_cut ? in->size : start + record.length;
    const bool is_orphan = record.opcode == MESSAGE_INDEX && !in->follows_chunk;
    in->follows_chunk = record.opcode == CHUNK || record.opcode == MESSAGE_INDEX;
    if (is_orphan)
        return sps_invalid(err, "is the index of a chunk, but the record before it is damaged and no chunk");
    if (!is_needed(in, record))
        return SPS_OK;
    if (in->at - start > SPS_MAX_RECORD)
        return sps_unsupported(err, "has more than %d bytes", SPS_MAX_RECORD);
    SPS_TRY(sps_buffer_resize(&in->body, in->at - start, err));
    if (!read_at(in, start, in->body.data, in->body.size))
        return sps_io_failure("be read", err);
    if (record.opcode == CHUNK)
        return unpack_chunk(in, err);
    return handle_record(in, record.opcode, (sps_bytes){in->body.data, in->body.size}, message, err);
}

static sps_status read_chunk_record(mcap *in, sps_message *message, sps_error *err) {
    const int opcode = (int)sps_take_number(&in->chunk, 1);
    const sps_bytes body = sps_take(&in->chunk, sps_take_number(&in->chunk, 8));
    if (!in->chunk.overran)
        return handle_record(in, opcode, body, message, err);
    in->chunk = (sps_cursor){0};
    return sps_invalid(err, "ends within one of its own records");
}

static sps_status next(void *state, sps_message *message, sps_error *err) {
    mcap *in = state;
    for (*message = (sps_message){0}; !message->data.data && !in->finished;) {
        if (in->is_cut && sps_cursor_left(&in->chunk) == 0) {
            in->finished = true;
            return sps_invalid(err, "is cut off or damaged after byte %zu; its whole frames were read", in->place);
        }
        const sps_status status =
            sps_cursor_left(&in->chunk) > 0 ? read_chunk_record(in, message, err) : read_top_record(in, message, err);
        if (status != SPS_OK && !in->is_cut) {
            char place[48];
            snprintf(place, sizeof place, "the record at byte %zu", in->place);
            return sps_within(place, status, err);
        }
    }
    return SPS_OK;
}

/* Learns the channels from `start` on. Damage is reported when the messages are read. */
static sps_status scan_channels(mcap *in, size_t start, sps_error *err) {
    sps_message message;
    for (in->at = start; !in->finished;)
        if (next(in, &message, err) == SPS_NO_MEMORY)
            return SPS_NO_MEMORY;
    in->finished = in->is_cut = false;
    in->chunk = (sps_cursor){0};
    return SPS_OK;
}

static size_t find_summary(const mcap *in) {
    uint8_t tail[FOOTER_SIZE + MAGIC_SIZE];
    if (in->size < MAGIC_SIZE + sizeof tail || !read_at(in, in->size - sizeof tail, tail, sizeof tail) ||
        tail[0] != FOOTER || memcmp(tail + FOOTER_SIZE, MAGIC, MAGIC_SIZE) != 0)
        return 0;
    const uint64_t start = sps_number_at((sps_bytes){tail, sizeof tail}, RECORD_HEADER, 8);
    return start < in->size ? start : 0;
}

static sps_status open_mcap(void *state, const char *path, const char *topic, json_t *topics, sps_error *err) {
    mcap *in = state;
    char magic[MAGIC_SIZE];
    SPS_TRY(sps_open_input(path, &in->file, &in->size, err));
    if (!read_at(in, 0, magic, sizeof magic) || memcmp(magic, MAGIC, sizeof magic) != 0)
        return sps_invalid(err, in->size ? "does not begin as an MCAP file does" : "is empty");
    in->topic = topic;
    in->topics = topics;
    const size_t summary = find_summary(in), known = json_object_size(topics);
    if (summary)
        SPS_TRY(scan_channels(in, summary, err));
    for (int id = 0; id < IDS; id++)
        in->has_summary |= in->encoding[id] != UNWANTED;
    if (topics && json_object_size(topics) == known && !(summary && known))
        SPS_TRY(scan_channels(in, MAGIC_SIZE, err));
    in->at = MAGIC_SIZE;
    return SPS_OK;
}

static double progress(const void *state) {
    const mcap *in = state;
    const double unread = (double)sps_cursor_left(&in->chunk) / (double)SPS_MAX(in->chunk.bytes.size, 1);
    return ((double)in->at - unread * (double)(in->at - in->place)) / (double)in->size;
}

static void close_mcap(void *state) {
    mcap *in = state;
    if (in->file)
        fclose(in->file);
    free(in->body.data);
    free(in->unpacked.data);
}

const sps_storage_format sps_mcap_storage = {"MCAP", sizeof(mcap), open_mcap, next, progress, close_mcap};
