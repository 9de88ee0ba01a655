/* The usual spellings of dates and UUIDs: a subset of those in value/formats.py. */
#include "native.h"

/* In a pattern, a digit stands for any digit up to itself. The text ends in a zero byte. */
static const uint8_t *skip_pattern(const uint8_t *text, const char *pattern) {
    for (; *pattern; pattern++, text++) {
        uint8_t wanted = (uint8_t)*pattern;
        if (is_digit(wanted) ? *text < '0' || *text > wanted : *text != wanted) {
            return NULL;
        }
    }
    return text;
}

bool is_usual_date(const uint8_t *text, size_t size) {
    return skip_pattern(text, "9999-19-39") == text + size;
}

bool is_usual_datetime(const uint8_t *text, size_t size) {
    const uint8_t *at = skip_pattern(text, "9999-19-39");
    if (!at || (*at != 'T' && *at != ' ') || (at[1] == '2' && at[2] > '3') ||
        !(at = skip_pattern(at + 1, "29:59:59"))) {
        return false;
    }
    if (*at == '.' && is_digit(at[1])) {
        const uint8_t *point = at++;
        while (is_digit(*at) && at - point <= 6) {
            at++;
        }
    }
    at = *at == '+' || *at == '-' ? skip_pattern(at + 1, "29:59") : at + (*at == 'Z');
    return at == text + size;
}

/* UUID's constructor is slow, so an instance is filled in as unpickling does it. `model` is any
 * UUID, whose class and `is_safe` are taken. */
PyObject *build_uuid(State *state, PyObject *model, const uint8_t *text, size_t size) {
    char digits[33] = {0};
    if (size != 36) {
        return declined();
    }
    for (size_t place = 0, count = 0; place < size; place++) {
        bool is_hyphen = place == 8 || place == 13 || place == 18 || place == 23;
        if (is_hyphen ? text[place] != '-' : hex_value(text[place]) > 15) {
            return declined();
        }
        if (!is_hyphen) {
            digits[count++] = (char)text[place];
        }
    }
    PyObject *number = PyLong_FromString(digits, NULL, 16);
    PyObject *is_safe = number ? PyObject_GetAttr(model, state->name_is_safe) : NULL;
    PyObject *uuid = is_safe ? Py_TYPE(model)->tp_alloc(Py_TYPE(model), 0) : NULL;
    if (uuid && (PyObject_GenericSetAttr(uuid, state->name_int, number) < 0 ||
                 PyObject_GenericSetAttr(uuid, state->name_is_safe, is_safe) < 0)) {
        Py_CLEAR(uuid);
    }
    Py_XDECREF(number);
    Py_XDECREF(is_safe);
    return uuid;
}
