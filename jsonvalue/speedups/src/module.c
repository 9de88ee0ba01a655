/* The module: its state, its types and its few functions. */
#include "native.h"

#define ESCAPE_BLOCK_SIZE 16384
#define ESCAPE_SAMPLE_STEP 31

static struct PyModuleDef definition;

State *state_of(PyTypeObject *type) {
    PyObject *module = PyType_GetModuleByDef(type, &definition);
    return module ? PyModule_GetState(module) : NULL;
}

bool expect_arguments(Py_ssize_t given, Py_ssize_t expected) {
    if (given != expected) {
        PyErr_Format(PyExc_TypeError, "expected %zd arguments, got %zd", expected, given);
    }
    return given == expected;
}

bool read_count(PyObject *number, size_t *count) {
    Py_ssize_t value = PyNumber_AsSsize_t(number, NULL);
    *count = value < 0 ? 0 : (size_t)value;
    return value != -1 || !PyErr_Occurred();
}

static PyObject *escape(PyObject *Py_UNUSED(module), PyObject *args) {
    const uint8_t *text;
    Py_ssize_t size;
    int html;
    if (!PyArg_ParseTuple(args, "y#p", &text, &size, &html)) {
        return NULL;
    }
    Output out = {0};
    /* Growing would copy the text, so estimate its size from a sample of the bytes. One that is not
     * ASCII becomes at most three. */
    size_t expected = (size_t)size;
    for (Py_ssize_t i = 0; !html && i < size; i += ESCAPE_SAMPLE_STEP) {
        expected += text[i] < 0x80 ? 0 : 2 * ESCAPE_SAMPLE_STEP;
    }
    if (!output_reserve(&out, expected + 6 * (size_t)Py_MIN(size, ESCAPE_BLOCK_SIZE))) {
        return NULL;
    }
    /* In blocks, so that room for the worst case is never set aside for the whole text. */
    for (const uint8_t *end = text + size, *cut; text < end; text = cut) {
        cut = end - text > ESCAPE_BLOCK_SIZE ? text + ESCAPE_BLOCK_SIZE : end;
        while (cut < end && (*cut & 0xC0) == 0x80) {
            cut++;
        }
        if (!output_reserve(&out, 6 * (size_t)(cut - text))) {
            return NULL;
        }
        out.at = escape_text(text, (size_t)(cut - text), html, out.at);
    }
    return output_finish(&out);
}

static int add_type(PyObject *module, const PyType_Spec *spec, PyTypeObject *base,
                    PyTypeObject **type) {
    *type = (PyTypeObject *)PyType_FromModuleAndSpec(module, (PyType_Spec *)spec, (PyObject *)base);
    return *type ? PyModule_AddType(module, *type) : -1;
}

/* The numbers that Python passes in, so that it keeps no copy of them. */
#define CONSTANT(name) {#name, name}
static const struct {
    const char *name;
    long value;
} constants[] = {
    CONSTANT(ELEMENTS),        CONSTANT(MEMBERS), CONSTANT(VALUES),
    CONSTANT(ONE_LINE_VALUES), CONSTANT(LINES),
};

static int execute(PyObject *module) {
    State *state = PyModule_GetState(module);
#define ADD_TYPE(name)                                                                             \
    {                                                                                              \
        const PyType_Spec *spec = &name##_spec;                                                    \
        bool is_value = spec == &record_spec || spec == &array_spec;                               \
        if (add_type(module, spec, is_value ? state->value_type : NULL, &state->name##_type)) {    \
            return -1;                                                                             \
        }                                                                                          \
    }
#define ADD_NAME(name)                                                                             \
    if (!(state->name_##name = PyUnicode_InternFromString(#name))) {                               \
        return -1;                                                                                 \
    }
    STATE_TYPES(ADD_TYPE)
    STATE_NAMES(ADD_NAME)
    for (size_t place = 0; place < sizeof constants / sizeof *constants; place++) {
        if (PyModule_AddIntConstant(module, constants[place].name, constants[place].value) < 0) {
            return -1;
        }
    }
    return 0;
}

static int traverse(PyObject *module, visitproc visit, void *arg) {
    State *state = PyModule_GetState(module);
#define VISIT_TYPE(name) Py_VISIT(state->name##_type);
    STATE_TYPES(VISIT_TYPE)
    return 0;
}

static int clear(PyObject *module) {
    State *state = PyModule_GetState(module);
#define CLEAR_TYPE(name) Py_CLEAR(state->name##_type);
#define CLEAR_NAME(name) Py_CLEAR(state->name_##name);
    STATE_TYPES(CLEAR_TYPE)
    STATE_NAMES(CLEAR_NAME)
    return 0;
}

static void release(void *module) {
    clear(module);
}

static const PyMethodDef functions[] = {
    {"escape", escape, METH_VARARGS, NULL},
    {"count_fitting", METHOD(count_fitting), METH_FASTCALL, NULL},
    {"arrow_as_json", arrow_as_json, METH_VARARGS, NULL},
    {"csv_survey", csv_survey, METH_VARARGS, NULL},
    {"csv_as_json", csv_as_json, METH_VARARGS, NULL},
    {0},
};

static const PyModuleDef_Slot slots[] = {{Py_mod_exec, execute}, {0}};

/* The only global that is not const, since CPython numbers it at the first import. */
static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "jsonvalue.speedups._native",
    .m_size = sizeof(State),
    .m_methods = (PyMethodDef *)functions,
    .m_slots = (PyModuleDef_Slot *)slots,
    .m_traverse = traverse,
    .m_clear = clear,
    .m_free = release,
};

PyMODINIT_FUNC PyInit__native(void) {
    return PyModuleDef_Init(&definition);
}
