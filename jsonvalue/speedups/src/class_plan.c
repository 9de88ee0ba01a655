/* ClassPlan as a Python type: it checks a table of steps, and copies it into C structures. */
#include "class_plan.h"

#define CLASS_PLAN_REFERENCES(X) X(table) X(encode)
DEFINE_TRAVERSE(class_plan, ClassPlan, CLASS_PLAN_REFERENCES)

static void class_plan_dealloc(ClassPlan *self) {
    PyObject_GC_UnTrack(self);
    for (Py_ssize_t place = 0; place < self->count; place++) {
        PyMem_Free(self->steps[place].parts);
    }
    PyMem_Free(self->steps);
    CLASS_PLAN_REFERENCES(RELEASE_MEMBER)
    free_instance((PyObject *)self);
}

static bool require(bool holds) {
    if (!holds) {
        PyErr_SetString(PyExc_ValueError, "the table of steps is malformed");
    }
    return holds;
}

static bool load_part(ClassPlan *self, ClassPart *part, PyObject *row) {
    Py_ssize_t step;
    if (!require(PyTuple_Check(row)) ||
        !PyArg_ParseTuple(row, "nUUy#Op", &step, &part->name, &part->key, &part->text,
                          &part->text_size, &part->absent, &part->may_be_left_out) ||
        !require(step >= 0 && step < self->count)) {
        return false;
    }
    part->step = &self->steps[step];
    part->absent = part->absent == Py_None ? NULL : part->absent;
    return true;
}

static bool load_step(ClassPlan *self, ClassStep *step, PyObject *row) {
#define STEP_NAME(name) #name,
    static const char *const kind_names[] = {CLASS_STEP_KINDS(STEP_NAME)};
    const char *kind_name;
    PyObject *parts;
    if (!require(PyTuple_Check(row)) ||
        !PyArg_ParseTuple(row, "sOO!O!OO!iO", &kind_name, &step->fallback, &PyType_Type,
                          &step->class, &PyTuple_Type, &parts, &step->helper, &PyTuple_Type,
                          &step->names, &step->minds_unknown_keys, &step->instead_of_init)) {
        return false;
    }
    int kind = 0;
    while (kind < STEP_KINDS && strcmp(kind_names[kind], kind_name)) {
        kind++;
    }
    step->kind = (ClassStepKind)kind;
    step->count = PyTuple_GET_SIZE(parts);
    bool has_one_part = kind == STEP_OPTIONAL || kind == STEP_ARRAY || kind == STEP_MAP;
    if (!require(kind < STEP_KINDS && (!has_one_part || step->count == 1) &&
                 PyTuple_GET_SIZE(step->names) <= step->count)) {
        return false;
    }
    if (!(step->parts = PyMem_Calloc((size_t)step->count, sizeof(ClassPart)))) {
        PyErr_NoMemory();
        return false;
    }
    for (Py_ssize_t place = 0; place < step->count; place++) {
        if (!load_part(self, &step->parts[place], PyTuple_GET_ITEM(parts, place))) {
            return false;
        }
    }
    return true;
}

static PyObject *class_plan_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    char *names[] = {"steps", "encode", "max_depth", NULL};
    PyObject *table, *encode = Py_None, *depth = NULL;
    size_t max_depth = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O!|OO", names, &PyTuple_Type, &table, &encode,
                                     &depth) ||
        (depth && !read_count(depth, &max_depth)) || !require(PyTuple_GET_SIZE(table) > 0)) {
        return NULL;
    }
    ClassPlan *self = (ClassPlan *)type->tp_alloc(type, 0);
    if (!self) {
        return NULL;
    }
    self->state = state_of(type);
    self->table = Py_NewRef(table);
    self->encode = Py_NewRef(encode);
    self->max_depth = max_depth;
    if (!(self->steps = PyMem_Calloc((size_t)PyTuple_GET_SIZE(table), sizeof(ClassStep)))) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    self->count = PyTuple_GET_SIZE(table);
    for (Py_ssize_t place = 0; place < self->count; place++) {
        if (!load_step(self, &self->steps[place], PyTuple_GET_ITEM(table, place))) {
            Py_DECREF(self);
            return NULL;
        }
    }
    return (PyObject *)self;
}

static PyObject *class_plan_write(ClassPlan *self, PyObject *value) {
    PyObject *text = write_by_plan(self, value, false, self->max_depth, SIZE_MAX);
    if (text == Py_NotImplemented) {
        Py_SETREF(text, Py_NewRef(Py_None));
    }
    return text;
}

static const PyMethodDef methods[] = {
    {"read", METHOD(class_plan_read), METH_FASTCALL, NULL},
    {"write", METHOD(class_plan_write), METH_O, NULL},
    {0},
};

static const PyType_Slot slots[] = {
    {Py_tp_new, class_plan_new},
    {Py_tp_dealloc, class_plan_dealloc},
    {Py_tp_traverse, class_plan_traverse},
    {Py_tp_methods, (void *)methods},
    {0},
};

const PyType_Spec class_plan_spec = {"jsonvalue.speedups._native.ClassPlan", sizeof(ClassPlan), 0,
                                     SEALED_TYPE | Py_TPFLAGS_HAVE_GC, (PyType_Slot *)slots};
