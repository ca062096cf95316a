#include "api/draft.h"

#include "api/access.h"
#include "api/arguments.h"
#include "api/effects.h"
#include "base/json.h"
#include "base/log.h"

#define FOREIGN_ID_MAX 1024
#define UNDECLARED_LOGGED_MAX 1000

static struct key key_for_content(const struct engine *engine, const struct draft *draft, int64_t time)
{
    const char *const texts[] = { draft->actor, draft->verb, draft->object, draft->target };
    g_autoptr(GString) identity = g_string_sized_new(1000);

    append_text(identity, "c");
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        append_bytes(identity, texts[i], strlen(texts[i]) + 1);
    json_write_sorted(identity, draft->custom);
    return key_derive(engine, identity, time);
}

json_t *draft_custom_fields(struct request *request, json_t *activity)
{
    json_t *custom = request_own_json(request, json_object());
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach(activity, name, value)
        if (!record_field_is_builtin(slice_of(name)))
            json_object_set_nocheck(custom, name, value);
    return custom;
}

bool draft_read(struct request *request, json_t *activity, struct draft *draft)
{
    const char *time_text = NULL;
    int64_t time = 0;

    *draft = (struct draft){ 0 };
    if (!check_object(request, "activity", activity) ||
        !read_text(request, activity, "actor", true, &draft->actor) ||
        !read_text(request, activity, "verb", true, &draft->verb) ||
        !read_text(request, activity, "object", true, &draft->object) ||
        !read_text(request, activity, "target", false, &draft->target) ||
        !read_text(request, activity, "foreign_id", false, &draft->foreign_id) ||
        !read_text(request, activity, "time", false, &time_text) ||
        !read_feeds(request, activity, "to", TARGETS_MAX, &draft->to) ||
        (time_text != NULL && !check_time(request, "time", time_text, &time)))
        return false;
    draft->target = draft->target ?: "";
    draft->foreign_id = draft->foreign_id ?: "";
    if (strlen(draft->foreign_id) > FOREIGN_ID_MAX)
        return fail_field(&request->err, "foreign_id", "is longer than %d bytes", FOREIGN_ID_MAX);
    draft->may_replace = time_text != NULL && *draft->foreign_id != '\0';
    if (time_text == NULL)
        time = clock_stamp(&request->engine->clock);
    draft->custom = draft_custom_fields(request, activity);
    draft->key = *draft->foreign_id != '\0' ? key_for_foreign_id(request->engine, draft->foreign_id, time)
                                            : key_for_content(request->engine, draft, time);
    return true;
}

void draft_from_record(struct request *request, const struct record *record, struct draft *draft)
{
    json_t *body = request_own_json(request, json_read_own(record->body));
    const json_t *to = json_object_get(body, "to");

    *draft = (struct draft){
        .key = record->key,
        .actor = json_string_value(json_object_get(body, "actor")),
        .verb = json_string_value(json_object_get(body, "verb")),
        .object = json_string_value(json_object_get(body, "object")),
        .target = json_string_value(json_object_get(body, "target")),
        .foreign_id = json_string_value(json_object_get(body, "foreign_id")),
        .to = { arena_new(&request->arena, const char *, json_array_size(to)), json_array_size(to) },
        .custom = draft_custom_fields(request, body),
        .previous = record,
    };
    for (size_t i = 0; i < draft->to.count; i++)
        draft->to.items[i] = json_string_value(json_array_get(to, i));
    if (record->private_values.length > 0)
        json_object_update_new(draft->custom, json_read_own(record->private_values));
}

static void begin_member(GString *out, const char *name)
{
    append_text(out, out->len == 0 ? "{" : ",");
    json_write_string(out, slice_of(name));
    append_text(out, ":");
}

static void write_builtins(GString *out, const struct draft *draft)
{
    char time[TIME_TEXT_SIZE];
    char id[KEY_TEXT_SIZE];
    const char *const members[][2] = {
        { "verb", draft->verb },
        { "actor", draft->actor },
        { "object", draft->object },
        { "target", draft->target },
        { "foreign_id", draft->foreign_id },
        { "time", time },
        { "id", id },
    };

    time_format(draft->key.time, time);
    key_format(draft->key, id);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        begin_member(out, members[i][0]);
        json_write_string(out, slice_of(members[i][1]));
    }
    if (draft->to.count > 0) {
        begin_member(out, "to");
        json_write_texts(out, draft->to.items, draft->to.count);
    }
}

/* What was stored as private stays so, whatever the scripts now declare. */
static bool is_private(const struct draft *draft, const struct activity_type *type, const char *name)
{
    const struct field *field = type != NULL ? type_field(type, slice_of(name)) : NULL;

    return (field != NULL && field->is_private) ||
           (draft->previous != NULL &&
            json_find_member(draft->previous->private_values, slice_of(name)).length > 0);
}

