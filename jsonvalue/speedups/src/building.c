/* Python objects from tokens. See `suits_orjson` for the trees that orjson builds. */
#include "native.h"

#include <float.h>
#include <math.h>

#define SMALL_TREE 256
#define SHORT_STRING 256
#define KEY_CACHE_BITS 9

PyObject *build_string(const uint8_t *text, const Token *string) {
    const char *contents = (const char *)text + string->start + 1;
    Py_ssize_t size = (Py_ssize_t)size_of(string) - 2;
    /* The general call has shared objects for the shortest strings. */
    if (kind_of(string) == KIND_ASCII && size > 1) {
        PyObject *result = PyUnicode_New(size, 127);
        if (result) {
            memcpy(PyUnicode_1BYTE_DATA(result), contents, (size_t)size);
        }
        return result;
    }
    if (!has_escapes(string)) {
        return PyUnicode_DecodeUTF8(contents, size, NULL);
    }
    uint8_t local[SHORT_STRING];
    uint8_t *unescaped = size <= SHORT_STRING ? local : PyMem_Malloc((size_t)size);
    if (!unescaped) {
        return PyErr_NoMemory();
    }
    size = unescape_string(text, string, unescaped) - unescaped;
    PyObject *result = PyUnicode_DecodeUTF8((const char *)unescaped, size, "surrogatepass");
    if (unescaped != local) {
        PyMem_Free(unescaped);
    }
    return result;
}

static PyObject *build_int(const uint8_t *at, size_t size) {
    const uint8_t *end = at + size;
    bool is_negative = *at == '-';
    uint64_t magnitude = 0;
    for (at += is_negative; at < end; at++) {
        magnitude = magnitude * 10 + (uint64_t)(*at - '0');
    }
    return is_negative ? PyLong_FromLongLong(-(long long)magnitude)
                       : PyLong_FromUnsignedLongLong(magnitude);
}

/* Up to 15 digits and their power of ten are both exact doubles, so one division rounds rightly. */
static bool read_short_decimal(const uint8_t *at, size_t size, double *number) {
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const uint8_t *end = at + size, *point = NULL;
    bool is_negative = *at == '-';
    if (FLT_EVAL_METHOD != 0 || size - is_negative > 16) {
        return false;
    }
    int64_t digits = 0;
    for (at += is_negative; at < end; at++) {
        if (is_digit(*at)) {
            digits = digits * 10 + (*at - '0');
        } else if (*at == '.') {
            point = at;
        } else {
            return false;
        }
    }
    if (!point) {
        return false;
    }
    *number = (is_negative ? -(double)digits : (double)digits) / powers[end - point - 1];
    return true;
}

PyObject *build_float(const uint8_t *text, const Token *token) {
    double number;
    if (!read_short_decimal(text + token->start, size_of(token), &number)) {
        char *end;
        number = PyOS_string_to_double((const char *)text + token->start, &end, NULL);
        if (number == -1.0 && PyErr_Occurred()) {
            return NULL;
        }
    }
    return PyFloat_FromDouble(number);
}

static PyObject *token_text(const Document *document, const Token *token) {
    return PyUnicode_DecodeASCII((const char *)document->text + token->start,
                                 (Py_ssize_t)size_of(token), NULL);
}

static PyObject *call_with_text(PyObject *function, Document *document, const Token *token) {
    PyObject *text = token_text(document, token);
    PyObject *result = text ? PyObject_CallOneArg(function, text) : NULL;
    Py_XDECREF(text);
    return result;
}

static PyObject *build_fraction(Document *document, const Token *token) {
    if (!document->scanner->exact_fractions) {
        PyObject *number = build_float(document->text, token);
        if (!number || !isinf(PyFloat_AS_DOUBLE(number))) {
            return number;
        }
        Py_DECREF(number);
    }
    return call_with_text(document->scanner->decimal, document, token);
}

static PyObject *build_non_finite(Document *document, const Token *token) {
    PyObject *name = token_text(document, token);
    PyObject *number = name ? PyObject_GetItem(document->scanner->non_finite, name) : NULL;
    Py_XDECREF(name);
    return number;
}

