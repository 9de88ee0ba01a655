/* Encoder: checks a Python value, and hands it to orjson.
 *
 * `Encoder` in checker.py does the same without this module, and explains it. */
#include "class_plan.h"

#include <math.h>

#define LEVELS_PER_DUMP 16
#define ROOM_PER_SCALAR 25
#define MORE_ROOM_FOR_TEXT 14
#define ROOM_AFTER_FRAGMENT 64
#define BYTES_PER_MEMBER 6
#define SHORT_FRAGMENT 1024
#define MAX_CONVERSIONS 100

typedef struct {
    PyObject_HEAD
    State *state;
    PyObject *dumps;
    PyObject *flags;
    PyObject *fragment;
    PyObject *convert;
    Copier *copier;
    PyObject *class_plans;
    PyObject *text_classes;
    size_t max_size;
    bool has_default, sorts_keys;
} Encoder;

#define ENCODER_REFERENCES(X)                                                                      \
    X(dumps) X(flags) X(fragment) X(convert) X(copier) X(class_plans) X(text_classes)
DEFINE_GC(encoder, Encoder, ENCODER_REFERENCES)

typedef struct {
    Encoder *encoder;
    size_t depth_left;
    /* The open container at the last depth that was a power of two. A cycle soon comes back to it.
     */
    PyObject *cycle_checkpoint;
    /* The user's `default` might change a container that has been checked, so it is called only
     * while copies are checked. A first try without them spares the values that do not need it. */
    bool makes_copies, needs_copies;
    /* Whether the caller has set the bound on the text's size. Then no conversion is called. */
    bool is_bounded;
    /* About how much of that size is left. Below zero, the value is too large. */
    int64_t bytes_left;
} Check;

Py_NO_INLINE static bool fits_64_bits(PyObject *number) {
    int overflow;
    PyLong_AsLongLongAndOverflow(number, &overflow);
    if (overflow > 0 && PyLong_AsUnsignedLongLong(number) == ULLONG_MAX && PyErr_Occurred()) {
        PyErr_Clear();
        return false;
    }
    return overflow >= 0;
}

static inline bool is_plain_int(PyObject *value) {
    if (!PyLong_CheckExact(value)) {
        return false;
    }
#if PY_VERSION_HEX >= 0x030C0000
    bool is_small = PyUnstable_Long_IsCompact((PyLongObject *)value);
#else
    bool is_small = Py_ABS(Py_SIZE(value)) <= 2;
#endif
    return is_small || fits_64_bits(value);
}

static inline bool is_plain_scalar(PyObject *value) {
    return PyUnicode_CheckExact(value) || is_plain_int(value) ||
           (PyFloat_CheckExact(value) && isfinite(PyFloat_AS_DOUBLE(value))) || value == Py_None ||
           PyBool_Check(value);
}

static inline bool is_plain_container(PyObject *value) {
    return PyDict_CheckExact(value) || PyList_CheckExact(value) || PyTuple_CheckExact(value);
}

/* Say whether orjson writes a checked value without making room for it. */
static inline bool is_unreserved(const Check *check, PyObject *checked) {
    return !is_plain_container(checked) && !PyUnicode_CheckExact(checked) &&
           (PyObject *)Py_TYPE(checked) != check->encoder->fragment;
}

static inline bool is_result(PyObject *object) {
    return object && object != Py_NotImplemented;
}

/* The one call of orjson. It declines a lone surrogate, which orjson finds at no extra cost. */
static PyObject *dump(Encoder *encoder, PyObject *checked) {
    PyObject *args[] = {checked, Py_None, encoder->flags};
    PyObject *text = PyObject_Vectorcall(encoder->dumps, args, encoder->sorts_keys ? 3 : 1, NULL);
    if (!text && PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        return declined();
    }
    return text;
}

/* It takes over the reference to `text`, which may be a failure or a refusal. */
static PyObject *as_fragment(Encoder *encoder, PyObject *text) {
    /* orjson's result keeps its whole buffer, which is 4 KB or more. A copy does not. */
    if (is_result(text) && PyBytes_GET_SIZE(text) < SHORT_FRAGMENT) {
        Py_SETREF(text, PyBytes_FromStringAndSize(PyBytes_AS_STRING(text), PyBytes_GET_SIZE(text)));
    }
    if (is_result(text)) {
        Py_SETREF(text, PyObject_CallOneArg(encoder->fragment, text));
    }
    return text;
}

