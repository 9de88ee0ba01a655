/* Scanner: the reader's options, and the loading of a whole text. runs.c has its `scan`. */
#include "native.h"

/* Most texts have fewer tokens than this share of their bytes, so the index seldom has to grow. */
#define BYTES_PER_TOKEN 6

#define SCANNER_REFERENCES(X) X(loads) X(decimal) X(read_number) X(non_finite)
DEFINE_GC(scanner, Scanner, SCANNER_REFERENCES)

static PyObject *scanner_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    char *names[] = {"max_depth",       "allow_nan",  "unique_keys",
                     "exact_fractions", "loads",      "decimal",
                     "read_number",     "non_finite", NULL};
    PyObject *depth, *loads, *decimal, *read_number, *non_finite;
    int allow_nan, unique_keys, exact_fractions;
    size_t max_depth;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OpppOOOO", names, &depth, &allow_nan,
                                     &unique_keys, &exact_fractions, &loads, &decimal, &read_number,
                                     &non_finite) ||
        !read_count(depth, &max_depth)) {
        return NULL;
    }
    Scanner *self = (Scanner *)type->tp_alloc(type, 0);
    if (self) {
        self->state = state_of(type);
        self->loads = Py_NewRef(loads);
        self->decimal = Py_NewRef(decimal);
        self->read_number = Py_NewRef(read_number);
        self->non_finite = Py_NewRef(non_finite);
        self->max_depth = max_depth;
        self->allow_nan = allow_nan;
        self->unique_keys = unique_keys;
        self->exact_fractions = exact_fractions;
    }
    return (PyObject *)self;
}

/* Return an object whose contents are the UTF-8 of `data`, and cannot change. */
static PyObject *immutable_utf8(PyObject *data) {
    if (PyBytes_CheckExact(data) || (PyUnicode_CheckExact(data) && PyUnicode_IS_ASCII(data))) {
        return Py_NewRef(data);
    }
    if (!PyUnicode_CheckExact(data)) {
        return declined();
    }
    PyObject *bytes = PyUnicode_AsUTF8String(data);
    if (!bytes && PyErr_ExceptionMatches(PyExc_UnicodeEncodeError)) {
        PyErr_Clear();
        return declined();
    }
    return bytes;
}

static ScanStatus scan_whole(Scanner *scanner, Index *index, const uint8_t *text, size_t size) {
    if (size > MAX_TEXT_SIZE) {
        return SCAN_DECLINED;
    }
    if (!index_reserve(index, size / BYTES_PER_TOKEN + 16)) {
        return SCAN_NO_MEMORY;
    }
    ScanRules rules = {text + size, (unsigned)Py_MIN(scanner->max_depth, MAX_DEPTH),
                       scanner->allow_nan, false};
    const uint8_t *at = skip_spaces(text);
    ScanStatus status = scan_value(index, &rules, &at, (size_t)(at - text));
    if (status != SCAN_OK) {
        return status;
    }
    if (skip_spaces(at) != rules.end) {
        return SCAN_DECLINED;
    }
    int repeats = scanner->unique_keys ? repeats_keys(text, index->tokens) : 0;
    return repeats < 0 ? SCAN_NO_MEMORY : repeats ? SCAN_DECLINED : SCAN_OK;
}

PyObject *index_text(Scanner *scanner, PyObject *data) {
    PyObject *owner = immutable_utf8(data);
    if (!owner || owner == Py_NotImplemented) {
        return owner;
    }
    bool is_bytes = PyBytes_Check(owner);
    const uint8_t *text = is_bytes ? (void *)PyBytes_AS_STRING(owner) : PyUnicode_DATA(owner);
    size_t size = (size_t)(is_bytes ? PyBytes_GET_SIZE(owner) : PyUnicode_GET_LENGTH(owner));
    Index index = {.reallocate = PyMem_Realloc};
    ScanStatus status = scan_whole(scanner, &index, text, size);
    if (status == SCAN_OK) {
        return (PyObject *)new_document(scanner, &index, owner, text, size);
    }
    PyMem_Free(index.tokens);
    Py_DECREF(owner);
    return status == SCAN_NO_MEMORY ? PyErr_NoMemory() : declined();
}

static PyObject *scanner_load_tree(Scanner *self, PyObject *data) {
    PyObject *document = index_text(self, data);
    if (document && document != Py_NotImplemented) {
        Document *indexed = (Document *)document;
        Py_SETREF(document, build_tree(indexed, indexed->tokens, false));
    }
    return document;
}

static const PyMethodDef methods[] = {
    {"load", METHOD(index_text), METH_O, NULL},
    {"load_tree", METHOD(scanner_load_tree), METH_O, NULL},
    {"scan", METHOD(scanner_scan), METH_VARARGS | METH_KEYWORDS, NULL},
    {0},
};

static const PyType_Slot slots[] = {
    {Py_tp_new, scanner_new},
    {Py_tp_dealloc, scanner_dealloc},
    {Py_tp_traverse, scanner_traverse},
    {Py_tp_methods, (void *)methods},
    {0},
};

const PyType_Spec scanner_spec = {"jsonvalue.speedups._native.Scanner", sizeof(Scanner), 0,
                                  SEALED_TYPE | Py_TPFLAGS_HAVE_GC, (PyType_Slot *)slots};
