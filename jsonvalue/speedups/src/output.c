/* A bytes object that is written in place. After a failure it has been freed. */
#include "native.h"

static bool resize(Output *out, size_t capacity) {
    size_t size = output_size(out);
    if (out->bytes) {
        _PyBytes_Resize(&out->bytes, (Py_ssize_t)capacity);
    } else {
        out->bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)capacity);
    }
    if (!out->bytes) {
        return false;
    }
    out->start = (uint8_t *)PyBytes_AS_STRING(out->bytes);
    out->at = out->start + size;
    out->end = out->start + capacity;
    return true;
}

bool output_grow(Output *out, size_t more) {
    size_t size = output_size(out);
    if (more > (size_t)PY_SSIZE_T_MAX / 2 || size > (size_t)PY_SSIZE_T_MAX / 4) {
        Py_CLEAR(out->bytes);
        PyErr_NoMemory();
        return false;
    }
    /* Never empty: the empty bytes object is shared. */
    return resize(out, size + size / 2 + more + 8);
}

PyObject *output_finish(Output *out) {
    PyObject *bytes = resize(out, output_size(out)) ? out->bytes : NULL;
    out->bytes = NULL;
    return bytes;
}
