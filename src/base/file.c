#include "base/file.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

sps_status sps_open_input(const char *path, FILE **stream, size_t *size, sps_error *err) {
    struct stat info;
    if (stat(path, &info) != 0) /* before opening, which would wait on a pipe */
        return sps_io_failure("open", err);
    if (!S_ISREG(info.st_mode))
        return sps_invalid(err, "is %s, expected a file", S_ISDIR(info.st_mode) ? "a folder" : "a pipe or device");
    *size = (size_t)info.st_size;
    *stream = fopen(path, "rbe");
    return *stream ? SPS_OK : sps_io_failure("open", err);
}

static sps_status read_stream(FILE *stream, size_t size, sps_arena *arena, sps_bytes *content, sps_error *err) {
    uint8_t *data = NULL;
    SPS_TRY(SPS_RESERVE(arena, data, size + 1, err));
    *content = (sps_bytes){data, fread(data, 1, size, stream)};
    data[content->size] = 0;
    return ferror(stream) ? sps_io_failure("read", err) : SPS_OK;
}

sps_status sps_read_file(const char *path, size_t limit, sps_arena *arena, sps_bytes *content, sps_error *err) {
    *content = (sps_bytes){0};
    FILE *stream = NULL;
    size_t size = 0;
    SPS_TRY(sps_open_input(path, &stream, &size, err));
    const sps_status status =
        size <= limit ? read_stream(stream, size, arena, content, err)
                      : sps_unsupported(err, "has %zu bytes; the limit for such a file is %zu", size, limit);
    fclose(stream);
    return status;
}

sps_status sps_output_open(sps_output *output, const char *path, sps_error *err) {
    *output = (sps_output){0};
    struct stat info;
    const bool exists = stat(path, &info) == 0;
    if (exists && !S_ISREG(info.st_mode)) {
        output->stream = fopen(path, "wbe");
        return output->stream ? SPS_OK : sps_io_failure("write", err);
    }
    output->path = exists ? realpath(path, NULL) : strdup(path); /* a link keeps pointing at the new content */
    if (!output->path || asprintf(&output->temporary, "%s.partial", output->path) < 0) {
        output->temporary = NULL;
        return sps_output_close(output, sps_no_memory(err), err);
    }
    unlink(output->temporary);
    output->stream = fopen(output->temporary, "wbxe");
    if (!output->stream || (exists && fchmod(fileno(output->stream), info.st_mode & ACCESSPERMS) != 0))
        return sps_output_close(output, sps_io_failure("write", err), err);
    return SPS_OK;
}

sps_status sps_output_close(sps_output *output, sps_status status, sps_error *err) {
    if (output->stream) {
        if (status == SPS_OK && (fflush(output->stream) != 0 || ferror(output->stream) ||
                                 (output->temporary && fdatasync(fileno(output->stream)) != 0)))
            status = sps_io_failure("write", err);
        if (fclose(output->stream) != 0 && status == SPS_OK)
            status = sps_io_failure("write", err);
        if (output->temporary && status == SPS_OK && rename(output->temporary, output->path) != 0)
            status = sps_io_failure("write", err);
        if (output->temporary && status != SPS_OK)
            unlink(output->temporary);
    }
    free(output->path);
    free(output->temporary);
    *output = (sps_output){0};
    return status;
}
