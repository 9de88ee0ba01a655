/* Quick tests of a cell's text. Each is true of all that formats/csv/conventions.py treats
 * specially, and of some more, which is then left to Python. The text is UTF-8, and not empty. */
#ifndef JSONVALUE_CSV_CELLS_H
#define JSONVALUE_CSV_CELLS_H

#include "native.h"

static inline bool may_be_space(const uint8_t *character) {
    unsigned lead = character[0];
    return lead <= ' ' || lead == 0xC2 || lead == 0xE1 || (lead == 0xE2 && character[1] <= 0x81) ||
           (lead == 0xE3 && character[1] == 0x80 && character[2] == 0x80);
}

static inline bool may_be_padded(const uint8_t *text, size_t size) {
    const uint8_t *last = text + size - 1;
    while ((*last & 0xC0) == 0x80) {
        last--;
    }
    return may_be_space(text) || may_be_space(last);
}

/* Say whether it may be read as a number or a boolean. */
static inline bool may_be_scalar(const uint8_t *text, size_t size) {
    static const char *const words[] = {"true", "false", "nan", "infinity"};
    /* U+2212 is a minus. */
    if (!is_digit(*text) && *text != '.' && *text != ',') {
        for (size_t word = 0; size <= 8 && word < Py_ARRAY_LENGTH(words); word++) {
            if ((*text | 32) == *words[word] && size == strlen(words[word])) {
                return !PyOS_strnicmp((const char *)text, words[word], (Py_ssize_t)size);
            }
        }
        return *text == '-' || (*text == 0xE2 && text[1] == 0x88);
    }
    if (*text == '0' && size > 1 && is_digit(text[1])) {
        return false;
    }
    for (size_t place = 1; place < size; place++) {
        uint8_t byte = text[place];
        bool is_exponent_sign = (byte == '+' || byte == '-') && (text[place - 1] | 32) == 'e';
        if (!is_digit(byte) && byte < 0x80 && !is_exponent_sign && !strchr(".,' eE", byte)) {
            return false;
        }
    }
    return true;
}

static inline size_t count_digits(const uint8_t *at, const uint8_t *end) {
    const uint8_t *start = at;
    while (at < end && is_digit(*at)) {
        at++;
    }
    return (size_t)(at - start);
}

/* Say whether a JSON number may be read as a part number. */
static inline bool may_be_code(const uint8_t *number, size_t size) {
    size_t digits = count_digits(number, number + size);
    const uint8_t *exponent = number + digits + 1;
    return digits < size && (number[digits] | 32) == 'e' && is_digit(*exponent) &&
           (digits > 1 || *number == '0' || *exponent == '0');
}

#endif
