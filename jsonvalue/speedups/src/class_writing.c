/* Writing the user's classes straight to text.
 *
 * An unusual scalar goes to its step's fallback. Any other unusual value declines the whole text,
 * so nothing here uses up an iterator. */
#include "class_plan.h"

/* With a bytes object's header, this is the most that Python's small-object allocator takes. */
#define FIRST_CAPACITY 464
/* From this length on, one call to orjson for a list of floats beats one for each long float. */
#define MANY_FLOATS 8
#define BYTES_BETWEEN_SIGNAL_CHECKS (1 << 20)

typedef struct {
    ClassPlan *plan;
    Output out;
    size_t max_size;
    /* The size at which to look at `max_size` and for Ctrl-C. */
    size_t next_check;
} Writing;

/* The functions here return false if they decline, and also if they have set an exception. */

static inline bool write_byte(Writing *writing, char byte) {
    return output_add(&writing->out, &byte, 1);
}

/* It takes over the reference to `text`: bytes, None to decline, or the NULL of a failed call. */
static bool write_result(Writing *writing, PyObject *text) {
    bool ok = text && PyBytes_CheckExact(text) &&
              (size_t)PyBytes_GET_SIZE(text) <= writing->max_size &&
              output_add(&writing->out, PyBytes_AS_STRING(text), (size_t)PyBytes_GET_SIZE(text));
    Py_XDECREF(text);
    return ok;
}

static bool write_with_encoder(Writing *writing, PyObject *value, size_t depth_left) {
    /* Python keeps small integers, so this makes none. */
    PyObject *args[] = {value, PyLong_FromSize_t(depth_left)};
    PyObject *text = args[1] ? PyObject_Vectorcall(writing->plan->encode, args, 2, NULL) : NULL;
    Py_XDECREF(args[1]);
    return write_result(writing, text);
}

static inline bool write_string(Writing *writing, PyObject *string) {
    Py_ssize_t size = PyUnicode_GET_LENGTH(string);
    if ((size_t)size > writing->max_size) {
        return false;
    }
    const void *text = PyUnicode_IS_COMPACT_ASCII(string) ? PyUnicode_DATA(string)
                                                          : PyUnicode_AsUTF8AndSize(string, &size);
    if (!text && PyErr_ExceptionMatches(PyExc_UnicodeEncodeError)) {
        PyErr_Clear();
    }
    return text && spell_utf8(&writing->out, text, (size_t)size);
}

static inline bool write_scalar(Writing *writing, PyObject *value) {
    Output *out = &writing->out;
    if (PyUnicode_CheckExact(value)) {
        return write_string(writing, value);
    }
    if (!output_reserve(out, NUMBER_ROOM)) {
        return false;
    }
    if (PyLong_CheckExact(value)) {
        int overflow;
        long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
        out->at = overflow ? out->at : spell_integer(number, out->at);
        return !overflow;
    }
    if (PyFloat_CheckExact(value)) {
        uint8_t *end = spell_short_float(PyFloat_AS_DOUBLE(value), out->at);
        out->at = end ? end : out->at;
        return end || write_with_encoder(writing, value, 0);
    }
    return value == Py_False  ? output_add(out, "false", 5)
           : value == Py_True ? output_add(out, "true", 4)
                              : value == Py_None && output_add(out, "null", 4);
}

/* Write a date-time in UTC, with `suffix` in place of its offset. */
static bool write_utc(Writing *writing, PyObject *moment, PyObject *suffix) {
    static const char offset[] = "+00:00\"";
    Output *out = &writing->out;
    size_t before = output_size(out), size = sizeof offset - 1;
    if (!write_with_encoder(writing, moment, 0)) {
        return false;
    }
    bool is_utc = !memcmp(out->at - size, offset, size);
    out->at = is_utc ? out->at - size : out->start + before;
    return is_utc && output_add(out, PyBytes_AS_STRING(suffix), (size_t)PyBytes_GET_SIZE(suffix)) &&
           write_byte(writing, '"');
}

