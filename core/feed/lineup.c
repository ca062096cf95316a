#include "feed/lineup.h"

#include <sodium.h>

#define HEAD_WORDS 5
#define WORDS_MAX (HEAD_WORDS + BOOKMARK_GIVEN_MAX)
#define ENCODING sodium_base64_VARIANT_URLSAFE_NO_PADDING

struct lineup lineup_from(const struct tally *tally, const struct bookmark *bookmark, struct arena *arena)
{
    struct lineup lineup = { .places = arena_new(arena, struct place, tally->cluster_count) };
    bool *placed = arena_new(arena, bool, tally->cluster_count);

    for (size_t i = 0; i < bookmark->given_count; i++) {
        struct cluster *cluster = tally_find(tally, bookmark->given[i]);

        if (cluster != NULL && cluster->size > 0 && !placed[cluster - tally->clusters]) {
            placed[cluster - tally->clusters] = true;
            lineup.places[lineup.count++] = (struct place){ cluster, KEY_TOP };
        }
    }
    lineup.first = lineup.end = lineup.count;
    for (const struct member *member = tally->members; member < tally->members + tally->member_count;
         member++) {
        if (placed[member->cluster - tally->clusters] || member->arrived > bookmark->as_of)
            continue;
        struct key key = member->activity->record.key;
        placed[member->cluster - tally->clusters] = true;
        lineup.places[lineup.count++] = (struct place){ member->cluster, key };
        lineup.first += key_less(bookmark->from, key);
        lineup.end += !key_less(key, bookmark->to);
    }
    return lineup;
}

void bookmark_advance(struct bookmark *bookmark, const struct lineup *lineup, size_t next, int64_t began_at)
{
    bookmark->as_of = MIN(bookmark->as_of, began_at);
    bookmark->from = key_below(lineup->places[next - 1].key);
    bookmark->given_count = 0;
    for (size_t i = next; i-- > 0 && bookmark->given_count < BOOKMARK_GIVEN_MAX;) {
        const struct cluster *cluster = lineup->places[i].cluster;

        if (!key_less(bookmark->from, cluster->last->activity->record.key))
            bookmark->given[bookmark->given_count++] = cluster->id.tag;
    }
}

char *bookmark_encode(const struct bookmark *bookmark)
{
    int64_t words[WORDS_MAX] = { bookmark->as_of, bookmark->from.time, bookmark->from.tag, bookmark->to.time,
                                 bookmark->to.tag };
    size_t length = (HEAD_WORDS + bookmark->given_count) * sizeof *words;
    size_t room = sodium_base64_encoded_len(length, ENCODING);

    memcpy(words + HEAD_WORDS, bookmark->given, bookmark->given_count * sizeof *words);
    return sodium_bin2base64(g_malloc(room), room, (unsigned char *)words, length, ENCODING);
}

bool bookmark_decode(const char *text, struct bookmark *bookmark)
{
    int64_t words[WORDS_MAX];
    size_t length = 0;

    if (sodium_base642bin((unsigned char *)words, sizeof words, text, strlen(text), NULL, &length, NULL,
                          ENCODING) != 0 ||
        length % sizeof *words != 0 || length < HEAD_WORDS * sizeof *words)
        return false;
    bookmark->as_of = words[0];
    bookmark->from = (struct key){ words[1], words[2] };
    bookmark->to = (struct key){ words[3], words[4] };
    bookmark->given_count = length / sizeof *words - HEAD_WORDS;
    memcpy(bookmark->given, words + HEAD_WORDS, bookmark->given_count * sizeof *words);
    return true;
}
