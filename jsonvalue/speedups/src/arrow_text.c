/* The rows of an Arrow array as JSON text. formats/arrow/text_plan.py makes the plan, and
 * decoder.py there gives the same values without this module. The array has been validated. */
#include "class_plan.h"
#include "arrow_abi.h"

#include <math.h>

typedef enum {
    TEXT_NULL,
    TEXT_BOOL,
    TEXT_SIGNED,
    TEXT_UNSIGNED,
    TEXT_FLOAT,
    TEXT_STRING,
    TEXT_JSON,
    TEXT_COPIED,
    TEXT_DATE,
    TEXT_TIMESTAMP,
    TEXT_LIST,
    TEXT_MAP,
    TEXT_STRUCT,
} TextKind;

static const struct {
    const char *name;
    int buffer_count;
} kinds[] = {
    [TEXT_NULL] = {"null", 0},     [TEXT_BOOL] = {"bool", 2},
    [TEXT_SIGNED] = {"signed", 2}, [TEXT_UNSIGNED] = {"unsigned", 2},
    [TEXT_FLOAT] = {"float", 2},   [TEXT_STRING] = {"string", 3},
    [TEXT_JSON] = {"json", 3},     [TEXT_COPIED] = {"copied", 3},
    [TEXT_DATE] = {"date", 2},     [TEXT_TIMESTAMP] = {"timestamp", 2},
    [TEXT_LIST] = {"list", 2},     [TEXT_MAP] = {"map", 2},
    [TEXT_STRUCT] = {"struct", 1},
};

/* Arrow's C interface allows no more. */
#define DEEPEST_COLUMN 64

typedef struct Column {
    int kind, width;
    /* What stands before each value in its object: a key and a colon. */
    const char *label;
    Py_ssize_t label_size;
    /* For a timestamp: the units in a second, and its spelling. */
    long long per_second;
    int separator, fraction_digits;
    const char *suffix;
    Py_ssize_t suffix_size;
    const ArrowArray *array;
    struct Column *children;
} Column;

typedef struct {
    Output out;
    /* It spells the floats that are not short. */
    PyObject *dumps;
    Index index;
    /* A copy of a JSON column's text, which the scanner needs a zero after. */
    Output scratch;
} Writer;

static void free_column(Column *column) {
    for (int64_t place = 0; column->children && place < column->array->n_children; place++) {
        free_column(column->children + place);
    }
    PyMem_Free(column->children);
}

static bool bind(Column *column, PyObject *plan, const ArrowArray *array, unsigned depth) {
    const char *kind;
    PyObject *children;
    if (!PyArg_Parse(plan, "(siy#O!LCiy#)", &kind, &column->width, &column->label,
                     &column->label_size, &PyTuple_Type, &children, &column->per_second,
                     &column->separator, &column->fraction_digits, &column->suffix,
                     &column->suffix_size)) {
        return false;
    }
    while (column->kind <= TEXT_STRUCT && strcmp(kind, kinds[column->kind].name)) {
        column->kind++;
    }
    if (column->kind > TEXT_STRUCT || depth > DEEPEST_COLUMN ||
        array->n_buffers < kinds[column->kind].buffer_count || column->per_second < 1 ||
        array->n_children != PyTuple_GET_SIZE(children)) {
        PyErr_SetString(PyExc_ValueError, "the plan does not describe the array");
        return false;
    }
    column->array = array;
    if (!(column->children = PyMem_Calloc((size_t)array->n_children, sizeof(Column)))) {
        return PyErr_NoMemory();
    }
    for (int64_t place = 0; place < array->n_children; place++) {
        if (!bind(column->children + place, PyTuple_GET_ITEM(children, place),
                  array->children[place], depth + 1)) {
            return false;
        }
    }
    return true;
}

static inline bool bit_at(const void *bits, int64_t place) {
    return ((const uint8_t *)bits)[place >> 3] >> (place & 7) & 1;
}

/* A memory-mapped or sliced buffer need not be aligned. */
#define READ(Type)                                                                                 \
    {                                                                                              \
        Type value;                                                                                \
        memcpy(&value, (const char *)column->array->buffers[1] + place * sizeof value,             \
               sizeof value);                                                                      \
        return value;                                                                              \
    }

static inline int64_t integer_at(const Column *column, int64_t place) {
    switch (column->width) {
    case 1:
        READ(int8_t)
    case 2:
        READ(int16_t)
    case 4:
        READ(int32_t)
    default:
        READ(int64_t)
    }
}

