#include "script/config.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/name.h"
#include "script/format.h"
#include "script/rule.h"
#include "script/settings.h"

#include <stdlib.h>

#define KB ((size_t)1024)
#define INBOX_DEFAULT 400
#define WINDOW_DEFAULT 1000
#define FORMAT_DEFAULT "{{ verb }}_{{ time.strftime('%Y-%m-%d') }}"
#define GROUP_NAME_MAX 64

struct shared_config {
    struct config config; /* first, so that one pointer is both */
    const char **group_names;
    struct arena arena;
};

/* conf/freshet.lua spells out the same values. */
static const char defaults[] =
    "{\"memory\": \"1GB\", \"http\": \"127.0.0.1:7380\", \"tcp\": \"127.0.0.1:7379\","
    " \"author_prefixes\": [\"SU:\", \"user:\"], \"script_time\": \"50ms\", \"scripts\": [\"hybrid\", "
    "\"reasons\"],"
    " \"feeds\": {"
    "  \"user\": {\"read\": \"any\", \"write\": \"owner\"},"
    "  \"timeline\": {\"read\": \"owner\", \"write\": \"owner\"},"
    "  \"timeline_aggregated\": {\"kind\": \"aggregated\", \"read\": \"owner\", \"write\": \"owner\"},"
    "  \"notification\": {\"kind\": \"notification\", \"read\": \"owner\", \"write\": \"any\"}}}";

static const struct rule setting_keys[] = {
    { .name = "memory" },
    { .name = "data", .type = VALUE_STRING },
    { .name = "http", .type = VALUE_STRING },
    { .name = "tcp", .type = VALUE_STRING },
    { .name = "watch", .type = VALUE_BOOLEAN },
    { .name = "author_prefixes", .type = VALUE_ARRAY },
    { .name = "feeds", .type = VALUE_OBJECT },
    { .name = "scripts", .type = VALUE_ARRAY },
    { .name = "plugins", .type = VALUE_ARRAY },
    { .name = "script_time" },
    { .name = "script_memory" },
    { 0 },
};

static const struct rule group_keys[] = {
    { .name = "kind", .type = VALUE_STRING },
    { .name = "read", .type = VALUE_STRING },
    { .name = "write", .type = VALUE_STRING },
    { .name = "own", .type = VALUE_STRING },
    { .name = "inbox", .type = VALUE_INTEGER, BETWEEN(0, 100000) },
    { .name = "depth", .type = VALUE_INTEGER, BETWEEN(1, 100000) },
    { .name = "max_age" },
    { .name = "window", .type = VALUE_INTEGER, BETWEEN(1, 10000) },
    { .name = "format", .type = VALUE_STRING, .max_length = FORMAT_MAX },
    { .name = "followers_see_last", .type = VALUE_INTEGER, BETWEEN(1, 1000) },
    { 0 },
};

const struct config *config_ref(const struct config *config)
{
    return g_atomic_rc_box_acquire((void *)config);
}

static void clear_config(void *shared)
{
    arena_clear(&((struct shared_config *)shared)->arena);
}

void config_unref(const struct config *config)
{
    if (config != NULL)
        g_atomic_rc_box_release_full((void *)config, clear_config);
}

static int compare_feed_to_group(const void *feed, const void *group)
{
    const char *name = ((const struct group *)group)->name;
    const char *at = feed;

    for (; *name != '\0' && *at == *name; name++)
        at++;
    return (*at == ':' ? 0 : (unsigned char)*at) - (unsigned char)*name;
}

const struct group *config_group(const struct config *config, const char *feed)
{
    return bsearch(feed, config->groups, config->group_count, sizeof *config->groups, compare_feed_to_group);
}

const char *const *config_group_names(const struct config *config)
{
    return ((const struct shared_config *)config)->group_names;
}

const char *config_author(const struct config *config, const char *actor)
{
    for (const char *const *prefix = config->author_prefixes; *prefix != NULL; prefix++) {
        size_t length = strlen(*prefix);

        if (g_ascii_strncasecmp(actor, *prefix, length) == 0 && actor[length] != '\0')
            return actor + length;
    }
    return actor;
}

