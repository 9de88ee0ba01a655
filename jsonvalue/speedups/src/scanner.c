/* The scanner: checks one JSON value and indexes it. It declines all that RFC 8259 forbids,
 * except NaN and the infinities where they are allowed. */
#include "index.h"

#if !defined(JSONVALUE_PORTABLE) && (defined(__SSE2__) || defined(_M_X64))
#define USE_SSE2
#include <emmintrin.h>
#ifdef _MSC_VER
#include <intrin.h>
#endif
#endif

/* The reader's limit on digits. A token of this length is surely within it. */
#define MAX_NUMBER_SIZE 4300
/* Decimal holds any exponent of this many digits, on every platform. */
#define MAX_EXPONENT_DIGITS 8

#ifdef USE_SSE2
static inline unsigned lowest_bit(unsigned mask) {
#ifdef _MSC_VER
    unsigned long place;
    _BitScanForward(&place, mask);
    return place;
#else
    return (unsigned)__builtin_ctz(mask);
#endif
}

static inline __m128i load_block(const uint8_t *at) {
    return _mm_loadu_si128((const __m128i *)(const void *)at);
}
#else
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static inline uint64_t load_block(const uint8_t *at) {
    uint64_t block;
    memcpy(&block, at, sizeof block);
    return block;
}
#endif

/* Find the next quote, backslash, control character or byte that is not ASCII. */
static inline const uint8_t *skip_plain_text(const uint8_t *at, const uint8_t *end) {
#ifdef USE_SSE2
    for (; end - at >= 16; at += 16) {
        __m128i block = load_block(at);
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(block, _mm_set1_epi8('"')),
                                     _mm_cmpeq_epi8(block, _mm_set1_epi8('\\')));
        /* The comparison is signed, so it finds bytes from 0x80 on too. */
        marks = _mm_or_si128(marks, _mm_cmplt_epi8(block, _mm_set1_epi8(' ')));
        unsigned mask = (unsigned)_mm_movemask_epi8(marks);
        if (mask) {
            return at + lowest_bit(mask);
        }
    }
#else
    for (; end - at >= 8; at += 8) {
        /* Each subtraction sets the top bit of a byte that is sought. */
        uint64_t block = load_block(at);
        uint64_t marks = ((block ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
                         ((block ^ EACH_BYTE('\\')) - EACH_BYTE(1)) | (block - EACH_BYTE(' '));
        if ((marks | block) & EACH_BYTE(0x80)) {
            break;
        }
    }
#endif
    while (*at >= ' ' && *at < 0x80 && *at != '"' && *at != '\\') {
        at++;
    }
    return at;
}

#ifdef USE_SSE2
static inline __m128i each_byte(unsigned byte) {
    return _mm_set1_epi8((char)byte);
}

/* Set the top bit of each byte from `least` on, which is at least 0x80. */
static inline __m128i at_least(__m128i block, unsigned least) {
    return _mm_subs_epu8(block, each_byte(least - 0x80));
}

/* Mark each byte that cannot follow the three before it in UTF-8. The last plane is marked too. */
static inline unsigned utf8_faults(const uint8_t *at) {
    __m128i block = load_block(at), before = load_block(at - 1);
    __m128i must_continue =
        _mm_or_si128(at_least(before, 0xC0), _mm_or_si128(at_least(load_block(at - 2), 0xE0),
                                                          at_least(load_block(at - 3), 0xF0)));
    /* The comparisons are signed, so each finds the bytes from 0x80 up to its limit. */
    __m128i faults = _mm_xor_si128(must_continue, _mm_cmplt_epi8(block, each_byte(0xC0)));
    /* A second byte under 0xA0 is overlong after 0xE0, and any other is a surrogate after 0xED. */
    __m128i is_low = _mm_cmplt_epi8(block, each_byte(0xA0));
    __m128i wrong_lead = _mm_xor_si128(each_byte(0xED), _mm_and_si128(is_low, each_byte(0x0D)));
    faults = _mm_or_si128(faults, _mm_cmpeq_epi8(before, wrong_lead));
    __m128i overlong =
        _mm_or_si128(_mm_cmpeq_epi8(_mm_or_si128(before, each_byte(1)), each_byte(0xC1)),
                     _mm_and_si128(_mm_cmpeq_epi8(before, each_byte(0xF0)),
                                   _mm_cmplt_epi8(block, each_byte(0x90))));
    faults = _mm_or_si128(faults, _mm_or_si128(overlong, at_least(before, 0xF4)));
    return (unsigned)_mm_movemask_epi8(faults);
}
#endif

/* The same, but it may pass over whole, valid characters too. The three bytes before `start` must
 * be in the string, and end with a whole character. */
static inline const uint8_t *skip_text(const uint8_t *start, const uint8_t *end) {
    const uint8_t *at = start;
#ifdef USE_SSE2
    for (; end - at >= 16; at += 16) {
        __m128i block = load_block(at);
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(block, each_byte('"')),
                                     _mm_cmpeq_epi8(block, each_byte('\\')));
        marks = _mm_or_si128(marks, _mm_cmpeq_epi8(block, _mm_min_epu8(block, each_byte(0x1F))));
        unsigned mask = (unsigned)_mm_movemask_epi8(marks), faults = utf8_faults(at);
        if (mask | faults) {
            /* A fault counts if it is at or before the first mark. */
            if (faults & (mask ^ (mask - 1))) {
                break;
            }
            return at + lowest_bit(mask);
        }
    }
    /* The last character may be cut by the block's edge. */
    while (at > start && (*--at & 0xC0) == 0x80) {
    }
#endif
    return *at >= 0x80 ? at : skip_plain_text(at, end);
}

