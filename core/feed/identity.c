#include "feed/identity.h"

#include <sodium.h>

/* The top tag stays free, to be a cursor above any. */
struct key key_derive(const struct engine *engine, const GString *identity, int64_t time)
{
    uint64_t hash = 0;

    crypto_shorthash((unsigned char *)&hash, (const unsigned char *)identity->str, identity->len,
                     store_facts(engine->store)->id_key);
    return (struct key){ time, (int64_t)(GUINT64_FROM_LE(hash) % KEY_TAG_MAX) };
}

struct key key_for_foreign_id(const struct engine *engine, const char *foreign_id, int64_t time)
{
    g_autoptr(GString) identity = g_string_new("f");

    append_text(identity, foreign_id);
    return key_derive(engine, identity, time);
}
