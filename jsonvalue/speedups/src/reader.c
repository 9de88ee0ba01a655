/* Reader: reads a token or a tree as one type, by a table that Python compiled.
 *
 * Whatever the table does not cover, errors included, goes to its `fallback`. */
#include "native.h"

#include <structmember.h>

#define EXACT_INTEGERS (1LL << 53)

/* The scalars that are read here, without a call to Python. */
typedef enum { STRING_OTHER, STRING_STR, STRING_DATE, STRING_DATETIME, STRING_UUID } StringKind;
typedef enum { NUMBER_OTHER, NUMBER_INT, NUMBER_FLOAT, NUMBER_DECIMAL } NumberKind;

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    State *state;
    PyObject *fallback;
    bool nullable;
    bool boolean;
    StringKind string;
    NumberKind number;
    /* The rest may be NULL. _native.pyi says what each is. */
    PyObject *string_model;
    PyObject *number_model;
    PyObject *read_string;
    PyObject *read_number;
    PyObject *scalar_classes;
    PyObject *array_class;
    PyObject *object_class;
    PyObject *items;
    PyObject *tag;
    PyObject *cases;
} Reader;

#define READER_REFERENCES(X)                                                                       \
    X(fallback)                                                                                    \
    X(string_model)                                                                                \
    X(number_model)                                                                                \
    X(read_string)                                                                                 \
    X(read_number) X(scalar_classes) X(array_class) X(object_class) X(items) X(tag) X(cases)
DEFINE_GC(reader, Reader, READER_REFERENCES)

static inline Reader *as_reader(PyObject *function) {
    return Py_TYPE(function)->tp_dealloc == (destructor)reader_dealloc ? (Reader *)function : NULL;
}

/* A converter declines a value by raising ValueError. */
static PyObject *convert(PyObject *converter, PyObject *scalar) {
    if (!converter) {
        return declined();
    }
    PyObject *result = PyObject_CallOneArg(converter, scalar);
    if (!result && PyErr_ExceptionMatches(PyExc_ValueError)) {
        PyErr_Clear();
        return declined();
    }
    return result;
}

static PyObject *read_string(Reader *self, PyObject *string) {
    if (self->string == STRING_STR) {
        return Py_NewRef(string);
    }
    if (self->string != STRING_OTHER && PyUnicode_IS_ASCII(string)) {
        const uint8_t *text = PyUnicode_1BYTE_DATA(string);
        size_t size = (size_t)PyUnicode_GET_LENGTH(string);
        if (self->string == STRING_UUID) {
            return build_uuid(self->state, self->string_model, text, size);
        }
        if ((self->string == STRING_DATE ? is_usual_date : is_usual_datetime)(text, size)) {
            return convert(self->string_model, string);
        }
    }
    return convert(self->read_string, string);
}

static PyObject *read_number(Reader *self, PyObject *number) {
    if ((self->number == NUMBER_INT && PyLong_CheckExact(number)) ||
        (self->number == NUMBER_FLOAT && PyFloat_CheckExact(number)) ||
        (self->number == NUMBER_DECIMAL && (PyObject *)Py_TYPE(number) == self->number_model)) {
        return Py_NewRef(number);
    }
    if (self->number == NUMBER_FLOAT && PyLong_CheckExact(number)) {
        int overflow;
        long long whole = PyLong_AsLongLongAndOverflow(number, &overflow);
        if (!overflow && whole > -EXACT_INTEGERS && whole < EXACT_INTEGERS) {
            return PyFloat_FromDouble((double)whole);
        }
    }
    return convert(self->read_number, number);
}

static PyObject *read_scalar(Reader *self, PyObject *scalar) {
    if (PyUnicode_CheckExact(scalar)) {
        return read_string(self, scalar);
    }
    if (scalar == Py_None || PyBool_Check(scalar)) {
        return (scalar == Py_None ? self->nullable : self->boolean) ? Py_NewRef(scalar)
                                                                    : declined();
    }
    return read_number(self, scalar);
}

/* These three return a borrowed class, or NULL for none or an exception. */

static PyObject *class_of_scalar(Reader *self, PyObject *scalar) {
    return self->scalar_classes
               ? PyDict_GetItemWithError(self->scalar_classes, (PyObject *)Py_TYPE(scalar))
               : NULL;
}

static PyObject *class_of_case(Reader *self, PyObject *tag) {
    bool is_tag = tag && (PyUnicode_CheckExact(tag) || PyLong_CheckExact(tag));
    PyObject *found = is_tag ? PyDict_GetItemWithError(self->cases, tag) : NULL;
    return found || PyErr_Occurred() ? found : self->object_class;
}

static PyObject *class_of_container(Reader *self, PyObject *container) {
    if (PyList_CheckExact(container)) {
        return self->array_class;
    }
    return self->tag ? class_of_case(self, PyDict_GetItemWithError(container, self->tag))
                     : self->object_class;
}

