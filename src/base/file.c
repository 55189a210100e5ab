#include "base/file.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/parallel.h"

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

sps_status sps_read_start(const char *path, uint8_t *buffer, size_t capacity, sps_bytes *start, size_t *size,
                          sps_error *err) {
    FILE *stream = NULL;
    SPS_TRY(sps_open_input(path, &stream, size, err));
    *start = (sps_bytes){buffer, fread(buffer, 1, capacity, stream)};
    fclose(stream);
    return SPS_OK;
}

typedef struct {
    int descriptor;
    uint8_t *data;
    atomic_int problem; /* an errno */
} read_job;

static void read_block(void *context, int64_t begin, int count, int worker) {
    (void)worker;
    read_job *job = context;
    for (ssize_t done = 0, got = 0; done < count && !job->problem; done += SPS_MAX(got, 0)) {
        got = pread(job->descriptor, job->data + begin + done, (size_t)(count - done), begin + done);
        if (got == 0 || (got < 0 && errno != EINTR))
            job->problem = got == 0 ? ENODATA : errno;
    }
}

static sps_status read_stream(FILE *stream, size_t size, int threads, sps_arena *arena, sps_bytes *content,
                              sps_error *err) {
    enum { BLOCK = 16 << 20 };
    read_job job = {.descriptor = fileno(stream)};
    SPS_TRY(SPS_RESERVE(arena, job.data, size + 1, err));
    job.data[size] = 0;
    *content = (sps_bytes){job.data, size};
    sps_parallel_blocks(threads, (int64_t)size, BLOCK / 4, BLOCK, read_block, &job);
    errno = job.problem;
    return job.problem ? sps_io_failure("read", err) : SPS_OK;
}

sps_status sps_read_file_with(int threads, const char *path, size_t limit, sps_arena *arena, sps_bytes *content,
                              sps_error *err) {
    *content = (sps_bytes){0};
    FILE *stream = NULL;
    size_t size = 0;
    SPS_TRY(sps_open_input(path, &stream, &size, err));
    const sps_status status =
        size <= limit ? read_stream(stream, size, threads, arena, content, err)
                      : sps_unsupported(err, "has %zu bytes; the limit for such a file is %zu", size, limit);
    fclose(stream);
    return status;
}

sps_status sps_open_locked(const char *path, int flags, int *descriptor, sps_error *err) {
    *descriptor = open(path, flags | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE);
    if (*descriptor < 0)
        return sps_io_failure("write", err);
    /* The holder of the lock may also have renamed it just now. A file system without locks is no obstacle. */
    struct stat opened, named;
    if ((flock(*descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && fstat(*descriptor, &opened) == 0 &&
        stat(path, &named) == 0 && opened.st_ino == named.st_ino)
        return SPS_OK;
    close(*descriptor);
    *descriptor = -1;
    return sps_fail(err, SPS_IO_ERROR, "another program is writing it");
}

sps_status sps_output_open(sps_output *output, const char *path, sps_error *err) {
    *output = (sps_output){0};
    struct stat info;
    const bool exists = stat(path, &info) == 0;
    if (exists && !S_ISREG(info.st_mode)) {
        output->stream = fopen(path, "wbe");
        return output->stream ? SPS_OK : sps_io_failure("write", err);
    }
    output->replaces = exists;
    output->path = exists ? realpath(path, NULL) : strdup(path); /* a link keeps pointing at the new content */
    if (!output->path || asprintf(&output->temporary, "%s.partial", output->path) < 0) {
        output->temporary = NULL;
        return sps_output_close(output, sps_no_memory(err), err);
    }
    int descriptor = -1;
    sps_status status = sps_open_locked(output->temporary, O_WRONLY | O_CREAT, &descriptor, err);
    /* Only a leftover is truncated: ext4 writes out, on closing, any file that was. */
    if (status == SPS_OK && ((lseek(descriptor, 0, SEEK_END) != 0 &&
                              (ftruncate(descriptor, 0) != 0 || lseek(descriptor, 0, SEEK_SET) != 0)) ||
                             (exists && fchmod(descriptor, info.st_mode & ACCESSPERMS) != 0) ||
                             !(output->stream = fdopen(descriptor, "wb")))) {
        status = sps_io_failure("write", err);
        close(descriptor);
    }
    return status == SPS_OK ? SPS_OK : sps_output_close(output, status, err);
}

sps_status sps_output_close(sps_output *output, sps_status status, sps_error *err) {
    if (output->stream) {
        if (status == SPS_OK && (fflush(output->stream) != 0 || ferror(output->stream) ||
                                 (output->replaces && fdatasync(fileno(output->stream)) != 0)))
            status = sps_io_failure("write", err);
        const int lock = fcntl(fileno(output->stream), F_DUPFD_CLOEXEC, 0); /* held until the name is settled */
        if (fclose(output->stream) != 0 && status == SPS_OK)
            status = sps_io_failure("write", err);
        if (output->temporary && status == SPS_OK && rename(output->temporary, output->path) != 0)
            status = sps_io_failure("write", err);
        if (output->temporary && status != SPS_OK)
            unlink(output->temporary);
        if (lock >= 0)
            close(lock);
    }
    free(output->path);
    free(output->temporary);
    *output = (sps_output){0};
    return status;
}

void sps_output_abandon(sps_output *output) {
    free(output->temporary);
    output->temporary = NULL;
    sps_output_close(output, SPS_OK, NULL);
}
