/* The index of a JSON text: a flat array of tokens, in the order of the text.
 *
 * scanner.c makes it, and strings.c and keys.c read it. None of the three uses Python. */
#ifndef JSONVALUE_INDEX_H
#define JSONVALUE_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* An "odd" token may not be spelled as the writer would spell its value. */
typedef enum {
    KIND_NULL,
    KIND_FALSE,
    KIND_TRUE,
    KIND_INT,        /* up to 18 digits */
    KIND_ODD_INT,    /* more digits, or -0 */
    KIND_FLOAT,      /* up to 15 digits, in the shortest spelling */
    KIND_ODD_FLOAT,  /* any other number with a fraction or an exponent */
    KIND_NON_FINITE, /* NaN, Infinity or -Infinity */
    KIND_ASCII,      /* a string without escapes */
    KIND_UTF8,       /* the same, with other characters too */
    KIND_ESCAPED,    /* a string with only the short escapes that JSON requires */
    KIND_ODD_STRING, /* a string with \u or \/ */
    KIND_END,        /* a closing bracket */
    KIND_ARRAY,
    KIND_OBJECT,
} Kind;

/* `start` is an offset in the text. The size of a scalar is its length in bytes, quotes included.
 * That of a container is the number of tokens up to its KIND_END, whose own size is the number of
 * members. A member of an object is two neighbours: its key and its value. */
typedef struct {
    uint32_t start;
    uint32_t size_and_kind;
} Token;

#define KIND_BITS 4
#define MAX_TOKEN_SIZE ((size_t)(UINT32_MAX >> KIND_BITS))
#define MAX_TEXT_SIZE ((size_t)INT32_MAX)
/* Deeper text is declined, which bounds the recursion of everything that follows an index. With up
 * to 500 bytes of stack for each level, that fits a thread with 256 KiB. */
#define MAX_DEPTH 400

/* What a text holds somewhere. */
enum {
    HAS_SPACES = 1,
    HAS_ODD_TOKEN = 2,
    HAS_NON_FINITE = 4,
    /* A wide integer, NaN, a number past a double's range or a lone surrogate. */
    HAS_WHAT_ORJSON_MISREADS = 8,
    /* One with an exponent, or with more than 15 digits. */
    HAS_LONG_FLOAT = 16,
};

typedef struct {
    Token *tokens;
    size_t count;
    size_t capacity;
    unsigned flags;
    /* How deep its containers nest, at most. */
    unsigned depth;
    void *(*reallocate)(void *, size_t);
} Index;

static inline Token make_token(size_t start, size_t size, Kind kind) {
    return (Token){(uint32_t)start, (uint32_t)size << KIND_BITS | (uint32_t)kind};
}

static inline Kind kind_of(const Token *token) {
    return (Kind)(token->size_and_kind & ((1 << KIND_BITS) - 1));
}

static inline size_t size_of(const Token *token) {
    return token->size_and_kind >> KIND_BITS;
}

static inline bool is_container(const Token *token) {
    return kind_of(token) >= KIND_ARRAY;
}

static inline bool is_string(const Token *token) {
    return kind_of(token) >= KIND_ASCII && kind_of(token) <= KIND_ODD_STRING;
}

static inline bool has_escapes(const Token *string) {
    return kind_of(string) >= KIND_ESCAPED;
}

static inline const Token *end_of(const Token *container) {
    return container + size_of(container);
}

static inline const Token *token_after(const Token *value) {
    return (is_container(value) ? end_of(value) : value) + 1;
}

static inline size_t member_count(const Token *container) {
    return size_of(end_of(container));
}

/* A member starts with its key in an object, and is just its value in an array. */
static inline const Token *member_value(const Token *container, const Token *member) {
    return member + (kind_of(container) == KIND_OBJECT);
}

static inline const Token *next_member(const Token *container, const Token *member) {
    return token_after(member_value(container, member));
}

static inline size_t text_size(const Token *value) {
    return is_container(value) ? end_of(value)->start + 1 - value->start : size_of(value);
}