static inline Value *new_value(PyObject *class) {
    return (Value *)((PyTypeObject *)class)->tp_alloc((PyTypeObject *)class, 0);
}

static inline PyObject *new_indexed(PyObject *class, Document *document, const Token *token,
                                    PyObject *scalar) {
    Value *value = new_value(class);
    if (value) {
        value->document = (Document *)Py_NewRef(document);
        value->token = token;
        value->tree = Py_XNewRef(scalar);
    }
    return (PyObject *)value;
}

static PyObject *call_with_place(PyObject *function, PyObject *tree, PyObject *trail) {
    PyObject *args[] = {tree, trail};
    PyObject *result = trail ? PyObject_Vectorcall(function, args, 2, NULL) : NULL;
    Py_XDECREF(trail);
    return result;
}

static PyObject *call_on_token(PyObject *function, Document *document, const Token *token) {
    PyObject *tree = build_tree(document, token, false);
    PyObject *result = tree ? call_with_place(function, tree, trail_of(document, token)) : NULL;
    Py_XDECREF(tree);
    return result;
}

static PyObject *read_tuple(Reader *self, Document *document, const Token *array) {
    PyObject *tuple = PyTuple_New(PyTuple_GET_SIZE(self->items));
    if (!tuple || !PyTuple_GET_SIZE(tuple)) {
        return tuple;
    }
    /* Python code may run meanwhile, and must not find the empty slots through the collector. */
    PyObject_GC_UnTrack(tuple);
    const Token *token = array + 1;
    for (Py_ssize_t place = 0; token < end_of(array); token = token_after(token)) {
        PyObject *item = read_token(PyTuple_GET_ITEM(self->items, place), document, token);
        if (!item) {
            Py_DECREF(tuple);
            return NULL;
        }
        PyTuple_SET_ITEM(tuple, place++, item);
    }
    PyObject_GC_Track(tuple);
    return tuple;
}

static PyObject *read_container(Reader *self, Document *document, const Token *token) {
    PyObject *class = kind_of(token) == KIND_ARRAY ? self->array_class : self->object_class;
    if (kind_of(token) == KIND_ARRAY) {
        if (self->items && (size_t)PyTuple_GET_SIZE(self->items) == member_count(token)) {
            return read_tuple(self, document, token);
        }
    } else if (self->tag) {
        const Token *found = find_member(document, token, self->tag);
        PyObject *tag = found && !is_container(found) ? build_scalar(document, found) : NULL;
        class = class_of_case(self, tag);
        Py_XDECREF(tag);
        if (!class) {
            return NULL;
        }
    }
    return class ? new_indexed(class, document, token, NULL)
                 : call_on_token(self->fallback, document, token);
}

PyObject *read_token(PyObject *reader, Document *document, const Token *token) {
    Reader *self = as_reader(reader);
    if (!self) {
        return call_on_token(reader, document, token);
    }
    if (is_container(token)) {
        return read_container(self, document, token);
    }
    if (self->string == STRING_STR && is_string(token)) {
        return build_string(document->text, token);
    }
    /* Where fractions are exact too: a float field has no use for the Decimal. */
    if (self->number == NUMBER_FLOAT && kind_of(token) == KIND_FLOAT) {
        return build_float(document->text, token);
    }
    PyObject *scalar = build_scalar(document, token);
    PyObject *result = scalar ? read_scalar(self, scalar) : NULL;
    if (result == Py_NotImplemented) {
        PyObject *class = class_of_scalar(self, scalar);
        Py_SETREF(result, class ? new_indexed(class, document, token, scalar)
                          : PyErr_Occurred()
                              ? NULL
                              : call_with_place(self->fallback, scalar, trail_of(document, token)));
    }
    Py_XDECREF(scalar);
    return result;
}

PyObject *read_tree(PyObject *reader, PyObject *tree, PyObject *parent, PyObject *key) {
    Reader *self = as_reader(reader);
    PyObject *class = NULL;
    if (self && (PyList_CheckExact(tree) || PyDict_CheckExact(tree))) {
        class = class_of_container(self, tree);
    } else if (self) {
        PyObject *result = read_scalar(self, tree);
        if (result != Py_NotImplemented) {
            return result;
        }
        Py_DECREF(result);
        class = class_of_scalar(self, tree);
    }
    if (!class && PyErr_Occurred()) {
        return NULL;
    }
    PyObject *trail = key ? PyTuple_Pack(2, parent, key) : Py_NewRef(parent);
    if (!class) {
        return call_with_place(self ? self->fallback : reader, tree, trail);
    }
    Value *value = trail ? new_value(class) : NULL;
    if (!value) {
        Py_XDECREF(trail);
        return NULL;
    }
    value->tree = Py_NewRef(tree);
    value->trail = trail;
    return (PyObject *)value;
}

