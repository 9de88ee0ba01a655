/* Value, the base of nodes and views; Array, which iterates without a Python frame; and their
 * iterator. value.py has the same classes for use without this module, and explains them. */
#include "native.h"

DEFINE_GC(value, Value, VALUE_REFERENCES)

PyObject *held_tree(Value *self) {
    if (!self->tree) {
        PyErr_SetString(PyExc_AttributeError, "_raw");
    }
    return self->tree;
}

static PyObject *get_raw(Value *self, void *Py_UNUSED(closure)) {
    if (!self->tree && self->document) {
        PyObject *tree = build_tree(self->document, self->token, false);
        /* Another thread may have built it meanwhile. */
        if (!tree || self->tree) {
            return tree;
        }
        self->tree = tree;
    }
    return Py_XNewRef(held_tree(self));
}

static PyObject *get_at(Value *self, void *Py_UNUSED(closure)) {
    return self->document ? trail_of(self->document, self->token) : Py_NewRef(held_trail(self));
}

/* Once only, so that the C code can rely on the references that it borrows. */
static int set_once(Value *self, PyObject **member, PyObject *value) {
    if (!value || *member || self->document) {
        PyErr_SetString(PyExc_AttributeError, "a value cannot be changed");
        return -1;
    }
    *member = Py_NewRef(value);
    return 0;
}

static int set_raw(Value *self, PyObject *tree, void *Py_UNUSED(closure)) {
    return set_once(self, &self->tree, tree);
}

static int set_at(Value *self, PyObject *trail, void *Py_UNUSED(closure)) {
    return set_once(self, &self->trail, trail);
}

static bool is_indexed(const Value *self, Kind kind) {
    return self->document && kind_of(self->token) == kind;
}

static PyObject *get_is_indexed(Value *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(self->document && is_container(self->token));
}

static PyObject *get_tree_type(Value *self, void *Py_UNUSED(closure)) {
    if (self->document && is_container(self->token)) {
        return Py_NewRef(is_indexed(self, KIND_ARRAY) ? &PyList_Type : &PyDict_Type);
    }
    return held_tree(self) ? Py_NewRef(Py_TYPE(self->tree)) : NULL;
}

static PyObject *child_keys(Value *self, PyObject *Py_UNUSED(unused)) {
    return is_indexed(self, KIND_OBJECT) ? key_table(self->document, self->token)
                                         : get_raw(self, NULL);
}

static PyObject *child_count(Value *self, PyObject *Py_UNUSED(unused)) {
    if (is_indexed(self, KIND_ARRAY) ||
        (is_indexed(self, KIND_OBJECT) && member_count(self->token) < 2)) {
        return PyLong_FromSize_t(member_count(self->token));
    }
    PyObject *container = child_keys(self, NULL);
    Py_ssize_t count = container ? PyObject_Size(container) : -1;
    Py_XDECREF(container);
    return count < 0 ? NULL : PyLong_FromSsize_t(count);
}

/* Return the place that an index means, which is past the end if there is none. */
static size_t place_of(PyObject *index, size_t count) {
    Py_ssize_t place = PyNumber_AsSsize_t(index, NULL);
    return (size_t)(place < 0 ? place + (Py_ssize_t)count : place);
}

static const Token *find_child(Value *self, PyObject *key) {
    if (is_indexed(self, KIND_OBJECT) && PyUnicode_Check(key)) {
        return find_member(self->document, self->token, key);
    }
    if (is_indexed(self, KIND_ARRAY) && PyLong_Check(key)) {
        return find_element(self->document, self->token, place_of(key, member_count(self->token)));
    }
    return NULL;
}

static PyObject *read_element(PyObject *reader, Value *array, size_t place) {
    PyObject *key = PyLong_FromSize_t(place);
    PyObject *item = Py_NewRef(PyList_GET_ITEM(array->tree, (Py_ssize_t)place));
    PyObject *result = key ? read_tree(reader, item, held_trail(array), key) : NULL;
    Py_DECREF(item);
    Py_XDECREF(key);
    return result;
}

static PyObject *child(Value *self, PyObject *const *args, Py_ssize_t count) {
    if (!expect_arguments(count, 2)) {
        return NULL;
    }
    PyObject *reader = args[0], *key = args[1];
    if (self->document) {
        const Token *token = find_child(self, key);
        if (token) {
            return read_token(reader, self->document, token);
        }
    } else if (!held_tree(self)) {
        return NULL;
    } else if (PyDict_CheckExact(self->tree) && PyUnicode_Check(key)) {
        PyObject *item = Py_XNewRef(PyDict_GetItemWithError(self->tree, key));
        if (item) {
            Py_SETREF(item, read_tree(reader, item, held_trail(self), key));
            return item;
        }
    } else if (PyList_CheckExact(self->tree) && PyLong_Check(key)) {
        size_t size = (size_t)PyList_GET_SIZE(self->tree), place = place_of(key, size);
        if (place < size) {
            return read_element(reader, self, place);
        }
    }
    return PyErr_Occurred() ? NULL : declined();
}

