#include "script/loader.h"

#include "script/library.h"
#include "script/module.h"
#include "script/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Nothing can interrupt the compiler. */
#define SOURCE_MAX_MIB 1
#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

enum { UPVALUE_LOADER = 1, UPVALUE_GLOBALS, UPVALUE_MODULES };

static void free_source(void *data)
{
    struct source *source = data;

    g_free(source->path);
    g_free(source->label);
    g_free(source->text);
    g_free(source);
}

static void open_libraries(lua_State *lua, void *host)
{
    library_open(lua);
    module_open(lua, host);
}

struct loader *loader_new(const char *folder, const struct host *host, struct error *err)
{
    struct loader *loader = g_new(struct loader, 1);

    *loader = (struct loader){
        .sandbox = sandbox_new(SCRIPT_MEMORY_DEFAULT),
        .folder = g_canonicalize_filename(folder, NULL),
        .home = g_canonicalize_filename(host->home, NULL),
        .host = *host,
        .sources = g_ptr_array_new_with_free_func(free_source),
        .paths = g_ptr_array_new(),
    };
    loader->host.home = loader->home;
    loader->sandbox->loading = true;
    g_ptr_array_add(loader->paths, NULL);
    if (sandbox_run(loader->sandbox, LOAD_TIME, open_libraries, &loader->host, "Lua", err) != OUTCOME_DONE)
        loader_free(g_steal_pointer(&loader));
    return loader;
}

void loader_free(struct loader *loader)
{
    if (loader == NULL)
        return;
    sandbox_free(loader->sandbox);
    g_ptr_array_unref(loader->sources);
    g_ptr_array_unref(loader->paths);
    g_free(loader->folder);
    g_free(loader->home);
    g_free(loader);
}

