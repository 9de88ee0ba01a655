/* A hash table of items by name, which keeps the order in which they were added. */
#include "stats.h"

#define FIRST_CAPACITY 2

/* Every byte counts, since keys such as URLs often differ only in the middle. */
static size_t first_slot(const NameTable *table, const uint8_t *name, size_t size) {
    uint64_t hash = 0;
    for (; size > 16; name += 16, size -= 16) {
        hash = (hash >> 7 | hash << 57) + hash_key(name, 16);
    }
    return (size_t)((hash + hash_key(name, size)) >> 40) & (2 * table->capacity - 1);
}

static size_t next_slot(const NameTable *table, size_t slot) {
    return (slot + 1) & (2 * table->capacity - 1);
}

Entry *table_search(const NameTable *table, const uint8_t *name, size_t size) {
    if (!table->count) {
        return NULL;
    }
    for (size_t slot = first_slot(table, name, size); table->slots[slot];
         slot = next_slot(table, slot)) {
        Entry *entry = table->entries + table->slots[slot] - 1;
        if (entry->size == size && !memcmp(entry->name, name, size)) {
            return entry;
        }
    }
    return NULL;
}

static void give_slot(NameTable *table, size_t place) {
    size_t slot = first_slot(table, table->entries[place].name, table->entries[place].size);
    while (table->slots[slot]) {
        slot = next_slot(table, slot);
    }
    table->slots[slot] = (uint32_t)place + 1;
}

static bool grow(NameTable *table) {
    size_t capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
    uint32_t *slots = PyMem_Calloc(2 * capacity, sizeof *slots);
    Entry *entries = slots ? PyMem_Realloc(table->entries, capacity * sizeof *entries) : NULL;
    if (!entries) {
        PyMem_Free(slots);
        return false;
    }
    PyMem_Free(table->slots);
    *table = (NameTable){entries, table->count, capacity, slots};
    for (size_t place = 0; place < table->count; place++) {
        give_slot(table, place);
    }
    return true;
}

Entry *table_add(NameTable *table, const uint8_t *name, size_t size) {
    uint8_t *copy = table->count < table->capacity || grow(table) ? PyMem_Malloc(size) : NULL;
    if (!copy) {
        PyErr_NoMemory();
        return NULL;
    }
    table->entries[table->count] = (Entry){memcpy(copy, name, size), size, NULL};
    give_slot(table, table->count);
    return table->entries + table->count++;
}

void table_clear(NameTable *table) {
    for (size_t place = 0; place < table->count; place++) {
        PyMem_Free(table->entries[place].name);
    }
    PyMem_Free(table->entries);
    PyMem_Free(table->slots);
    *table = (NameTable){0};
}
