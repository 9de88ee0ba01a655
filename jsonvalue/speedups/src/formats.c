/* The usual spellings of dates and UUIDs: a subset of those in value/scalars.py. */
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
    if (size != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-') {
        return declined();
    }
    uint8_t digits[33] = {0}, is_hex = 1;
    memcpy(digits, text, 8);
    for (size_t group = 0; group < 3; group++) {
        memcpy(digits + 8 + 4 * group, text + 9 + 5 * group, 4);
    }
    memcpy(digits + 20, text + 24, 12);
    /* No branch, since the processor cannot predict whether a letter or a digit comes next. */
    for (size_t place = 0; place < 32; place++) {
        is_hex &=
            ((uint8_t)(digits[place] - '0') < 10) | ((uint8_t)((digits[place] | 32) - 'a') < 6);
    }
    if (!is_hex) {
        return declined();
    }
    PyObject *number = PyLong_FromString((char *)digits, NULL, 16);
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
