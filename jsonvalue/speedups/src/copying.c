/* Writing an indexed value by copying its tokens, and respelling the few that need it. */
#include "copying.h"

#define SHORT_TOKEN 32
/* In bytes. So many stay in the cache while orjson reads and writes them. */
#define NUMBERS_PER_CALL 16384

static inline CopyStatus status_of(bool ok) {
    return ok ? COPY_OK : COPY_FAILED;
}

/* It leaves room for two more bytes. */
static inline bool write_text(Copy *copy, size_t start, size_t size) {
    if (!output_reserve(&copy->out, size + SHORT_TOKEN + 2)) {
        return false;
    }
    /* A copy of fixed size is a few instructions, where the other is a call. */
    if (size <= SHORT_TOKEN && start + SHORT_TOKEN <= copy->document->size) {
        memcpy(copy->out.at, copy->document->text + start, SHORT_TOKEN);
    } else {
        memcpy(copy->out.at, copy->document->text + start, size);
    }
    copy->out.at += size;
    return true;
}

static bool write_line_break(Copy *copy, size_t depth) {
    PyObject *newline = copy->style->newline, *indent = copy->style->indent;
    size_t width = (size_t)PyBytes_GET_SIZE(indent);
    if (width && depth > (size_t)PY_SSIZE_T_MAX / width) {
        PyErr_NoMemory();
        return false;
    }
    if (!output_add(&copy->out, PyBytes_AS_STRING(newline), (size_t)PyBytes_GET_SIZE(newline)) ||
        !output_reserve(&copy->out, depth * width)) {
        return false;
    }
    memset(copy->out.at, *PyBytes_AS_STRING(indent), depth * width);
    copy->out.at += depth * width;
    return true;
}

static inline bool write_string(Copy *copy, const Token *string, bool is_key) {
    const Copier *style = copy->style;
    if (kind_of(string) != KIND_ODD_STRING ||
        !(style->respell_numbers || style->sort_keys || (is_key && style->omit_null))) {
        return write_text(copy, string->start, size_of(string));
    }
    if (!output_reserve(&copy->out, size_of(string) + 2)) {
        return false;
    }
    copy->out.at = respell_string(copy->document->text, string, copy->out.at);
    return true;
}

/* Write a number that is read as a Decimal. Decline one that is read as a float. */
static CopyStatus write_decimal(Copy *copy, const Token *token) {
    PyObject *number = build_scalar(copy->document, token);
    if (!number) {
        return COPY_FAILED;
    }
    if (PyFloat_Check(number)) {
        Py_DECREF(number);
        return COPY_DECLINED;
    }
    Py_ssize_t size;
    PyObject *spelling = PyObject_Str(number);
    const char *text = spelling ? PyUnicode_AsUTF8AndSize(spelling, &size) : NULL;
    bool ok = text && output_add(&copy->out, text, (size_t)size);
    Py_DECREF(number);
    Py_XDECREF(spelling);
    return status_of(ok);
}

static inline CopyStatus leave_gap(Copy *copy, const uint8_t *number, size_t size) {
    size_t gap = output_size(&copy->out);
    return status_of(output_add(&copy->numbers, ",", 1) &&
                     output_add(&copy->numbers, number, size) &&
                     output_add(&copy->gaps, &gap, sizeof gap));
}

static CopyStatus write_odd_float(Copy *copy, const Token *token) {
    const uint8_t *text = copy->document->text + token->start, *digits = text + (*text == '-');
    size_t size = size_of(token);
    bool is_exact = copy->document->scanner->exact_fractions;
    if (size > 16 && !is_exact && !(copy->document->flags & HAS_WHAT_ORJSON_MISREADS)) {
        return leave_gap(copy, text, size);
    }
    const uint8_t *exponent = digits;
    while (exponent < text + size && (*exponent | 32) != 'e') {
        exponent++;
    }
    size_t exponent_size = (size_t)(text + size - exponent);
    if (!exponent_size && !(exponent - digits >= 6 && !memcmp(digits, "0.0000", 6))) {
        /* A Decimal keeps such a number as it is, and a short float only loses its last zeros. */
        while (!is_exact && exponent[-1] == '0' && exponent[-2] != '.') {
            exponent--;
        }
        if (is_exact || exponent - digits <= 16) {
            return status_of(write_text(copy, token->start, (size_t)(exponent - text)));
        }
    }
    if (is_exact || exponent_size > 3 || size > 200) {
        CopyStatus status = write_decimal(copy, token);
        if (status != COPY_DECLINED) {
            return status;
        }
    }
    return leave_gap(copy, text, size);
}

