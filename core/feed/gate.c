#include "feed/gate.h"

#include "store/relations.h"

/* A GTree node and malloc's overhead on it and on the name. */
#define BYTES_PER_USER 72

static int compare_users(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(a, b);
}

/* The value is a tree from each user to a bit for each kind of relation. */
static void add_hidden_user(void *context, const char *user, enum relation_kind kind)
{
    struct object *object = context;

    if (object->value == NULL)
        object->value = g_tree_new_full(compare_users, NULL, g_free, NULL);
    unsigned kinds = GPOINTER_TO_UINT(g_tree_lookup(object->value, user)) | 1U << kind;
    g_tree_insert(object->value, g_strdup(user), GUINT_TO_POINTER(kinds));
    object->size += BYTES_PER_USER + strlen(user);
}

static void load_hidden_users(struct db *db, struct object **objects, size_t count)
{
    for (size_t i = 0; i < count; i++)
        relations_read_hidden(db, objects[i]->name, add_hidden_user, objects[i]);
}

static const struct object_type hidden_users = { OBJECT_HIDDEN_USERS, load_hidden_users,
                                                 (GDestroyNotify)g_tree_unref };

void gate_prepare(struct gate *gate, struct engine *engine, const char *reader)
{
    *gate =
        (struct gate){ engine, reader, reader != NULL ? object_get(engine, &hidden_users, reader) : NULL };
}

bool gate_open(struct gate *gate, struct engine *engine, const char *reader,
               void (*done)(void *context, const struct read_job *job), void *context)
{
    gate_prepare(gate, engine, reader);
    return objects_load(engine, &gate->hidden_users, reader != NULL, done, context);
}

void gate_close(struct gate *gate)
{
    object_unref(g_steal_pointer(&gate->hidden_users));
}

static bool hides_anyone(const struct gate *gate)
{
    return gate->hidden_users != NULL && gate->hidden_users->value != NULL;
}

static bool is_related(const struct gate *gate, const char *user, enum relation_kind kind)
{
    return hides_anyone(gate) &&
           (GPOINTER_TO_UINT(g_tree_lookup(gate->hidden_users->value, user)) & 1U << kind) != 0;
}

bool gate_is_idle(const struct gate *gate)
{
    return !hides_anyone(gate) && !policy_defines(gate->engine->policy, HOOK_VISIBLE) &&
           !policy_defines(gate->engine->policy, HOOK_INCLUDE);
}

bool gate_blocks_user(const struct gate *gate, const char *user)
{
    return is_related(gate, user, RELATION_BLOCK);
}

bool gate_mutes_user(const struct gate *gate, const char *user)
{
    return is_related(gate, user, RELATION_MUTE);
}

static enum passage passage_for(enum verdict verdict, const struct error *problem, struct error *err)
{
    if (verdict != VERDICT_OVER_BUDGET)
        return verdict == VERDICT_NO ? GATE_HIDES : GATE_SHOWS;
    *err = *problem;
    return GATE_FAILS;
}

enum passage gate_check(const struct gate *gate, const struct record *activity, struct error *err)
{
    struct policy *policy = gate->engine->policy;
    struct error problem;

    if (gate_blocks_user(gate, activity->author))
        return GATE_HIDES;
    if (!policy_defines(policy, HOOK_VISIBLE))
        return GATE_SHOWS;
    return passage_for(policy_visible(policy, activity, gate->reader, &problem), &problem, err);
}

enum passage gate_check_route(const struct gate *gate, const struct record *activity, const char *feed,
                              const struct group *group, const struct follow_facts *follow, struct error *err)
{
    struct policy *policy = gate->engine->policy;
    struct error problem;

    if ((follow != NULL || group->kind == GROUP_NOTIFICATION) &&
        is_related(gate, activity->author, RELATION_MUTE))
        return GATE_HIDES;
    if (!policy_defines(policy, HOOK_INCLUDE))
        return GATE_SHOWS;
    return passage_for(policy_include(policy, activity, feed, follow, &problem), &problem, err);
}
