/* RecordBase, the base of views of objects; Fields, the keys of one class; and FieldDescriptor, an
 * attribute.
 *
 * At its first read, one pass over a record's members finds the value of every field. */
#include "native.h"

#define INLINE_SLOTS 12
/* A larger object is searched by lookup.c, whose tables outlast the view. */
#define MAX_MEMBERS_TO_BIND 256
#define SHORT_KEY 256

typedef struct {
    const uint8_t *name;
    size_t size;
} Key;

typedef struct {
    PyObject_HEAD
    /* A tuple of the keys in UTF-8, which `keys` points into. */
    PyObject *names;
    Key *keys;
    size_t count;
    /* An open-addressed hash table of the keys' numbers, from 1. */
    uint32_t *table;
    unsigned table_bits;
} Fields;

static void fields_dealloc(Fields *self) {
    Py_XDECREF(self->names);
    PyMem_Free(self->keys);
    PyMem_Free(self->table);
    free_instance((PyObject *)self);
}

static inline bool is_key(const Key *key, const uint8_t *name, size_t size) {
    return key->size == size && are_same_bytes(key->name, name, size);
}

/* Return the slot of the table that has this key, or the empty one that would. */
static uint32_t *find_slot(const Fields *self, const uint8_t *name, size_t size) {
    size_t slot = (size_t)(hash_key(name, size) >> (64 - self->table_bits));
    while (self->table[slot] && !is_key(&self->keys[self->table[slot] - 1], name, size)) {
        slot = (slot + 1) & (((size_t)1 << self->table_bits) - 1);
    }
    return &self->table[slot];
}

static bool fill_fields(Fields *self) {
    self->count = (size_t)PyTuple_GET_SIZE(self->names);
    for (self->table_bits = 2; ((size_t)1 << self->table_bits) < 3 * self->count;) {
        self->table_bits++;
    }
    self->keys = PyMem_Calloc(self->count + 1, sizeof(Key));
    self->table = PyMem_Calloc((size_t)1 << self->table_bits, sizeof(uint32_t));
    if (!self->keys || !self->table) {
        PyErr_NoMemory();
        return false;
    }
    for (size_t number = 0; number < self->count; number++) {
        char *name;
        Py_ssize_t size;
        if (PyBytes_AsStringAndSize(PyTuple_GET_ITEM(self->names, number), &name, &size) < 0) {
            return false;
        }
        self->keys[number] = (Key){(const uint8_t *)name, (size_t)size};
        *find_slot(self, (const uint8_t *)name, (size_t)size) = (uint32_t)number + 1;
    }
    return true;
}

static PyObject *fields_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *names;
    if (!PyArg_ParseTuple(args, "O!", &PyTuple_Type, &names)) {
        return NULL;
    }
    Fields *self = (Fields *)type->tp_alloc(type, 0);
    if (self) {
        self->names = Py_NewRef(names);
        if (!fill_fields(self)) {
            Py_CLEAR(self);
        }
    }
    return (PyObject *)self;
}

typedef struct {
    Value value;
    /* The fields that `slots` is for, or NULL before the first read. */
    Fields *fields;
    /* For each field, how many tokens from the object its value is, or 0 if it is absent. */
    uint32_t *slots;
    uint32_t inline_slots[INLINE_SLOTS];
    /* The array or object that was read last, and its descriptor. So `a.user.id` after
     * `a.user.name` does not search the user again. */
    PyObject *last_child, *last_field;
} RecordBase;

static void unbind(RecordBase *self) {
    if (self->slots && self->slots != self->inline_slots) {
        PyMem_Free(self->slots);
    }
    self->slots = NULL;
    Py_CLEAR(self->fields);
}

#define RECORD_REFERENCES(X)                                                                       \
    X(value.document)                                                                              \
    X(value.tree) X(value.trail) X(value.parts) X(value.original) X(last_child) X(last_field)
DEFINE_TRAVERSE(record, RecordBase, RECORD_REFERENCES)

static void record_dealloc(RecordBase *self) {
    PyObject_GC_UnTrack(self);
    unbind(self);
    RECORD_REFERENCES(RELEASE_MEMBER)
    free_instance((PyObject *)self);
}

