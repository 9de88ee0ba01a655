/* A plan: a table's columns as a tree that Python compiled. See `PlanColumn` in formats/plans.py.
 *
 * The files that run a plan decline a record that they cannot convert exactly. */
#ifndef JSONVALUE_PLAN_H
#define JSONVALUE_PLAN_H

#include "native.h"

#define USUAL_OUTPUT_SIZE 65536

/* `PlanKind` in formats/plans.py explains them. */
typedef enum {
    COLUMN_NULL,
    COLUMN_BOOL,
    COLUMN_INT,
    COLUMN_FLOAT,
    COLUMN_DATE,
    COLUMN_NAIVE_TIMESTAMP,
    COLUMN_UTC_TIMESTAMP,
    COLUMN_OFFSET_TIMESTAMP,
    COLUMN_BYTES,
    COLUMN_TEXT,
    COLUMN_JSON,
    COLUMN_LIST,
    COLUMN_MAP,
    COLUMN_STRUCT,
    COLUMN_UNION,
} ColumnKind;

typedef struct Column {
    ColumnKind kind;
    bool is_required;
    /* Borrowed from the plan's description. `convert` may be NULL. */
    const char *name;
    size_t name_size;
    PyObject *convert;
    /* Its place in a row of cells, or -1. */
    Py_ssize_t place;
    /* The bytes in an Arrow scalar, or the length that a list must have. */
    Py_ssize_t width;
    /* It is below the plan's `column_count`, and indexes what a job keeps for each column. */
    size_t number;
    struct Column *children;
    size_t child_count, required_count;
    /* A dict from each child's name to its index. */
    PyObject *indexes;
    /* Records tend to repeat their order of keys: the child that came first last time, and the
     * sibling that came after this column. */
    struct Column *first, *follower;
} Column;

typedef struct {
    PyObject_HEAD
    State *state;
    PyObject *description;
    Column root;
    size_t column_count;
    /* One more than the highest `place`. */
    size_t width;
} Plan;

typedef enum { RECORD_OK, RECORD_DECLINED, RECORD_FAILED } RecordStatus;

static inline RecordStatus ok_or_failed(bool ok) {
    return ok ? RECORD_OK : RECORD_FAILED;
}

/* The status of a search or a call that gave nothing. */
static inline RecordStatus declined_or_failed(void) {
    return PyErr_Occurred() ? RECORD_FAILED : RECORD_DECLINED;
}

/* plan.c */

Column *look_up_child(Column *parent, const uint8_t *text, const Token *key);

/* Return the child that a key names, given the one that the key before it named, if any. It
 * returns NULL if there is none, and also if it has set an exception. */
static inline Column *find_child(Column *parent, Column *previous, const uint8_t *text,
                                 const Token *key) {
    Column **expected = previous ? &previous->follower : &parent->first, *child = *expected;
    if (child && child->name_size == size_of(key) - 2 && !has_escapes(key) &&
        !memcmp(child->name, text + key->start + 1, child->name_size)) {
        return child;
    }
    return *expected = look_up_child(parent, text, key);
}

/* Return the record of a run at `start`, or NULL with an exception set unless start < stop and
 * both are in range. */
const Token *first_record(Document *run, Py_ssize_t start, Py_ssize_t stop);

/* After the last record, it gives a pointer that must not be followed. */
static inline const Token *next_record(const Document *run, const Token *record) {
    return member_value(run->tokens, token_after(record));
}

/* Give a string's contents as UTF-8, which may lie in `scratch`. It declines a lone surrogate. */
RecordStatus read_contents(const Document *run, const Token *string, Output *scratch,
                           const uint8_t **contents, size_t *size);

/* timestamps.c. Each returns false for text that is not in the usual form for its column. */

bool read_date(const uint8_t *text, size_t size, int32_t *days);
bool read_timestamp(const uint8_t *text, size_t size, ColumnKind kind, int64_t *microseconds);

/* The methods of Plan, in array_builder.c and csv_rows.c. */

PyObject *build_arrays(Plan *plan, PyObject *args);
PyObject *csv_rows(Plan *self, PyObject *args);

#endif
