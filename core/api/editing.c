#include "api/editing.h"

#include "api/access.h"
#include "api/arguments.h"
#include "base/json.h"

static bool read_key(struct request *request, const json_t *body, bool by_id, struct key *key)
{
    const char *id = NULL;
    const char *foreign_id = NULL;
    const char *time_text = NULL;
    int64_t time = 0;

    if (!check_object(request, "activity", body) || (by_id && !read_text(request, body, "id", false, &id)))
        return false;
    if (id != NULL && *id != '\0')
        return check_id(request, "id", id, key);
    if (!read_text(request, body, "foreign_id", true, &foreign_id) ||
        !read_text(request, body, "time", true, &time_text) || !check_time(request, "time", time_text, &time))
        return false;
    *key = key_for_foreign_id(request->engine, foreign_id, time);
    return true;
}

static bool blame(const struct editing *editing, size_t index)
{
    return editing->list != NULL && request_blame_item(editing->request, editing->list, index);
}

static bool add_edit(struct editing *editing, json_t *body, bool by_id)
{
    struct edited *activity = editing->activities;
    struct key key;

    if (!read_key(editing->request, body, by_id, &key))
        return blame(editing, editing->edit_count);
    while (activity < editing->activities + editing->activity_count && !key_equal(activity->key, key))
        activity++;
    if (activity == editing->activities + editing->activity_count)
        editing->activities[editing->activity_count++].key = key;
    editing->edits[editing->edit_count++] = (struct edit){ body, activity, NULL };
    return true;
}

static void keep_record(void *context, size_t index, const struct record *record)
{
    struct editing *editing = context;

    editing->activities[index].stored = record_copy(&editing->request->arena, record);
}

static void load(struct read_job *job, struct db *db)
{
    struct editing *editing = (struct editing *)job;
    struct arena *arena = &editing->request->arena;
    struct key keys[EDITS_MAX];

    for (size_t i = 0; i < editing->activity_count; i++) {
        struct edited *activity = &editing->activities[i];

        keys[i] = activity->key;
        *activity = (struct edited){ .key = keys[i] };
        activity->homes = homes_read(db, keys[i], arena, &activity->home_count);
        if (editing->home != NULL)
            activity->targets = targets_read(db, keys[i], editing->home, arena);
    }
    records_read(db, keys, editing->activity_count, keep_record, editing);
}

static bool apply_edit(struct editing *editing, struct edit *edit)
{
    struct request *request = editing->request;
    const struct record *stored = edit->activity->stored;

    if (stored == NULL)
        return editing->editor->ignores_unknown ||
               fail(&request->err, ERROR_NOT_FOUND, "there is no such activity");
    if (access_user(request) != NULL && strcmp(access_user(request), stored->author) != 0)
        return fail(&request->err, ERROR_NOT_ALLOWED, "a user token edits only its own author's activities");
    if (edit->activity->draft.previous == NULL)
        draft_from_record(request, stored, &edit->activity->draft);
    return editing->editor->apply(editing, edit);
}

static bool build_change(struct editing *editing, struct change *change)
{
    for (size_t i = 0; i < editing->edit_count; i++)
        if (!apply_edit(editing, &editing->edits[i]))
            return blame(editing, i);
    for (size_t i = 0; i < editing->activity_count; i++) {
        struct edited *activity = &editing->activities[i];

        if (activity->stored != NULL &&
            !draft_write(editing->request, change, &activity->draft, activity->homes, activity->home_count))
            return false;
        if (activity->retargeted)
            change_route(change, activity->key, editing->home, ROUTE_TO, activity->draft.to);
    }
    return true;
}

static void on_written(struct change *change, void *context)
{
    struct editing *editing = context;

    if (change->refusal.kind == ERROR_CONFLICT) {
        store_read(editing->request->engine->store, &editing->job);
        return;
    }
    if (change->refusal.kind == ERROR_NONE && editing->editor->write_reply != NULL)
        editing->editor->write_reply(editing);
    request_end(editing->request, &change->refusal);
}

static void on_loaded(struct read_job *job)
{
    struct editing *editing = (struct editing *)job;
    struct request *request = editing->request;

    if (request_failed_in(request, job))
        return;
    struct change *change = engine_change(request->engine);
    request_submit(request, change, build_change(editing, change), on_written, editing);
}

static void end_turn(void *context)
{
    struct editing *editing = context;
    struct table *lines = &editing->request->api->last_editings;

    if (editing->next_in_line != NULL)
        store_read(editing->request->engine->store, &editing->next_in_line->job);
    else
        table_remove(lines, key_hash(editing->activities[0].key), editing);
    if (lines->count == 0)
        table_clear(lines);
}

/* Edits that begin with the same activity take turns. Side by side, all but one would start again, and again.
 */
static void await_turn(struct editing *editing)
{
    struct table *lines = &editing->request->api->last_editings;
    uint64_t hash = key_hash(editing->activities[0].key);
    struct editing *last = table_find(lines, hash, NULL, NULL);

    if (last != NULL) {
        last->next_in_line = editing;
        table_remove(lines, hash, last);
    } else {
        store_read(editing->request->engine->store, &editing->job);
    }
    table_add(lines, hash, request_defer(editing->request, end_turn, editing));
}

void editing_run(struct request *request, const struct editor *editor, json_t *bodies, const char *list,
                 const char *home, bool by_id)
{
    struct editing *editing = request_state(request, struct editing);
    bool ok = access_allows_else(request, ACT_EDIT, NULL, true) &&
              (list == NULL || check_array(request, list, bodies, EDITS_MAX));

    editing->job = (struct read_job){ .run = load, .done = on_loaded };
    editing->request = request;
    editing->editor = editor;
    editing->list = list;
    editing->home = home;
    for (size_t i = 0; ok && i < (list != NULL ? json_array_size(bodies) : 1); i++)
        ok = add_edit(editing, list != NULL ? json_array_get(bodies, i) : bodies, by_id);
    if (ok)
        await_turn(editing);
    else
        request_fail(request);
}