/* Return a key's number from 1, or 0 if no field has it; -1 for want of memory. */
static Py_ssize_t number_of_escaped(const Fields *fields, const uint8_t *text, const Token *key) {
    uint8_t local[SHORT_KEY],
        *name = size_of(key) <= SHORT_KEY ? local : PyMem_Malloc(size_of(key));
    if (!name) {
        return -1;
    }
    uint32_t number = *find_slot(fields, name, (size_t)(unescape_string(text, key, name) - name));
    if (name != local) {
        PyMem_Free(name);
    }
    return (Py_ssize_t)number;
}

/* It calls no Python code, so no other thread sees it half done. */
static bool bind(RecordBase *self, Fields *fields) {
    const Token *object = self->value.token, *end = end_of(object);
    const uint8_t *text = self->value.document->text;
    unbind(self);
    uint32_t *slots = self->slots = fields->count <= INLINE_SLOTS
                                        ? memset(self->inline_slots, 0, sizeof self->inline_slots)
                                        : PyMem_Calloc(fields->count, sizeof(uint32_t));
    if (!slots) {
        return false;
    }
    /* Keys mostly come in the order of the sample, so the next field is tried first. */
    size_t expected = 0;
    for (const Token *key = object + 1; key < end; key = token_after(key + 1)) {
        const uint8_t *name = text + key->start + 1;
        size_t size = size_of(key) - 2;
        Py_ssize_t number;
        if (has_escapes(key)) {
            number = number_of_escaped(fields, text, key);
        } else if (expected < fields->count && is_key(&fields->keys[expected], name, size)) {
            number = (Py_ssize_t)expected + 1;
        } else {
            number = (Py_ssize_t)*find_slot(fields, name, size);
        }
        if (number < 0) {
            return false;
        }
        if (number) {
            slots[number - 1] = (uint32_t)(key + 1 - object);
            expected = (size_t)number;
        }
    }
    self->fields = (Fields *)Py_NewRef(fields);
    return true;
}

/* This is `__getattr__` in C: a class that defines that method reads every attribute slowly. */
static PyObject *record_getattr(PyObject *self, PyObject *name) {
    PyObject *found = PyObject_GenericGetAttr(self, name);
    if (found || !PyErr_ExceptionMatches(PyExc_AttributeError)) {
        return found;
    }
    PyErr_Clear();
    PyObject *method = PyObject_GenericGetAttr(self, state_of(Py_TYPE(self))->name__no_attribute);
    PyObject *message = method ? PyObject_CallOneArg(method, name) : NULL;
    if (message) {
        PyErr_SetObject(PyExc_AttributeError, message);
    }
    Py_XDECREF(method);
    Py_XDECREF(message);
    return NULL;
}

typedef struct {
    PyObject_HEAD
    PyTypeObject *owner;
    Fields *fields;
    size_t number;
    PyObject *key;
    PyObject *reader;
    /* It is called with the view if the key is absent, and is NULL if the field is optional. */
    PyObject *missing;
    PyObject *refuse_change;
} FieldDescriptor;

#define FIELD_REFERENCES(X) X(owner) X(fields) X(key) X(reader) X(missing) X(refuse_change)
DEFINE_GC(field, FieldDescriptor, FIELD_REFERENCES)

static PyObject *field_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    State *state = state_of(type);
    PyTypeObject *owner;
    Fields *fields;
    Py_ssize_t number;
    PyObject *key, *reader, *missing, *refuse_change;
    if (!PyArg_ParseTuple(args, "O!O!nUOOO", &PyType_Type, &owner, state->fields_type, &fields,
                          &number, &key, &reader, &missing, &refuse_change)) {
        return NULL;
    }
    if (!PyType_IsSubtype(owner, state->record_type) || (size_t)number >= fields->count) {
        PyErr_SetString(PyExc_TypeError,
                        "a field belongs to a RecordBase, and is one of its Fields");
        return NULL;
    }
    FieldDescriptor *self = (FieldDescriptor *)type->tp_alloc(type, 0);
    if (self) {
        self->owner = (PyTypeObject *)Py_NewRef(owner);
        self->fields = (Fields *)Py_NewRef(fields);
        self->number = (size_t)number;
        self->key = Py_NewRef(key);
        self->reader = Py_NewRef(reader);
        self->missing = unless_none(missing);
        self->refuse_change = Py_NewRef(refuse_change);
    }
    return (PyObject *)self;
}

