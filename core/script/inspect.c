#include "script/inspect.h"

#include "script/script.h"

#define EXCHANGE(a, b)        \
    do {                      \
        typeof(a) kept = (a); \
        (a) = (b);            \
        (b) = kept;           \
    } while (0)

struct tally {
    GArray *callbacks; /* only their counters are used */
};

char *policy_endpoint_names(const struct policy *policy)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(policy->endpoints), (GCompareFunc)strcmp);
    GString *text = g_string_new(NULL);

    for (const GList *name = names; name != NULL; name = name->next)
        g_string_append_printf(text, "%s%s", name != names ? ", " : "", (char *)name->data);
    return g_string_free(text, FALSE);
}

uint64_t policy_failures(const struct policy *policy, const char **reason)
{
    uint64_t failures = 0;

    for (guint i = 0; i < policy->scripts->len; i++) {
        const GPtrArray *callbacks = ((struct script *)policy->scripts->pdata[i])->callbacks;

        for (guint j = 0; j < callbacks->len; j++) {
            const struct callback *callback = callbacks->pdata[j];

            failures += callback->failures;
            if (reason != NULL && callback->failures > 0)
                *reason = callback->last_error;
        }
    }
    return failures;
}

static void clear_counters(void *callback)
{
    g_free(((struct callback *)callback)->last_error);
}

struct tally *tally_new(void)
{
    struct tally *tally = g_new(struct tally, 1);

    tally->callbacks = g_array_new(FALSE, TRUE, sizeof(struct callback));
    g_array_set_clear_func(tally->callbacks, clear_counters);
    return tally;
}

void tally_free(struct tally *tally)
{
    g_array_unref(tally->callbacks);
    g_free(tally);
}

static void swap_counters(struct callback *a, struct callback *b)
{
    EXCHANGE(a->calls, b->calls);
    EXCHANGE(a->timed_calls, b->timed_calls);
    EXCHANGE(a->timed_nanoseconds, b->timed_nanoseconds);
    EXCHANGE(a->failures, b->failures);
    EXCHANGE(a->failures_logged, b->failures_logged);
    EXCHANGE(a->logged_at, b->logged_at);
    EXCHANGE(a->last_error, b->last_error);
}

void tally_swap(struct tally *tally, struct policy *policy)
{
    guint next = 0;

    for (guint i = 0; i < policy->scripts->len; i++) {
        const GPtrArray *callbacks = ((struct script *)policy->scripts->pdata[i])->callbacks;

        g_array_set_size(tally->callbacks, MAX(tally->callbacks->len, next + callbacks->len));
        for (guint j = 0; j < callbacks->len; j++)
            swap_counters(callbacks->pdata[j], &g_array_index(tally->callbacks, struct callback, next++));
    }
}