/* 0 if it is not a size. */
static double parse_size(const char *text)
{
    static const char *const units[][2] = {
        { "", "B" }, { "KB", "KiB" }, { "MB", "MiB" }, { "GB", "GiB" }, { "TB", "TiB" }
    };
    char *unit = NULL;
    double amount = g_ascii_strtod(text, &unit);

    unit += strspn(unit, " ");
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(unit, units[i][0]) == 0 || g_ascii_strcasecmp(unit, units[i][1]) == 0)
            return amount * (double)(UINT64_C(1) << (10 * i));
    return 0;
}

static bool read_size(const json_t *settings, const char *key, size_t least, size_t *size, struct error *err)
{
    const json_t *value = json_given(settings, key);

    if (value == NULL)
        return true;
    double bytes = json_is_string(value) ? parse_size(json_string_value(value)) : json_number_value(value);
    if (!(bytes >= (double)least && bytes <= (double)(SIZE_MAX / 4)))
        return fail_field(err, key,
                          "must be a number of bytes or a size such as \"512MB\", and at least %zuKB",
                          least / KB);
    *size = (size_t)bytes;
    return true;
}

static bool read_address(struct arena *arena, const json_t *settings, const char *key, const char **address,
                         struct error *err)
{
    *address = arena_text(arena, json_string_value(json_object_get(settings, key)));

    const char *colon = *address != NULL ? strrchr(*address, ':') : NULL;
    if (colon == NULL || !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, NULL, NULL))
        return fail_field(err, key, "must be HOST:PORT, such as \"127.0.0.1:7380\"");
    return true;
}

static bool read_prefixes(struct shared_config *shared, const json_t *list, struct error *err)
{
    const char **prefixes = arena_new(&shared->arena, const char *, json_array_size(list) + 1);
    size_t index = 0;
    json_t *prefix = NULL;

    json_array_foreach(list, index, prefix) {
        prefixes[index] = arena_text(&shared->arena, json_string_value(prefix));
        if (prefixes[index] == NULL || prefixes[index][0] == '\0')
            return fail_field(err, path_to_item("author_prefixes", index).text,
                              "must be a string such as \"user:\"");
    }
    shared->config.author_prefixes = prefixes;
    return true;
}

static bool read_format(struct arena *arena, const json_t *table, const char *outer, struct group *group,
                        struct error *err)
{
    const char *text = json_string_value(json_object_get(table, "format"));
    struct path path = path_to(outer, "format");

    if (group->kind == GROUP_FLAT)
        return text == NULL || fail_field(err, path.text, "needs kind = \"aggregated\" or \"notification\"");
    group->format = format_compile(arena, text ?: FORMAT_DEFAULT, path.text, err);
    return group->format != NULL;
}

/* Where the window is in use the inbox holds all of it, with room for entries that are hidden or removed. */
static void read_depths(const json_t *table, struct group *group)
{
    const json_t *window = json_given(table, "window");
    const json_t *inbox = json_given(table, "inbox");

    group->window = window != NULL ? (int)json_integer_value(window) : WINDOW_DEFAULT;
    if (inbox != NULL)
        group->inbox = (int)json_integer_value(inbox);
    else if (window != NULL || group->kind != GROUP_FLAT)
        group->inbox = MAX(group->window + group->window / 4, INBOX_DEFAULT);
    else
        group->inbox = INBOX_DEFAULT;
}

static bool read_group(struct arena *arena, const char *name, json_t *table, struct group *group,
                       struct error *err)
{
    static const char *const kinds[] = { "flat", "aggregated", "notification", NULL };
    static const char *const audiences[] = { "server", "owner", "any", NULL };
    struct path path = path_to("feeds", name);
    int kind = GROUP_FLAT;
    int read = AUDIENCE_SERVER;
    int write = AUDIENCE_SERVER;
    int64_t max_age = 0;

