#include "store/change.h"

struct change *change_new(int64_t time)
{
    struct change *change = g_new0(struct change, 1);

    change->time = time;
    change->ops_end = &change->ops;
    change->events_end = &change->events;
    return change;
}

void change_free(struct change *change)
{
    if (change == NULL)
        return;
    arena_clear(&change->arena);
    g_free(change);
}

void *change_add_op(struct change *change, size_t size,
                    bool (*apply)(struct txn *, struct op *, struct error *))
{
    struct op *op = arena_alloc(&change->arena, size);

    op->apply = apply;
    *change->ops_end = op;
    change->ops_end = &op->next;
    return op;
}

void *change_add_first_op(struct change *change, size_t size,
                          bool (*apply)(struct txn *, struct op *, struct error *))
{
    if (change->ops == NULL)
        return change_add_op(change, size, apply);
    struct op *op = arena_alloc(&change->arena, size);
    *op = (struct op){ .next = change->ops, .apply = apply };
    change->ops = op;
    return op;
}

struct change_event *change_add_event(struct change *change, enum event_kind kind, const char *name)
{
    struct change_event *event = arena_new(&change->arena, struct change_event, 1);

    event->kind = kind;
    event->name = name;
    *change->events_end = event;
    change->events_end = &event->next;
    return event;
}

void change_touch_object(struct change *change, enum object_kind kind, const char *name)
{
    change_add_event(change, EVENT_OBJECT, arena_text(&change->arena, name))->object = kind;
}
