/* Escapes in JSON strings: taking them out, and putting them in. */
#include "index.h"

static unsigned read_code_unit(const uint8_t *digits) {
    return hex_value(digits[0]) << 12 | hex_value(digits[1]) << 8 | hex_value(digits[2]) << 4 |
           hex_value(digits[3]);
}

/* Read the escape at `*cursor` in a string that the scanner has passed. */
static unsigned read_escape(const uint8_t **cursor) {
    const uint8_t *at = *cursor;
    if (at[1] != 'u') {
        *cursor = at + 2;
        switch (at[1]) {
        case 'b':
            return '\b';
        case 'f':
            return '\f';
        case 'n':
            return '\n';
        case 'r':
            return '\r';
        case 't':
            return '\t';
        default:
            return at[1];
        }
    }
    unsigned code = read_code_unit(at + 2);
    at += 6;
    if ((code & 0xFC00) == 0xD800 && at[0] == '\\' && at[1] == 'u') {
        unsigned low = read_code_unit(at + 2);
        if ((low & 0xFC00) == 0xDC00) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
            at += 6;
        }
    }
    *cursor = at;
    return code;
}

static uint8_t *write_utf8(unsigned code, uint8_t *out) {
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    int followers = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (uint8_t)(leads[followers] | code >> 6 * followers);
    while (followers--) {
        *out++ = (uint8_t)(0x80 | (code >> 6 * followers & 0x3F));
    }
    return out;
}

#define HEX_ROW(h)                                                                                 \
    h "0" h "1" h "2" h "3" h "4" h "5" h "6" h "7" h "8" h "9" h "a" h "b" h "c" h "d" h "e" h "f"

static inline uint8_t *write_code_unit(unsigned unit, uint8_t *out) {
    /* The two digits of each byte. */
    static const char pairs[] = HEX_ROW("0") HEX_ROW("1") HEX_ROW("2") HEX_ROW("3") HEX_ROW("4")
        HEX_ROW("5") HEX_ROW("6") HEX_ROW("7") HEX_ROW("8") HEX_ROW("9") HEX_ROW("a") HEX_ROW("b")
            HEX_ROW("c") HEX_ROW("d") HEX_ROW("e") HEX_ROW("f");
    memcpy(out, "\\u", 2);
    memcpy(out + 2, pairs + 2 * (unit >> 8), 2);
    memcpy(out + 4, pairs + 2 * (unit & 0xFF), 2);
    return out + 6;
}

static uint8_t *write_minimally_escaped(unsigned code, uint8_t *out) {
    static const char controls[' '] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r'};
    if (code == '"' || code == '\\' || (code < ' ' && controls[code])) {
        *out++ = '\\';
        *out++ = (uint8_t)(code < ' ' ? (unsigned)controls[code] : code);
        return out;
    }
    bool is_surrogate = code >= 0xD800 && code < 0xE000;
    return code < ' ' || is_surrogate ? write_code_unit(code, out) : write_utf8(code, out);
}

static inline uint8_t *rewrite_escapes(const uint8_t *at, const uint8_t *end,
                                       uint8_t *(*write)(unsigned, uint8_t *), uint8_t *out) {
    while (at < end) {
        if (*at == '\\') {
            out = write(read_escape(&at), out);
        } else {
            const uint8_t *escape = memchr(at, '\\', (size_t)(end - at));
            size_t size = (size_t)((escape ? escape : end) - at);
            memcpy(out, at, size);
            out += size;
            at += size;
        }
    }
    return out;
}

uint8_t *unescape_string(const uint8_t *text, const Token *string, uint8_t *out) {
    const uint8_t *start = text + string->start;
    return rewrite_escapes(start + 1, start + size_of(string) - 1, write_utf8, out);
}

uint8_t *respell_string(const uint8_t *text, const Token *string, uint8_t *out) {
    const uint8_t *start = text + string->start;
    return rewrite_escapes(start, start + size_of(string), write_minimally_escaped, out);
}

static uint8_t *escape_for_html(const uint8_t *at, const uint8_t *end, uint8_t *out) {
    while (at < end) {
        uint8_t byte = *at++;
        if (byte == '<' || byte == '>' || byte == '&' || byte == '\'') {
            out = write_code_unit(byte, out);
        } else if (byte == 0xE2 && end - at >= 2 && at[0] == 0x80 && (at[1] | 1) == 0xA9) {
            out = write_code_unit(0x2028 + (at[1] & 1u), out);
            at += 2;
        } else {
            *out++ = byte;
        }
    }
    return out;
}

static uint8_t *escape_to_ascii(const uint8_t *at, const uint8_t *end, uint8_t *out) {
    while (at < end) {
        unsigned code = *at++;
        if (code < 0x7F) {
            *out++ = (uint8_t)code;
            continue;
        }
        /* Most alphabets take two bytes a letter. */
        if (code >> 5 == 6 && at < end) {
            out = write_code_unit((code & 0x1F) << 6 | (*at++ & 0x3Fu), out);
            continue;
        }
        int followers = (code >= 0xC0) + (code >= 0xE0) + (code >= 0xF0);
        code &= followers ? 0x3Fu >> followers : 0xFFu;
        for (; followers && at < end; followers--) {
            code = code << 6 | (*at++ & 0x3Fu);
        }
        if (code >= 0x10000) {
            out = write_code_unit(0xD800 | ((code - 0x10000) >> 10 & 0x3FF), out);
            code = 0xDC00 | (code & 0x3FF);
        }
        out = write_code_unit(code, out);
    }
    return out;
}

uint8_t *escape_text(const uint8_t *text, size_t size, bool html, uint8_t *out) {
    return (html ? escape_for_html : escape_to_ascii)(text, text + size, out);
}