static inline const uint8_t *skip_indentation(const uint8_t *at, const uint8_t *end) {
#ifdef USE_SSE2
    for (; end - at >= 16; at += 16) {
        __m128i spaces = _mm_cmpeq_epi8(load_block(at), _mm_set1_epi8(' '));
        unsigned others = (unsigned)_mm_movemask_epi8(spaces) ^ 0xFFFF;
        if (others) {
            return at + lowest_bit(others);
        }
    }
#else
    while (end - at >= 8 && load_block(at) == EACH_BYTE(' ')) {
        at += 8;
    }
#endif
    return at;
}

static inline const uint8_t *skip_gap(const uint8_t *at, const ScanRules *rules, unsigned *flags) {
    while (*at <= ' ') {
        if (*at == ' ' || *at == '\t' || *at == '\r') {
            at++;
        } else if (*at == '\n' && !rules->one_line) {
            at = skip_indentation(at + 1, rules->end);
        } else {
            break;
        }
        *flags |= HAS_SPACES;
    }
    return at;
}

/* The functions below move `*cursor` past what they take, or to the byte that they refuse. None
 * reads past a zero byte. */

static inline bool scan_character(const uint8_t **cursor) {
    const uint8_t *at = *cursor;
    unsigned lead = *at;
    /* The range of the second byte rules out overlong forms, surrogates and U+110000 on. */
    unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    bool is_wrong = lead < 0xC2 || lead > 0xF4 || *++at < low || *at > high ||
                    (lead >= 0xE0 && (*++at & 0xC0) != 0x80) ||
                    (lead >= 0xF0 && (*++at & 0xC0) != 0x80);
    *cursor = at + !is_wrong;
    return !is_wrong;
}

static bool scan_code_unit(const uint8_t **cursor, unsigned *unit) {
    *unit = 0;
    for (int digits = 0; digits < 4; digits++, ++*cursor) {
        unsigned digit = hex_value(**cursor);
        if (digit > 15) {
            return false;
        }
        *unit = *unit << 4 | digit;
    }
    return true;
}

static bool scan_unicode_escape(const uint8_t **cursor, unsigned *flags) {
    unsigned unit;
    if (!scan_code_unit(cursor, &unit)) {
        return false;
    }
    if ((unit & 0xF800) != 0xD800) {
        return true;
    }
    const uint8_t *low = *cursor;
    if (unit < 0xDC00 && *low++ == '\\' && *low++ == 'u' && scan_code_unit(&low, &unit) &&
        (unit & 0xFC00) == 0xDC00) {
        *cursor = low;
    } else {
        *flags |= HAS_WHAT_ORJSON_MISREADS;
    }
    return true;
}

typedef struct {
    const uint8_t *at;
    /* KIND_END for a token that is refused. */
    Kind kind;
    unsigned flags;
} Scanned;

static Scanned scan_rest_of_string(const uint8_t *at, const uint8_t *end) {
    Kind kind = KIND_UTF8;
    unsigned flags = 0;
    bool is_ascii = true;
    for (; *at != '"'; at = is_ascii ? skip_plain_text(at, end) : skip_text(at, end)) {
        if (*at >= 0x80) {
            is_ascii = false;
            if (!scan_character(&at)) {
                return (Scanned){at, KIND_END, 0};
            }
        } else if (*at != '\\') {
            return (Scanned){at, KIND_END, 0};
        } else if (*++at == 'u' || *at == '/') {
            kind = KIND_ODD_STRING;
            flags |= HAS_ODD_TOKEN;
            if (*at++ == 'u' && !scan_unicode_escape(&at, &flags)) {
                return (Scanned){at, KIND_END, 0};
            }
        } else if (*at == 'n' || *at == '"' || *at == '\\' || *at == 't' || *at == 'r' ||
                   *at == 'b' || *at == 'f') {
            kind = kind == KIND_UTF8 ? KIND_ESCAPED : kind;
            at++;
        } else {
            return (Scanned){at, KIND_END, 0};
        }
    }
    return (Scanned){at + 1, kind, flags};
}

