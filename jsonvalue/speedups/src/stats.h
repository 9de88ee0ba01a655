/* Inference's statistics, gathered from an index. schema/infer/stats.py is the twin, and explains
 * them. collector.c walks the values, scalar_flags.c tests the scalars, and stats.c merges paths.
 *
 * A function that returns false or NULL has set an exception. The stats can then only be freed. */
#ifndef JSONVALUE_STATS_H
#define JSONVALUE_STATS_H

#include "native.h"

/* These match the constants in schema/infer/flags.py, which never change. */
enum {
    FLAG_NULL = 1 << 0,
    FLAG_BOOL = 1 << 1,
    FLAG_INT = 1 << 2,
    FLAG_FLOAT = 1 << 3,
    FLAG_STRING = 1 << 5,
    FLAG_ARRAY = 1 << 6,
    FLAG_OBJECT = 1 << 7,
    FLAG_PAST_2_53 = 1 << 8,
    FLAG_PAST_INT64 = 1 << 9,
    FLAG_NOT_DATE = 1 << 11,
    FLAG_NOT_DATETIME = 1 << 12,
    FLAG_NOT_TIME = 1 << 13,
    FLAG_NOT_UUID = 1 << 14,
    FLAG_NAIVE = 1 << 15,
    FLAG_UTC = 1 << 16,
    FLAG_OFFSET = 1 << 17,
    FLAG_ZULU = 1 << 18,
    FLAG_NO_FORMAT = FLAG_NOT_DATE | FLAG_NOT_DATETIME | FLAG_NOT_TIME | FLAG_NOT_UUID,
};

#define VARIABLE_LENGTH (-1)
#define MAX_LABEL_SIZE 3

/* name_table.c: items by name, in the order in which they were added. Start with all zero. */

typedef struct {
    uint8_t *name;
    size_t size;
    void *item;
} Entry;

typedef struct {
    Entry *entries;
    size_t count, capacity;
    /* Twice the capacity. Each holds one more than an entry's place, or zero. */
    uint32_t *slots;
} NameTable;

Entry *table_search(const NameTable *table, const uint8_t *name, size_t size);
/* Add a name that is not there, with a NULL item. It moves the other entries. */
Entry *table_add(NameTable *table, const uint8_t *name, size_t size);
/* Empty the table. The items are the caller's to free. */
void table_clear(NameTable *table);

/* Look first at the place `guess`. Return NULL, with no exception, if the name is not there. */
static inline Entry *table_find(const NameTable *table, const uint8_t *name, size_t size,
                                size_t guess) {
    if (guess < table->count && table->entries[guess].size == size &&
        !memcmp(table->entries[guess].name, name, size)) {
        return table->entries + guess;
    }
    return table_search(table, name, size);
}

/* stats.c */

typedef struct {
    size_t least, most;
} Range;

typedef struct PathStats {
    uint64_t count, flags;
    PyObject *example;
    /* Whether a scalar differs from the example, and until then the last one's text, if short. */
    bool varies;
    uint8_t text_size, text[62];
    /* A list of the scalars whose flags Python is still to find, or NULL. */
    PyObject *untested;
    uint64_t first_seen, example_at, arrays;
    /* One element if the length is variable, and otherwise `length` of them. */
    struct PathStats **elements;
    int length;
    /* Its items are ObjectStats. A name holds up to `label_size` keys and tags, each of them after
     * its size as a uint32_t. A tag is an integer's digits, or a quote and a string. */
    NameTable labels;
    size_t label_size;
    Range array_lengths, object_lengths;
} PathStats;

typedef struct {
    uint64_t count;
    /* Its items are PathStats. It is empty once the keys are pooled. */
    NameTable fields;
    PathStats *pooled;
    /* How many of the first `keys_tested` keys look like data. */
    size_t data_keys, keys_tested;
} ObjectStats;

typedef struct {
    const uint8_t *name;
    Py_ssize_t size, rank;
    int is_ending;
} TagKey;

typedef struct {
    PyObject_HEAD
    State *state;
    /* `_native.pyi` describes these. */
    PyObject *tag_table, *is_data_key, *flags_of;
    Py_ssize_t max_labels, max_keys, max_data_keys, max_tuple_length, max_tag_length,
        example_length;
    unsigned long long string_checks, number_checks;
    /* `tag_table` as an array, and whether any of its names has each hash of its last bytes. */
    TagKey *tag_keys;
    size_t tag_count;
    bool tag_endings[1024];
    PathStats *root;
    /* The run that is being added, the next member's number, and room to build a label in. */
    Document *run;
    uint64_t counter;
    Output label;
    /* Set during a call, and for good after a failure. */
    bool is_unusable;
} Collector;

static inline void widen(Range *range, Range other) {
    range->least = Py_MIN(range->least, other.least);
    range->most = Py_MAX(range->most, other.most);
}

static inline int element_count(const PathStats *stats) {
    return stats->length == VARIABLE_LENGTH ? 1 : stats->length;
}

PathStats *new_stats(uint64_t first_seen);
void free_stats(PathStats *stats);
/* Make `elements` suit arrays of this length too. The caller counts the arrays. */
bool note_length(Collector *self, PathStats *stats, int length);
ObjectStats *objects_for_label(PathStats *stats, const uint8_t *label, size_t size);
/* Each of these drops a detail if there is now too much of it. */
bool limit_labels(Collector *self, PathStats *stats);
bool limit_keys(Collector *self, ObjectStats *objects);
/* Return the stats as nested Python objects, made by the two functions. */
PyObject *export_stats(Collector *self, PathStats *stats, PyObject *make_stats,
                       PyObject *make_objects);

/* scalar_flags.c */

bool collect_scalar(Collector *self, PathStats *stats, const Token *token, uint64_t position);
bool note_variety(PathStats *stats, PyObject *example);
bool test_untested(Collector *self, PathStats *stats);

#endif