/* These return what orjson may be given, which is the value itself if all of it is plain. `depth`
 * is the number of containers around it. */
static inline PyObject *check_value(Check *check, PyObject *value, size_t depth);

/* Return a scalar as a fragment, for which orjson makes room. */
static PyObject *with_own_room(Check *check, PyObject *scalar) {
    return as_fragment(check->encoder, dump(check->encoder, scalar));
}

static PyObject *check_sequence(Check *check, PyObject *sequence, size_t depth) {
    PyObject *result = check->makes_copies ? PySequence_List(sequence) : Py_NewRef(sequence);
    if (!result) {
        return NULL;
    }
    int64_t room = 64 + 144 * (int64_t)PySequence_Fast_GET_SIZE(result);
    /* A conversion may change the list, so its size is read each time. */
    for (Py_ssize_t place = 0; place < PySequence_Fast_GET_SIZE(result); place++) {
        PyObject *item = PySequence_Fast_GET_ITEM(result, place);
        if (PyUnicode_CheckExact(item)) {
            int64_t length = PyUnicode_GET_LENGTH(item);
            check->bytes_left -= length;
            room = Py_MAX(room - 6 * length - 3, 2 * length + 29);
            continue;
        }
        bool is_scalar = is_plain_scalar(item);
        if (is_scalar && (room -= ROOM_PER_SCALAR) > LEVELS_PER_DUMP) {
            continue;
        }
        Py_INCREF(item);
        PyObject *checked = is_scalar ? Py_NewRef(item) : check_value(check, item, depth + 1);
        room = 0;
        if (is_result(checked) && is_unreserved(check, checked)) {
            Py_SETREF(checked, with_own_room(check, checked));
            room = ROOM_AFTER_FRAGMENT;
        }
        bool is_same = checked == item && is_result(checked);
        Py_DECREF(item);
        if (!is_result(checked)) {
            Py_DECREF(result);
            return checked;
        }
        if (!is_same && result == sequence) {
            Py_SETREF(result, PySequence_List(sequence));
        }
        if (is_same || !result) {
            Py_DECREF(checked);
        } else if (PyList_SetItem(result, place, checked) < 0) {
            Py_CLEAR(result);
        }
        if (!result) {
            return NULL;
        }
    }
    return result;
}

/* Integers are the usual keys that are not text, and no two of them have one spelling. */
static PyObject *spell_int_keys(PyObject *dict) {
    PyObject *spelled = PyDict_New(), *key, *item;
    for (Py_ssize_t place = 0; spelled && PyDict_Next(dict, &place, &key, &item);) {
        if (!is_plain_int(key)) {
            Py_DECREF(spelled);
            return declined();
        }
        Py_INCREF(item);
        PyObject *name = PyObject_Str(key);
        if (!name || PyDict_SetItem(spelled, name, item) < 0) {
            Py_CLEAR(spelled);
        }
        Py_XDECREF(name);
        Py_DECREF(item);
    }
    return spelled;
}

static PyObject *call_convert(Check *check, PyObject *value, size_t depth) {
    if (check->is_bounded) {
        return declined();
    }
    if (check->encoder->has_default && !check->makes_copies) {
        check->needs_copies = true;
        return declined();
    }
    PyObject *depth_left = PyLong_FromSize_t(check->depth_left - depth);
    PyObject *args[] = {value, depth_left};
    PyObject *result =
        depth_left ? PyObject_Vectorcall(check->encoder->convert, args, 2, NULL) : NULL;
    Py_XDECREF(depth_left);
    return result;
}

static PyObject *check_dict(Check *check, PyObject *dict, size_t depth, bool may_spell_keys);

