/* rosbag2's SQLite storage: the tables "topics" and "messages". */
#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arith.h"
#include "io/cursor.h"
#include "io/recordings/buffer.h"
#include "io/recordings/storage.h"

/* SQLite would fill up a half-written last page with zeros, and so pass half a frame as whole. */
typedef struct {
    sqlite3_io_methods methods; /* first, so that the file's pointer to them leads here */
    sqlite3_int64 size;         /* of the whole pages */
} shortened_file;

typedef struct {
    sqlite3 *database;
    sqlite3_stmt *query;
    shortened_file shortened;
    bool is_cut, finished;
    int64_t row, last_row;
    sps_buffer stored;
} bag;

static int shortened_size(sqlite3_file *file, sqlite3_int64 *size) {
    *size = ((const shortened_file *)file->pMethods)->size;
    return SQLITE_OK;
}

static sps_status database_failure(const bag *in, sps_error *err) {
    return sps_invalid(err, "is %s: %s", in->is_cut ? "cut off" : "damaged, or no ROS 2 bag",
                       sqlite3_errmsg(in->database));
}

static sps_status check_size(bag *in, const char *path, sps_error *err) {
    uint8_t header[32];
    sps_bytes start;
    size_t size = 0;
    SPS_TRY(sps_read_start(path, header, sizeof header, &start, &size, err));
    if (start.size < sizeof header || !sps_starts_with(start, "SQLite format 3"))
        return sps_invalid(err, size ? "does not begin as an SQLite database does" : "is empty");
    const uint16_t stated = __builtin_bswap16((uint16_t)sps_number_at(start, 16, 2));
    const size_t page = stated <= 1 ? 1 << 16 : stated;
    in->is_cut = size / page < __builtin_bswap32((uint32_t)sps_number_at(start, 28, 4));
    in->shortened.size = (sqlite3_int64)(size - size % page);
    return SPS_OK;
}

/* Opened as immutable, a database needs no write access to its folder. But after a crash, its last frames are in a
 * write-ahead log, which only the usual way of opening reads. */
static char *address_of(const char *path, bool *has_log) {
    char *log = sqlite3_mprintf("%s-wal", path);
    *has_log = log && access(log, F_OK) == 0;
    sqlite3_free(log);
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, "file:");
    for (const char *c = path; *c; c++)
        sqlite3_str_appendf(uri, "%%%02x", (unsigned char)*c);
    sqlite3_str_appendall(uri, *has_log ? "" : "?immutable=1");
    return sqlite3_str_finish(uri);
}

static sps_status connect(bag *in, const char *path, sps_error *err) {
    SPS_TRY(check_size(in, path, err));
    bool has_log = false;
    char *address = address_of(path, &has_log);
    SPS_TRY(SPS_ALLOCATED(address, err));
    const int code = sqlite3_open_v2(address, &in->database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
    sqlite3_free(address);
    if (code != SQLITE_OK)
        return database_failure(in, err);
    sqlite3_db_config(in->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0,
                      NULL); /* a view is a query of the file's choosing */
    sqlite3_db_config(in->database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    in->is_cut &= !has_log;
    sqlite3_file *file = NULL;
    if (in->is_cut && sqlite3_file_control(in->database, "main", SQLITE_FCNTL_FILE_POINTER, &file) == SQLITE_OK &&
        file->pMethods) {
        in->shortened.methods = *file->pMethods;
        in->shortened.methods.xFileSize = shortened_size;
        file->pMethods = &in->shortened.methods;
        sqlite3_db_config(in->database, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL); /* tolerates the missing pages */
    }
    return SPS_OK;
}

static sps_status prepare(bag *in, const char *sql, sps_error *err) {
    sqlite3_finalize(in->query);
    return sqlite3_prepare_v2(in->database, sql, -1, &in->query, NULL) == SQLITE_OK ? SPS_OK
                                                                                    : database_failure(in, err);
}

static sps_status list_topics(bag *in, json_t *topics, sps_error *err) {
    SPS_TRY(prepare(in, "SELECT name, type FROM topics WHERE serialization_format = 'cdr'", err));
    int code = 0;
    while ((code = sqlite3_step(in->query)) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(in->query, 0),
                   *type = (const char *)sqlite3_column_text(in->query, 1);
        if (name && type && sps_word_index(SPS_POINT_CLOUD_TYPES, type) >= 0)
            SPS_TRY(SPS_ALLOCATED(json_object_set_new_nocheck(topics, name, json_true()) == 0, err));
    }
    return code == SQLITE_DONE ? SPS_OK : database_failure(in, err);
}

static sps_status open_bag(void *state, const char *path, const char *topic, json_t *topics, sps_error *err) {
    bag *in = state;
    SPS_TRY(connect(in, path, err));
    if (topics)
        return list_topics(in, topics, err);
    SPS_TRY(prepare(in, "SELECT max(rowid) FROM messages", err));
    in->last_row = sqlite3_step(in->query) == SQLITE_ROW ? sqlite3_column_int64(in->query, 0) : 0;
    /* In the order of writing: that needs no index, which a crash may have lost. */
    SPS_TRY(prepare(in,
                    "SELECT rowid FROM messages NOT INDEXED WHERE topic_id IN (SELECT id FROM topics WHERE name = ?) "
                    "ORDER BY rowid",
                    err));
    return sqlite3_bind_text(in->query, 1, topic, -1, SQLITE_STATIC) == SQLITE_OK ? SPS_OK : database_failure(in, err);
}

static sps_status read_message(bag *in, sps_message *message, sps_error *err) {
    sqlite3_blob *blob = NULL;
    if (sqlite3_blob_open(in->database, "main", "messages", "data", in->row, 0, &blob) != SQLITE_OK)
        return database_failure(in, err);
    const int size = sqlite3_blob_bytes(blob);
    sps_status status = sps_buffer_resize(&in->stored, (size_t)size, err);
    if (status == SPS_OK && sqlite3_blob_read(blob, in->stored.data, size, 0) != SQLITE_OK)
        status = database_failure(in, err);
    sqlite3_blob_close(blob);
    SPS_TRY(status);
    message->data = (sps_bytes){in->stored.data, in->stored.size};
    return SPS_OK;
}

static sps_status next(void *state, sps_message *message, sps_error *err) {
    bag *in = state;
    *message = (sps_message){0};
    if (in->finished)
        return SPS_OK;
    const int code = sqlite3_step(in->query);
    if (code == SQLITE_ROW) {
        in->row = sqlite3_column_int64(in->query, 0);
        const sps_status status = read_message(in, message, err);
        if (status == SPS_OK || !in->is_cut)
            return status;
    }
    in->finished = true;
    if (in->is_cut)
        return sps_invalid(err, "is cut off after byte %lld; its whole frames were read", in->shortened.size);
    return code == SQLITE_DONE ? SPS_OK : database_failure(in, err);
}

static double progress(const void *state) {
    const bag *in = state;
    return in->row > 0 && in->row <= in->last_row ? (double)in->row / (double)in->last_row : 0;
}

static void close_bag(void *state) {
    bag *in = state;
    sqlite3_finalize(in->query);
    sqlite3_close(in->database);
    free(in->stored.data);
}

const sps_storage_format sps_sqlite_storage = {"SQLite", sizeof(bag), open_bag, next, progress, close_bag};
