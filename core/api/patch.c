#include "api/patch.h"

#include "base/json.h"
#include "base/record.h"

#define PATHS_MAX 100

static bool overlap(const char *a, const char *b)
{
    size_t shared = MIN(strlen(a), strlen(b));

    return strncmp(a, b, shared) == 0 && (a[shared] == '.' || b[shared] == '.' || a[shared] == b[shared]);
}

struct paths {
    const char *seen[2 * PATHS_MAX];
    size_t count;
};

static bool check_path(struct paths *paths, const char *field, const char *path, struct error *err)
{
    if (path == NULL || *path == '\0' || *path == '.' || g_str_has_suffix(path, ".") ||
        strstr(path, "..") != NULL)
        return fail_field(err, field, "must hold paths such as \"a.b\"");
    if (record_field_is_builtin((struct slice){ path, strcspn(path, ".") }))
        return fail_field(err, field, "cannot change the built-in field \"%.80s\"", path);
    for (size_t i = 0; i < paths->count; i++)
        if (overlap(path, paths->seen[i]))
            return fail_field(err, field, "has the path \"%.80s\", which overlaps \"%.80s\"", path,
                              paths->seen[i]);
    paths->seen[paths->count++] = path;
    return true;
}

/* The object that holds the path's last name, or NULL. */
static json_t *find_parent(json_t *object, const char **path, int *depth)
{
    for (const char *dot = NULL; object != NULL && (dot = strchr(*path, '.')) != NULL;
         *path = dot + 1, ++*depth)
        object = json_object_getn(object, *path, dot - *path);
    return json_is_object(object) ? object : NULL;
}

static bool set_path(json_t *custom, const char *path, json_t *value, struct error *err)
{
    const char *name = path;
    int depth = 1;
    json_t *parent = find_parent(custom, &name, &depth);

    if (parent == NULL)
        return fail_field(err, "set", "has the path \"%.80s\", whose parent is not an object in the activity",
                          path);
    if (!json_nests_within(value, JSON_DEPTH_MAX - depth))
        return fail_field(err, "set", "would nest the activity more than %d levels deep", JSON_DEPTH_MAX);
    json_object_set_new(parent, name, json_deep_copy(value));
    return true;
}

bool patch_apply(json_t *custom, const json_t *change, struct error *err)
{
    json_t *set = json_given(change, "set");
    const json_t *unset = json_given(change, "unset");
    struct paths paths = { .count = 0 };
    const char *path = NULL;
    json_t *value = NULL;

    if (set != NULL && (!json_is_object(set) || json_object_size(set) > PATHS_MAX))
        return fail_field(err, "set", "must be an object of at most %d paths", PATHS_MAX);
    if (unset != NULL && (!json_is_array(unset) || json_array_size(unset) > PATHS_MAX))
        return fail_field(err, "unset", "must be an array of at most %d paths", PATHS_MAX);
    json_object_foreach(set, path, value)
        if (!check_path(&paths, "set", path, err) || !set_path(custom, path, value, err))
            return false;
    for (size_t i = 0; i < json_array_size(unset); i++) {
        int depth = 1;

        path = json_string_value(json_array_get(unset, i));
        if (!check_path(&paths, "unset", path, err))
            return false;
        json_t *parent = find_parent(custom, &path, &depth);
        json_object_del(parent, path);
    }
    return true;
}