Py_NO_INLINE static PyObject *check_with_spelled_keys(Check *check, PyObject *dict, size_t depth) {
    PyObject *spelled = spell_int_keys(dict);
    if (spelled == Py_NotImplemented) {
        Py_SETREF(spelled, call_convert(check, dict, depth));
    }
    if (spelled) {
        Py_SETREF(spelled, PyDict_CheckExact(spelled) ? check_dict(check, spelled, depth, false)
                                                      : declined());
    }
    return spelled;
}

static PyObject *check_dict(Check *check, PyObject *dict, size_t depth, bool may_spell_keys) {
    PyObject *result = check->makes_copies ? PyDict_Copy(dict) : Py_NewRef(dict);
    if (!result) {
        return NULL;
    }
    PyObject *source = result, *key, *item;
    /* Counting spares the call that would find the end, which shows on small records. */
    for (Py_ssize_t place = 0, seen = 0, size = PyDict_GET_SIZE(source);
         seen++ < size && PyDict_Next(source, &place, &key, &item);) {
        if (!PyUnicode_CheckExact(key)) {
            Py_DECREF(result);
            return may_spell_keys ? check_with_spelled_keys(check, dict, depth) : declined();
        }
        check->bytes_left -= PyUnicode_GET_LENGTH(key);
        if (PyUnicode_CheckExact(item)) {
            check->bytes_left -= PyUnicode_GET_LENGTH(item);
            continue;
        }
        bool is_scalar = is_plain_scalar(item);
        bool has_room = (Py_ssize_t)(depth % LEVELS_PER_DUMP) + !is_scalar * MORE_ROOM_FOR_TEXT <
                        2 * PyUnicode_GET_LENGTH(key) + 4;
        if (is_scalar && has_room) {
            continue;
        }
        Py_INCREF(key);
        Py_INCREF(item);
        PyObject *checked = is_scalar ? Py_NewRef(item) : check_value(check, item, depth + 1);
        if (!has_room && is_result(checked) && is_unreserved(check, checked)) {
            Py_SETREF(checked, with_own_room(check, checked));
        }
        if (!is_result(checked)) {
            Py_SETREF(result, Py_XNewRef(checked));
        } else if (PyDict_GET_SIZE(source) != size) {
            Py_SETREF(result, declined());
        } else if (checked != item) {
            if (result == dict) {
                Py_SETREF(result, PyDict_Copy(dict));
            }
            if (result && PyDict_SetItem(result, key, checked) < 0) {
                Py_CLEAR(result);
            }
        }
        Py_DECREF(key);
        Py_DECREF(item);
        Py_XDECREF(checked);
        if (!is_result(result)) {
            break;
        }
    }
    return result;
}

static inline bool spend(Check *check, size_t size) {
    return (check->bytes_left -= (int64_t)size) >= 0;
}

/* Write an instance of a class that has a plan, or with `is_list` a list of such, or decline. */
Py_NO_INLINE static PyObject *write_planned(Check *check, PyObject *value, bool is_list,
                                            size_t depth) {
    Encoder *encoder = check->encoder;
    PyObject *class = (PyObject *)Py_TYPE(is_list ? PyList_GET_ITEM(value, 0) : value);
    /* A metaclass could run code of its own to be hashed. */
    bool is_key = Py_TYPE(class)->tp_hash == PyType_Type.tp_hash &&
                  Py_TYPE(class)->tp_richcompare == PyType_Type.tp_richcompare;
    PyObject *plan = is_key ? PyDict_GetItemWithError(encoder->class_plans, class) : NULL;
    if (!plan || !Py_IS_TYPE(plan, encoder->state->class_plan_type)) {
        return PyErr_Occurred() ? NULL : declined();
    }
    if (encoder->has_default && !check->makes_copies) {
        return declined();
    }
    Py_INCREF(plan);
    PyObject *text = write_by_plan((ClassPlan *)plan, value, is_list, check->depth_left - depth,
                                   check->is_bounded ? (size_t)check->bytes_left : SIZE_MAX);
    Py_DECREF(plan);
    if (is_result(text) && check->is_bounded) {
        spend(check, (size_t)PyBytes_GET_SIZE(text));
    }
    return text;
}

