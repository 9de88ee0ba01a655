/* Copier, which holds a style of output; and Pieces, which copies a large container bit by bit. */
#include "copying.h"

#define COPIER_REFERENCES(X) X(indent) X(newline) X(respell_numbers)
DEFINE_GC(copier, Copier, COPIER_REFERENCES)

static PyObject *copier_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    char *names[] = {"indent",     "newline",         "sort_keys", "omit_null",
                     "non_finite", "respell_numbers", NULL};
    PyObject *indent, *newline, *respell_numbers;
    int sort_keys, omit_null;
    const char *non_finite;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OSppsO", names, &indent, &newline, &sort_keys,
                                     &omit_null, &non_finite, &respell_numbers)) {
        return NULL;
    }
    if (indent != Py_None && !PyBytes_Check(indent)) {
        PyErr_SetString(PyExc_TypeError, "indent must be bytes or None");
        return NULL;
    }
    Copier *self = (Copier *)type->tp_alloc(type, 0);
    if (self) {
        self->state = state_of(type);
        self->indent = unless_none(indent);
        self->newline = Py_NewRef(newline);
        self->respell_numbers = unless_none(respell_numbers);
        self->sort_keys = sort_keys;
        self->omit_null = omit_null;
        self->non_finite = !strcmp(non_finite, "literal") ? NON_FINITE_LITERAL
                           : !strcmp(non_finite, "null")  ? NON_FINITE_NULL
                                                          : NON_FINITE_DECLINE;
    }
    return (PyObject *)self;
}

/* Return the document of a Document or an indexed Value, or NULL for anything else. */
static Document *find_indexed(const State *state, PyObject *object, const Token **token) {
    if (Py_IS_TYPE(object, state->document_type)) {
        *token = ((Document *)object)->tokens;
        return (Document *)object;
    }
    if (!PyObject_TypeCheck(object, state->value_type)) {
        return NULL;
    }
    *token = ((Value *)object)->token;
    return ((Value *)object)->document;
}

static PyObject *copier_copy(Copier *self, PyObject *const *args, Py_ssize_t count) {
    size_t depth, depth_left;
    if (!expect_arguments(count, 3) || !read_count(args[1], &depth) ||
        !read_count(args[2], &depth_left)) {
        return NULL;
    }
    const Token *token;
    Document *document = find_indexed(self->state, args[0], &token);
    return document ? copy_value(self, document, token, depth, depth_left) : declined();
}

static Document *find_container(const State *state, PyObject *object, const Token **token) {
    Document *document = find_indexed(state, object, token);
    if (!document || !is_container(*token)) {
        PyErr_SetString(PyExc_TypeError, "expected an indexed container");
        return NULL;
    }
    return document;
}

static PyObject *copier_join(Copier *self, PyObject *args) {
    PyObject *run;
    const char *separator;
    Py_ssize_t separator_size, depth;
    if (!PyArg_ParseTuple(args, "Oy#n", &run, &separator, &separator_size, &depth)) {
        return NULL;
    }
    const Token *root;
    Copy copy = {.style = self, .document = find_container(self->state, run, &root)};
    if (!copy.document) {
        return NULL;
    }
    CopyStatus status = output_reserve(&copy.out, text_size(root) + 64) ? COPY_OK : COPY_FAILED;
    for (const Token *member = root + 1; status == COPY_OK && member < end_of(root);) {
        status = write_value(&copy, member_value(root, member), (size_t)Py_MAX(depth, 0), SIZE_MAX);
        member = next_member(root, member);
        if (status == COPY_OK && member < end_of(root) &&
            !output_add(&copy.out, separator, (size_t)separator_size)) {
            status = COPY_FAILED;
        }
    }
    return finish_copy(&copy, status);
}

typedef struct {
    PyObject_HEAD
    Copier *copier;
    Document *document;
    PyObject *reader;
    MemberCursor members;
    /* Those of the members, and not of their container. */
    size_t depth, depth_left;
    size_t piece_size;
    bool is_running;
} Pieces;

#define PIECES_REFERENCES(X) X(copier) X(document) X(reader)
DEFINE_TRAVERSE(pieces, Pieces, PIECES_REFERENCES)

static void pieces_dealloc(Pieces *self) {
    PyObject_GC_UnTrack(self);
    free(self->members.list);
    PIECES_REFERENCES(RELEASE_MEMBER)
    free_instance((PyObject *)self);
}

