/* Document: a text and its index. The methods here are for runs, and give the root's members. */
#include "native.h"

Document *new_document(Scanner *scanner, Index *index, PyObject *owner, const uint8_t *text,
                       size_t size) {
    Document *self = PyObject_New(Document, scanner->state->document_type);
    if (!self) {
        PyMem_Free(index->tokens);
        Py_XDECREF(owner);
        return NULL;
    }
    self->scanner = (Scanner *)Py_NewRef(scanner);
    self->owner = owner;
    self->text = text;
    self->size = size;
    self->tokens = index->tokens;
    self->flags = index->flags;
    self->depth = index->depth;
    self->trail = self->tables = NULL;
    self->keys_compared = 0;
    return self;
}

static void document_dealloc(Document *self) {
    PyMem_Free(self->tokens);
    Py_XDECREF(self->owner);
    Py_XDECREF(self->trail);
    Py_XDECREF(self->tables);
    Py_DECREF(self->scanner);
    free_instance((PyObject *)self);
}

static Py_ssize_t document_length(Document *self) {
    if (!is_container(self->tokens)) {
        PyErr_SetString(PyExc_TypeError, "the document is not a run");
        return -1;
    }
    return (Py_ssize_t)member_count(self->tokens);
}

typedef PyObject *(*MemberBuilder)(Document *, const Token *member);

static PyObject *map_members(Document *self, MemberBuilder build) {
    Py_ssize_t count = document_length(self);
    PyObject *list = count < 0 ? NULL : new_hidden_list((size_t)count);
    const Token *member = self->tokens + 1;
    for (Py_ssize_t place = 0; list && place < count; place++) {
        PyObject *item = build(self, member);
        if (!item) {
            Py_DECREF(list);
            return NULL;
        }
        PyList_SET_ITEM(list, place, item);
        member = next_member(self->tokens, member);
    }
    return show_list(list);
}

static PyObject *build_key(Document *self, const Token *member) {
    return build_string(self->text, member);
}

static PyObject *document_keys(Document *self, PyObject *Py_UNUSED(unused)) {
    return kind_of(self->tokens) == KIND_OBJECT ? map_members(self, build_key) : PyList_New(0);
}

/* A record gets a copy of its own text and tokens, so that keeping it keeps no more. */
static PyObject *build_record(Document *self, const Token *member) {
    const Token *value = member_value(self->tokens, member);
    if (!is_container(value)) {
        return build_scalar(self, value);
    }
    size_t count = size_of(value) + 1, size = text_size(value);
    Index index = {.tokens = PyMem_Malloc(count * sizeof(Token) + size + 1),
                   .flags = self->flags,
                   .depth = self->depth};
    if (!index.tokens) {
        return PyErr_NoMemory();
    }
    const uint32_t start = value->start;
    for (size_t place = 0; place < count; place++) {
        index.tokens[place] = (Token){value[place].start - start, value[place].size_and_kind};
    }
    uint8_t *text = memcpy(index.tokens + count, self->text + start, size);
    text[size] = 0;
    return (PyObject *)new_document(self->scanner, &index, NULL, text, size);
}

static PyObject *document_records(Document *self, PyObject *Py_UNUSED(unused)) {
    return map_members(self, build_record);
}

static PyObject *document_trees(Document *self, PyObject *Py_UNUSED(unused)) {
    const Token *root = self->tokens;
    if (kind_of(root) != KIND_OBJECT) {
        return build_tree(self, root, false);
    }
    /* By way of an array, since a dict would drop the first value of a repeated key. */
    RunBuilder run;
    bool ok = run_start(&run, KIND_ARRAY, self->size);
    for (const Token *key = root + 1; ok && key < end_of(root); key = token_after(key + 1)) {
        ok = run_add(&run, self, key + 1);
    }
    if (!ok) {
        run_discard(&run);
        return NULL;
    }
    Document *values = (Document *)run_finish(&run, self->scanner);
    PyObject *trees = values ? build_tree(values, values->tokens, false) : NULL;
    Py_XDECREF(values);
    return trees;
}

static const Token *value_at(Document *self, PyObject *number) {
    size_t place;
    if (document_length(self) < 0 || !read_count(number, &place)) {
        return NULL;
    }
    const Token *value = find_element(self, self->tokens, place);
    if (!value && !PyErr_Occurred()) {
        PyErr_SetString(PyExc_IndexError, "the run has no such member");
    }
    return value;
}

static PyObject *document_tree(Document *self, PyObject *place) {
    const Token *value = value_at(self, place);
    return value ? build_tree(self, value, false) : NULL;
}

static PyObject *document_text(Document *self, PyObject *place) {
    const Token *value = value_at(self, place);
    return value ? PyBytes_FromStringAndSize((const char *)self->text + value->start,
                                             (Py_ssize_t)text_size(value))
                 : NULL;
}

static const PyMethodDef methods[] = {
    {"keys", METHOD(document_keys), METH_NOARGS, NULL},
    {"records", METHOD(document_records), METH_NOARGS, NULL},
    {"trees", METHOD(document_trees), METH_NOARGS, NULL},
    {"tree", METHOD(document_tree), METH_O, NULL},
    {"text", METHOD(document_text), METH_O, NULL},
    {"select", METHOD(document_select), METH_VARARGS, NULL},
    {"kinds_at", METHOD(document_kinds_at), METH_O, NULL},
    {"take", METHOD(document_take), METH_VARARGS, NULL},
    {"project", METHOD(document_project), METH_VARARGS, NULL},
    {"explode", METHOD(document_explode), METH_VARARGS, NULL},
    {0},
};

static const PyType_Slot slots[] = {
    {Py_tp_dealloc, document_dealloc},
    {Py_tp_methods, (void *)methods},
    {Py_sq_length, document_length},
    {0},
};

const PyType_Spec document_spec = {"jsonvalue.speedups._native.Document", sizeof(Document), 0,
                                   MADE_ONLY_IN_C, (PyType_Slot *)slots};
