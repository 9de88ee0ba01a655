/* How much text some Python values will make. estimate.py does the same without this module. */
#include "native.h"

#define BYTES_PER_VALUE 8

typedef struct {
    PyTypeObject *value_type;
    PyObject *contents_of;
    size_t bytes_left;
} Estimate;

static inline bool spend(Estimate *estimate, size_t size) {
    bool fits = size <= estimate->bytes_left;
    estimate->bytes_left -= fits ? size : 0;
    return fits;
}

/* These return false if the value does not fit, and also if they have set an exception. */
static bool add_other(Estimate *estimate, PyObject *value, unsigned depth);

static inline bool add_value(Estimate *estimate, PyObject *value, unsigned depth) {
    if (PyUnicode_CheckExact(value)) {
        return spend(estimate, (size_t)PyUnicode_GET_LENGTH(value) + 3);
    }
    if (!spend(estimate, BYTES_PER_VALUE)) {
        return false;
    }
    if (PyLong_CheckExact(value) || PyFloat_CheckExact(value) || value == Py_None ||
        PyBool_Check(value)) {
        return true;
    }
    Py_INCREF(value);
    bool fits = depth < MAX_DEPTH && add_other(estimate, value, depth + 1);
    Py_DECREF(value);
    return fits;
}

static bool add_other(Estimate *estimate, PyObject *value, unsigned depth) {
    bool fits = true;
    if (PyDict_CheckExact(value)) {
        PyObject *key, *item;
        for (Py_ssize_t place = 0; fits && PyDict_Next(value, &place, &key, &item);) {
            size_t size =
                PyUnicode_Check(key) ? (size_t)PyUnicode_GET_LENGTH(key) : BYTES_PER_VALUE;
            fits = spend(estimate, size + 3) && add_value(estimate, item, depth);
        }
    } else if (PyList_CheckExact(value) || PyTuple_CheckExact(value)) {
        for (Py_ssize_t place = 0; fits && place < PySequence_Fast_GET_SIZE(value); place++) {
            fits = add_value(estimate, PySequence_Fast_GET_ITEM(value, place), depth);
        }
    } else if (PyObject_TypeCheck(value, estimate->value_type) && ((Value *)value)->document) {
        fits = spend(estimate, text_size(((Value *)value)->token));
    } else {
        PyObject *contents = PyObject_CallOneArg(estimate->contents_of, value);
        fits = contents && contents != Py_NotImplemented && add_value(estimate, contents, depth);
        Py_XDECREF(contents);
    }
    return fits;
}

PyObject *count_fitting(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    Estimate estimate = {.value_type = ((State *)PyModule_GetState(module))->value_type};
    if (!expect_arguments(count, 3) || !read_count(args[1], &estimate.bytes_left)) {
        return NULL;
    }
    estimate.contents_of = args[2];
    PyObject *values = PyObject_GetIter(args[0]), *value;
    size_t fitting = 0;
    for (bool fits = values != NULL; fits && (value = PyIter_Next(values)); fitting += fits) {
        fits = add_value(&estimate, value, 0);
        Py_DECREF(value);
    }
    Py_XDECREF(values);
    return PyErr_Occurred() ? NULL : PyLong_FromSize_t(fitting);
}
