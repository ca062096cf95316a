#include "base/table.h"

#include <glib.h>
#include <sodium.h>
#include <string.h>

#define SMALLEST_CAPACITY 16

static unsigned char hash_key[crypto_shorthash_KEYBYTES];

__attribute__((constructor)) static void choose_hash_key(void)
{
    randombytes_buf(hash_key, sizeof hash_key);
}

uint64_t hash_text(const char *text)
{
    uint64_t hash = 0;

    crypto_shorthash((unsigned char *)&hash, (const unsigned char *)text, strlen(text), hash_key);
    return hash;
}

static void place(struct table *table, struct table_slot slot)
{
    size_t mask = table->capacity - 1;
    size_t i = slot.hash & mask;

    while (table->slots[i].item != NULL)
        i = (i + 1) & mask;
    table->slots[i] = slot;
}

static void resize(struct table *table, size_t capacity)
{
    struct table old = *table;

    table->slots = g_new0(struct table_slot, capacity);
    table->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].item != NULL)
            place(table, old.slots[i]);
    g_free(old.slots);
}

void table_add(struct table *table, uint64_t hash, void *item)
{
    if (++table->count > table->capacity / 8 * 5)
        resize(table, MAX(table->capacity * 2, SMALLEST_CAPACITY));
    place(table, (struct table_slot){ hash, item });
}

void table_remove(struct table *table, uint64_t hash, const void *item)
{
    size_t mask = table->capacity - 1;
    size_t hole = hash & mask;

    while (table->slots[hole].item != item || table->slots[hole].hash != hash)
        hole = (hole + 1) & mask;
    /* Pull back each later item whose probe would otherwise stop at the hole. */
    for (size_t i = (hole + 1) & mask; table->slots[i].item != NULL; i = (i + 1) & mask) {
        if (((i - table->slots[i].hash) & mask) >= ((i - hole) & mask)) {
            table->slots[hole] = table->slots[i];
            hole = i;
        }
    }
    table->slots[hole] = (struct table_slot){ 0 };
    if (--table->count < table->capacity / 8 && table->capacity > SMALLEST_CAPACITY)
        resize(table, table->capacity / 2);
}

void table_clear(struct table *table)
{
    g_free(table->slots);
    *table = (struct table){ 0 };
}
