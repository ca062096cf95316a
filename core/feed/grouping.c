#include "feed/grouping.h"

#include <sodium.h>

/* Microseconds from 1970 to 2005, so that the UUID's time is one that any library accepts. */
#define ID_TIME_MASK ((INT64_C(1) << 50) - 1)
#define HASH_SUFFIX_LENGTH (sizeof "~0123456789abcdef" - 1)

struct key group_id(const struct engine *engine, const GString *key)
{
    uint64_t hash[2];

    crypto_shorthash_siphashx24((unsigned char *)hash, (const unsigned char *)key->str, key->len,
                                store_facts(engine->store)->id_key);
    return (struct key){ (int64_t)(GUINT64_FROM_LE(hash[0]) & ID_TIME_MASK),
                         (int64_t)(GUINT64_FROM_LE(hash[1]) & KEY_TAG_MAX) };
}

static void shorten(const struct engine *engine, GString *key)
{
    int64_t hash = group_id(engine, key).tag;
    const char *end = g_utf8_find_prev_char(key->str, key->str + GROUP_KEY_MAX - HASH_SUFFIX_LENGTH + 1);

    g_string_truncate(key, end - key->str);
    g_string_append_printf(key, "~%016lx", hash);
}

bool group_key_in_run(struct engine *engine, const struct group *group, const struct record *record,
                      const char *feed, struct format_memo *memo, GString *key, struct error *err)
{
    struct error problem;
    char id[KEY_TEXT_SIZE];

    switch (policy_group(engine->policy, record, feed, key, &problem)) {
    case VERDICT_NONE:
        format_fill(group->format, record, feed, memo, key);
        break;
    case VERDICT_YES:
        break;
    case VERDICT_NO:
        key_format(record->key, id);
        g_string_assign(key, id);
        break;
    case VERDICT_OVER_BUDGET:
        *err = problem;
        return false;
    }
    if (key->len > GROUP_KEY_MAX)
        shorten(engine, key);
    return true;
}

bool group_key(struct engine *engine, const struct group *group, const struct record *record,
               const char *feed, GString *key, struct error *err)
{
    return group_key_in_run(engine, group, record, feed, &(struct format_memo){ 0 }, key, err);
}
