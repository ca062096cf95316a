/* Planning and loading. enrichment_write.c has the rest. */
#include "api/enrichment.h"

#include "api/document.h"
#include "api/render.h"

#define PREFIX_LENGTH strlen("SU:")
#define new_nodes(enrichment, type, count) arena_new(&(enrichment)->rounds.request->arena, type, count)

struct enrichment *enrichment_new(struct request *request, const struct gate *gate,
                                  const struct enrichment_options *options)
{
    struct enrichment *enrichment = request_state(request, struct enrichment);

    rounds_init(&enrichment->rounds, request, gate);
    enrichment->options = *options;
    enrichment->embedded_bytes_max = options->bytes_each > 0 ? 0 : REPLY_EXPANSION_BYTES_MAX;
    return enrichment;
}

static bool spend(size_t *spent, size_t amount, size_t most)
{
    if (*spent + amount > most)
        return false;
    *spent += amount;
    return true;
}

/* ---- Reactions */

static void plan_reaction(struct enrichment *enrichment, struct reaction_node *node,
                          const struct shown_reaction *reaction);
static void fill_list(struct rounds *rounds, void *subject);

static const struct object_type *deeper(const struct object_type *type)
{
    return type == &latest_objects     ? &deep_latest_objects
           : type == &children_objects ? &deep_children_objects
                                       : NULL;
}

/* `cost` is the most reactions that it can hold. */
static bool load_list(struct enrichment *enrichment, struct list_node *list, const struct object_type *type,
                      const char *name, size_t cost)
{
    if (!spend(&enrichment->objects, cost, REPLY_OBJECTS_MAX))
        return false;
    list->object = rounds_object(&enrichment->rounds, type, name);
    rounds_then(&enrichment->rounds, fill_list, list);
    return true;
}

static void fill_list(struct rounds *rounds, void *subject)
{
    struct enrichment *enrichment = (struct enrichment *)rounds;
    struct list_node *list = subject;
    const struct object_type *type = list->object->type;
    const GPtrArray *all = list->object->value;
    const struct shown_reaction *visible[DEEP_DEPTH];
    size_t loaded = all != NULL ? all->len : 0;
    size_t count = 0;

    for (size_t i = 0; i < loaded; i++)
        if (!gate_blocks_user(rounds->gate, ((struct shown_reaction *)all->pdata[i])->user))
            visible[count++] = all->pdata[i];
    bool is_whole = loaded < (size_t)list_depth(type);
    if (count < loaded && count <= list->limit && !is_whole && deeper(type) != NULL &&
        load_list(enrichment, list, deeper(type), list->object->name, DEEP_DEPTH))
        return;
    list->more = count > list->limit || !is_whole;
    list->count = MIN(count, list->limit);
    list->items = new_nodes(enrichment, struct reaction_node, list->count);
    for (size_t i = 0; i < list->count; i++)
        plan_reaction(enrichment, &list->items[i], visible[i]);
}

/* `total` is how many the subject has, of all users. */
static struct list_node *plan_list(struct enrichment *enrichment, const char *subject, struct slice kind,
                                   const char *user, size_t limit, size_t total)
{
    struct list_node *list = new_nodes(enrichment, struct list_node, 1);
    const struct object_type *type = user != NULL           ? &own_objects
                                     : kind.length == 0     ? &children_objects
                                     : limit < LATEST_DEPTH ? &latest_objects
                                                            : &deep_latest_objects;
    char name[LIST_NAME_SIZE];

    *list = (struct list_node){ .kind = kind, .limit = limit, .more = true };
    reaction_list_name(name, subject, kind, user);
    load_list(enrichment, list, type, name, MIN(total, (size_t)list_depth(type)));
    return list;
}

static size_t count_of(const struct json_member *kind)
{
    return strtoul(kind->value.bytes, NULL, 10);
}

/* The counts say which lists there are, so nothing is looked up for what nobody has reacted to. With no
 * `user` they are everyone's, which is also what Stream gives as "own" when there is no reader. */
static struct list_node *plan_by_kind(struct enrichment *enrichment, const char *subject, struct slice counts,
                                      const char *const *kinds, const char *user, size_t limit)
{
    struct list_node *first = NULL;
    struct list_node **end = &first;

    for (struct json_member kind = { 0 }; json_next_member(counts, &kind);) {
        if (count_of(&kind) > 0 && render_keeps(kinds, kind.name)) {
            *end = plan_list(enrichment, subject, kind.name, user, limit, count_of(&kind));
            end = &(*end)->next;
        }
    }
    return first;
}

static void plan_reaction(struct enrichment *enrichment, struct reaction_node *node,
                          const struct shown_reaction *reaction)
{
    size_t children = 0;

    node->reaction = reaction;
    node->user = rounds_object(&enrichment->rounds, &document_objects, reaction->user_reference);
    for (struct json_member kind = { 0 }; json_next_member(reaction->children_counts, &kind);)
        children += count_of(&kind);
    if (children > 0)
        node->children =
            plan_list(enrichment, reaction->reference, (struct slice){ 0 }, NULL, CHILDREN_DEPTH, children);
    if (enrichment->options.own_children)
        node->own_children = plan_by_kind(
            enrichment, reaction->reference, reaction->children_counts,
            enrichment->options.own_children_kinds,
            enrichment->options.own_children_user ?: enrichment->rounds.gate->reader, REACTIONS_SHOWN);
}