/* If this declines, it has written nothing. */
static bool write_usual_leaf(Writing *writing, const ClassStep *step, PyObject *value) {
    if (step->kind == STEP_ANY ||
        (step->kind == STEP_SCALAR && step->class == &PyFloat_Type && PyLong_CheckExact(value))) {
        return write_scalar(writing, value);
    }
    if (Py_TYPE(value) != step->class) {
        return false;
    }
    if (step->kind == STEP_CHOICE || step->kind == STEP_ENUM) {
        PyObject *scalar = step->kind == STEP_CHOICE
                               ? Py_XNewRef(PyDict_GetItemWithError(step->helper, value))
                               : PyObject_GetAttr(value, writing->plan->state->name__value_);
        bool ok = scalar && write_scalar(writing, scalar);
        Py_XDECREF(scalar);
        return ok;
    }
    if (step->kind == STEP_DATETIME && PyBytes_CheckExact(step->helper)) {
        return write_utc(writing, value, step->helper);
    }
    return (step->kind == STEP_DATE || step->kind == STEP_DATETIME || step->kind == STEP_UUID) &&
           write_with_encoder(writing, value, 0);
}

static bool write_leaf(Writing *writing, const ClassStep *step, PyObject *value,
                       size_t depth_left) {
    if (write_usual_leaf(writing, step, value)) {
        return true;
    }
    if (PyErr_Occurred()) {
        return false;
    }
    if (writing->max_size == SIZE_MAX &&
        (step->kind == STEP_ANY ||
         (step->kind == STEP_NODE && PyObject_TypeCheck(value, step->class)))) {
        return write_with_encoder(writing, value, depth_left);
    }
    PyObject *max_size =
        writing->max_size == SIZE_MAX ? Py_NewRef(Py_None) : PyLong_FromSize_t(writing->max_size);
    return max_size &&
           write_result(writing, PyObject_CallFunction(step->fallback, "OnN", value,
                                                       (Py_ssize_t)depth_left, max_size));
}

static bool write_other(Writing *writing, const ClassStep *step, PyObject *value,
                        size_t depth_left);

Py_NO_INLINE static bool may_go_on(Writing *writing) {
    size_t size = output_size(&writing->out);
    writing->next_check = Py_MIN(size + BYTES_BETWEEN_SIGNAL_CHECKS, writing->max_size);
    return size <= writing->max_size && PyErr_CheckSignals() == 0;
}

/* It holds the value meanwhile, since Python code may take it out of its container. */
static inline bool write_step(Writing *writing, const ClassStep *step, PyObject *value,
                              size_t depth_left) {
    Py_INCREF(value);
    bool ok = (step->kind == STEP_SCALAR && Py_TYPE(value) == step->class &&
               write_scalar(writing, value)) ||
              (!PyErr_Occurred() && write_other(writing, step, value, depth_left));
    Py_DECREF(value);
    return ok && (output_size(&writing->out) <= writing->next_check || may_go_on(writing));
}

/* Each item was followed by a comma, so the closing bracket takes the place of the last. */
static inline bool close_container(Writing *writing, char bracket) {
    writing->out.at -= writing->out.at[-1] == ',';
    return write_byte(writing, bracket);
}

static bool has_many_floats(const Writing *writing, PyObject *sequence) {
    Py_ssize_t count = PySequence_Fast_GET_SIZE(sequence);
    if (count < MANY_FLOATS || (size_t)count > writing->max_size) {
        return false;
    }
    for (Py_ssize_t place = 0; place < count; place++) {
        if (!PyFloat_CheckExact(PySequence_Fast_GET_ITEM(sequence, place))) {
            return false;
        }
    }
    return true;
}

static bool write_array(Writing *writing, const ClassStep *item, PyObject *sequence,
                        size_t depth_left) {
    if (!depth_left || !(PyList_CheckExact(sequence) || PyTuple_CheckExact(sequence))) {
        return false;
    }
    if (item->kind == STEP_SCALAR && item->class == &PyFloat_Type &&
        has_many_floats(writing, sequence)) {
        return write_with_encoder(writing, sequence, 1);
    }
    bool ok = write_byte(writing, '[');
    for (Py_ssize_t place = 0; ok && place < PySequence_Fast_GET_SIZE(sequence); place++) {
        ok = write_step(writing, item, PySequence_Fast_GET_ITEM(sequence, place), depth_left - 1) &&
             write_byte(writing, ',');
    }
    return ok && close_container(writing, ']');
}

static bool write_tuple(Writing *writing, const ClassStep *step, PyObject *tuple,
                        size_t depth_left) {
    bool ok =
        PyTuple_Check(tuple) && PyTuple_GET_SIZE(tuple) == step->count && write_byte(writing, '[');
    for (Py_ssize_t place = 0; ok && place < step->count; place++) {
        ok = write_step(writing, step->parts[place].step, PyTuple_GET_ITEM(tuple, place),
                        depth_left) &&
             write_byte(writing, ',');
    }
    return ok && close_container(writing, ']');
}