static PyObject *has_key(Value *self, PyObject *key) {
    int found;
    if (!self->document) {
        found = held_tree(self) ? PySequence_Contains(self->tree, key) : -1;
    } else if (PyObject_Hash(key) == -1) {
        found = -1;
    } else {
        found = find_child(self, key) ? 1 : PyErr_Occurred() ? -1 : 0;
    }
    return found < 0 ? NULL : PyBool_FromLong(found);
}

static PyObject *read_as(Value *self, PyObject *reader) {
    if (self->document) {
        return read_token(reader, self->document, self->token);
    }
    return held_tree(self) ? read_tree(reader, self->tree, held_trail(self), NULL) : NULL;
}

static PyObject *build_plain(Value *self, PyObject *Py_UNUSED(unused)) {
    if (!self->document) {
        PyErr_SetString(PyExc_TypeError, "the value is not indexed");
        return NULL;
    }
    return build_tree(self->document, self->token, true);
}

typedef struct {
    PyObject_HEAD
    Value *array;
    PyObject *reader;
    const Token *next;
    size_t place;
} Children;

#define CHILDREN_REFERENCES(X) X(array) X(reader)
DEFINE_GC(children, Children, CHILDREN_REFERENCES)

static PyObject *iterate(State *state, Value *array, PyObject *reader) {
    if (!is_indexed(array, KIND_ARRAY) && !(array->tree && PyList_CheckExact(array->tree))) {
        PyErr_SetString(PyExc_TypeError, "the value is not an array");
        return NULL;
    }
    Children *self = PyObject_GC_New(Children, state->children_type);
    if (self) {
        self->array = (Value *)Py_NewRef(array);
        self->reader = Py_NewRef(reader);
        self->next = array->document ? array->token + 1 : NULL;
        self->place = 0;
        PyObject_GC_Track(self);
    }
    return (PyObject *)self;
}

static PyObject *children_next(Children *self) {
    Value *array = self->array;
    if (!array->document) {
        bool has_more = self->place < (size_t)PyList_GET_SIZE(array->tree);
        return has_more ? read_element(self->reader, array, self->place++) : NULL;
    }
    const Token *token = self->next;
    if (kind_of(token) == KIND_END) {
        return NULL;
    }
    self->next = token_after(token);
    return read_token(self->reader, array->document, token);
}

static State *state_of_value(Value *self) {
    return self->document ? self->document->scanner->state : state_of(Py_TYPE(self));
}

static PyObject *children(Value *self, PyObject *reader) {
    return iterate(state_of_value(self), self, reader);
}

static PyObject *array_iterate(Value *self) {
    State *state = state_of_value(self);
    PyObject *reader = PyObject_GetAttr((PyObject *)self, state->name__item_reader);
    PyObject *iterator = reader ? iterate(state, self, reader) : NULL;
    Py_XDECREF(reader);
    return iterator;
}

static const PyGetSetDef attributes[] = {
    {"_raw", (getter)get_raw, (setter)set_raw, NULL, NULL},
    {"_at", (getter)get_at, (setter)set_at, NULL, NULL},
    {"_is_indexed", (getter)get_is_indexed, NULL, NULL, NULL},
    {"_tree_type", (getter)get_tree_type, NULL, NULL, NULL},
    {0},
};

static const PyMethodDef methods[] = {
    {"_child", METHOD(child), METH_FASTCALL, NULL},
    {"_child_count", METHOD(child_count), METH_NOARGS, NULL},
    {"_child_keys", METHOD(child_keys), METH_NOARGS, NULL},
    {"_children", METHOD(children), METH_O, NULL},
    {"_has_key", METHOD(has_key), METH_O, NULL},
    {"_read_as", METHOD(read_as), METH_O, NULL},
    {"_build_plain", METHOD(build_plain), METH_NOARGS, NULL},
    {0},
};

static const PyType_Slot value_slots[] = {
    {Py_tp_dealloc, value_dealloc},
    {Py_tp_traverse, value_traverse},
    {Py_tp_getset, (void *)attributes},
    {Py_tp_methods, (void *)methods},
    {0},
};

const PyType_Spec value_spec = {"jsonvalue.speedups._native.Value", sizeof(Value), 0,
                                SEALED_TYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE,
                                (PyType_Slot *)value_slots};

static const PyType_Slot array_slots[] = {
    {Py_tp_dealloc, value_dealloc},
    {Py_tp_traverse, value_traverse},
    {Py_tp_iter, array_iterate},
    {0},
};

const PyType_Spec array_spec = {"jsonvalue.speedups._native.Array", sizeof(Value), 0,
                                SEALED_TYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE,
                                (PyType_Slot *)array_slots};

static const PyType_Slot children_slots[] = {
    {Py_tp_dealloc, children_dealloc},
    {Py_tp_traverse, children_traverse},
    {Py_tp_iter, PyObject_SelfIter},
    {Py_tp_iternext, children_next},
    {0},
};

const PyType_Spec children_spec = {"jsonvalue.speedups._native.Children", sizeof(Children), 0,
                                   MADE_ONLY_IN_C | Py_TPFLAGS_HAVE_GC,
                                   (PyType_Slot *)children_slots};
