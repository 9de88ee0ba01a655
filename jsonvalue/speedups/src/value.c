/* Value, the base of nodes and views; Array, which iterates without a Python frame; and their
 * iterator. value.py has the same classes for use without this module, and explains them. */
#include "native.h"

#define WIDE 64

DEFINE_GC(value, Value, VALUE_REFERENCES)

static inline PyObject *held(Value *self) {
    return self->tree ? self->tree : self->parts;
}

PyObject *held_tree(Value *self) {
    if (!held(self)) {
        PyErr_SetString(PyExc_AttributeError, "_raw");
    }
    return held(self);
}

/* This needs no state of the module: Value is the only base class with that slot. */
static bool is_value(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    while (type && type->tp_dealloc != (destructor)value_dealloc) {
        type = type->tp_base;
    }
    return type != NULL;
}

PyObject *read_member(PyObject *reader, Value *self, PyObject *member, PyObject *key) {
    return self->parts && is_value(member)
               ? PyObject_CallMethod(member, "_read_at", "O(OO)", reader, held_trail(self), key)
               : read_tree(reader, member, held_trail(self), key);
}

static PyObject *get_raw(Value *self, void *Py_UNUSED(closure)) {
    if (self->parts && !self->document) {
        return PyObject_CallMethod((PyObject *)self, "_build_edited", NULL);
    }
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

static PyObject *get_parts(Value *self, void *Py_UNUSED(closure)) {
    return self->document ? get_raw(self, NULL) : Py_XNewRef(held_tree(self));
}

static bool has_node(PyObject *parts) {
    bool found = false;
    Py_ssize_t place = 0;
    if (PyDict_CheckExact(parts)) {
        for (PyObject *member; !found && PyDict_Next(parts, &place, NULL, &member);) {
            found = is_value(member);
        }
    } else if (PyList_CheckExact(parts)) {
        while (!found && place < PyList_GET_SIZE(parts)) {
            found = is_value(PyList_GET_ITEM(parts, place++));
        }
    }
    return found;
}

/* Once only, so that the C code can rely on the references that it borrows. */
static PyObject *fill(Value *self, PyObject *const *args, Py_ssize_t count) {
    if (count != 3 && !expect_arguments(count, 2)) {
        return NULL;
    }
    if (self->document || held(self)) {
        PyErr_SetString(PyExc_TypeError, "a value cannot be changed");
        return NULL;
    }
    *(has_node(args[0]) ? &self->parts : &self->tree) = Py_NewRef(args[0]);
    self->trail = Py_NewRef(args[1]);
    self->original = count == 3 ? unless_none(args[2]) : NULL;
    Py_RETURN_NONE;
}

static PyObject *get_text(Value *self, void *Py_UNUSED(closure)) {
    Copier compact = {.non_finite = NON_FINITE_DECLINE};
    PyObject *text = self->document
                         ? copy_value(&compact, self->document, self->token, 0, MAX_DEPTH)
                         : declined();
    if (text == Py_NotImplemented) {
        Py_SETREF(text, Py_NewRef(Py_None));
    }
    return text;
}

static PyObject *get_wide_id(Value *self, void *Py_UNUSED(closure)) {
    bool is_wide = self->document && is_container(self->token) && member_count(self->token) > WIDE;
    return is_wide ? PyLong_FromVoidPtr((void *)self->token) : Py_NewRef(Py_None);
}

static PyObject *get_reads_decimals(Value *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(self->document && self->document->scanner->exact_fractions);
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
    return held_tree(self) ? Py_NewRef(Py_TYPE(held(self))) : NULL;
}

static PyObject *child_keys(Value *self, PyObject *Py_UNUSED(unused)) {
    return is_indexed(self, KIND_OBJECT) ? key_table(self->document, self->token)
                                         : get_parts(self, NULL);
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
    PyObject *item = Py_NewRef(PyList_GET_ITEM(held(array), (Py_ssize_t)place));
    PyObject *result = key ? read_member(reader, array, item, key) : NULL;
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
    } else if (PyDict_CheckExact(held(self)) && PyUnicode_Check(key)) {
        PyObject *item = Py_XNewRef(PyDict_GetItemWithError(held(self), key));
        if (item) {
            Py_SETREF(item, read_member(reader, self, item, key));
            return item;
        }
    } else if (PyList_CheckExact(held(self)) && PyLong_Check(key)) {
        size_t size = (size_t)PyList_GET_SIZE(held(self)), place = place_of(key, size);
        if (place < size) {
            return read_element(reader, self, place);
        }
    }
    return PyErr_Occurred() ? NULL : declined();
}

