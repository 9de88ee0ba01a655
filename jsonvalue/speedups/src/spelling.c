/* Integers, short floats and strings, spelled as orjson spells them. */
#include "class_plan.h"

#include <float.h>
#include <math.h>

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static inline size_t digit_count(uint64_t number) {
    size_t count = 1;
    for (; number >= 10000; number /= 10000) {
        count += 4;
    }
    return count + (number >= 10) + (number >= 100) + (number >= 1000);
}

/* Write the last `count` digits of the number, with zeros in front if it has fewer. */
static inline uint8_t *spell_digits(uint64_t number, size_t count, uint8_t *out) {
    static const char pairs[] = "0001020304050607080910111213141516171819202122232425262728293031"
                                "3233343536373839404142434445464748495051525354555657585960616263"
                                "6465666768697071727374757677787980818283848586878889909192939495"
                                "96979899";
    size_t left = count;
    for (; left >= 2; number /= 100) {
        memcpy(out + (left -= 2), pairs + number % 100 * 2, 2);
    }
    if (left) {
        *out = (uint8_t)('0' + number % 10);
    }
    return out + count;
}

uint8_t *spell_integer(long long number, uint8_t *out) {
    uint64_t magnitude = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
    *out = '-';
    return spell_digits(magnitude, digit_count(magnitude), out + (number < 0));
}

/* No two decimals of up to 15 digits are read as the same double. So if one of them is read as
 * this number, it is also the shortest spelling. Both operands of the division are exact, which
 * makes it round as reading does. */
static inline uint8_t *spell_with_decimals(double magnitude, size_t decimals, uint64_t scale,
                                           uint8_t *out) {
    int64_t digits = (int64_t)(magnitude * (double)scale + 0.5);
    if ((double)digits / (double)scale != magnitude) {
        return NULL;
    }
    uint64_t whole = (uint64_t)digits / scale;
    out = spell_digits(whole, digit_count(whole), out);
    *out = '.';
    out = spell_digits((uint64_t)digits % scale, decimals, out + 1);
    while (out[-1] == '0' && out[-2] != '.') {
        out--;
    }
    return out;
}

uint8_t *spell_short_float(double number, uint8_t *out) {
    double magnitude = fabs(number);
    if (FLT_EVAL_METHOD != 0 || !(magnitude < 1e11) || (magnitude < 1e-4 && magnitude != 0)) {
        return NULL;
    }
    *out = '-';
    out += signbit(number) != 0;
    uint8_t *end = spell_with_decimals(magnitude, 4, 10000, out);
    return end || magnitude >= 1e5 ? end : spell_with_decimals(magnitude, 10, 10000000000, out);
}

/* Say whether any of eight bytes is a control character, a quote or a backslash. */
static inline bool needs_escape(uint64_t bytes) {
    uint64_t quotes = bytes ^ EACH_BYTE('"'), backslashes = bytes ^ EACH_BYTE('\\');
    uint64_t below =
        (bytes - EACH_BYTE(' ')) | (quotes - EACH_BYTE(1)) | (backslashes - EACH_BYTE(1));
    return below & ~bytes & EACH_BYTE(0x80);
}

static uint8_t *spell_escape(uint8_t byte, uint8_t *out) {
    static const char letters[] = "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu", hex[] = "0123456789abcdef";
    *out++ = '\\';
    *out++ = byte < ' ' ? (uint8_t)letters[byte] : byte;
    if (out[-1] == 'u') {
        memcpy(out, (char[]){'0', '0', hex[byte >> 4], hex[byte & 15]}, 4);
        out += 4;
    }
    return out;
}

bool spell_utf8(Output *out, const uint8_t *text, size_t size) {
    if (!output_reserve(out, size + 2)) {
        return false;
    }
    uint8_t *at = out->at;
    *at++ = '"';
    for (const uint8_t *end = text + size; text < end;) {
        for (uint64_t bytes; end - text >= 8; text += 8, at += 8) {
            memcpy(&bytes, text, 8);
            if (needs_escape(bytes)) {
                break;
            }
            memcpy(at, &bytes, 8);
        }
        while (text < end && *text >= ' ' && *text != '"' && *text != '\\') {
            *at++ = *text++;
        }
        if (text < end) {
            out->at = at;
            if (!output_reserve(out, (size_t)(end - text) + 6)) {
                return false;
            }
            at = spell_escape(*text++, out->at);
        }
    }
    *at++ = '"';
    out->at = at;
    return true;
}