static struct slice close_object(struct request *request, GString *text)
{
    if (text->len == 0)
        return (struct slice){ 0 };
    append_text(text, "}");
    return arena_slice(&request->arena, (struct slice){ text->str, text->len });
}

/* A type may constrain built-in fields too, which `custom` lacks. */
static bool check_type(const struct draft *draft, const struct activity_type *type, struct error *err)
{
    json_auto_t *fields = NULL;

    for (size_t i = 0; i < type->field_count && fields == NULL; i++) {
        if (!record_field_is_builtin(slice_of(type->fields[i].name)))
            continue;
        g_autoptr(GString) builtins = g_string_new(NULL);
        write_builtins(builtins, draft);
        append_text(builtins, "}");
        fields = json_read_own((struct slice){ builtins->str, builtins->len });
        json_object_update(fields, draft->custom);
    }
    return type_check(type, fields ?: draft->custom, err);
}

static bool build_record(struct request *request, struct draft *draft, const struct activity_type *type)
{
    g_autoptr(GString) body = g_string_sized_new(1000);
    g_autoptr(GString) private_values = g_string_new(NULL);
    const char *name = NULL;
    json_t *value = NULL;

    if (type != NULL && !check_type(draft, type, &request->err))
        return false;
    write_builtins(body, draft);
    json_object_foreach(draft->custom, name, value) {
        GString *part = is_private(draft, type, name) ? private_values : body;

        begin_member(part, name);
        json_write(part, value);
    }
    if (body->len + private_values->len > ACTIVITY_BYTES_MAX)
        return fail_field(&request->err, "activity", "has %zu bytes, and the limit is %d",
                          body->len + private_values->len, ACTIVITY_BYTES_MAX);
    draft->record = draft->previous != NULL ? *draft->previous : (struct record){ .key = draft->key };
    draft->record.author = config_author(request->config, draft->actor);
    draft->record.body = close_object(request, body);
    draft->record.private_values = close_object(request, private_values);
    return true;
}

static void note_undeclared(struct api *api, const struct draft *draft, const struct activity_type *type)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach(draft->custom, name, value) {
        if (type_field(type, slice_of(name)) != NULL)
            continue;
        api->undeclared_values++;
        g_autofree char *what = g_strdup_printf("\"%.64s\" of \"%.64s\"", name, draft->verb);
        if (g_hash_table_size(api->undeclared_logged) < UNDECLARED_LOGGED_MAX &&
            g_hash_table_add(api->undeclared_logged, g_strdup(what)))
            log_line(LOG_WARNING,
                     "undeclared field %s: it is stored, and withheld until its type declares it", what);
    }
}

/* Runs on_activity for each home, and applies what they `set`. */
static bool run_scripts(struct request *request, struct draft *draft, const struct home *homes,
                        size_t home_count, struct effects *effects, bool *changed)
{
    for (size_t i = 0; i < home_count; i++) {
        if (!policy_on_activity(request->engine->policy, &draft->record, draft->previous ?: draft->replaced,
                                homes[i].name, &request->arena, &effects[i], &request->err))
            return false;
        *changed |= effects_apply_set(&effects[i], draft->custom);
    }
    return true;
}

/* What add_to_many puts in a feed goes no further, by `to` or by script. */
static bool add_routes(struct request *request, struct change *change, const struct draft *draft,
                       const struct home *home, const struct effects *effects)
{
    if (draft->previous == NULL)
        change_place(change, draft->key, home->name, home->quiet ? ROUTE_QUIET : ROUTE_ADDED);
    if (home->quiet)
        return true;
    if (draft->previous == NULL)
        change_route(change, draft->key, home->name, ROUTE_TO, draft->to);
    change_route(change, draft->key, home->name, ROUTE_SCRIPT,
                 (struct names){ effects->to, effects->to_count });
    return effects_add_follows(request, change, effects);
}

bool draft_write(struct request *request, struct change *change, struct draft *draft,
                 const struct home *homes, size_t home_count)
{
    const struct policy *policy = request->engine->policy;
    const struct activity_type *type = policy_type(policy, draft->verb);
    struct effects *effects = arena_new(&request->arena, struct effects, home_count);
    bool changed = false;

    if (!build_record(request, draft, type) ||
        (policy_defines(policy, HOOK_ON_ACTIVITY) &&
         !run_scripts(request, draft, homes, home_count, effects, &changed)) ||
        (changed && !build_record(request, draft, type)))
        return false;
    if (type != NULL && !type->open)
        note_undeclared(request->api, draft, type);
    struct record put = draft->record;
    put.version = put.version ?: draft->expected_version;
    change_put_activity(change, &put, draft->foreign_id, access_user(request) != NULL);
    for (size_t i = 0; i < home_count; i++)
        if (!add_routes(request, change, draft, &homes[i], &effects[i]))
            return false;
    effects_add_limits(change, draft->key, effects, home_count);
    effects_add_notifications(request, change, effects, home_count,
                              &(struct occasion){ draft->record.author, draft->key, draft->key, NULL });
    return true;
}
