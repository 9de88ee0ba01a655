/* The buffers of growing arrays, and handing them over to Arrow. */
#include "arrays.h"
#include "arrow_abi.h"

static size_t value_size(const Column *column) {
    return has_offsets(column) ? sizeof(int32_t) : (size_t)Py_MAX(column->width, 1);
}

static bool grow_rows(GrowingArray *array, const Column *column, size_t length) {
    size_t capacity = 2 * length + 64;
    uint8_t *validity =
        length < SIZE_MAX / 4 / value_size(column) - 64 ? realloc(array->validity, capacity) : NULL;
    void *values = validity ? realloc(array->values, (capacity + 1) * value_size(column)) : NULL;
    array->validity = validity ? validity : array->validity;
    if (!values) {
        return PyErr_NoMemory();
    }
    if (!array->values) {
        memset(values, 0, value_size(column));
    }
    array->values = values;
    array->capacity = capacity;
    return true;
}

bool pad_array(GrowingArray *array, const Column *column, size_t length) {
    if (length >= array->capacity && !grow_rows(array, column, length)) {
        return false;
    }
    size_t start = array->length, size = value_size(column);
    memset(array->validity + start, 0, length - start);
    if (has_offsets(column)) {
        int32_t *offsets = array->values, end = offsets[start];
        for (size_t row = start + 1; row <= length; row++) {
            offsets[row] = end;
        }
    } else {
        memset((uint8_t *)array->values + start * size, 0, (length - start) * size);
    }
    array->length = length;
    return true;
}

bool reserve_text(GrowingArray *array, size_t size) {
    if (size < array->text_capacity) {
        return true;
    }
    uint8_t *text = size < SIZE_MAX / 4 ? realloc(array->text, 2 * size + 64) : NULL;
    if (!text) {
        return PyErr_NoMemory();
    }
    array->text = text;
    array->text_capacity = 2 * size + 64;
    return true;
}

/* Return how many rows the children have under a column's first `length` rows. */
static size_t child_length(const GrowingArray *array, const Column *column, size_t length) {
    if (!has_offsets(column)) {
        return length;
    }
    return array->values ? (size_t)((int32_t *)array->values)[array->length] : 0;
}

void truncate_arrays(GrowingArray *arrays, const Column *column, size_t length) {
    GrowingArray *array = arrays + column->number;
    array->length = Py_MIN(array->length, length);
    for (size_t index = 0; index < column->child_count; index++) {
        truncate_arrays(arrays, column->children + index, child_length(array, column, length));
    }
}

void clear_array(GrowingArray *array) {
    free(array->validity);
    free(array->values);
    free(array->text);
    *array = (GrowingArray){0};
}

/* Turn bytes of 0 or 1 into bits, in place. Return how many are 0. */
static size_t pack_bits(uint8_t *bytes, size_t count) {
    size_t zeros = count;
    for (size_t start = 0; start < count; start += 8) {
        unsigned bits = 0;
        for (size_t bit = 0; bit < 8 && start + bit < count; bit++) {
            bits |= (unsigned)bytes[start + bit] << bit;
            zeros -= bytes[start + bit];
        }
        bytes[start / 8] = (uint8_t)bits;
    }
    return zeros;
}

/* What an exported array owns. */
typedef struct {
    GrowingArray array;
    const void *buffers[3];
    ArrowArray *children[];
} Exported;

static void free_exported(ArrowArray *exported) {
    if (exported && exported->release) {
        exported->release(exported);
    }
    free(exported);
}

static void release_array(ArrowArray *exported) {
    Exported *owned = exported->private_data;
    for (int64_t index = 0; index < exported->n_children; index++) {
        free_exported(owned->children[index]);
    }
    clear_array(&owned->array);
    free(owned);
    exported->release = NULL;
}

static ArrowArray *export_array(GrowingArray *arrays, const Column *column, size_t length) {
    GrowingArray *array = arrays + column->number;
    ArrowArray *exported = malloc(sizeof(ArrowArray));
    Exported *owned = calloc(1, sizeof(Exported) + column->child_count * sizeof(ArrowArray *));
    if (!exported || !owned || !pad_array(array, column, length) ||
        (has_text(column) && !reserve_text(array, 0))) {
        free(exported);
        free(owned);
        return NULL;
    }
    size_t nulls = pack_bits(array->validity, length);
    if (column->kind == COLUMN_BOOL) {
        pack_bits(array->values, length);
    }
    owned->array = *array;
    *array = (GrowingArray){0};
    array = &owned->array;
    owned->buffers[0] = nulls ? array->validity : NULL;
    owned->buffers[1] = array->values;
    owned->buffers[2] = array->text;
    *exported = (ArrowArray){
        .length = (int64_t)length,
        .null_count = (int64_t)nulls,
        .n_buffers = column->kind == COLUMN_NULL     ? 0
                     : column->kind >= COLUMN_STRUCT ? 1
                                                     : 2 + has_text(column),
        .n_children = (int64_t)column->child_count,
        .buffers = owned->buffers,
        .children = owned->children,
        .release = release_array,
        .private_data = owned,
    };
    for (size_t index = 0; index < column->child_count; index++) {
        owned->children[index] =
            export_array(arrays, column->children + index, child_length(array, column, length));
        if (!owned->children[index]) {
            free_exported(exported);
            return NULL;
        }
    }
    return exported;
}

static void destroy_capsule(PyObject *capsule) {
    free_exported(PyCapsule_GetPointer(capsule, ARRAY_CAPSULE));
}

PyObject *export_arrays(GrowingArray *arrays, const Column *column, size_t length) {
    ArrowArray *exported = export_array(arrays, column, length);
    if (!exported) {
        return PyErr_NoMemory();
    }
    PyObject *capsule = PyCapsule_New(exported, ARRAY_CAPSULE, destroy_capsule);
    if (!capsule) {
        free_exported(exported);
    }
    return capsule;
}