struct reaction_node *enrichment_add_reaction(struct enrichment *enrichment,
                                              const struct shown_reaction *reaction)
{
    struct reaction_node *node = new_nodes(enrichment, struct reaction_node, 1);

    plan_reaction(enrichment, node, reaction);
    return node;
}

/* ---- References */

static struct activity_node *plan_activity(struct enrichment *enrichment, struct activity *activity,
                                           int depth);

static void embed_activity(struct rounds *rounds, void *subject)
{
    struct enrichment *enrichment = (struct enrichment *)rounds;
    struct link_node *link = subject;
    struct activity *activity = rounds->found->fetch.slots[link->slot].activity;

    if (activity == NULL)
        return;
    /* Planning reads the text, and may copy it. */
    link->too_large =
        !spend(&enrichment->embedded_bytes, activity->shown.length, enrichment->embedded_bytes_max);
    if (!link->too_large)
        link->activity = plan_activity(enrichment, activity, link->depth + 1);
}

static void embed_reaction(struct rounds *rounds, void *subject)
{
    struct link_node *link = subject;

    if (!rounds->found->hidden[link->slot])
        link->reaction = enrichment_add_reaction((struct enrichment *)rounds, link->object->value);
}

static void screen_reaction(struct rounds *rounds, void *subject)
{
    struct link_node *link = subject;
    const struct shown_reaction *reaction = link->object->value;

    if (reaction == NULL || (reaction->deleted && !link->with_deleted) ||
        gate_blocks_user(rounds->gate, reaction->user))
        return;
    link->slot = rounds_activity(rounds, reaction->activity_id);
    rounds_then(rounds, embed_reaction, link);
}

static void follow_link(struct enrichment *enrichment, struct link_node *link)
{
    struct rounds *rounds = &enrichment->rounds;
    char reference[REFERENCE_SIZE];

    if (link->reference.length >= sizeof reference)
        return;
    *(char *)mempcpy(reference, link->reference.bytes, link->reference.length) = '\0';
    if (link->type == REFERENCE_ACTIVITY) {
        link->slot = rounds_activity(rounds, reference + PREFIX_LENGTH);
        rounds_then(rounds, embed_activity, link);
    } else if (link->type == REFERENCE_REACTION) {
        link->object = rounds_object(rounds, &reaction_objects, reference + PREFIX_LENGTH);
        rounds_then(rounds, screen_reaction, link);
    } else {
        link->object = rounds_object(rounds, &document_objects, reference);
    }
}

static enum reference_type type_of(struct slice text)
{
    if (text.length <= PREFIX_LENGTH || text.bytes[0] != 'S' || text.bytes[2] != ':')
        return REFERENCE_NONE;
    switch (text.bytes[1]) {
    case 'U':
        return REFERENCE_USER;
    case 'O':
        return memchr(text.bytes + PREFIX_LENGTH, ':', text.length - PREFIX_LENGTH) != NULL ? REFERENCE_ENTRY
                                                                                            : REFERENCE_NONE;
    case 'A':
        return REFERENCE_ACTIVITY;
    case 'R':
        return REFERENCE_REACTION;
    default:
        return REFERENCE_NONE;
    }
}

struct link_node *enrichment_add_reference(struct enrichment *enrichment, const char *prefix, const char *id)
{
    struct link_node *link = new_nodes(enrichment, struct link_node, 1);
    g_autofree char *reference = g_strconcat(prefix, id, NULL);

    link->reference =
        (struct slice){ arena_text(&enrichment->rounds.request->arena, reference), strlen(reference) };
    link->type = type_of(link->reference);
    link->depth = -1;
    follow_link(enrichment, link);
    return link;
}

/* ---- Activities */

static void plan_reactions(struct rounds *rounds, void *subject)
{
    struct enrichment *enrichment = (struct enrichment *)rounds;
    const struct enrichment_options *options = &enrichment->options;
    struct activity_node *node = subject;
    struct slice counts = { node->counts->value, node->counts->size };

    if (options->recent)
        node->latest =
            plan_by_kind(enrichment, node->counts->name, counts, options->kinds, NULL, options->recent_limit);
    if (options->own)
        node->own = plan_by_kind(enrichment, node->counts->name, counts, options->kinds,
                                 options->own_user ?: rounds->gate->reader, REACTIONS_SHOWN);
}

/* A name may come only once, so a custom field makes way for a key that was asked for. */
static bool is_asked_for(const struct enrichment_options *options, struct slice name)
{
    return (options->counts && slice_is(name, "reaction_counts")) ||
           (options->own && slice_is(name, "own_reactions")) ||
           (options->recent &&
            (slice_is(name, "latest_reactions") || slice_is(name, "latest_reactions_extra")));
}