static inline PyObject *check_container(Check *check, PyObject *value, size_t depth) {
    PyObject *cycle_checkpoint = check->cycle_checkpoint;
    /* A level with keys to spell takes more stack than MAX_DEPTH allows for. */
    if (depth >= check->depth_left || depth >= MAX_DEPTH / 2 || value == cycle_checkpoint ||
        !spend(check, BYTES_PER_MEMBER * (size_t)(PyDict_CheckExact(value) ? PyDict_GET_SIZE(value)
                                                                           : Py_SIZE(value)))) {
        return declined();
    }
    if (PyList_CheckExact(value) && PyList_GET_SIZE(value) &&
        PyType_HasFeature(Py_TYPE(PyList_GET_ITEM(value, 0)), Py_TPFLAGS_HEAPTYPE)) {
        PyObject *text = write_planned(check, value, true, depth);
        if (text != Py_NotImplemented) {
            return text;
        }
        Py_DECREF(text);
    }
    check->cycle_checkpoint = depth & (depth - 1) ? cycle_checkpoint : value;
    PyObject *checked = PyDict_CheckExact(value) ? check_dict(check, value, depth, true)
                                                 : check_sequence(check, value, depth);
    check->cycle_checkpoint = cycle_checkpoint;
    if (depth && depth % LEVELS_PER_DUMP == 0 && is_result(checked)) {
        Py_SETREF(checked, as_fragment(check->encoder, dump(check->encoder, checked)));
    }
    return checked;
}

/* Say whether this is a date, a date-time or a UUID that orjson spells as we do. */
static bool is_text_scalar(const Encoder *encoder, PyObject *value) {
    PyObject *class = (PyObject *)Py_TYPE(value);
    PyObject *usual_zone =
        PyType_CheckExact(class) ? PyDict_GetItem(encoder->text_classes, class) : NULL;
    if (!usual_zone || usual_zone == Py_None) {
        return usual_zone;
    }
    PyObject *zone = PyObject_GetAttr(value, encoder->state->name_tzinfo);
    if (!zone) {
        PyErr_Clear();
    }
    Py_XDECREF(zone);
    return zone == Py_None || zone == usual_zone;
}

/* Return a scalar or a container that orjson takes, or as bytes the value's text. */
Py_NO_INLINE static PyObject *convert_value(Check *check, PyObject *value, size_t depth) {
    Encoder *encoder = check->encoder;
    Py_INCREF(value);
    for (int step = 0; step < MAX_CONVERSIONS; step++) {
        Value *indexed = (Value *)value;
        if (is_text_scalar(encoder, value)) {
            return value;
        }
        bool is_node = encoder->copier && PyObject_TypeCheck(value, encoder->state->value_type);
        PyObject *parts = is_node ? (indexed->tree ? indexed->tree : indexed->parts) : NULL;
        if (parts && !indexed->document && is_plain_container(parts)) {
            Py_SETREF(value, Py_NewRef(parts));
            return value;
        }
        if (is_node && indexed->document) {
            Py_SETREF(value, !check->is_bounded || spend(check, text_size(indexed->token))
                                 ? copy_value(encoder->copier, indexed->document, indexed->token, 0,
                                              check->depth_left - depth)
                                 : declined());
            return value;
        }
        PyObject *text =
            check->bytes_left < 0 ? declined() : write_planned(check, value, false, depth);
        if (text != Py_NotImplemented) {
            Py_DECREF(value);
            return text;
        }
        Py_DECREF(text);
        Py_SETREF(value, call_convert(check, value, depth));
        if (!is_result(value) || PyBytes_CheckExact(value) || is_plain_container(value) ||
            is_plain_scalar(value)) {
            return value;
        }
    }
    Py_DECREF(value);
    return declined();
}

/* As check_value, but a value that is written already comes back as bytes. */
static inline PyObject *check_or_write(Check *check, PyObject *value, size_t depth) {
    if (is_plain_container(value)) {
        return check_container(check, value, depth);
    }
    PyObject *converted = convert_value(check, value, depth);
    if (converted && is_plain_container(converted)) {
        Py_SETREF(converted, check_container(check, converted, depth));
    }
    return converted;
}