static inline double float_at(const Column *column, int64_t place) {
    READ(double)
}

/* From here on, false with no exception set declines the rows. */

static bool write_integer(Output *out, int64_t number) {
    return output_reserve(out, NUMBER_ROOM) && (out->at = spell_integer(number, out->at));
}

static bool write_float(Writer *writer, double number) {
    if (!isfinite(number) || !output_reserve(&writer->out, NUMBER_ROOM)) {
        return false;
    }
    uint8_t *end = spell_short_float(number, writer->out.at);
    if (end) {
        writer->out.at = end;
        return true;
    }
    PyObject *text = PyObject_CallFunction(writer->dumps, "d", number);
    char *bytes;
    Py_ssize_t size;
    bool ok = text && PyBytes_AsStringAndSize(text, &bytes, &size) == 0 &&
              output_add(&writer->out, bytes, (size_t)size);
    Py_XDECREF(text);
    return ok;
}

/* Only text that the writer itself would give is copied. */
static bool write_json(Writer *writer, const uint8_t *text, size_t size) {
    return is_written_form(&writer->index, &writer->scratch, text, size) &&
           output_add(&writer->out, text, size);
}

static uint8_t *spell_fixed(int64_t number, int digits, uint8_t *out) {
    for (int place = digits - 1; place >= 0; place--, number /= 10) {
        out[place] = (uint8_t)('0' + number % 10);
    }
    return out + digits;
}

static int64_t floor_divide(int64_t number, int64_t divisor, int64_t *rest) {
    *rest = number % divisor;
    bool is_below = *rest < 0;
    *rest += is_below ? divisor : 0;
    return number / divisor - is_below;
}

/* Years are counted from March, so that a leap day is the last of its year. */
static uint8_t *spell_date(int64_t days, uint8_t *out) {
    const int64_t first = -719162, last = 2932896, before_1970 = 719468;
    if (days < first || days > last) {
        return NULL;
    }
    days += before_1970;
    int64_t centuries = (4 * days + 3) / 146097, in_century = (4 * days + 3) % 146097 / 4;
    int64_t years = (4 * in_century + 3) / 1461, in_year = (4 * in_century + 3) % 1461 / 4;
    int64_t months = (5 * in_year + 2) / 153, day = (5 * in_year + 2) % 153 / 5 + 1;
    out = spell_fixed(100 * centuries + years + (months >= 10), 4, out);
    *out++ = '-';
    out = spell_fixed((months + 2) % 12 + 1, 2, out);
    *out++ = '-';
    return spell_fixed(day, 2, out);
}

/* As `_format_fraction` in temporal.py does. */
static uint8_t *spell_fraction(int64_t nanoseconds, int digits, uint8_t *out) {
    int needed = nanoseconds ? 9 : 0;
    for (int64_t rest = nanoseconds; rest && rest % 10 == 0; rest /= 10) {
        needed--;
    }
    digits = needed <= digits ? Py_MIN(digits, 9) : (needed + 2) / 3 * 3;
    *out = '.';
    spell_fixed(nanoseconds, 9, out + 1);
    return out + (digits ? digits + 1 : 0);
}

static bool write_time(Output *out, const Column *column, int64_t count) {
    if (!output_reserve(out, 40 + (size_t)column->suffix_size)) {
        return false;
    }
    int64_t fraction = 0, second = 0;
    if (column->kind == TEXT_TIMESTAMP) {
        count = floor_divide(floor_divide(count, column->per_second, &fraction), 86400, &second);
    }
    *out->at = '"';
    uint8_t *at = spell_date(count, out->at + 1);
    if (!at) {
        return false;
    }
    if (column->kind == TEXT_TIMESTAMP) {
        int64_t parts[] = {second / 3600, second / 60 % 60, second % 60};
        for (int part = 0; part < 3; part++) {
            *at++ = part ? ':' : (uint8_t)column->separator;
            at = spell_fixed(parts[part], 2, at);
        }
        fraction *= 1000000000 / column->per_second;
        at = spell_fraction(fraction, column->fraction_digits, at);
        memcpy(at, column->suffix, (size_t)column->suffix_size);
        at += column->suffix_size;
    }
    *at++ = '"';
    out->at = at;
    return true;
}

static bool write_value(Writer *writer, const Column *column, int64_t place);