PyObject *build_scalar(Document *document, const Token *token) {
    const uint8_t *text = document->text + token->start;
    switch (kind_of(token)) {
    case KIND_NULL:
        Py_RETURN_NONE;
    case KIND_FALSE:
        Py_RETURN_FALSE;
    case KIND_TRUE:
        Py_RETURN_TRUE;
    case KIND_INT:
        return build_int(text, size_of(token));
    case KIND_ODD_INT:
        return size_of(token) <= 19
                   ? build_int(text, size_of(token))
                   : call_with_text(document->scanner->read_number, document, token);
    case KIND_FLOAT:
    case KIND_ODD_FLOAT:
        return build_fraction(document, token);
    case KIND_NON_FINITE:
        return build_non_finite(document, token);
    default:
        return build_string(document->text, token);
    }
}

typedef struct {
    Document *document;
    bool plain;
    /* Recent keys, so that records share their key objects as orjson's do. */
    PyObject *keys[1 << KEY_CACHE_BITS];
} TreeBuilder;

static PyObject *build_key(TreeBuilder *builder, const Token *key) {
    const uint8_t *text = builder->document->text, *name = text + key->start + 1;
    size_t size = size_of(key) - 2;
    if (kind_of(key) != KIND_ASCII) {
        return build_string(text, key);
    }
    PyObject **cached = &builder->keys[hash_key(name, size) >> (64 - KEY_CACHE_BITS)];
    if (!*cached || (size_t)PyUnicode_GET_LENGTH(*cached) != size ||
        memcmp(PyUnicode_DATA(*cached), name, size)) {
        Py_XSETREF(*cached, build_string(text, key));
    }
    return Py_XNewRef(*cached);
}

static PyObject *build_value(TreeBuilder *builder, const Token *token);

static PyObject *build_list(TreeBuilder *builder, const Token *array) {
    PyObject *list = new_hidden_list(member_count(array));
    Py_ssize_t place = 0;
    for (const Token *next = array + 1; list && next < end_of(array); next = token_after(next)) {
        PyObject *item = build_value(builder, next);
        if (!item) {
            Py_DECREF(list);
            return NULL;
        }
        PyList_SET_ITEM(list, place++, item);
    }
    return show_list(list);
}

static PyObject *build_dict(TreeBuilder *builder, const Token *object) {
    PyObject *dict = PyDict_New();
    for (const Token *key = object + 1; dict && key < end_of(object); key = token_after(key + 1)) {
        PyObject *name = build_key(builder, key);
        PyObject *item = name ? build_value(builder, key + 1) : NULL;
        if (!item || PyDict_SetItem(dict, name, item) < 0) {
            Py_CLEAR(dict);
        }
        Py_XDECREF(name);
        Py_XDECREF(item);
    }
    return dict;
}

static PyObject *build_value(TreeBuilder *builder, const Token *token) {
    if (is_container(token)) {
        return (kind_of(token) == KIND_ARRAY ? build_list : build_dict)(builder, token);
    }
    PyObject *value = build_scalar(builder->document, token);
    if (value && builder->plain && kind_of(token) == KIND_NON_FINITE) {
        Py_SETREF(value, PyNumber_Float(value));
    }
    return value;
}

static PyObject *build_with_orjson(Document *document, const Token *token) {
    PyObject *text = token == document->tokens && document->owner
                         ? Py_NewRef(document->owner)
                         : PyMemoryView_FromMemory((char *)document->text + token->start,
                                                   (Py_ssize_t)text_size(token), PyBUF_READ);
    PyObject *tree = text ? PyObject_CallOneArg(document->scanner->loads, text) : NULL;
    Py_XDECREF(text);
    return tree;
}

/* orjson is quicker on long floats, and on a small tree, whose keys it has cached. Elsewhere it
 * only parses the text a second time. */
static bool suits_orjson(const Document *document, const Token *container) {
    return !(document->flags & HAS_WHAT_ORJSON_MISREADS) && !document->scanner->exact_fractions &&
           (size_of(container) <= SMALL_TREE || (document->flags & HAS_LONG_FLOAT));
}

PyObject *build_tree(Document *document, const Token *token, bool plain) {
    if (is_container(token) && suits_orjson(document, token)) {
        return build_with_orjson(document, token);
    }
    TreeBuilder builder = {document, plain, {NULL}};
    PyObject *tree = build_value(&builder, token);
    for (size_t slot = 0; slot < sizeof builder.keys / sizeof *builder.keys; slot++) {
        Py_XDECREF(builder.keys[slot]);
    }
    return tree;
}
