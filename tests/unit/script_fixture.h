/* A policy loaded from files that a test writes into a folder of its own. */
#pragma once

#include "base/json.h"
#include "script/policy.h"

#include "unit.h"

#include <glib/gstdio.h>

struct fixture {
    char *folder;
    GPtrArray *files;
    struct policy *policy;
    struct error err;
    struct arena arena;
};

#define POLICY_TEST(name)                     \
    static void name##_in(struct fixture *f); \
    static void name(void **state)            \
    {                                         \
        name##_in(*state);                    \
    }                                         \
    static void name##_in(struct fixture *f)

#define policy_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static inline int set_up(void **state)
{
    struct fixture *f = *state = g_new0(struct fixture, 1);

    f->folder = g_dir_make_tmp("freshet-script-XXXXXX", NULL);
    f->files = g_ptr_array_new_with_free_func(g_free);
    return f->folder == NULL;
}

static inline int tear_down(void **state)
{
    struct fixture *f = *state;

    for (guint i = f->files->len; i > 0; i--)
        g_remove(f->files->pdata[i - 1]);
    g_remove(f->folder);
    g_free(f->folder);
    g_ptr_array_unref(f->files);
    policy_free(f->policy);
    arena_clear(&f->arena);
    g_free(f);
    return 0;
}

/* Whatever is made there is removed after the test. */
static inline const char *path_in(struct fixture *f, const char *name)
{
    g_ptr_array_add(f->files, g_build_filename(f->folder, name, NULL));
    return f->files->pdata[f->files->len - 1];
}

static inline const char *write_file(struct fixture *f, const char *name, const char *text)
{
    const char *path = path_in(f, name);

    /* This way of writing skips the fsync, but does not truncate. */
    g_remove(path);
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

static inline json_t *host_echo(G_GNUC_UNUSED void *context, const json_t *args, struct error *err)
{
    if (json_array_size(args) > 0)
        return json_deep_copy(args);
    fail(err, ERROR_INPUT, "nothing to echo");
    return NULL;
}

/* The tests run in the project's folder. */
static inline bool load_path(struct fixture *f, const char *path)
{
    static const struct host_function functions[] = { { "echo", host_echo }, { 0 } };

    policy_free(f->policy);
    f->policy = policy_load(path, &(struct host){ ".", functions, NULL }, &f->err);
    return f->policy != NULL;
}

static inline bool load_config(struct fixture *f, const char *text)
{
    return load_path(f, write_file(f, "freshet.lua", text));
}

/* As a.lua and b.lua; `second` may be NULL. */
static inline bool load_scripts(struct fixture *f, const char *settings, const char *first,
                                const char *second)
{
    g_autofree char *config = g_strdup_printf("return { scripts = { './a.lua', './b.lua' }, %s }", settings);

    write_file(f, "a.lua", first);
    write_file(f, "b.lua", second ?: "return {}");
    return load_config(f, config);
}

static inline void assert_holds(const char *text, const char *part)
{
    if (strstr(text, part) == NULL)
        assert_string_equal(text, part);
}

static inline void assert_succeeds(const struct fixture *f, bool succeeded)
{
    if (!succeeded)
        assert_string_equal(f->err.detail, "(no error)");
    assert_true(succeeded);
}

static inline void assert_fails(const struct fixture *f, bool succeeded, const char *part)
{
    assert_holds(succeeded ? "(no error)" : f->err.detail, part);
}

static inline void assert_json(const json_t *value, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);

    assert_non_null(value);
    json_write_sorted(text, value);
    assert_string_equal(text->str, expected);
}

static inline struct record record_of(const char *body)
{
    return (struct record){ .author = "ann", .body = slice_of(body) };
}

/* Loads `code` as the body of a `visible` hook. */
static inline void load_visible(struct fixture *f, const char *settings, const char *code)
{
    g_autofree char *script =
        g_strdup_printf("local kept return { visible = function(activity, reader) %s end }", code);

    assert_succeeds(f, load_scripts(f, settings, script, NULL));
}

static inline enum verdict ask_visible(struct fixture *f, const char *reader)
{
    struct record activity = record_of("{\"verb\":\"post\"}");

    f->err = (struct error){ 0 };
    return policy_visible(f->policy, &activity, reader, &f->err);
}

/* Whether `code` runs in a hook without throwing. The budget is one that no slow machine could use up. */
static inline bool run_lua(struct fixture *f, const char *code)
{
    load_visible(f, "script_time = '1m'", code);
    ask_visible(f, NULL);
    return f->err.kind == ERROR_NONE;
}