static CopyStatus write_odd_scalar(Copy *copy, const Token *token) {
    const Copier *style = copy->style;
    if (kind_of(token) == KIND_NON_FINITE && style->non_finite != NON_FINITE_LITERAL) {
        return style->non_finite == NON_FINITE_NULL ? status_of(output_add(&copy->out, "null", 4))
                                                    : COPY_DECLINED;
    }
    if (style->respell_numbers && kind_of(token) == KIND_ODD_FLOAT) {
        return write_odd_float(copy, token);
    }
    if (style->respell_numbers && kind_of(token) == KIND_ODD_INT && size_of(token) == 2) {
        return status_of(output_add(&copy->out, "0", 1));
    }
    return status_of(is_string(token) ? write_string(copy, token, false)
                                      : write_text(copy, token->start, size_of(token)));
}

bool open_members(MemberCursor *members, const Copier *style, const Document *document,
                  const Token *container) {
    *members = (MemberCursor){container, container + 1, NULL, 0, member_count(container)};
    if (kind_of(container) == KIND_ARRAY || members->count < 2) {
        return true;
    }
    /* Leaving out a key's last value must not bring back an earlier one. */
    bool merges =
        (style->respell_numbers || style->omit_null) && may_repeat_keys(document->text, container);
    if (merges || style->sort_keys) {
        members->list =
            list_members(document->text, container, style->sort_keys, merges, &members->count);
        if (!members->list) {
            PyErr_NoMemory();
            return false;
        }
    }
    return true;
}

static CopyStatus write_container(Copy *copy, const Token *container, size_t depth,
                                  size_t depth_left);

static inline CopyStatus write_tokens(Copy *copy, const Token *value, size_t depth,
                                      size_t depth_left) {
    const unsigned odd_kinds =
        1 << KIND_ODD_INT | 1 << KIND_ODD_FLOAT | 1 << KIND_NON_FINITE | 1 << KIND_ODD_STRING;
    if (is_container(value)) {
        return write_container(copy, value, depth, depth_left);
    }
    return odd_kinds >> kind_of(value) & 1
               ? write_odd_scalar(copy, value)
               : status_of(write_text(copy, value->start, size_of(value)));
}

/* Write all that stands before a member's value. COPY_DECLINED means that it is left out. */
static inline CopyStatus start_member(Copy *copy, const Token *key, const Token *value,
                                      bool *is_first, size_t depth) {
    const Copier *style = copy->style;
    if (style->omit_null && key &&
        (kind_of(value) == KIND_NULL ||
         (kind_of(value) == KIND_NON_FINITE && style->non_finite == NON_FINITE_NULL))) {
        return COPY_DECLINED;
    }
    if ((!*is_first && !output_add(&copy->out, ",", 1)) ||
        (style->indent && !write_line_break(copy, depth)) ||
        (key && !write_string(copy, key, true))) {
        return COPY_FAILED;
    }
    if (key) {
        memcpy(copy->out.at, ": ", 2);
        copy->out.at += style->indent ? 2 : 1;
    }
    *is_first = false;
    return COPY_OK;
}

static CopyStatus write_container(Copy *copy, const Token *container, size_t depth,
                                  size_t depth_left) {
    const char *brackets = kind_of(container) == KIND_OBJECT ? "{}" : "[]";
    MemberCursor members;
    if (!depth_left) {
        return COPY_DECLINED;
    }
    if (!output_add(&copy->out, brackets, 1) ||
        !open_members(&members, copy->style, copy->document, container)) {
        return COPY_FAILED;
    }
    CopyStatus status = COPY_OK;
    bool is_first = true;
    for (const Token *key, *value; status == COPY_OK && peek_member(&members, &key, &value);) {
        status = start_member(copy, key, value, &is_first, depth + 1);
        status = status == COPY_OK       ? write_tokens(copy, value, depth + 1, depth_left - 1)
                 : status == COPY_FAILED ? status
                                         : COPY_OK;
        pass_member(&members, value);
    }
    if (members.list) {
        free(members.list);
    }
    if (status != COPY_OK) {
        return status;
    }
    return status_of((is_first || !copy->style->indent || write_line_break(copy, depth)) &&
                     output_add(&copy->out, brackets + 1, 1));
}

/* Say whether the value's text is already what is to be written. */
static bool is_verbatim(const Copy *copy, const Token *value, size_t depth_left) {
    const Copier *style = copy->style;
    const Document *document = copy->document;
    unsigned obstacles = HAS_SPACES | (style->respell_numbers ? HAS_ODD_TOKEN : 0) |
                         (style->non_finite == NON_FINITE_LITERAL ? 0 : HAS_NON_FINITE);
    if (style->indent || style->sort_keys || style->omit_null || (document->flags & obstacles) ||
        document->depth > depth_left) {
        return false;
    }
    if (style->respell_numbers) {
        for (const Token *token = value, *end = token_after(value); token < end; token++) {
            if (kind_of(token) == KIND_OBJECT && may_repeat_keys(document->text, token)) {
                return false;
            }
        }
    }
    return true;
}

