/* Applying the rest of a path inside the members of a run. reading/selection.py has the rules. */
#include "native.h"

typedef struct {
    Document *source;
    /* A tuple of keys, indexes, and None for a wildcard. */
    PyObject *steps;
    int members_only;
    int null_is_empty;
    bool met_array;
    RunBuilder records;
    PyObject *trails;
} Selection;

static bool add_record(Selection *selection, const Token *value, PyObject *trail) {
    return run_add(&selection->records, selection->source, value) &&
           PyList_Append(selection->trails, trail) == 0;
}

static bool visit(Selection *selection, const Token *value, Py_ssize_t level, PyObject *trail);

/* Return 1 if a step selects the member, or else 0; -1 with an exception set. */
static int selects(PyObject *step, const uint8_t *text, const Token *key, size_t place) {
    size_t wanted;
    if (step == Py_None) {
        return 1;
    }
    if (PyUnicode_Check(step)) {
        return key ? key_equals(text, key, step) : 0;
    }
    return key ? 0 : read_count(step, &wanted) ? wanted == place : -1;
}

/* Each value of a repeated key is visited, as it would be in a stream. */
static bool visit_members(Selection *selection, const Token *container, PyObject *step,
                          Py_ssize_t level, PyObject *trail) {
    const uint8_t *text = selection->source->text;
    const Token *member = container + 1;
    for (size_t place = 0; member < end_of(container); place++) {
        const Token *key = kind_of(container) == KIND_OBJECT ? member : NULL;
        int is_selected = selects(step, text, key, place);
        if (is_selected < 0) {
            return false;
        }
        if (is_selected) {
            PyObject *inner = extend_trail(trail, step != Py_None ? Py_NewRef(step)
                                                  : key           ? build_string(text, key)
                                                                  : PyLong_FromSize_t(place));
            bool ok = inner && visit(selection, member_value(container, member), level + 1, inner);
            Py_XDECREF(inner);
            if (!ok) {
                return false;
            }
        }
        member = next_member(container, member);
    }
    return true;
}

/* The path ends at `level` equal to its length. One level further are that target's members. */
static bool visit(Selection *selection, const Token *value, Py_ssize_t level, PyObject *trail) {
    Py_ssize_t length = PyTuple_GET_SIZE(selection->steps);
    if (level < length) {
        PyObject *step = PyTuple_GET_ITEM(selection->steps, level);
        return !is_container(value) || visit_members(selection, value, step, level, trail);
    }
    if (level > length) {
        return add_record(selection, value, trail);
    }
    selection->met_array |= kind_of(value) == KIND_ARRAY;
    if (kind_of(value) == KIND_ARRAY || (is_container(value) && selection->members_only)) {
        return visit_members(selection, value, Py_None, level, trail);
    }
    if (selection->members_only || (kind_of(value) == KIND_NULL && selection->null_is_empty)) {
        return true;
    }
    return add_record(selection, value, trail);
}

PyObject *document_select(Document *self, PyObject *args) {
    Selection selection = {.source = self};
    const Token *root = self->tokens;
    PyObject *trails;
    if (!PyArg_ParseTuple(args, "O!O!pp", &PyTuple_Type, &selection.steps, &PyTuple_Type, &trails,
                          &selection.members_only, &selection.null_is_empty)) {
        return NULL;
    }
    if (!is_container(root) || (size_t)PyTuple_GET_SIZE(trails) != member_count(root)) {
        PyErr_SetString(PyExc_ValueError, "each member of the run needs a trail");
        return NULL;
    }
    bool ok =
        run_start(&selection.records, KIND_ARRAY, self->size) && (selection.trails = PyList_New(0));
    const Token *member = root + 1;
    for (Py_ssize_t place = 0; ok && place < PyTuple_GET_SIZE(trails); place++) {
        ok = visit(&selection, member_value(root, member), 0, PyTuple_GET_ITEM(trails, place));
        member = next_member(root, member);
    }
    if (!ok) {
        run_discard(&selection.records);
        Py_XDECREF(selection.trails);
        return NULL;
    }
    return Py_BuildValue("NNO", run_finish(&selection.records, self->scanner), selection.trails,
                         selection.met_array ? Py_True : Py_False);
}