/* Each member is followed by a comma, and the closing bracket takes the place of the last. */
static bool close_container(Output *out, const char *bracket, bool has_members) {
    out->at -= has_members;
    return output_add(out, bracket, 1);
}

static bool write_elements(Writer *writer, const Column *items, int64_t start, int64_t end) {
    bool ok = output_add(&writer->out, "[", 1);
    for (int64_t place = start; ok && place < end; place++) {
        ok = write_value(writer, items, place) && output_add(&writer->out, ",", 1);
    }
    return ok && close_container(&writer->out, "]", start < end);
}

/* A map that repeats a key is no object, so it is declined. */
static bool write_entries(Writer *writer, const Column *entries, int64_t start, int64_t end) {
    Output *out = &writer->out;
    size_t opener = output_size(out);
    bool ok = entries->array->n_children == 2 && output_add(out, "{", 1);
    for (int64_t place = start; ok && place < end; place++) {
        int64_t at = place + entries->array->offset;
        ok = write_value(writer, entries->children, at) && output_add(out, ":", 1) &&
             write_value(writer, entries->children + 1, at) && output_add(out, ",", 1);
    }
    return ok && close_container(out, "}", start < end) &&
           (end - start < 2 || has_unique_keys(&writer->index, &writer->scratch,
                                               out->start + opener, output_size(out) - opener));
}

static bool write_fields(Writer *writer, const Column *column, int64_t place) {
    Output *out = &writer->out;
    const Column *end = column->children + column->array->n_children;
    bool ok = output_add(out, "{", 1);
    for (const Column *field = column->children; ok && field < end; field++) {
        ok = output_add(out, field->label, (size_t)field->label_size) &&
             write_value(writer, field, place) && output_add(out, ",", 1);
    }
    return ok && close_container(out, "}", column->children < end);
}

static bool write_value(Writer *writer, const Column *column, int64_t place) {
    const ArrowArray *array = column->array;
    Output *out = &writer->out;
    place += array->offset;
    if (column->kind == TEXT_NULL || (array->buffers[0] && !bit_at(array->buffers[0], place))) {
        return output_add(out, "null", 4);
    }
    switch (column->kind) {
    case TEXT_BOOL:
        return bit_at(array->buffers[1], place) ? output_add(out, "true", 4)
                                                : output_add(out, "false", 5);
    case TEXT_SIGNED:
        return write_integer(out, integer_at(column, place));
    case TEXT_UNSIGNED: {
        uint64_t number = (uint64_t)integer_at(column, place);
        number &= UINT64_MAX >> (64 - 8 * column->width);
        return number <= INT64_MAX && write_integer(out, (int64_t)number);
    }
    case TEXT_FLOAT:
        return write_float(writer, float_at(column, place));
    case TEXT_DATE:
    case TEXT_TIMESTAMP:
        return write_time(out, column, integer_at(column, place));
    case TEXT_STRUCT:
        return write_fields(writer, column, place);
    }
    int64_t start = integer_at(column, place), end = integer_at(column, place + 1);
    if (column->kind == TEXT_LIST || column->kind == TEXT_MAP) {
        return array->n_children == 1 &&
               (column->kind == TEXT_LIST ? write_elements
                                          : write_entries)(writer, column->children, start, end);
    }
    const uint8_t *text = start < end ? (const uint8_t *)array->buffers[2] + start : out->start;
    size_t size = (size_t)(end - start);
    if (column->kind == TEXT_COPIED) {
        return output_add(out, text, size);
    }
    return column->kind == TEXT_JSON ? write_json(writer, text, size) : spell_utf8(out, text, size);
}

PyObject *arrow_as_json(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *plan, *capsule;
    Writer writer = {.index.reallocate = PyMem_Realloc};
    if (!PyArg_ParseTuple(args, "OOO", &plan, &capsule, &writer.dumps)) {
        return NULL;
    }
    const ArrowArray *array = PyCapsule_GetPointer(capsule, ARRAY_CAPSULE);
    if (array && !array->release) {
        return PyErr_Format(PyExc_ValueError, "the array has been released");
    }
    Column root = {0};
    bool ok =
        array && bind(&root, plan, array, 0) && write_elements(&writer, &root, 0, array->length);
    free_column(&root);
    PyMem_Free(writer.index.tokens);
    Py_XDECREF(writer.scratch.bytes);
    if (ok) {
        return output_finish(&writer.out);
    }
    Py_XDECREF(writer.out.bytes);
    return PyErr_Occurred() ? NULL : declined();
}