PyObject *read_edited(PyObject *reader, Value *edited) {
    Reader *self = as_reader(reader);
    PyObject *class = self ? class_of_container(self, edited->parts) : NULL;
    if (class) {
        Value *value = new_value(class);
        if (value) {
            value->parts = Py_NewRef(edited->parts);
            value->trail = Py_XNewRef(edited->trail);
            value->original = Py_XNewRef(edited->original);
        }
        return (PyObject *)value;
    }
    PyObject *tree = PyErr_Occurred() ? NULL : PyObject_GetAttrString((PyObject *)edited, "_raw");
    PyObject *result = tree ? read_tree(reader, tree, held_trail(edited), NULL) : NULL;
    Py_XDECREF(tree);
    return result;
}

static PyObject *reader_call(PyObject *reader, PyObject *const *args, size_t flags,
                             PyObject *keywords) {
    if (!expect_arguments(keywords ? -1 : PyVectorcall_NARGS(flags), 2)) {
        return NULL;
    }
    if (!Py_IS_TYPE(args[0], ((Reader *)reader)->state->document_type)) {
        return read_tree(reader, args[0], args[1], NULL);
    }
    Document *document = (Document *)args[0];
    if (!document->trail) {
        document->trail = unless_none(args[1]);
    }
    return read_token(reader, document, document->tokens);
}

static bool is_value_class(State *state, PyObject *class) {
    return PyType_Check(class) && PyType_IsSubtype((PyTypeObject *)class, state->value_type);
}

/* Swap a table of classes for a private copy, having checked it. */
static bool own_classes(State *state, PyObject **table) {
    if (!*table) {
        return true;
    }
    if (!PyDict_CheckExact(*table)) {
        return false;
    }
    Py_SETREF(*table, PyDict_Copy(*table));
    PyObject *class;
    for (Py_ssize_t place = 0; *table && PyDict_Next(*table, &place, NULL, &class);) {
        if (!is_value_class(state, class)) {
            return false;
        }
    }
    return *table != NULL;
}

static bool is_sound(Reader *self) {
    return (!self->array_class || is_value_class(self->state, self->array_class)) &&
           (!self->object_class || is_value_class(self->state, self->object_class)) &&
           (!self->items || PyTuple_CheckExact(self->items)) &&
           (!self->tag || (PyUnicode_CheckExact(self->tag) && self->cases && self->object_class)) &&
           (self->string <= STRING_STR || self->string_model) &&
           own_classes(self->state, &self->scalar_classes) &&
           own_classes(self->state, &self->cases);
}

static int find_name(const char *name, const char *const *names, int count) {
    while (--count && strcmp(name, names[count])) {
    }
    return count;
}

static PyObject *reader_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static const char *const string_kinds[] = {"", "str", "date", "datetime", "uuid"};
    static const char *const number_kinds[] = {"", "int", "float", "decimal"};
    char *names[] = {"fallback",     "nullable",
                     "boolean",      "string",
                     "number",       "string_model",
                     "number_model", "read_string",
                     "read_number",  "scalar_classes",
                     "array_class",  "object_class",
                     "items",        "tag",
                     "cases",        NULL};
    Reader given = {0};
    const char *string = "", *number = "";
    int nullable = false, boolean = false;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|$ppssOOOOOOOOOO", names, &given.fallback,
                                     &nullable, &boolean, &string, &number, &given.string_model,
                                     &given.number_model, &given.read_string, &given.read_number,
                                     &given.scalar_classes, &given.array_class, &given.object_class,
                                     &given.items, &given.tag, &given.cases)) {
        return NULL;
    }
    Reader *self = (Reader *)type->tp_alloc(type, 0);
    if (!self) {
        return NULL;
    }
#define TAKE_GIVEN(name) self->name = unless_none(given.name);
    READER_REFERENCES(TAKE_GIVEN)
    self->call = reader_call;
    self->state = state_of(type);
    self->nullable = nullable;
    self->boolean = boolean;
    self->string = (StringKind)find_name(string, string_kinds, STRING_UUID + 1);
    self->number = (NumberKind)find_name(number, number_kinds, NUMBER_DECIMAL + 1);
    if (!self->fallback || !is_sound(self)) {
        if (!PyErr_Occurred()) {
            PyErr_SetString(PyExc_TypeError, "the reader's table is malformed");
        }
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static const PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(Reader, call), READONLY, NULL},
    {0},
};

static const PyType_Slot slots[] = {
    {Py_tp_new, reader_new},           {Py_tp_dealloc, reader_dealloc},
    {Py_tp_traverse, reader_traverse}, {Py_tp_call, PyVectorcall_Call},
    {Py_tp_members, (void *)members},  {0},
};

const PyType_Spec reader_spec = {"jsonvalue.speedups._native.Reader", sizeof(Reader), 0,
                                 SEALED_TYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
                                 (PyType_Slot *)slots};
