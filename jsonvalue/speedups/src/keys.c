/* The keys of an indexed object: finding repeats, and putting the members in order. */
#include <stdlib.h>

#include "index.h"

#define FEW_MEMBERS 16
#define MAX_TABLE_BITS 10
/* Keys that are made to collide send the object to the sort, which no input can slow. */
#define MAX_PROBES 12

static inline bool same_spelling(const uint8_t *text, const Token *left, const Token *right) {
    return left->size_and_kind == right->size_and_kind &&
           !memcmp(text + left->start, text + right->start, size_of(left));
}

static bool few_may_repeat(const uint8_t *text, const Token *object) {
    const Token *keys[FEW_MEMBERS];
    size_t count = 0;
    /* One bit for each hash that has been seen. Keys are compared only if their bit is set. */
    uint64_t seen = 0;
    for (const Token *key = object + 1; key < end_of(object); key = token_after(key + 1)) {
        if (kind_of(key) == KIND_ODD_STRING) {
            return true;
        }
        uint64_t bit = UINT64_C(1) << (hash_key(text + key->start, size_of(key)) >> 58);
        for (size_t earlier = 0; (seen & bit) && earlier < count; earlier++) {
            if (same_spelling(text, keys[earlier], key)) {
                return true;
            }
        }
        seen |= bit;
        keys[count++] = key;
    }
    return false;
}

static bool table_finds_repeat(const uint8_t *text, const Token *object, uint32_t *table,
                               unsigned bits) {
    size_t mask = ((size_t)1 << bits) - 1, probes_left = member_count(object) * MAX_PROBES;
    for (const Token *key = object + 1; key < end_of(object); key = token_after(key + 1)) {
        if (kind_of(key) == KIND_ODD_STRING) {
            return true;
        }
        size_t slot = (size_t)(hash_key(text + key->start, size_of(key)) >> (64 - bits));
        for (; table[slot]; slot = (slot + 1) & mask) {
            if (!probes_left-- || same_spelling(text, object + table[slot], key)) {
                return true;
            }
        }
        table[slot] = (uint32_t)(key - object);
    }
    return false;
}

bool may_repeat_keys(const uint8_t *text, const Token *object) {
    size_t count = member_count(object);
    if (count <= FEW_MEMBERS) {
        return count > 1 && few_may_repeat(text, object);
    }
    unsigned bits = 6;
    while (((size_t)1 << bits) < 3 * count) {
        bits++;
    }
    if (bits <= MAX_TABLE_BITS) {
        uint32_t table[1 << MAX_TABLE_BITS];
        memset(table, 0, sizeof *table << bits);
        return table_finds_repeat(text, object, table, bits);
    }
    uint32_t *table = calloc((size_t)1 << bits, sizeof *table);
    bool may_repeat = !table || table_finds_repeat(text, object, table, bits);
    free(table);
    return may_repeat;
}

/* UTF-8 sorts as its code points do. */
static int compare_names(const Member *left, const Member *right) {
    size_t shared = left->name_size < right->name_size ? left->name_size : right->name_size;
    int order = memcmp(left->name, right->name, shared);
    return order ? order : (left->name_size > shared) - (right->name_size > shared);
}

static int by_place(const void *left, const void *right) {
    const Token *first = ((const Member *)left)->key, *second = ((const Member *)right)->key;
    return (first > second) - (first < second);
}

static int by_name(const void *left, const void *right) {
    int order = compare_names(left, right);
    return order ? order : by_place(left, right);
}

static size_t merge_repeats(Member *sorted, size_t count) {
    size_t kept = 0;
    for (size_t next = 0; next < count; next++) {
        if (kept && !compare_names(&sorted[kept - 1], &sorted[next])) {
            sorted[kept - 1].value = sorted[next].value;
        } else {
            sorted[kept++] = sorted[next];
        }
    }
    return kept;
}

Member *list_members(const uint8_t *text, const Token *object, bool sort, bool merge,
                     size_t *count) {
    size_t total = member_count(object), escaped_size = 0;
    for (const Token *key = object + 1; key < end_of(object); key = token_after(key + 1)) {
        escaped_size += has_escapes(key) ? size_of(key) : 0;
    }
    if (total > SIZE_MAX / 4 / sizeof(Member)) {
        return NULL;
    }
    /* The unescaped names follow the members in one block. */
    Member *members = malloc(total * sizeof(Member) + escaped_size + 1), *member = members;
    if (!members) {
        return NULL;
    }
    uint8_t *names = (uint8_t *)(members + total);
    for (const Token *key = object + 1; key < end_of(object); key = token_after(key + 1)) {
        *member = (Member){key, key + 1, text + key->start + 1, size_of(key) - 2};
        if (has_escapes(key)) {
            member->name = names;
            names = unescape_string(text, key, names);
            member->name_size = (size_t)(names - member->name);
        }
        member++;
    }
    qsort(members, total, sizeof(Member), by_name);
    *count = merge ? merge_repeats(members, total) : total;
    if (!sort) {
        qsort(members, *count, sizeof(Member), by_place);
    }
    return members;
}

int repeats_keys(const uint8_t *text, const Token *value) {
    for (const Token *token = value, *end = token_after(value); token < end; token++) {
        if (kind_of(token) == KIND_OBJECT && may_repeat_keys(text, token)) {
            size_t distinct;
            Member *members = list_members(text, token, true, true, &distinct);
            if (!members) {
                return -1;
            }
            free(members);
            if (distinct < member_count(token)) {
                return 1;
            }
        }
    }
    return 0;
}
