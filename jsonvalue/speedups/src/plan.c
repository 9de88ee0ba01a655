/* Plan, which holds a tree of columns and finds the column of a key. */
#include "plan.h"

static void free_column(Column *column) {
    for (size_t index = 0; index < column->child_count; index++) {
        free_column(column->children + index);
    }
    PyMem_Free(column->children);
    Py_XDECREF(column->indexes);
}

/* The name of each kind, and the width that its column must have if that is fixed. */
static const struct {
    const char *name;
    Py_ssize_t width;
} kinds[] = {
    [COLUMN_NULL] = {"null", 0},
    [COLUMN_BOOL] = {"bool", 0},
    [COLUMN_INT] = {"int", 8},
    [COLUMN_FLOAT] = {"float", 8},
    [COLUMN_DATE] = {"date", 4},
    [COLUMN_NAIVE_TIMESTAMP] = {"naive_timestamp", 8},
    [COLUMN_UTC_TIMESTAMP] = {"utc_timestamp", 8},
    [COLUMN_OFFSET_TIMESTAMP] = {"offset_timestamp", 8},
    [COLUMN_BYTES] = {"bytes", -1},
    [COLUMN_TEXT] = {"text", 0},
    [COLUMN_JSON] = {"json", 0},
    [COLUMN_LIST] = {"list", -1},
    [COLUMN_MAP] = {"map", -1},
    [COLUMN_STRUCT] = {"struct", 0},
    [COLUMN_UNION] = {"union", 0},
};

static bool read_column(Plan *plan, Column *column, PyObject *description, unsigned depth) {
    PyObject *children, *convert;
    const char *kind_name;
    Py_ssize_t name_size;
    int kind = 0, is_required;
    if (!PyArg_Parse(description, "(ss#O!npOn)", &kind_name, &column->name, &name_size,
                     &PyTuple_Type, &children, &column->place, &is_required, &convert,
                     &column->width)) {
        return false;
    }
    while (kind <= COLUMN_UNION && strcmp(kind_name, kinds[kind].name)) {
        kind++;
    }
    size_t count = (size_t)PyTuple_GET_SIZE(children);
    bool has_one_child = kind == COLUMN_LIST || kind == COLUMN_MAP;
    /* Only a tuple is sure to keep what is borrowed from it. */
    if (!PyTuple_Check(description) || kind > COLUMN_UNION ||
        (kind < COLUMN_STRUCT && count != has_one_child) || column->place >= INT32_MAX ||
        (kinds[kind].width >= 0 && column->width != kinds[kind].width) ||
        column->width < -has_one_child || column->width > INT32_MAX || depth > MAX_DEPTH) {
        PyErr_SetString(PyExc_ValueError, "a column of the plan is malformed");
        return false;
    }
    column->kind = (ColumnKind)kind;
    column->is_required = is_required;
    column->name_size = (size_t)name_size;
    column->convert = convert == Py_None ? NULL : convert;
    column->number = plan->column_count++;
    plan->width = (size_t)Py_MAX((Py_ssize_t)plan->width, column->place + 1);
    if (!count) {
        return true;
    }
    if (!(column->children = PyMem_Calloc(count, sizeof(Column)))) {
        return PyErr_NoMemory();
    }
    column->child_count = count;
    bool ok = (column->indexes = PyDict_New());
    for (size_t index = 0; ok && index < count; index++) {
        PyObject *child = PyTuple_GET_ITEM(children, index), *number = NULL;
        ok = read_column(plan, column->children + index, child, depth + 1) &&
             (number = PyLong_FromSize_t(index)) &&
             !PyDict_SetItem(column->indexes, PyTuple_GET_ITEM(child, 1), number);
        column->required_count += column->children[index].is_required;
        Py_XDECREF(number);
    }
    return ok;
}

static PyObject *plan_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *description;
    if (!PyArg_ParseTuple(args, "O", &description)) {
        return NULL;
    }
    Plan *self = (Plan *)type->tp_alloc(type, 0);
    if (self) {
        self->state = state_of(type);
        self->description = Py_NewRef(description);
        if (!read_column(self, &self->root, description, 0)) {
            Py_CLEAR(self);
        }
    }
    return (PyObject *)self;
}

#define PLAN_REFERENCES(X) X(description)
DEFINE_TRAVERSE(plan, Plan, PLAN_REFERENCES)

static void plan_dealloc(Plan *self) {
    PyObject_GC_UnTrack(self);
    free_column(&self->root);
    PLAN_REFERENCES(RELEASE_MEMBER)
    free_instance((PyObject *)self);
}

Column *look_up_child(Column *parent, const uint8_t *text, const Token *key) {
    PyObject *name = parent->indexes ? build_string(text, key) : NULL;
    PyObject *index = name ? PyDict_GetItemWithError(parent->indexes, name) : NULL;
    Py_XDECREF(name);
    return index ? parent->children + PyLong_AsSize_t(index) : NULL;
}

const Token *first_record(Document *run, Py_ssize_t start, Py_ssize_t stop) {
    if (!is_container(run->tokens) || start < 0 || start >= stop ||
        (size_t)stop > member_count(run->tokens)) {
        PyErr_SetString(PyExc_ValueError, "the run has no such records");
        return NULL;
    }
    return find_element(run, run->tokens, (size_t)start);
}

RecordStatus read_contents(const Document *run, const Token *string, Output *scratch,
                           const uint8_t **contents, size_t *size) {
    *contents = run->text + string->start + 1;
    *size = size_of(string) - 2;
    if (!has_escapes(string)) {
        return RECORD_OK;
    }
    if (!output_reserve(scratch, size_of(string))) {
        return RECORD_FAILED;
    }
    const uint8_t *end = unescape_string(run->text, string, scratch->at);
    *contents = scratch->at;
    *size = (size_t)(end - scratch->at);
    if (run->flags & HAS_WHAT_ORJSON_MISREADS) {
        for (const uint8_t *at = *contents; at < end; at++) {
            if (*at == 0xED && at[1] >= 0xA0) {
                return RECORD_DECLINED;
            }
        }
    }
    return RECORD_OK;
}

static const PyMethodDef methods[] = {
    {"build_arrays", METHOD(build_arrays), METH_VARARGS, NULL},
    {"csv_rows", METHOD(csv_rows), METH_VARARGS, NULL},
    {0},
};

static const PyType_Slot slots[] = {
    {Py_tp_new, plan_new},
    {Py_tp_dealloc, plan_dealloc},
    {Py_tp_traverse, plan_traverse},
    {Py_tp_methods, (void *)methods},
    {0},
};

const PyType_Spec plan_spec = {"jsonvalue.speedups._native.Plan", sizeof(Plan), 0,
                               SEALED_TYPE | Py_TPFLAGS_HAVE_GC, (PyType_Slot *)slots};
