/* The flags of a scalar. The usual ones are found here, and Python is asked about all others. */
#include "stats.h"

#define UUID_SIZE 36
#define LONGEST_COLUMN 256

static unsigned two_digits(const uint8_t *at) {
    return (at[0] - '0') * 10u + (at[1] - '0');
}

static bool is_in_calendar(const uint8_t *date) {
    static const uint8_t days[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    unsigned year = two_digits(date) * 100 + two_digits(date + 2);
    unsigned month = two_digits(date + 5), day = two_digits(date + 8);
    bool has_leap_day = month == 2 && year % 4 == 0 && (year % 100 || year % 400 == 0);
    return year && month <= 12 && day && day <= (unsigned)days[month] + has_leap_day;
}

static bool is_uuid(const uint8_t *text) {
    for (size_t place = 0; place < UUID_SIZE; place++) {
        bool is_hyphen = place == 8 || place == 13 || place == 18 || place == 23;
        if (is_hyphen ? text[place] != '-' : hex_value(text[place]) > 15) {
            return false;
        }
    }
    return true;
}

/* This and the next two return 0 to leave the value to Python. */
static unsigned datetime_flags(const uint8_t *end) {
    const unsigned flags = FLAG_STRING | (FLAG_NO_FORMAT & ~FLAG_NOT_DATETIME);
    if (end[-1] == 'Z') {
        return flags | FLAG_UTC | FLAG_ZULU;
    }
    if (end[-6] != '+' && end[-6] != '-') {
        return flags | FLAG_NAIVE;
    }
    unsigned hours = two_digits(end - 5);
    return hours > 23 ? 0 : flags | (hours || two_digits(end - 2) ? FLAG_OFFSET : FLAG_UTC);
}

static unsigned string_flags(const uint8_t *text, const Token *string) {
    size_t size = size_of(string) - 2;
    if (kind_of(string) == KIND_ODD_STRING) {
        return 0;
    }
    if (size == UUID_SIZE && is_uuid(text)) {
        return FLAG_STRING | (FLAG_NO_FORMAT & ~FLAG_NOT_UUID);
    }
    if (!is_digit(*text)) {
        return FLAG_STRING | FLAG_NO_FORMAT;
    }
    if (is_usual_datetime(text, size) && is_in_calendar(text)) {
        return datetime_flags(text + size);
    }
    bool is_date = is_usual_date(text, size) && is_in_calendar(text);
    return is_date ? FLAG_STRING | (FLAG_NO_FORMAT & ~FLAG_NOT_DATE) : 0;
}

static unsigned integer_flags(const uint8_t *text, size_t size) {
    bool is_negative = *text == '-';
    if (size <= 15) {
        return FLAG_INT;
    }
    if (size - is_negative > 19) {
        return 0;
    }
    uint64_t magnitude = 0;
    for (size_t place = is_negative; place < size; place++) {
        magnitude = magnitude * 10 + (uint64_t)(text[place] - '0');
    }
    return FLAG_INT | (magnitude > UINT64_C(1) << 53 ? FLAG_PAST_2_53 : 0) |
           (magnitude > (uint64_t)INT64_MAX + is_negative ? FLAG_PAST_INT64 : 0);
}

static unsigned flags_of(const Collector *self, const Token *token, uint64_t known) {
    const Document *run = self->run;
    if (is_string(token)) {
        return self->string_checks & ~known ? 0
               : (known & FLAG_NO_FORMAT) == FLAG_NO_FORMAT
                   ? FLAG_STRING
                   : string_flags(run->text + token->start + 1, token);
    }
    Kind kind = kind_of(token);
    if (kind <= KIND_TRUE) {
        return kind == KIND_NULL ? FLAG_NULL : FLAG_BOOL;
    }
    if (self->number_checks & ~known) {
        return 0;
    }
    if (kind <= KIND_ODD_INT) {
        return integer_flags(run->text + token->start, size_of(token));
    }
    bool may_overflow = kind != KIND_FLOAT && run->flags & HAS_WHAT_ORJSON_MISREADS;
    return may_overflow || run->scanner->exact_fractions ? 0 : FLAG_FLOAT;
}

bool test_untested(Collector *self, PathStats *stats) {
    if (!stats->untested) {
        return true;
    }
    PyObject *flags = PyObject_CallFunction(self->flags_of, "OK", stats->untested,
                                            (unsigned long long)stats->flags);
    Py_CLEAR(stats->untested);
    stats->flags |= flags ? PyLong_AsUnsignedLongLong(flags) : 0;
    Py_XDECREF(flags);
    return !PyErr_Occurred();
}

static bool test_later(Collector *self, PathStats *stats, const Token *token) {
    if (!stats->untested && !(stats->untested = PyList_New(0))) {
        return false;
    }
    PyObject *value = build_scalar(self->run, token);
    bool ok = value && PyList_Append(stats->untested, value) == 0;
    Py_XDECREF(value);
    /* Python is quicker on a column, but a path's first values often rule out all that is tested.
     */
    uint64_t waiting = (uint64_t)PyList_GET_SIZE(stats->untested);
    bool is_due = waiting >= LONGEST_COLUMN || 2 * waiting >= stats->count;
    return ok && (!is_due || test_untested(self, stats));
}

static bool is_nan(PyObject *value) {
    return PyFloat_Check(value) && isnan(PyFloat_AS_DOUBLE(value));
}

bool note_variety(PathStats *stats, PyObject *example) {
    if (!stats->example || !example || (is_nan(example) && is_nan(stats->example))) {
        return true;
    }
    int differs = PyObject_RichCompareBool(stats->example, example, Py_NE);
    stats->varies |= differs > 0;
    return differs >= 0;
}

static bool note_example(Collector *self, PathStats *stats, const Token *token, uint64_t position) {
    const uint8_t *text = self->run->text + token->start;
    size_t size = size_of(token);
    if (size == stats->text_size && !memcmp(text, stats->text, size)) {
        return true;
    }
    if (size <= sizeof stats->text) {
        memcpy(stats->text, text, stats->text_size = (uint8_t)size);
    }
    PyObject *example = build_scalar(self->run, token);
    if (example && is_string(token)) {
        Py_SETREF(example, PyUnicode_Substring(example, 0, self->example_length));
    }
    if (!stats->example) {
        stats->example_at = position;
        return (stats->example = example);
    }
    bool ok = example && note_variety(stats, example);
    Py_XDECREF(example);
    return ok;
}

bool collect_scalar(Collector *self, PathStats *stats, const Token *token, uint64_t position) {
    unsigned flags = flags_of(self, token, stats->flags);
    stats->flags |= flags;
    bool is_blank = flags == FLAG_NULL || (is_string(token) && size_of(token) == 2);
    return (stats->varies || is_blank || note_example(self, stats, token, position)) &&
           (flags || test_later(self, stats, token));
}