    if (strlen(name) > GROUP_NAME_MAX || !group_name_valid(name, strlen(name)))
        return fail_field(err, path.text, "is not a group's name; use up to %d ASCII letters, digits and _",
                          GROUP_NAME_MAX);
    if (!rules_check(group_keys, table, path.text, err) ||
        !read_choice(table, "kind", kinds, path.text, &kind, err) ||
        !read_choice(table, "read", audiences, path.text, &read, err) ||
        !read_choice(table, "write", audiences, path.text, &write, err) ||
        !read_duration(table, "max_age", path.text, &max_age, err))
        return false;

    *group = (struct group){
        .name = arena_text(arena, name),
        .kind = kind,
        .read = read,
        .write = write,
        .own = arena_text(arena, json_string_value(json_object_get(table, "own"))),
        .depth = (int)json_integer_value(json_object_get(table, "depth")),
        .max_age = max_age,
        .followers_see_last = (int)json_integer_value(json_object_get(table, "followers_see_last")),
    };
    read_depths(table, group);
    return read_format(arena, table, path.text, group, err);
}

static bool check_own(const struct config *config, const struct group *group, struct error *err)
{
    if (group->own == NULL)
        return true;

    const struct group *own = config_group(config, group->own);
    struct path path = path_to(path_to("feeds", group->name).text, "own");
    if (own == NULL || strcmp(own->name, group->own) != 0)
        return fail_unknown(err, path.text, "is not a configured group", group->own,
                            config_group_names(config));
    return (own != group && own->kind == GROUP_FLAT) ||
           fail_field(err, path.text, "must be another flat group");
}

static int compare_groups(const void *a, const void *b)
{
    return compare_feed_to_group(((const struct group *)a)->name, b);
}

static bool read_groups(struct shared_config *shared, json_t *feeds, struct error *err)
{
    struct group *groups = arena_new(&shared->arena, struct group, json_object_size(feeds));
    size_t count = 0;
    const char *name = NULL;
    json_t *table = NULL;

    json_object_foreach(feeds, name, table)
        if (!read_group(&shared->arena, name, table, &groups[count++], err))
            return false;
    if (count == 0)
        return fail_field(err, "feeds", "must have a group; leave it out to get the default ones");
    qsort(groups, count, sizeof *groups, compare_groups);
    shared->config.groups = groups;
    shared->config.group_count = count;
    shared->group_names = arena_new(&shared->arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        shared->group_names[i] = groups[i].name;
    for (size_t i = 0; i < count; i++)
        if (!check_own(&shared->config, &groups[i], err))
            return false;
    return true;
}

static bool read_settings(struct shared_config *shared, json_t *settings, const char *folder,
                          struct error *err)
{
    struct config *config = &shared->config;
    const char *data = json_string_value(json_object_get(settings, "data"));
    g_autofree char *absolute = data != NULL ? g_canonicalize_filename(data, folder) : NULL;

    config->data = arena_text(&shared->arena, absolute);
    config->watch = json_is_true(json_object_get(settings, "watch"));
    config->script_memory = SCRIPT_MEMORY_DEFAULT;
    return read_size(settings, "memory", 16 * KB, &config->memory, err) &&
           read_size(settings, "script_memory", KB * KB, &config->script_memory, err) &&
           read_duration(settings, "script_time", "", &config->script_time, err) &&
           read_address(&shared->arena, settings, "http", &config->http, err) &&
           read_address(&shared->arena, settings, "tcp", &config->tcp, err) &&
           read_prefixes(shared, json_object_get(settings, "author_prefixes"), err) &&
           read_groups(shared, json_object_get(settings, "feeds"), err);
}

const struct config *settings_read(json_t *settings, const char *folder, struct error *err)
{
    json_auto_t *fallback = json_read_own(slice_of(defaults));
    const char *key = NULL;
    json_t *value = NULL;

    if (!rules_check(setting_keys, settings, "", err))
        return NULL;
    json_object_foreach(fallback, key, value)
        if (json_given(settings, key) == NULL)
            json_object_set(settings, key, value);

    struct shared_config *shared = g_atomic_rc_box_new0(struct shared_config);
    if (read_settings(shared, settings, folder, err))
        return &shared->config;
    config_unref(&shared->config);
    return NULL;
}