static PyObject *has_key(Value *self, PyObject *key) {
    int found;
    if (!self->document) {
        found = held_tree(self) ? PySequence_Contains(held(self), key) : -1;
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
    if (self->parts) {
        return read_edited(reader, self);
    }
    return held_tree(self) ? read_tree(reader, self->tree, held_trail(self), NULL) : NULL;
}

/* Return a dict or list of an indexed container's members. Scalars are read only if `reads_all`. */
static PyObject *list_members_as(Value *self, PyObject *reader, bool reads_all) {
    if (!self->document || !is_container(self->token)) {
        PyErr_SetString(PyExc_TypeError, "the value is not an indexed container");
        return NULL;
    }
    const Token *container = self->token;
    bool is_object = kind_of(container) == KIND_OBJECT;
    PyObject *members = is_object ? PyDict_New() : PyList_New(0);
    for (const Token *member = container + 1; members && member < end_of(container);
         member = next_member(container, member)) {
        const Token *token = member_value(container, member);
        PyObject *item = reads_all || is_container(token)
                             ? read_token(reader, self->document, token)
                             : build_scalar(self->document, token);
        PyObject *key = item && is_object ? build_string(self->document->text, member) : NULL;
        if (!item || (is_object ? !key || PyDict_SetItem(members, key, item) < 0
                                : PyList_Append(members, item) < 0)) {
            Py_CLEAR(members);
        }
        Py_XDECREF(key);
        Py_XDECREF(item);
    }
    return members;
}

static PyObject *read_members(Value *self, PyObject *reader) {
    return list_members_as(self, reader, true);
}

static PyObject *open_value(Value *self, PyObject *reader) {
    if (!self->document || !is_container(self->token)) {
        return get_parts(self, NULL);
    }
    if (!self->parts) {
        PyObject *parts = list_members_as(self, reader, false);
        /* Another thread may have opened it meanwhile. */
        if (!parts || self->parts) {
            return parts;
        }
        self->parts = parts;
    }
    return Py_NewRef(self->parts);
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
    if (!is_indexed(array, KIND_ARRAY) && !(held(array) && PyList_CheckExact(held(array)))) {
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
        bool has_more = self->place < (size_t)PyList_GET_SIZE(held(array));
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
    {"_raw", (getter)get_raw, NULL, NULL, NULL},
    {"_at", (getter)get_at, NULL, NULL, NULL},
    {"_parts", (getter)get_parts, NULL, NULL, NULL},
    {"_wide_id", (getter)get_wide_id, NULL, NULL, NULL},
    {"_text", (getter)get_text, NULL, NULL, NULL},
    {"_reads_decimals", (getter)get_reads_decimals, NULL, NULL, NULL},
    {"_is_indexed", (getter)get_is_indexed, NULL, NULL, NULL},
    {"_tree_type", (getter)get_tree_type, NULL, NULL, NULL},
    {0},
};

static const PyMethodDef methods[] = {
    {"_fill", METHOD(fill), METH_FASTCALL, NULL},
    {"_child", METHOD(child), METH_FASTCALL, NULL},
    {"_child_count", METHOD(child_count), METH_NOARGS, NULL},
    {"_child_keys", METHOD(child_keys), METH_NOARGS, NULL},
    {"_children", METHOD(children), METH_O, NULL},
    {"_has_key", METHOD(has_key), METH_O, NULL},
    {"_read_as", METHOD(read_as), METH_O, NULL},
    {"_open", METHOD(open_value), METH_O, NULL},
    {"_read_members", METHOD(read_members), METH_O, NULL},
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