/* What follows `folder` in `path`, or NULL if the path lies outside it. */
static const char *path_within(const char *folder, const char *path)
{
    size_t length = strcmp(folder, "/") != 0 ? strlen(folder) : 0;

    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

static const struct source *find_source(const struct loader *loader, const char *path)
{
    guint index = 0;

    for (; index < loader->sources->len; index++)
        if (strcmp(loader->paths->pdata[index], path) == 0)
            return loader->sources->pdata[index];
    return NULL;
}

static bool read_file(const char *path, char **text, size_t *length, struct error *err)
{
    struct stat file;
    g_autoptr(GError) problem = NULL;

    if (stat(path, &file) != 0)
        return fail(err, ERROR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    if (!S_ISREG(file.st_mode) || file.st_size > SOURCE_MAX_MIB << 20)
        return fail(err, ERROR_INPUT, "%s must be a file of at most %d MiB", path, SOURCE_MAX_MIB);
    return g_file_get_contents(path, text, length, &problem) ||
           fail(err, ERROR_INPUT, "%s", problem->message);
}

const struct source *loader_read(struct loader *loader, const char *path, struct error *err)
{
    g_autofree char *absolute = g_canonicalize_filename(path, loader->folder);
    const struct source *known = find_source(loader, absolute);
    struct source source = { 0 };

    if (known == NULL && loader->tried != NULL)
        g_ptr_array_add(loader->tried, g_strdup(absolute));
    if (known != NULL || !read_file(absolute, &source.text, &source.length, err))
        return known;
    source.label =
        g_strdup(path_within(loader->folder, absolute) ?: path_within(loader->home, absolute) ?: absolute);
    source.path = g_steal_pointer(&absolute);
    g_ptr_array_insert(loader->paths, (int)loader->sources->len, source.path);
    g_ptr_array_add(loader->sources, g_memdup2(&source, sizeof source));
    return find_source(loader, source.path);
}

void loader_run(lua_State *lua, const struct source *source)
{
    static const char bom[] = "\xef\xbb\xbf";
    size_t skip = g_str_has_prefix(source->text, bom) ? strlen(bom) : 0;
    const char *name = lua_pushfstring(lua, "@%s", source->label);

    if (luaL_loadbufferx(lua, source->text + skip, source->length - skip, name, "t") != LUA_OK)
        lua_error(lua);
    lua_remove(lua, -2);
    lua_insert(lua, -2);
    lua_setupvalue(lua, -2, 1);
    lua_call(lua, 0, 1);
}

static bool module_name_valid(const char *name)
{
    for (size_t length = 0;; name += length + 1) {
        length = strspn(name, WORD_CHARACTERS "-");
        if (length == 0 || (name[length] != '.' && name[length] != '/'))
            return length > 0 && name[length] == '\0';
    }
}

static const struct source *read_module(struct loader *loader, const char *name, struct error *err)
{
    g_autofree char *relative = g_strdelimit(g_strdup(name), ".", '/');
    g_autofree char *file = g_strconcat(relative, ".lua", NULL);
    g_autofree char *path = g_canonicalize_filename(file, loader->folder);
    g_autofree char *real_path = realpath(path, NULL);
    g_autofree char *real_folder = realpath(loader->folder, NULL);

    if (real_path != NULL && real_folder != NULL && path_within(real_folder, real_path) == NULL) {
        fail(err, ERROR_INPUT, "%s is a link that leads out of %s", file, loader->folder);
        return NULL;
    }
    return loader_read(loader, path, err);
}

static int require(lua_State *lua)
{
    struct loader *loader = lua_touserdata(lua, lua_upvalueindex(UPVALUE_LOADER));
    const char *name = luaL_checkstring(lua, 1);
    int modules = lua_upvalueindex(UPVALUE_MODULES);
    struct error err;

    if (lua_getfield(lua, modules, name) != LUA_TNIL) {
        if (lua_touserdata(lua, -1) == loader)
            return luaL_error(lua, "module \"%s\" requires itself, or has failed to load", name);
        return 1;
    }
    if (!loader->sandbox->loading)
        return luaL_error(lua, "a hook cannot load \"%s\"; require it at the top of the script", name);
    if (!module_name_valid(name) || g_str_has_suffix(name, ".lua"))
        return luaL_error(lua, "\"%s\" is not a module's name; \"lib.rules\" means lib/rules.lua in %s", name,
                          loader->folder);

    const struct source *source = read_module(loader, name, &err);
    if (source == NULL)
        return luaL_error(lua, "module \"%s\": %s", name, err.detail);
    lua_pushlightuserdata(lua, loader);
    lua_setfield(lua, modules, name);
    lua_pushvalue(lua, lua_upvalueindex(UPVALUE_GLOBALS));
    loader_run(lua, source);
    if (lua_isnil(lua, -1))
        lua_pushboolean(lua, true);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, modules, name);
    return 1;
}

void loader_push_globals(lua_State *lua, struct loader *loader)
{
    library_push_globals(lua);
    module_push(lua);
    lua_setfield(lua, -2, "freshet");

    lua_pushlightuserdata(lua, loader);
    lua_pushvalue(lua, -2);
    lua_newtable(lua);
    module_push(lua);
    lua_setfield(lua, -2, "freshet");
    lua_pushcclosure(lua, require, UPVALUE_MODULES);
    lua_setfield(lua, -2, "require");
}

/* The next place, outside line comments, where `word` stands alone and is not the value of a key. */
static const char *find_word(const char *at, const char *word)
{
    while (*at != '\0') {
        size_t length = strspn(at, WORD_CHARACTERS);

        if (length > 0 && slice_is((struct slice){ at, length }, word))
            return at;
        if (strncmp(at, "--", 2) == 0)
            length = strcspn(at, "\n");
        else if (strncmp(at, "= \"", 3) == 0)
            length = 3 + strcspn(at + 3, "\"\n");
        at += MAX(length, 1);
    }
    return NULL;
}

bool source_blame(const struct source *source, struct error *err)
{
    g_auto(GStrv) keys = g_strsplit(err->field, ".", -1);
    const char *found = NULL;
    int line = 1;

    for (char **key = keys; *key != NULL; key++) {
        (*key)[strcspn(*key, "[")] = '\0';
        found = find_word(found ?: source->text, *key) ?: found;
    }
    if (found == NULL)
        return fail(err, ERROR_INPUT, "%s: %s", source->label, err->detail);
    for (const char *at = source->text; at < found; at++)
        line += *at == '\n';
    return fail(err, ERROR_INPUT, "%s:%d: %s", source->label, line, err->detail);
}
