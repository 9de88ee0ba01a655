/* Plan.build_arrays, which fills Arrow arrays from indexed records. The classes in
 * formats/arrow/converters.py do the same from trees, and convert any unusual scalar. */
#include "arrays.h"

#include <math.h>

/* A double holds every integer up to this one. */
#define MAX_EXACT_INTEGER (INT64_C(1) << 53)

typedef struct {
    Document *run;
    /* The style of the text in JSON columns. */
    Copier *copier;
    size_t max_depth;
    GrowingArray *arrays;
    Output scratch;
} ArrayBuilder;

static bool read_integer(const uint8_t *text, const Token *token, int64_t *number) {
    const uint8_t *at = text + token->start, *end = at + size_of(token);
    bool is_negative = *at == '-';
    if ((kind_of(token) != KIND_INT && kind_of(token) != KIND_ODD_INT) ||
        end - at - is_negative > 19) {
        return false;
    }
    uint64_t magnitude = 0;
    for (at += is_negative; at < end; at++) {
        magnitude = magnitude * 10 + (uint64_t)(*at - '0');
    }
    if (magnitude > INT64_MAX) {
        return false;
    }
    *number = is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

static RecordStatus read_double(const Document *run, const Token *token, double *number) {
    int64_t integer;
    if (read_integer(run->text, token, &integer)) {
        *number = (double)integer;
        return llabs(integer) <= MAX_EXACT_INTEGER ? RECORD_OK : RECORD_DECLINED;
    }
    if (kind_of(token) < KIND_FLOAT || kind_of(token) > KIND_NON_FINITE) {
        return RECORD_DECLINED;
    }
    PyObject *built = build_float(run->text, token);
    if (!built) {
        return RECORD_FAILED;
    }
    *number = PyFloat_AS_DOUBLE(built);
    Py_DECREF(built);
    bool may_be_out_of_range = isinf(*number) || (!*number && run->scanner->exact_fractions);
    return may_be_out_of_range && kind_of(token) == KIND_ODD_FLOAT ? RECORD_DECLINED : RECORD_OK;
}

static RecordStatus add_text(GrowingArray *array, size_t row, const uint8_t *text, size_t size) {
    int32_t *offsets = array->values;
    size_t start = (size_t)offsets[row];
    if (size > INT32_MAX - start) {
        return RECORD_DECLINED;
    }
    if (start + size >= array->text_capacity && !reserve_text(array, start + size)) {
        return RECORD_FAILED;
    }
    memcpy(array->text + start, text, size);
    offsets[row + 1] = (int32_t)(start + size);
    return RECORD_OK;
}

static RecordStatus add_json(ArrayBuilder *self, GrowingArray *array, size_t row,
                             const Token *value) {
    PyObject *json = copy_value(self->copier, self->run, value, 0, self->max_depth);
    if (!json) {
        return RECORD_FAILED;
    }
    /* The copier writes an escape that starts so only for a lone surrogate. */
    bool is_declined = !PyBytes_Check(json) || (self->run->flags & HAS_WHAT_ORJSON_MISREADS &&
                                                strstr(PyBytes_AS_STRING(json), "\\ud"));
    RecordStatus status = is_declined ? RECORD_DECLINED
                                      : add_text(array, row, (uint8_t *)PyBytes_AS_STRING(json),
                                                 (size_t)PyBytes_GET_SIZE(json));
    Py_DECREF(json);
    return status;
}

/* A ValueError from the column's `convert` says that the value does not fit. */
static RecordStatus add_converted(Document *run, GrowingArray *array, const Column *column,
                                  size_t row, const Token *value) {
    PyObject *tree = column->convert ? build_tree(run, value, false) : NULL;
    PyObject *result = tree ? PyObject_CallOneArg(column->convert, tree) : NULL;
    if (tree && !result && PyErr_ExceptionMatches(PyExc_ValueError)) {
        PyErr_Clear();
    }
    Py_XDECREF(tree);
    char *bytes;
    Py_ssize_t size;
    RecordStatus status = RECORD_DECLINED;
    if (!result || PyBytes_AsStringAndSize(result, &bytes, &size) < 0) {
        status = declined_or_failed();
    } else if (has_text(column)) {
        status = add_text(array, row, (uint8_t *)bytes, (size_t)size);
    } else if (size && size == column->width) {
        memcpy((char *)array->values + row * (size_t)size, bytes, (size_t)size);
        status = RECORD_OK;
    }
    Py_XDECREF(result);
    return status;
}

static RecordStatus add_value(ArrayBuilder *self, Column *column, size_t row, const Token *value);

static RecordStatus add_fields(ArrayBuilder *self, Column *column, size_t row,
                               const Token *object) {
    Column *child = NULL;
    size_t required = 0;
    for (const Token *key = object + 1; key < end_of(object); key = token_after(key + 1)) {
        child = find_child(column, child, self->run->text, key);
        /* A column that already has this row shows a repeated key. */
        if (!child || self->arrays[child->number].length > row) {
            return declined_or_failed();
        }
        RecordStatus status = add_value(self, child, row, key + 1);
        if (status != RECORD_OK) {
            return status;
        }
        required += child->is_required;
    }
    return required == column->required_count ? RECORD_OK : RECORD_DECLINED;
}

/* Start a row that is not null. */
static inline bool start_row(GrowingArray *array, const Column *column, size_t row) {
    if ((array->length < row || row >= array->capacity) && !pad_array(array, column, row)) {
        return false;
    }
    array->validity[row] = 1;
    array->length = row + 1;
    return true;
}

/* A map is a list of structs, each of a key and a value. */
static RecordStatus add_entry(ArrayBuilder *self, Column *entries, size_t row, const Token *key) {
    if (entries->kind != COLUMN_STRUCT || entries->child_count != 2) {
        return RECORD_DECLINED;
    }
    if (!start_row(self->arrays + entries->number, entries, row)) {
        return RECORD_FAILED;
    }
    RecordStatus status = add_value(self, entries->children, row, key);
    return status == RECORD_OK ? add_value(self, entries->children + 1, row, key + 1) : status;
}

static RecordStatus add_members(ArrayBuilder *self, Column *column, size_t row,
                                const Token *container) {
    int32_t *offsets = self->arrays[column->number].values;
    size_t end = (size_t)offsets[row];
    bool is_map = column->kind == COLUMN_MAP;
    if (kind_of(container) != (is_map ? KIND_OBJECT : KIND_ARRAY) ||
        member_count(container) > INT32_MAX - end ||
        (column->width >= 0 && member_count(container) != (size_t)column->width) ||
        (is_map && may_repeat_keys(self->run->text, container) &&
         repeats_keys(self->run->text, container))) {
        return RECORD_DECLINED;
    }
    RecordStatus status = RECORD_OK;
    for (const Token *member = container + 1; status == RECORD_OK && member < end_of(container);
         member = next_member(container, member)) {
        status = (is_map ? add_entry : add_value)(self, column->children, end++, member);
    }
    offsets[row + 1] = (int32_t)end;
    return status;
}

static RecordStatus add_string(ArrayBuilder *self, Column *column, size_t row,
                               const Token *string) {
    GrowingArray *array = self->arrays + column->number;
    const uint8_t *text;
    size_t size;
    RecordStatus status = read_contents(self->run, string, &self->scratch, &text, &size);
    if (status != RECORD_OK || column->kind == COLUMN_TEXT) {
        return status == RECORD_OK ? add_text(array, row, text, size) : status;
    }
    /* A pattern needs a byte after the text to stop at, which only the closing quote gives. */
    bool fits = !has_escapes(string) &&
                (column->kind == COLUMN_DATE
                     ? read_date(text, size, (int32_t *)array->values + row)
                     : read_timestamp(text, size, column->kind, (int64_t *)array->values + row));
    return fits ? RECORD_OK : RECORD_DECLINED;
}

/* It takes only the usual form of each kind. */
static RecordStatus add_scalar(ArrayBuilder *self, Column *column, size_t row, const Token *value) {
    GrowingArray *array = self->arrays + column->number;
    Kind kind = kind_of(value);
    switch (column->kind) {
    case COLUMN_NULL:
    case COLUMN_BYTES:
        return RECORD_DECLINED;
    case COLUMN_BOOL:
        ((uint8_t *)array->values)[row] = kind == KIND_TRUE;
        return kind == KIND_TRUE || kind == KIND_FALSE ? RECORD_OK : RECORD_DECLINED;
    case COLUMN_INT:
        return read_integer(self->run->text, value, (int64_t *)array->values + row)
                   ? RECORD_OK
                   : RECORD_DECLINED;
    case COLUMN_FLOAT:
        return read_double(self->run, value, (double *)array->values + row);
    case COLUMN_JSON:
        return add_json(self, array, row, value);
    default:
        return is_string(value) ? add_string(self, column, row, value) : RECORD_DECLINED;
    }
}

static RecordStatus add_value(ArrayBuilder *self, Column *column, size_t row, const Token *value) {
    GrowingArray *array = self->arrays + column->number;
    if (kind_of(value) == KIND_NULL) {
        return column->is_required ? RECORD_DECLINED
                                   : ok_or_failed(pad_array(array, column, row + 1));
    }
    if (!start_row(array, column, row)) {
        return RECORD_FAILED;
    }
    if (column->kind < COLUMN_LIST) {
        RecordStatus status = add_scalar(self, column, row, value);
        return status == RECORD_DECLINED ? add_converted(self->run, array, column, row, value)
                                         : status;
    }
    if (column->kind < COLUMN_STRUCT) {
        return add_members(self, column, row, value);
    }
    bool fits = column->kind == COLUMN_STRUCT && kind_of(value) == KIND_OBJECT;
    return fits ? add_fields(self, column, row, value) : RECORD_DECLINED;
}

/* Add each record that fits, and list the places of the others. */
static bool add_records(ArrayBuilder *self, Column *root, Py_ssize_t start, Py_ssize_t stop,
                        PyObject *declined) {
    const Token *record = first_record(self->run, start, stop);
    bool ok = record;
    for (size_t row = 0; ok && start < stop; start++, record = next_record(self->run, record)) {
        RecordStatus status = add_value(self, root, row, record);
        if (status == RECORD_OK) {
            row++;
            continue;
        }
        truncate_arrays(self->arrays, root, row);
        PyObject *place = status == RECORD_DECLINED ? PyLong_FromSsize_t(start) : NULL;
        ok = place && !PyList_Append(declined, place);
        Py_XDECREF(place);
    }
    return ok;
}

PyObject *build_arrays(Plan *plan, PyObject *args) {
    ArrayBuilder builder = {0};
    Py_ssize_t start, stop;
    PyObject *depth, *declined, *result = NULL;
    if (!PyArg_ParseTuple(args, "O!nnO!O", plan->state->document_type, &builder.run, &start, &stop,
                          plan->state->copier_type, &builder.copier, &depth) ||
        !read_count(depth, &builder.max_depth)) {
        return NULL;
    }
    if (!(builder.arrays = PyMem_Calloc(plan->column_count, sizeof(GrowingArray)))) {
        return PyErr_NoMemory();
    }
    if ((declined = PyList_New(0)) && add_records(&builder, &plan->root, start, stop, declined)) {
        size_t length = (size_t)(stop - start - PyList_GET_SIZE(declined));
        result = Py_BuildValue("NO", export_arrays(builder.arrays, &plan->root, length), declined);
    }
    for (size_t number = 0; number < plan->column_count; number++) {
        clear_array(builder.arrays + number);
    }
    PyMem_Free(builder.arrays);
    Py_XDECREF(builder.scratch.bytes);
    Py_XDECREF(declined);
    return result;
}