static inline bool is_digit(unsigned byte) {
    return byte - '0' < 10;
}

/* Return 16 or more for a byte that is no hexadecimal digit. */
static inline unsigned hex_value(unsigned byte) {
    return is_digit(byte) ? byte - '0' : (byte | 32) - 'a' < 6 ? (byte | 32) - 'a' + 10 : 16;
}

/* How the members that a scan takes are set apart. framing.py explains each. */
typedef enum { ELEMENTS, MEMBERS, VALUES, ONE_LINE_VALUES, LINES } Framing;

/* scanner.c */

typedef struct {
    /* The end of the text. The byte there must be readable, and zero. */
    const uint8_t *end;
    unsigned max_depth;
    bool allow_nan;
    /* Whether a value must end on the line where it starts. */
    bool one_line;
} ScanRules;

typedef enum { SCAN_OK, SCAN_DECLINED, SCAN_INCOMPLETE, SCAN_NO_MEMORY } ScanStatus;

bool index_reserve(Index *index, size_t more);
/* Add the value at `*cursor` to the index, as if it stood at `offset`, and move past it. After a
 * failure the index has the tokens that it had before. */
ScanStatus scan_value(Index *index, const ScanRules *rules, const uint8_t **cursor, size_t offset);

static inline const uint8_t *skip_spaces(const uint8_t *at) {
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t') {
        at++;
    }
    return at;
}

/* strings.c. Each writes to `out`, and returns the end of what it wrote. */

/* The contents of a scanned string as UTF-8, in which a lone surrogate takes three bytes. They
 * are never longer than the token. */
uint8_t *unescape_string(const uint8_t *text, const Token *string, uint8_t *out);
/* The string as the writer spells it, which is never longer than the token. */
uint8_t *respell_string(const uint8_t *text, const Token *string, uint8_t *out);
/* JSON text with all that is not ASCII escaped, or with `html` all that acts in a script element.
 * It writes at most six bytes for each that it reads. */
uint8_t *escape_text(const uint8_t *text, size_t size, bool html, uint8_t *out);

/* keys.c */

typedef struct {
    const Token *key;
    const Token *value;
    const uint8_t *name;
    size_t name_size;
} Member;

/* Quicker than memcmp on short keys: the compiler inlines comparisons of a fixed size. */
static inline bool are_same_bytes(const uint8_t *left, const uint8_t *right, size_t size) {
    for (; size > 8; size -= 8) {
        if (memcmp(left + size - 8, right + size - 8, 8)) {
            return false;
        }
    }
    if (size >= 4) {
        return !memcmp(left, right, 4) && !memcmp(left + size - 4, right + size - 4, 4);
    }
    return !size || (left[0] == right[0] && left[size / 2] == right[size / 2] &&
                     left[size - 1] == right[size - 1]);
}

/* A quick hash of a key's size and its two ends. Use its upper bits. */
static inline uint64_t hash_key(const uint8_t *key, size_t size) {
    uint64_t head = 0, tail = 0;
    if (size >= 8) {
        memcpy(&head, key, 8);
        memcpy(&tail, key + size - 8, 8);
    } else if (size) {
        head = (uint64_t)key[size > 1] << 16 | (uint64_t)key[size / 2] << 8 | key[size * 3 / 4];
    }
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    return ((head * golden_ratio >> 20) + tail + size) * golden_ratio;
}

/* False proves that no key of the object is repeated. True is rarely wrong. */
bool may_repeat_keys(const uint8_t *text, const Token *object);
/* Return an object's members for the caller to free(), or NULL for want of memory. With `merge`,
 * a repeated key has its first place and its last value, as in a dict. */
Member *list_members(const uint8_t *text, const Token *object, bool sort, bool merge,
                     size_t *count);
/* Return 1 if any object in the value repeats a key, or else 0; -1 for want of memory. */
int repeats_keys(const uint8_t *text, const Token *value);

#endif
