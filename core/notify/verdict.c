#include "notify/verdict.h"

#include "base/name.h"
#include "feed/grouping.h"
#include "feed/marking.h"
#include "store/activities.h"
#include "store/recipients.h"

/* After a script has failed, or run over its budget. */
#define TRY_AGAIN_AFTER (60 * SECOND)

static void keep_subject(void *due, G_GNUC_UNUSED size_t index, const struct record *record)
{
    ((struct due_row *)due)->outgoing.subject = activity_new(record);
}

struct finding {
    struct due_row *due;
    struct arena *arena;
};

static void keep_bell_entry(void *context, G_GNUC_UNUSED size_t index, const struct record *record)
{
    const struct finding *finding = context;

    finding->due->bell_entry = record_copy(finding->arena, record);
}

void due_row_load(struct due_row *due, const struct notification *row, bool may_wait_on_bell, struct db *db,
                  struct arena *arena)
{
    struct key key;

    *due = (struct due_row){ .outgoing.row = row, .preferences = preferences_read(db, row->user) };
    if (!key_equal(row->activity, KEY_BOTTOM)) {
        records_read(db, &row->activity, 1, keep_subject, due);
        due->subject_is_gone = !routes_exist(db, row->activity);
    }
    if (may_wait_on_bell && notification_find_bell_entry(db, row, &key, &due->bell_arrived)) {
        g_autofree char *feed = g_strconcat(BELL_GROUP ":", row->user, NULL);

        records_read(db, &key, 1, keep_bell_entry, &(struct finding){ due, arena });
        due->marks = marks_read(db, feed);
    }
}

void due_row_clear(struct due_row *due)
{
    activity_unref(due->outgoing.subject);
    json_decref(due->preferences);
    gate_close(&due->gate);
    if (due->marks != NULL)
        g_array_unref(due->marks);
}

/* The functions below return false if a script failed, and otherwise may set `*objection`. */

static bool ask_gate(struct due_row *due, struct engine *engine, const char **objection, struct error *err)
{
    const char *sender = due->outgoing.row->sender;
    struct activity *subject = due->outgoing.subject;

    if (sender != NULL && gate_blocks_user(&due->gate, sender))
        *objection = BLOCKED_DETAIL;
    else if (sender != NULL && gate_mutes_user(&due->gate, sender))
        *objection = MUTED_DETAIL;
    if (*objection != NULL || subject == NULL)
        return true;
    activity_render(engine, subject);
    enum passage passage = gate_check(&due->gate, &subject->record, err);
    if (passage == GATE_HIDES)
        *objection = "its activity is hidden from the user";
    return passage != GATE_FAILS;
}

static bool ask_bell(const struct due_row *due, struct engine *engine, enum unless unless,
                     const char **objection, struct error *err)
{
    const struct group *group = config_group(engine->config, BELL_GROUP);
    enum mark_kind kind = unless == UNLESS_SEEN ? MARK_SEEN : MARK_READ;

    if (unless == UNLESS_NOTHING || due->marks == NULL || due->bell_entry == NULL || group == NULL ||
        group->kind != GROUP_NOTIFICATION)
        return true;
    g_autofree char *feed = g_strconcat(BELL_GROUP ":", due->outgoing.row->user, NULL);
    g_autoptr(GString) key = g_string_new(NULL);
    if (!group_key(engine, group, due->bell_entry, feed, key, err))
        return false;
    if (marks_reach(due->marks, group_id(engine, key).tag, kind, due->bell_arrived))
        *objection =
            unless == UNLESS_SEEN ? "the user has seen it in the app" : "the user has read it in the app";
    return true;
}

static bool ask_checks(const struct due_row *due, struct engine *engine, const struct reason_method *channel,
                       struct arena *arena, const char **objection, struct error *err)
{
    if (channel->checks[0] == NULL && channel->checks[1] == NULL)
        return true;
    json_auto_t *row = notification_describe(due->outgoing.row);
    g_autofree char *why = NULL;
    bool ok = policy_check_notification(engine->policy, channel, row, &why, err);
    *objection = arena_text(arena, why);
    return ok;
}

static const char *plain_objection(const struct due_row *due)
{
    const struct notification *row = due->outgoing.row;

    if (row->revoked != NULL)
        return row->revoked;
    if (due->subject_is_gone)
        return DELETED_DETAIL;
    return row->critical || preferences_allow(due->preferences, row->reason, row->method)
               ? NULL
               : REFUSED_BY_PREFERENCE;
}

static const char *cause_of_failure(const struct engine *engine, const struct notification *row)
{
    g_autofree char *bell =
        strcmp(row->method, IN_APP) == 0 ? g_strconcat(BELL_GROUP ":", row->user, NULL) : NULL;

    if (bell != NULL && config_group(engine->config, bell) == NULL)
        return "there is no feed group called " BELL_GROUP;
    if (bell != NULL && !feed_name_valid(bell))
        return "the user's id cannot name a feed";
    return row->status == STATUS_SENDING && row->attempts >= row->attempts_max
               ? "its last claim expired without a report"
               : NULL;
}

static const struct reason_method *decide(struct row_move *move, enum notification_status status, int64_t due,
                                          const char *detail)
{
    move->status = status;
    move->due = due;
    move->detail = detail;
    return NULL;
}

const struct reason_method *due_row_judge(struct due_row *due, struct engine *engine, struct row_move *move,
                                          struct arena *arena)
{
    const struct notification *row = due->outgoing.row;
    const struct reason_method *channel =
        reason_find_method(policy_reason(engine->policy, row->reason), row->method);
    const char *objection = plain_objection(due);
    const char *failure = cause_of_failure(engine, row);
    int64_t now = clock_now(&engine->clock);
    struct error err;

    if (objection == NULL && channel == NULL)
        return decide(move, STATUS_SCHEDULED, DUE_HELD,
                      "held, because no script declares its reason with this method");
    int64_t quiet_until = row->critical || strcmp(row->method, IN_APP) == 0
                              ? 0
                              : preferences_quiet_until(due->preferences, now);
    if (objection == NULL && quiet_until != 0)
        return decide(move, STATUS_SCHEDULED, quiet_until, QUIET_DETAIL);
    if ((objection == NULL && !ask_gate(due, engine, &objection, &err)) ||
        (objection == NULL && !ask_bell(due, engine, channel->unless, &objection, &err)) ||
        (objection == NULL && !ask_checks(due, engine, channel, arena, &objection, &err)))
        return decide(move, STATUS_SCHEDULED, now + TRY_AGAIN_AFTER, arena_text(arena, err.detail));
    if (objection != NULL)
        return decide(move, STATUS_CANCELLED, 0, objection);
    return failure != NULL ? decide(move, STATUS_FAILED, 0, failure) : channel;
}