static inline Scanned scan_string(const uint8_t *quote, const uint8_t *end) {
    const uint8_t *at = skip_plain_text(quote + 1, end);
    return *at == '"' ? (Scanned){at + 1, KIND_ASCII, 0} : scan_rest_of_string(at, end);
}

static inline Scanned scan_word(const uint8_t *at, const char *word, Kind kind, unsigned flags) {
    for (; *word; word++, at++) {
        if (*at != (uint8_t)*word) {
            return (Scanned){at, KIND_END, 0};
        }
    }
    return (Scanned){at, kind, flags};
}

static inline const uint8_t *skip_digits(const uint8_t *at) {
    while (is_digit(*at)) {
        at++;
    }
    return at;
}

/* Fractions are often long, and of lengths that the processor cannot predict. */
static inline const uint8_t *skip_fraction(const uint8_t *at, const uint8_t *end) {
#ifdef USE_SSE2
    if (end - at >= 16) {
        __m128i block = load_block(at);
        unsigned others = (unsigned)_mm_movemask_epi8(_mm_or_si128(
            _mm_cmplt_epi8(block, _mm_set1_epi8('0')), _mm_cmpgt_epi8(block, _mm_set1_epi8('9'))));
        return others ? at + lowest_bit(others) : skip_digits(at + 16);
    }
#else
    (void)end;
#endif
    return skip_digits(at);
}

static Scanned scan_odd_float(const uint8_t *start, const uint8_t *at) {
    ptrdiff_t exponent_digits = 0;
    if ((*at | 32) == 'e') {
        const uint8_t *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        at = skip_digits(exponent);
        exponent_digits = at - exponent;
        if (!exponent_digits || exponent_digits > MAX_EXPONENT_DIGITS) {
            return (Scanned){at, KIND_END, 0};
        }
    }
    bool may_overflow = exponent_digits > 2 || at - start > 200;
    unsigned flags = HAS_ODD_TOKEN | (may_overflow ? HAS_WHAT_ORJSON_MISREADS : 0) |
                     (exponent_digits || at - start > 16 ? HAS_LONG_FLOAT : 0);
    return (Scanned){at, at - start > MAX_NUMBER_SIZE ? KIND_END : KIND_ODD_FLOAT, flags};
}

static inline Scanned scan_number(const uint8_t *start, const ScanRules *rules) {
    const uint8_t *digits = start + (*start == '-');
    if (!is_digit(*digits)) {
        if (!rules->allow_nan) {
            return (Scanned){digits, KIND_END, 0};
        }
        return scan_word(digits, *start == 'N' ? "NaN" : "Infinity", KIND_NON_FINITE,
                         HAS_NON_FINITE | HAS_WHAT_ORJSON_MISREADS);
    }
    const uint8_t *at = *digits == '0' ? digits + 1 : skip_digits(digits + 1);
    if (*at == '.') {
        if (!is_digit(*++at)) {
            return (Scanned){at, KIND_END, 0};
        }
        at = skip_fraction(at + 1, rules->end);
        bool is_tiny = *digits == '0' && at - digits >= 6 && !memcmp(digits, "0.0000", 6);
        bool is_shortest = at - digits <= 16 && (at[-1] != '0' || at[-2] == '.') && !is_tiny;
        return is_shortest && (*at | 32) != 'e' ? (Scanned){at, KIND_FLOAT, 0}
                                                : scan_odd_float(start, at);
    }
    if ((*at | 32) == 'e') {
        return scan_odd_float(start, at);
    }
    if (at - digits > 18) {
        /* Every integer of up to 19 characters is within orjson's range. */
        return (Scanned){at, at - start > MAX_NUMBER_SIZE ? KIND_END : KIND_ODD_INT,
                         at - start > 19 ? HAS_WHAT_ORJSON_MISREADS : 0};
    }
    bool is_minus_zero = *digits == '0' && digits != start;
    return is_minus_zero ? (Scanned){at, KIND_ODD_INT, HAS_ODD_TOKEN} : (Scanned){at, KIND_INT, 0};
}

bool index_reserve(Index *index, size_t more) {
    if (index->capacity - index->count >= more) {
        return true;
    }
    size_t capacity = index->count + (more > index->count ? more : index->count);
    if (capacity > SIZE_MAX / 2 / sizeof(Token)) {
        return false;
    }
    Token *tokens = index->reallocate(index->tokens, capacity * sizeof(Token));
    if (!tokens) {
        return false;
    }
    index->tokens = tokens;
    index->capacity = capacity;
    return true;
}