static PyObject *copier_pieces(Copier *self, PyObject *const *args, Py_ssize_t count) {
    const Token *container;
    Document *document;
    if (!expect_arguments(count, 5) ||
        !(document = find_container(self->state, args[0], &container))) {
        return NULL;
    }
    PyTypeObject *type = self->state->pieces_type;
    Pieces *pieces = (Pieces *)type->tp_alloc(type, 0);
    if (!pieces) {
        return NULL;
    }
    pieces->copier = (Copier *)Py_NewRef(self);
    pieces->document = (Document *)Py_NewRef(document);
    pieces->reader = Py_NewRef(args[1]);
    if (!read_count(args[2], &pieces->depth) || !read_count(args[3], &pieces->depth_left) ||
        !read_count(args[4], &pieces->piece_size) ||
        !open_members(&pieces->members, self, document, container)) {
        Py_CLEAR(pieces);
    }
    return (PyObject *)pieces;
}

static void truncate_output(Output *out, size_t size) {
    if (out->bytes) {
        out->at = out->start + size;
    }
}

/* Copy the next members. It stops before one that is too large, or that is declined. */
static CopyStatus fill_piece(Pieces *self, Copy *copy) {
    bool is_first = true;
    for (const Token *key, *value; peek_member(&self->members, &key, &value);) {
        size_t size = output_size(&copy->out), numbers_size = output_size(&copy->numbers);
        size_t gaps_size = output_size(&copy->gaps);
        if (size + numbers_size >= self->piece_size || text_size(value) > self->piece_size) {
            break;
        }
        CopyStatus status =
            write_member(copy, key, value, &is_first, self->depth, self->depth_left);
        if (status == COPY_FAILED) {
            return status;
        }
        if (status == COPY_DECLINED) {
            truncate_output(&copy->out, size);
            truncate_output(&copy->numbers, numbers_size);
            truncate_output(&copy->gaps, gaps_size);
            break;
        }
        pass_member(&self->members, value);
    }
    return COPY_OK;
}

static PyObject *next_piece(Pieces *self) {
    Copy copy = {.style = self->copier, .document = self->document};
    size_t expected = Py_MIN(self->piece_size, text_size(self->members.container));
    CopyStatus status =
        output_reserve(&copy.out, expected + expected / 8) ? fill_piece(self, &copy) : COPY_FAILED;
    PyObject *text = finish_copy(&copy, status);
    if (!text || PyBytes_GET_SIZE(text)) {
        return text;
    }
    Py_DECREF(text);
    const Token *key, *value;
    if (!peek_member(&self->members, &key, &value)) {
        return NULL;
    }
    size_t place = self->members.place;
    pass_member(&self->members, value);
    PyObject *name = key ? build_string(self->document->text, key) : PyLong_FromSize_t(place);
    return name ? Py_BuildValue("NN", name, read_token(self->reader, self->document, value)) : NULL;
}

static PyObject *pieces_next(Pieces *self) {
    /* Respelling a number calls Python, which may let another thread in. */
    if (self->is_running) {
        PyErr_SetString(PyExc_ValueError, "the iterator is already running");
        return NULL;
    }
    self->is_running = true;
    PyObject *piece = next_piece(self);
    self->is_running = false;
    return piece;
}

static const PyMethodDef methods[] = {
    {"copy", METHOD(copier_copy), METH_FASTCALL, NULL},
    {"join", METHOD(copier_join), METH_VARARGS, NULL},
    {"pieces", METHOD(copier_pieces), METH_FASTCALL, NULL},
    {0},
};

static const PyType_Slot copier_slots[] = {
    {Py_tp_new, copier_new},
    {Py_tp_dealloc, copier_dealloc},
    {Py_tp_traverse, copier_traverse},
    {Py_tp_methods, (void *)methods},
    {0},
};

const PyType_Spec copier_spec = {"jsonvalue.speedups._native.Copier", sizeof(Copier), 0,
                                 SEALED_TYPE | Py_TPFLAGS_HAVE_GC, (PyType_Slot *)copier_slots};

static const PyType_Slot pieces_slots[] = {
    {Py_tp_dealloc, pieces_dealloc},
    {Py_tp_traverse, pieces_traverse},
    {Py_tp_iter, PyObject_SelfIter},
    {Py_tp_iternext, pieces_next},
    {0},
};

const PyType_Spec pieces_spec = {"jsonvalue.speedups._native.Pieces", sizeof(Pieces), 0,
                                 MADE_ONLY_IN_C | Py_TPFLAGS_HAVE_GC, (PyType_Slot *)pieces_slots};
