/* Where results go, so that an interrupted run keeps its whole frames and cannot pass for a finished one. */
#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "io/folders.h"
#include "io/kinds.h"
#include "io/results/lines.h"

struct sps_results {
    sps_result_format format;
    sps_arena arena;
    const char *path; /* for messages, and a folder's final name */
    bool has_begun;
    int64_t frames;
    int descriptor; /* of the stream or the staging folder; -1 until that is open */
    /* One stream. */
    sps_output output;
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
        return sps_fail(err, SPS_IO_ERROR, "is a file, but this format writes a folder");
    size_t length = strlen(results->path);
    while (length > 1 && results->path[length - 1] == '/')
        length--;
    /* A folder that exists may be a mount point, or have a parent that we may not write to. */
    results->staging = sps_arena_format(&results->arena, "%.*s%s.partial", (int)length, results->path,
                                        sps_is_folder(results->path) ? "/results" : "");
    results->names = results->names ? results->names : json_object();
    SPS_TRY(SPS_ALLOCATED(results->staging && results->names, err));
    if (!sps_is_folder(results->staging) && mkdir(results->staging, ACCESSPERMS) != 0)
        return sps_io_failure("make the folder", err);
    return sps_open_locked(results->staging, O_RDONLY | O_DIRECTORY, &results->descriptor, err);
}

/* Not before there is something to write: a run that fails at once must leave an earlier partial output alone. */
static sps_status begin(sps_results *results, sps_error *err) {
    if (results->has_begun)
        return SPS_OK;
    if (is_per_frame(results->format)) {
        SPS_TRY(open_folder(results, err));
    } else if (results->descriptor < 0) {
        SPS_TRY(sps_output_open(&results->output, results->path, err));
        results->descriptor = fileno(results->output.stream);
    }
    results->has_begun = true;
    return results->format == SPS_RESULTS_CSV ? write_whole(results, SPS_CSV_HEADER, strlen(SPS_CSV_HEADER), err)
                                              : SPS_OK;
}

sps_status sps_results_open(sps_result_format format, const char *path, int descriptor, sps_results **results,
                            sps_error *err) {
    *results = NULL;
    if ((unsigned)format > SPS_RESULTS_LIDAR || (!path && (is_per_frame(format) || descriptor < 0)))
        return sps_invalid(err, "the result format is unknown, or has nowhere to go");
    sps_arena arena = {0};
    const char *name = sps_arena_format(&arena, "%s", path ? path : "the output");
    *results = name ? malloc(sizeof **results) : NULL;
    if (!*results) {
        sps_arena_free(&arena);
        return sps_no_memory(err);
    }
    **results = (sps_results){format, arena, name, .descriptor = path ? -1 : descriptor};
    return SPS_OK;
}

static sps_status render(sps_result_format format, const sps_result *result, char **text, size_t *size,
                         sps_error *err) {
    static sps_result_printer *const PRINTERS[] = {sps_print_table, sps_print_jsonl, sps_print_csv, sps_print_kitti,
                                                   sps_print_lidar};
    if (format == SPS_RESULTS_KITTI && !result->camera)
        return sps_invalid(err, "KITTI's result format needs a calibration");
    if (result->prediction && (format > SPS_RESULTS_JSONL || !result->plan))
        return sps_invalid(err, "a prediction needs its plan, and is written as a table or JSONL");
    sps_result_printer *print = !result->prediction           ? PRINTERS[format]
                                : format == SPS_RESULTS_TABLE ? sps_print_prediction_table
                                                              : sps_print_prediction_jsonl;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    SPS_TRY(SPS_ALLOCATED(plain, err));
    FILE *stream = open_memstream(text, size);
    locale_t users = uselocale(plain);
    bool printed = stream && print(stream, result) && !ferror(stream);
    uselocale(users);
    freelocale(plain);
    printed &= stream && fclose(stream) == 0 && *text; /* glibc reports its last failure only by a NULL */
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
    SPS_TRY(sps_within(results->path, begin(results, err), err));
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

static sps_status count_others(sps_results *results, int *others, sps_error *err) {
    sps_listing listing;
    SPS_TRY(sps_list_folder(results->path, &results->arena, &listing, err));
    *others = -(int)json_object_size(results->names);
    for (int i = 0; i < listing.count; i++)
        *others += sps_has_suffix(listing.entries[i].name, ".txt");
    return SPS_OK;
}

static sps_status finish(sps_results *results, int *others, sps_error *err) {
    SPS_TRY(begin(results, err));
    if (!results->staging)
        return sps_output_close(&results->output, SPS_OK, err);
    SPS_TRY(publish_folder(results, err));
    return count_others(results, others, err);
}

sps_status sps_results_close(sps_results *results, bool finished, int *others, sps_error *err) {
    *others = 0;
    if (!results)
        return SPS_OK;
    const sps_status status = finished ? sps_within(results->path, finish(results, others, err), err) : SPS_OK;
    if (results->frames > 0)
        sps_output_abandon(&results->output);
    else
        sps_output_close(&results->output, SPS_IO_ERROR, NULL);
    if (results->staging && results->has_begun) {
        rmdir(results->staging); /* if it is empty */
        close(results->descriptor);
    }
    json_decref(results->names);
    sps_arena_free(&results->arena);
    free(results);
    return status;
}