static PyObject *read_absent(FieldDescriptor *self, PyObject *view) {
    if (PyErr_Occurred()) {
        return NULL;
    }
    return self->missing ? PyObject_CallOneArg(self->missing, view) : Py_NewRef(Py_None);
}

static PyObject *read_from_tree(FieldDescriptor *self, Value *view) {
    PyObject *members = held_tree(view);
    if (!members) {
        return NULL;
    }
    PyObject *item = Py_XNewRef(PyDict_GetItemWithError(members, self->key));
    if (!item) {
        return read_absent(self, (PyObject *)view);
    }
    if (item != Py_None || self->missing) {
        Py_SETREF(item, read_member(self->reader, view, item, self->key));
    }
    return item;
}

static PyObject *field_get(FieldDescriptor *self, PyObject *view, PyObject *Py_UNUSED(owner)) {
    if (!view) {
        return Py_NewRef(self);
    }
    if (!PyObject_TypeCheck(view, self->owner)) {
        return PyErr_Format(PyExc_TypeError, "the field belongs to %s", self->owner->tp_name);
    }
    RecordBase *record = (RecordBase *)view;
    if (record->last_field == (PyObject *)self) {
        return Py_NewRef(record->last_child);
    }
    Document *document = record->value.document;
    const Token *object = record->value.token, *token;
    if (!document || kind_of(object) != KIND_OBJECT) {
        return read_from_tree(self, &record->value);
    }
    if (record->fields != self->fields && member_count(object) > MAX_MEMBERS_TO_BIND) {
        token = find_member(document, object, self->key);
    } else if (record->fields == self->fields || bind(record, self->fields)) {
        token = record->slots[self->number] ? object + record->slots[self->number] : NULL;
    } else {
        return PyErr_NoMemory();
    }
    if (!token) {
        return read_absent(self, view);
    }
    if (kind_of(token) == KIND_NULL && !self->missing) {
        Py_RETURN_NONE;
    }
    PyObject *child = read_token(self->reader, document, token);
    if (child && is_container(token)) {
        /* Both are set before either old one is released, which may run any code. */
        PyObject *old_child = record->last_child, *old_field = record->last_field;
        record->last_child = Py_NewRef(child);
        record->last_field = Py_NewRef(self);
        Py_XDECREF(old_child);
        Py_XDECREF(old_field);
    }
    return child;
}

static int field_set(FieldDescriptor *self, PyObject *view, PyObject *Py_UNUSED(value)) {
    PyObject *result = PyObject_CallOneArg(self->refuse_change, view);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static const PyType_Slot fields_slots[] = {
    {Py_tp_new, fields_new},
    {Py_tp_dealloc, fields_dealloc},
    {0},
};

const PyType_Spec fields_spec = {"jsonvalue.speedups._native.Fields", sizeof(Fields), 0,
                                 SEALED_TYPE, (PyType_Slot *)fields_slots};

static const PyType_Slot record_slots[] = {
    {Py_tp_dealloc, record_dealloc},
    {Py_tp_traverse, record_traverse},
    {Py_tp_getattro, record_getattr},
    {0},
};

const PyType_Spec record_spec = {"jsonvalue.speedups._native.RecordBase", sizeof(RecordBase), 0,
                                 SEALED_TYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE,
                                 (PyType_Slot *)record_slots};

static const PyType_Slot field_slots[] = {
    {Py_tp_new, field_new},       {Py_tp_dealloc, field_dealloc}, {Py_tp_traverse, field_traverse},
    {Py_tp_descr_get, field_get}, {Py_tp_descr_set, field_set},   {0},
};

const PyType_Spec field_spec = {"jsonvalue.speedups._native.FieldDescriptor",
                                sizeof(FieldDescriptor), 0, SEALED_TYPE | Py_TPFLAGS_HAVE_GC,
                                (PyType_Slot *)field_slots};
