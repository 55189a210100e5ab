/* Where results go, so that an interrupted run keeps its whole frames and cannot pass for a finished one. */
#include <locale.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "io/folders.h"
#include "io/results/lines.h"

struct sps_results {
    sps_result_format format;
    sps_arena arena;
    const char *path; /* for messages, and a folder's final name */
    int64_t frames;
    /* One stream. */
    sps_output output;
    int descriptor;
    off_t whole_size;
    /* One file a frame. */
    const char *staging;
    json_t *names;
};

static bool is_per_frame(sps_result_format format) {
    return format == SPS_RESULTS_KITTI || format == SPS_RESULTS_LIDAR;
}

static sps_status write_whole(sps_results *results, const char *text, size_t size, sps_error *err) {
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(results->descriptor, text + done, size - done);
        if (written < 0 && errno != EINTR) {
            const sps_status status = sps_io_failure("write", err);
            if (results->output.temporary && ftruncate(results->descriptor, results->whole_size) != 0)
                return sps_io_failure("write, nor remove the unfinished line", err);
            return status;
        }
        done += written > 0 ? (size_t)written : 0;
    }
    results->whole_size += (off_t)size;
    return SPS_OK;
}

static sps_status open_folder(sps_results *results, sps_error *err) {
    struct stat info;
    if (stat(results->path, &info) == 0 && !S_ISDIR(info.st_mode))
        return sps_invalid(err, "is a file, but this format writes a folder");
    size_t length = strlen(results->path);
    while (length > 1 && results->path[length - 1] == '/')
        length--;
    /* A folder that exists may be a mount point, or have a parent that we may not write to. */
    results->staging = sps_arena_format(&results->arena, "%.*s%s.partial", (int)length, results->path,
                                        sps_is_folder(results->path) ? "/results" : "");
    results->names = json_object();
    SPS_TRY(SPS_ALLOCATED(results->staging && results->names, err));
    return sps_is_folder(results->staging) || mkdir(results->staging, ACCESSPERMS) == 0
               ? SPS_OK
               : sps_io_failure("make the folder", err);
}

static sps_status open_destination(sps_results *results, const char *path, sps_error *err) {
    if ((unsigned)results->format > SPS_RESULTS_LIDAR || (is_per_frame(results->format) && !path))
        return sps_invalid(err, "the result format is unknown, or needs a folder to write to");
    SPS_TRY(SPS_ALLOCATED(results->path = sps_arena_format(&results->arena, "%s", path ? path : "the output"), err));
    if (is_per_frame(results->format))
        return sps_within(path, open_folder(results, err), err);
    if (path) {
        SPS_TRY(sps_within(path, sps_output_open(&results->output, path, err), err));
        results->descriptor = fileno(results->output.stream);
    }
    if (results->format != SPS_RESULTS_CSV)
        return SPS_OK;
    return sps_within(results->path, write_whole(results, SPS_CSV_HEADER, strlen(SPS_CSV_HEADER), err), err);
}

sps_status sps_results_open(sps_result_format format, const char *path, int descriptor, sps_results **results,
                            sps_error *err) {
    SPS_TRY(SPS_ALLOCATED(*results = calloc(1, sizeof **results), err));
    (*results)->format = format;
    (*results)->descriptor = descriptor;
    const sps_status status = open_destination(*results, path, err);
    if (status != SPS_OK) {
        sps_results_close(*results, false, NULL);
        *results = NULL;
    }
    return status;
}

static sps_status render(sps_result_format format, const sps_result *result, char **text, size_t *size,
                         sps_error *err) {
    static sps_result_printer *const PRINTERS[] = {sps_print_table, sps_print_jsonl, sps_print_csv, sps_print_kitti,
                                                   sps_print_lidar};
    if (format == SPS_RESULTS_KITTI && !result->camera)
        return sps_invalid(err, "KITTI's result format needs a calibration");
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    SPS_TRY(SPS_ALLOCATED(plain, err));
    FILE *stream = open_memstream(text, size);
    locale_t users = uselocale(plain);
    bool printed = stream && PRINTERS[format](stream, result) && !ferror(stream);
    uselocale(users);
    freelocale(plain);
    printed &= stream && fclose(stream) == 0;
    return SPS_ALLOCATED(printed, err);
}

static sps_status write_own_file(sps_results *results, const sps_result *result, const char *text, size_t size,
                                 sps_error *err) {
    const sps_frame_name name = sps_name_frame(result->source, result->frame);
    if (json_object_get(results->names, name.text))
        return sps_invalid(err, "%s: an earlier input has already given the result file %s.txt", result->source,
                           name.text);
    char *path = NULL;
    SPS_TRY(SPS_ALLOCATED(asprintf(&path, "%s/%s.txt", results->staging, name.text) >= 0, err));
    const sps_status status = sps_write_file(path, text, size, err);
    free(path);
    SPS_TRY(status);
    return SPS_ALLOCATED(json_object_set_new_nocheck(results->names, name.text, json_true()) == 0, err);
}

sps_status sps_results_write(sps_results *results, const sps_result *result, sps_error *err) {
    char *text = NULL;
    size_t size = 0;
    sps_status status = render(results->format, result, &text, &size, err);
    if (status == SPS_OK)
        status = results->staging ? write_own_file(results, result, text, size, err)
                                  : sps_within(results->path, write_whole(results, text, size, err), err);
    results->frames += status == SPS_OK;
    free(text);
    return status;
}

/* Only this run's files move: the staging folder may also hold those of an interrupted one. */
static sps_status publish_folder(sps_results *results, sps_error *err) {
    sps_listing staged;
    SPS_TRY(sps_list_folder(results->staging, &results->arena, &staged, err));
    if (!sps_is_folder(results->path) && (size_t)staged.count == json_object_size(results->names))
        return rename(results->staging, results->path) == 0 ? SPS_OK : sps_io_failure("rename the folder", err);
    if (!sps_is_folder(results->path) && mkdir(results->path, ACCESSPERMS) != 0)
        return sps_io_failure("make the folder", err);
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (results->names, name, value) {
        const char *from = sps_arena_format(&results->arena, "%s/%s.txt", results->staging, name);
        const char *to = sps_arena_format(&results->arena, "%s/%s.txt", results->path, name);
        SPS_TRY(SPS_ALLOCATED(from && to, err));
        if (rename(from, to) != 0)
            return sps_io_failure("move the results into it", err);
    }
    return SPS_OK;
}

sps_status sps_results_close(sps_results *results, bool finished, sps_error *err) {
    if (!results)
        return SPS_OK;
    sps_status status = SPS_OK;
    if (finished)
        status = sps_within(
            results->path,
            results->staging ? publish_folder(results, err) : sps_output_close(&results->output, SPS_OK, err), err);
    else if (results->frames > 0)
        sps_output_abandon(&results->output);
    else
        sps_output_close(&results->output, SPS_IO_ERROR, NULL);
    if (results->staging)
        rmdir(results->staging); /* if it is empty */
    json_decref(results->names);
    sps_arena_free(&results->arena);
    free(results);
    return status;
}
