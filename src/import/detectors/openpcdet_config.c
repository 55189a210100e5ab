#include "import/detectors/openpcdet_config.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "io/yaml_file.h"

enum { MAX_FILES = 16 };

static const char BASE_KEY[] = "_BASE_CONFIG_";

static bool exists_in(const char *folder, const char *name, char *found) {
    return snprintf(found, PATH_MAX, "%s/%s", folder, name) < PATH_MAX && access(found, F_OK) == 0;
}

/* OpenPCDet resolves a base from its tools folder, which lies somewhere above the config. People also run from there,
 * or copy the two files side by side. */
static sps_status find_base(const char *config, const char *base, char *found, sps_error *err) {
    char folder[PATH_MAX], beside[PATH_MAX];
    if (!realpath(config, folder))
        folder[0] = '\0';
    bool is_beside = false, nearest = true;
    for (char *slash; (slash = strrchr(folder, '/')); nearest = false) {
        *slash = '\0';
        if (base[0] != '/' && exists_in(folder, base, found))
            return SPS_OK;
        if (nearest)
            is_beside = exists_in(folder, basename(base), beside);
    }
    if (exists_in(base[0] == '/' ? "" : ".", base, found))
        return SPS_OK;
    if (!is_beside)
        return sps_fail(err, SPS_IO_ERROR, "%s: found %s neither in a folder above the config nor beside it", BASE_KEY,
                        base);
    snprintf(found, PATH_MAX, "%s", beside);
    return SPS_OK;
}

static sps_status merge_file(json_t *config, const char *path, int *files, sps_error *err);

/* The base comes first. Mappings then merge key by key, and any other value replaces the base's. */
static sps_status merge(json_t *config, json_t *changes, const char *path, int *files, sps_error *err) {
    if (json_object_get(changes, BASE_KEY)) {
        const char *base = NULL;
        char found[PATH_MAX];
        SPS_TRY(sps_json_string(changes, BASE_KEY, &base, err));
        SPS_TRY(find_base(path, base, found, err));
        SPS_TRY(sps_within(base, merge_file(config, found, files, err), err));
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (changes, key, value) {
        if (json_is_object(value)) {
            if (!json_is_object(json_object_get(config, key)))
                SPS_TRY(SPS_ALLOCATED(json_object_set_new(config, key, json_object()) == 0, err));
            SPS_TRY(merge(json_object_get(config, key), value, path, files, err));
        } else if (strcmp(key, BASE_KEY) != 0) {
            SPS_TRY(SPS_ALLOCATED(json_object_set(config, key, value) == 0, err));
        }
    }
    return SPS_OK;
}

static sps_status merge_file(json_t *config, const char *path, int *files, sps_error *err) {
    if (++*files > MAX_FILES)
        return sps_invalid(err, "more than %d files include each other through %s", MAX_FILES, BASE_KEY);
    json_t *content = NULL;
    SPS_TRY(sps_yaml_read(path, &content, err));
    const sps_status status = merge(config, content, path, files, err);
    json_decref(content);
    return status;
}

sps_status sps_openpcdet_read_config(const char *path, json_t **config, sps_error *err) {
    int files = 0;
    SPS_TRY(SPS_ALLOCATED(*config = json_object(), err));
    const sps_status status = merge_file(*config, path, &files, err);
    if (status != SPS_OK) {
        json_decref(*config);
        *config = NULL;
    }
    return status;
}