/* Make room for two tokens at `next`, which may lie past the index's count. */
static Token *grow(Index *index, Token *next) {
    size_t count = index->count, used = (size_t)(next - index->tokens);
    index->count = used;
    bool has_room = index_reserve(index, 16);
    index->count = count;
    return has_room ? index->tokens + used : NULL;
}

ScanStatus scan_value(Index *index, const ScanRules *given, const uint8_t **cursor, size_t offset) {
    if (index->capacity - index->count < 2 && !index_reserve(index, 16)) {
        return SCAN_NO_MEMORY;
    }
    /* For each open container: its token, and how many members its parent had before it. */
    struct {
        uint32_t token, parent_members;
    } open[MAX_DEPTH];
    const ScanRules rules = *given;
    const uint8_t *at = *cursor;
    /* Added to an address, it gives the offset that a token is to have. */
    const uintptr_t shift = offset - (uintptr_t)at;
    Token *next = index->tokens + index->count, *last = index->tokens + index->capacity - 2;
    unsigned depth = 0, flags = 0;
    uint32_t members = 0;
    uint8_t closer = 0;
    Scanned scanned;

    /* A state machine: labels are its states, and the jumps are quicker than a loop over one. */
value:
    if (*at == '"') {
        scanned = scan_string(at, rules.end);
    } else if ((*at | 32) == '{') {
        if (depth >= rules.max_depth || depth == MAX_DEPTH) {
            return SCAN_DECLINED;
        }
        open[depth].token = (uint32_t)(next - index->tokens);
        open[depth++].parent_members = members;
        index->depth = depth > index->depth ? depth : index->depth;
        members = 0;
        closer = *at + 2;
        *next++ = make_token((uintptr_t)at + shift, 0, *at == '{' ? KIND_OBJECT : KIND_ARRAY);
        at = skip_gap(at + 1, &rules, &flags);
        goto first_member;
    } else if (*at == 't') {
        scanned = scan_word(at, "true", KIND_TRUE, 0);
    } else if (*at == 'f') {
        scanned = scan_word(at, "false", KIND_FALSE, 0);
    } else if (*at == 'n') {
        scanned = scan_word(at, "null", KIND_NULL, 0);
    } else {
        scanned = scan_number(at, &rules);
    }
    if (scanned.kind == KIND_END || (size_t)(scanned.at - at) > MAX_TOKEN_SIZE) {
        at = scanned.at;
        goto refuse;
    }
    *next++ = make_token((uintptr_t)at + shift, (size_t)(scanned.at - at), scanned.kind);
    flags |= scanned.flags;
    at = scanned.at;

after_value:
    if (!depth) {
        index->count = (size_t)(next - index->tokens);
        index->flags |= flags;
        *cursor = at;
        return SCAN_OK;
    }
    members++;
    if (*at != ',' && *(at = skip_gap(at, &rules, &flags)) != ',') {
        if (*at != closer) {
            goto refuse;
        }
        goto close;
    }
    at = skip_gap(at + 1, &rules, &flags);

member:
    if (next > last) {
        if (!(next = grow(index, next))) {
            return SCAN_NO_MEMORY;
        }
        last = index->tokens + index->capacity - 2;
    }
    if (closer == ']') {
        goto value;
    }
    if (*at != '"') {
        goto refuse;
    }
    scanned = scan_string(at, rules.end);
    if (scanned.kind == KIND_END || (size_t)(scanned.at - at) > MAX_TOKEN_SIZE) {
        at = scanned.at;
        goto refuse;
    }
    *next++ = make_token((uintptr_t)at + shift, (size_t)(scanned.at - at), scanned.kind);
    flags |= scanned.flags;
    at = scanned.at;
    if (*at != ':' && *(at = skip_gap(at, &rules, &flags)) != ':') {
        goto refuse;
    }
    at = skip_gap(at + 1, &rules, &flags);
    goto value;

first_member:
    if (*at != closer) {
        goto member;
    }

close:
    if (next > last) {
        if (!(next = grow(index, next))) {
            return SCAN_NO_MEMORY;
        }
        last = index->tokens + index->capacity - 2;
    }
    Token *opener = index->tokens + open[--depth].token;
    if ((size_t)(next - opener) > MAX_TOKEN_SIZE) {
        return SCAN_DECLINED;
    }
    *opener = make_token(opener->start, (size_t)(next - opener), kind_of(opener));
    *next++ = make_token((uintptr_t)at++ + shift, members, KIND_END);
    members = open[depth].parent_members;
    if (depth) {
        closer = kind_of(index->tokens + open[depth - 1].token) == KIND_OBJECT ? '}' : ']';
    }
    goto after_value;

refuse:
    return at == rules.end ? SCAN_INCOMPLETE : SCAN_DECLINED;
}