static inline bool write_member(Writing *writing, const ClassPart *part, PyObject *value,
                                size_t depth_left) {
    return output_add(&writing->out, part->text, (size_t)part->text_size) &&
           write_step(writing, part->step, value, depth_left) && write_byte(writing, ',');
}

static bool write_dataclass(Writing *writing, const ClassStep *step, PyObject *instance,
                            size_t depth_left) {
    bool ok = write_byte(writing, '{');
    for (const ClassPart *part = step->parts; ok && part < step->parts + step->count; part++) {
        PyObject *value = PyObject_GetAttr(instance, part->name);
        if (!value) {
            if (PyErr_ExceptionMatches(PyExc_AttributeError)) {
                PyErr_Clear();
            }
            return false;
        }
        ok = (value == Py_None && part->may_be_left_out) || value == part->absent ||
             write_member(writing, part, value, depth_left);
        Py_DECREF(value);
    }
    return ok && close_container(writing, '}');
}

/* Return the part with this name, or NULL for none or an exception. */
static const ClassPart *part_named(const ClassStep *step, PyObject *name) {
    PyObject *found = PyDict_GetItemWithError(step->helper, name);
    Py_ssize_t number = found ? PyLong_AsSsize_t(found) : -1;
    return number >= 0 && number < step->count ? &step->parts[number] : NULL;
}

/* Write a map, or a TypedDict that has all its required keys and no unknown one. */
static bool write_dict(Writing *writing, const ClassStep *step, PyObject *dict, size_t depth_left) {
    Py_ssize_t size = PyDict_GET_SIZE(dict), required = 0;
    bool is_map = step->kind == STEP_MAP, ok = write_byte(writing, '{');
    PyObject *key, *value;
    for (Py_ssize_t place = 0; ok && PyDict_Next(dict, &place, &key, &value);) {
        if (!PyUnicode_CheckExact(key)) {
            return false;
        }
        const ClassPart *part = is_map ? step->parts : part_named(step, key);
        ok = part && (!is_map || (write_string(writing, key) && write_byte(writing, ':'))) &&
             write_member(writing, part, value, depth_left) && PyDict_GET_SIZE(dict) == size;
        required += ok && !part->may_be_left_out;
    }
    for (Py_ssize_t place = 0; !is_map && place < step->count; place++) {
        required -= !step->parts[place].may_be_left_out;
    }
    return ok && (is_map || !required) && close_container(writing, '}');
}

static bool write_union(Writing *writing, const ClassStep *step, PyObject *value,
                        size_t depth_left) {
    PyObject *chosen = PyObject_CallOneArg(step->helper, value);
    Py_ssize_t number = chosen ? PyLong_AsSsize_t(chosen) : -1;
    Py_XDECREF(chosen);
    return number >= 0 && number < step->count &&
           write_step(writing, step->parts[number].step, value, depth_left);
}

static bool write_other(Writing *writing, const ClassStep *step, PyObject *value,
                        size_t depth_left) {
    bool fits = depth_left && Py_TYPE(value) == step->class;
    switch (step->kind) {
    case STEP_OPTIONAL:
        return value == Py_None ? output_add(&writing->out, "null", 4)
                                : write_step(writing, step->parts->step, value, depth_left);
    case STEP_UNION:
        return write_union(writing, step, value, depth_left);
    case STEP_ARRAY:
        return write_array(writing, step->parts->step, value, depth_left);
    case STEP_TUPLE:
        return fits && write_tuple(writing, step, value, depth_left - 1);
    case STEP_DATACLASS:
        return fits && write_dataclass(writing, step, value, depth_left - 1);
    case STEP_MAP:
    case STEP_TYPED_DICT:
        return depth_left && PyDict_CheckExact(value) &&
               write_dict(writing, step, value, depth_left - 1);
    default:
        return write_leaf(writing, step, value, depth_left);
    }
}

PyObject *write_by_plan(ClassPlan *plan, PyObject *value, bool is_list, size_t depth_left,
                        size_t max_size) {
    Writing writing = {.plan = plan,
                       .max_size = max_size,
                       .next_check = Py_MIN(BYTES_BETWEEN_SIGNAL_CHECKS, max_size)};
    depth_left = Py_MIN(depth_left, MAX_CLASS_DEPTH);
    if (output_grow(&writing.out, FIRST_CAPACITY) &&
        (is_list ? write_array : write_step)(&writing, plan->steps, value, depth_left)) {
        return output_finish(&writing.out);
    }
    Py_XDECREF(writing.out.bytes);
    return PyErr_Occurred() ? NULL : declined();
}