static bool is_left_out(const struct enrichment_options *options, struct slice name)
{
    return is_asked_for(options, name) || (options->fields != NULL && !record_field_is_builtin(name) &&
                                           !render_keeps(options->fields, name));
}

/* Empty unless the value is a string. */
static struct slice text_of(const struct json_member *member)
{
    return member->value.bytes[0] == '"' ? (struct slice){ member->value.bytes + 1, member->value.length - 2 }
                                         : slice_of("");
}

/* References mostly come first, so remembering where they end spares later pages the rest of the text. */
static size_t plain_from(struct activity *activity)
{
    static const struct enrichment_options everything = { .counts = true, .recent = true, .own = true };

    if (activity->plain_from == 0) {
        activity->plain_from = 1;
        for (struct json_member member = { 0 }; json_next_member(activity->shown, &member);)
            if (type_of(text_of(&member)) != REFERENCE_NONE || is_asked_for(&everything, member.name))
                activity->plain_from = member.value.bytes + member.value.length - activity->shown.bytes;
    }
    return activity->plain_from;
}

static bool can_afford(struct enrichment *enrichment, const struct link_node *link)
{
    if (link->type == REFERENCE_USER || link->type == REFERENCE_ENTRY)
        return spend(&enrichment->objects, 1, REPLY_OBJECTS_MAX);
    return (link->type == REFERENCE_REACTION || link->depth < EMBEDDING_DEPTH_MAX) &&
           spend(&enrichment->embedded, 1, REPLY_EMBEDDED_MAX);
}

/* The first member is a built-in one, so each that is left out has a comma before it. */
static void plan_cuts(struct enrichment *enrichment, struct activity_node *node, int depth)
{
    struct cut **end = &node->cuts;
    size_t references = 0;
    const char *stop = node->text.bytes +
                       (enrichment->options.fields != NULL ? node->text.length : plain_from(node->activity));
    const char *at = node->text.bytes + 1;

    for (struct json_member member = { 0 }; at < stop && json_next_member(node->text, &member);
         at = member.value.bytes + member.value.length) {
        struct slice text = member.value;
        struct link_node link = { .depth = depth };

        if (is_left_out(&enrichment->options, member.name)) {
            text.bytes = member.name.bytes - strlen(",\"");
            text.length += member.value.bytes - text.bytes;
        } else {
            link.reference = text_of(&member);
            link.type = enrichment->options.references ? type_of(link.reference) : REFERENCE_NONE;
            if (link.type == REFERENCE_NONE || references++ >= ACTIVITY_REFERENCES_MAX ||
                !can_afford(enrichment, &link))
                continue;
        }
        struct cut *cut = *end = new_nodes(enrichment, struct cut, 1);
        *cut = (struct cut){ NULL, text, link };
        end = &cut->next;
        if (link.type != REFERENCE_NONE)
            follow_link(enrichment, &cut->link);
    }
}

static struct activity_node *plan_activity(struct enrichment *enrichment, struct activity *activity,
                                           int depth)
{
    const struct enrichment_options *options = &enrichment->options;
    struct activity_node *node = new_nodes(enrichment, struct activity_node, 1);
    char subject[sizeof "SA:" + KEY_TEXT_SIZE];

    node->activity = activity;
    /* A reload while the rounds wait would free a rendering. */
    node->text = activity->rendering != NULL
                     ? arena_slice(&enrichment->rounds.request->arena, activity->shown)
                     : activity->shown;
    plan_cuts(enrichment, node, depth);
    if (!options->counts && !options->recent && !options->own)
        return node;
    key_format(activity->record.key, stpcpy(subject, "SA:"));
    node->counts = rounds_object(&enrichment->rounds, &count_objects, subject);
    if (options->recent || options->own)
        rounds_then(&enrichment->rounds, plan_reactions, node);
    return node;
}

void enrichment_expect_activity(struct enrichment *enrichment, const struct activity *activity)
{
    const struct table *objects = &enrichment->rounds.request->engine->objects;
    char name[REFERENCE_SIZE];

    for (size_t i = 0; i < G_N_ELEMENTS(enrichment->expected); i++)
        object_prefetch(table_find(objects, enrichment->expected[i], NULL, NULL));
    g_strlcpy(stpcpy(name, "SU:"), activity->record.author, sizeof name - PREFIX_LENGTH);
    table_prefetch(objects, enrichment->expected[0] = object_hash(OBJECT_DOCUMENT, name));
    if (!enrichment->options.counts)
        return;
    key_format(activity->record.key, stpcpy(name, "SA:"));
    table_prefetch(objects, enrichment->expected[1] = object_hash(OBJECT_REACTION_COUNTS, name));
}

struct activity_node *enrichment_add_activity(struct enrichment *enrichment, struct activity *activity)
{
    enrichment->embedded_bytes_max += enrichment->options.bytes_each;
    return plan_activity(enrichment, activity, 0);
}