static inline PyObject *check_value(Check *check, PyObject *value, size_t depth) {
    PyObject *checked = check_or_write(check, value, depth);
    return checked && PyBytes_CheckExact(checked) ? as_fragment(check->encoder, checked) : checked;
}

/* Return the text of what check_or_write gave, or None. It takes over the reference. */
static PyObject *finish(Encoder *encoder, PyObject *checked) {
    if (is_result(checked) && !PyBytes_CheckExact(checked)) {
        Py_SETREF(checked, dump(encoder, checked));
    }
    if (checked == Py_NotImplemented) {
        Py_SETREF(checked, Py_NewRef(Py_None));
    }
    return checked;
}

static PyObject *encoder_encode(Encoder *self, PyObject *const *args, Py_ssize_t count) {
    Check check = {.encoder = self, .bytes_left = (int64_t)self->max_size};
    if (!expect_arguments(count, 2) || !read_count(args[1], &check.depth_left)) {
        return NULL;
    }
    PyObject *result =
        is_plain_scalar(args[0]) ? Py_NewRef(args[0]) : check_or_write(&check, args[0], 0);
    if (result && check.needs_copies) {
        check.makes_copies = true;
        check.bytes_left = (int64_t)self->max_size;
        Py_SETREF(result, check_or_write(&check, args[0], 0));
    }
    return finish(self, result);
}

static PyObject *encoder_encode_short(Encoder *self, PyObject *const *args, Py_ssize_t count) {
    Check check = {.encoder = self, .is_bounded = true};
    size_t max_size;
    if (!expect_arguments(count, 3) || !read_count(args[1], &check.depth_left) ||
        !read_count(args[2], &max_size)) {
        return NULL;
    }
    check.bytes_left = (int64_t)max_size;
    PyObject *result = check_or_write(&check, args[0], 0);
    if (result && check.bytes_left < 0) {
        Py_SETREF(result, PyBytes_FromStringAndSize(NULL, 0));
    }
    return finish(self, result);
}

static PyObject *encoder_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    char *names[] = {"dumps",    "flags",  "fragment",    "convert",      "has_default",
                     "max_size", "copier", "class_plans", "text_classes", NULL};
    State *state = state_of(type);
    PyObject *dumps, *flags, *fragment, *convert, *copier, *class_plans, *text_classes;
    Py_ssize_t max_size;
    int has_default;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OOOOpnOO!O!", names, &dumps, &flags,
                                     &fragment, &convert, &has_default, &max_size, &copier,
                                     &PyDict_Type, &class_plans, &PyDict_Type, &text_classes)) {
        return NULL;
    }
    if (copier != Py_None && !Py_IS_TYPE(copier, state->copier_type)) {
        return PyErr_Format(PyExc_TypeError, "copier must be a Copier or None");
    }
    Encoder *self = (Encoder *)type->tp_alloc(type, 0);
    if (self) {
        self->state = state;
        self->dumps = Py_NewRef(dumps);
        self->flags = Py_NewRef(flags);
        self->fragment = Py_NewRef(fragment);
        self->convert = Py_NewRef(convert);
        self->copier = (Copier *)unless_none(copier);
        self->text_classes = Py_NewRef(text_classes);
        self->max_size = (size_t)max_size;
        self->class_plans = Py_NewRef(class_plans);
        self->has_default = has_default;
        self->sorts_keys = PyObject_IsTrue(flags) > 0;
    }
    return (PyObject *)self;
}

static const PyMethodDef methods[] = {
    {"encode", METHOD(encoder_encode), METH_FASTCALL, NULL},
    {"encode_short", METHOD(encoder_encode_short), METH_FASTCALL, NULL},
    {0},
};

static const PyType_Slot slots[] = {
    {Py_tp_new, encoder_new},
    {Py_tp_dealloc, encoder_dealloc},
    {Py_tp_traverse, encoder_traverse},
    {Py_tp_methods, (void *)methods},
    {0},
};

const PyType_Spec encoder_spec = {"jsonvalue.speedups._native.Encoder", sizeof(Encoder), 0,
                                  SEALED_TYPE | Py_TPFLAGS_HAVE_GC, (PyType_Slot *)slots};
