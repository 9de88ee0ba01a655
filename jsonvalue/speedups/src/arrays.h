/* Arrow arrays while they grow. They use malloc, since Arrow may free them on any thread. */
#ifndef JSONVALUE_ARRAYS_H
#define JSONVALUE_ARRAYS_H

#include "plan.h"

/* The array of one column. A null is not written until a later value, or the end, needs it. */
typedef struct {
    size_t length, capacity;
    /* A byte for each row, which is 1 unless the row is null. */
    uint8_t *validity;
    /* A value for each row, with a byte for a boolean; or one more offset than there are rows. */
    void *values;
    /* The bytes that the offsets of strings point into. */
    uint8_t *text;
    size_t text_capacity;
} GrowingArray;

static inline bool has_text(const Column *column) {
    return column->kind >= COLUMN_BYTES && column->kind <= COLUMN_JSON && !column->width;
}

static inline bool has_offsets(const Column *column) {
    return has_text(column) || column->kind == COLUMN_LIST || column->kind == COLUMN_MAP;
}

/* `arrays` has an array for each column of a plan. */

/* Add nulls until the array has `length` rows, and make room for one more. */
bool pad_array(GrowingArray *array, const Column *column, size_t length);
bool reserve_text(GrowingArray *array, size_t size);
/* Drop the rows from `length` on, with all that is nested in them. */
void truncate_arrays(GrowingArray *arrays, const Column *column, size_t length);
/* Return a capsule of an ArrowArray, which takes over the buffers and leaves `arrays` empty. */
PyObject *export_arrays(GrowingArray *arrays, const Column *column, size_t length);
void clear_array(GrowingArray *array);

#endif