CopyStatus write_value(Copy *copy, const Token *value, size_t depth, size_t depth_left) {
    return is_verbatim(copy, value, depth_left)
               ? status_of(write_text(copy, value->start, text_size(value)))
               : write_tokens(copy, value, depth, depth_left);
}

CopyStatus write_member(Copy *copy, const Token *key, const Token *value, bool *is_first,
                        size_t depth, size_t depth_left) {
    CopyStatus status = start_member(copy, key, value, is_first, depth);
    if (status != COPY_OK) {
        return status == COPY_FAILED ? status : COPY_OK;
    }
    return write_value(copy, value, depth, depth_left);
}

/* How far the text and its gaps have been merged into `out`. */
typedef struct {
    Output out;
    size_t text_done;
    const uint8_t *next_gap;
} Merge;

/* `spelled` is the text of an array with a number for each of the next gaps. */
static bool fill_gaps(const Copy *copy, Merge *merge, PyObject *spelled) {
    char *at;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(spelled, &at, &size) < 0) {
        return false;
    }
    for (char *last = at + size - 1; at < last && merge->next_gap < copy->gaps.at;) {
        char *number = at + 1, *comma = memchr(number, ',', (size_t)(last - number));
        size_t gap, done = merge->text_done;
        memcpy(&gap, merge->next_gap, sizeof gap);
        at = comma ? comma : last;
        if (!output_add(&merge->out, copy->out.start + done, gap - done) ||
            !output_add(&merge->out, number, (size_t)(at - number))) {
            return false;
        }
        merge->text_done = gap;
        merge->next_gap += sizeof gap;
    }
    return true;
}

/* `start` is at a comma, and `end` at the comma after the last number or at the end. */
static PyObject *respell(const Copy *copy, const uint8_t *start, const uint8_t *end) {
    PyObject *array = PyBytes_FromStringAndSize(NULL, end - start + 1);
    if (!array) {
        return NULL;
    }
    char *text = memcpy(PyBytes_AS_STRING(array), start, (size_t)(end - start));
    text[0] = '[';
    text[end - start] = ']';
    Py_SETREF(array, PyObject_CallOneArg(copy->style->respell_numbers, array));
    return array;
}

static PyObject *finish_with_numbers(Copy *copy) {
    Merge merge = {.next_gap = copy->gaps.start};
    const uint8_t *end = copy->numbers.at;
    bool ok = output_reserve(&copy->out, 0) &&
              output_reserve(&merge.out, output_size(&copy->out) + output_size(&copy->numbers));
    for (const uint8_t *start = copy->numbers.start, *cut; ok && start < end; start = cut) {
        cut = end - start > NUMBERS_PER_CALL ? start + NUMBERS_PER_CALL : end;
        while (cut < end && *cut != ',') {
            cut++;
        }
        PyObject *spelled = respell(copy, start, cut);
        ok = spelled && fill_gaps(copy, &merge, spelled);
        Py_XDECREF(spelled);
    }
    ok = ok && output_add(&merge.out, copy->out.start + merge.text_done,
                          output_size(&copy->out) - merge.text_done);
    if (!ok) {
        Py_CLEAR(merge.out.bytes);
    }
    return ok ? output_finish(&merge.out) : NULL;
}

PyObject *finish_copy(Copy *copy, CopyStatus status) {
    PyObject *text = status == COPY_FAILED      ? NULL
                     : status == COPY_DECLINED  ? declined()
                     : output_size(&copy->gaps) ? finish_with_numbers(copy)
                                                : output_finish(&copy->out);
    Py_XDECREF(copy->out.bytes);
    Py_XDECREF(copy->numbers.bytes);
    Py_XDECREF(copy->gaps.bytes);
    return text;
}

PyObject *copy_value(Copier *copier, Document *document, const Token *token, size_t depth,
                     size_t depth_left) {
    Copy copy = {.style = copier, .document = document};
    size_t size = text_size(token);
    if (is_verbatim(&copy, token, depth_left)) {
        if (size == document->size && document->owner && PyBytes_Check(document->owner)) {
            return Py_NewRef(document->owner);
        }
        return PyBytes_FromStringAndSize((const char *)document->text + token->start,
                                         (Py_ssize_t)size);
    }
    return finish_copy(&copy, output_reserve(&copy.out, size + SHORT_TOKEN + 2)
                                  ? write_tokens(&copy, token, depth, depth_left)
                                  : COPY_FAILED);
}
