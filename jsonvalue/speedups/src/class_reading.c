/* Reading the user's classes from an index.
 *
 * A step hands an unusual value to its fallback before it has built any part of that value. So the
 * user's constructors run once each, and errors come in the order of the generated code. */
#include "class_plan.h"

#define MEMBERS_ON_STACK 24
/* An integer with so many characters is exact as a float. */
#define EXACT_DIGITS 15

/* A value's place, from which its trail is built only if Python needs it. */
typedef struct Place {
    /* NULL at the root, where `key` is the whole trail. */
    const struct Place *parent;
    /* NULL in an array. */
    PyObject *key;
    Py_ssize_t index;
} Place;

typedef struct {
    State *state;
    Document *document;
} Reading;

static PyObject *trail_at(const Place *place) {
    if (!place->parent) {
        return Py_NewRef(place->key);
    }
    PyObject *parent = trail_at(place->parent);
    PyObject *trail = parent ? extend_trail(parent, place->key ? Py_NewRef(place->key)
                                                               : PyLong_FromSsize_t(place->index))
                             : NULL;
    Py_XDECREF(parent);
    return trail;
}

/* It takes over the reference to `value`, which may be the NULL of a failed call. */
Py_NO_INLINE static PyObject *call_at(PyObject *function, PyObject *value, const Place *place) {
    PyObject *args[] = {value, value ? trail_at(place) : NULL};
    PyObject *result = args[1] ? PyObject_Vectorcall(function, args, 2, NULL) : NULL;
    Py_XDECREF(args[0]);
    Py_XDECREF(args[1]);
    return result;
}

Py_NO_INLINE static PyObject *fall_back(Reading *reading, const ClassStep *step, const Token *token,
                                        const Place *place) {
    Document *document = reading->document;
    return call_at(step->fallback,
                   is_container(token) ? build_tree(document, token, false)
                                       : build_scalar(document, token),
                   place);
}

/* Read a string as a date, a date-time or a UUID, or decline. */
static PyObject *parse_string(Reading *reading, const ClassStep *step, const Token *token) {
    const uint8_t *text = reading->document->text + token->start + 1;
    size_t size = size_of(token) - 2;
    if (step->kind == STEP_UUID) {
        return build_uuid(reading->state, step->helper, text, size);
    }
    if (!(step->kind == STEP_DATE ? is_usual_date : is_usual_datetime)(text, size)) {
        return declined();
    }
    PyObject *string = build_string(reading->document->text, token);
    PyObject *result = string ? PyObject_CallOneArg(step->helper, string) : NULL;
    Py_XDECREF(string);
    if (!result && PyErr_ExceptionMatches(PyExc_ValueError)) {
        PyErr_Clear();
        return declined();
    }
    return result;
}

static PyObject *read_other(Reading *reading, const ClassStep *step, const Token *token,
                            const Place *place);

static inline PyObject *read_step(Reading *reading, const ClassStep *step, const Token *token,
                                  const Place *place) {
    if (step->kind != STEP_SCALAR || is_container(token)) {
        return read_other(reading, step, token, place);
    }
    PyObject *scalar = build_scalar(reading->document, token);
    if (!scalar || Py_TYPE(scalar) == step->class) {
        return scalar;
    }
    if (step->class == &PyFloat_Type && kind_of(token) == KIND_INT &&
        size_of(token) <= EXACT_DIGITS) {
        Py_SETREF(scalar, PyNumber_Float(scalar));
        return scalar;
    }
    return call_at(step->fallback, scalar, place);
}

static PyObject *read_choice(Reading *reading, const ClassStep *step, const Token *token,
                             const Place *place) {
    PyObject *scalar = build_scalar(reading->document, token);
    if (scalar && Py_TYPE(scalar) == step->class) {
        PyObject *choice = PyDict_GetItemWithError(step->helper, scalar);
        if (choice || PyErr_Occurred()) {
            Py_DECREF(scalar);
            return Py_XNewRef(choice);
        }
    }
    return call_at(step->fallback, scalar, place);
}

/* Read an array as a list or a tuple. A step with a single part applies it to every item. */
static PyObject *read_items(Reading *reading, const ClassStep *step, const Token *array,
                            const Place *parent) {
    Py_ssize_t count = (Py_ssize_t)member_count(array);
    bool is_tuple = step->class == &PyTuple_Type;
    PyObject *items = is_tuple ? PyTuple_New(count) : PyList_New(count);
    /* Python code runs while the slots are empty, and must not find them by gc.get_objects. */
    if (items && count) {
        PyObject_GC_UnTrack(items);
    }
    Place place = {parent, NULL, 0};
    const ClassPart *part = step->parts;
    for (const Token *token = array + 1; items && place.index < count; place.index++) {
        PyObject *item = read_step(reading, part->step, token, &place);
        if (!item) {
            Py_DECREF(items);
            return NULL;
        }
        PySequence_Fast_ITEMS(items)[place.index] = item;
        part += step->kind == STEP_TUPLE;
        token = token_after(token);
    }
    if (items && count) {
        PyObject_GC_Track(items);
    }
    return step->helper == Py_None ? items : call_at(step->helper, items, parent);
}

static PyObject *read_map(Reading *reading, const ClassStep *step, const Token *object,
                          const Place *parent) {
    PyObject *dict = PyDict_New();
    for (const Token *key = object + 1; dict && key < end_of(object); key = token_after(key + 1)) {
        Place place = {parent, build_string(reading->document->text, key), 0};
        PyObject *item = place.key ? read_step(reading, step->parts->step, key + 1, &place) : NULL;
        if (!item || PyDict_SetItem(dict, place.key, item) < 0) {
            Py_CLEAR(dict);
        }
        Py_XDECREF(place.key);
        Py_XDECREF(item);
    }
    return dict;
}

/* Find the value of each member, or NULL. Return false if the object needs the fallback. */
static bool bind_members(const uint8_t *text, const ClassStep *step, const Token *object,
                         const Token **values) {
    Py_ssize_t count = step->count, next = 0;
    bool has_unknown_key = false;
    memset(values, 0, (size_t)count * sizeof *values);
    for (const Token *key = object + 1; key < end_of(object); key = token_after(key + 1)) {
        if (has_escapes(key)) {
            return false;
        }
        const uint8_t *name = text + key->start + 1;
        Py_ssize_t size = (Py_ssize_t)size_of(key) - 2, tried = 0;
        /* Keys mostly come in the members' order, so the search starts after the last match. */
        for (; tried < count; tried++, next++) {
            next = next == count ? 0 : next;
            const ClassPart *part = &step->parts[next];
            if (part->text_size == size &&
                are_same_bytes((const uint8_t *)part->text, name, (size_t)size)) {
                values[next++] = key + 1;
                break;
            }
        }
        has_unknown_key |= tried == count;
    }
    for (Py_ssize_t place = 0; place < count; place++) {
        const ClassPart *part = &step->parts[place];
        if (!values[place] &&
            (!part->may_be_left_out || (has_unknown_key && step->minds_unknown_keys))) {
            return false;
        }
    }
    return !has_unknown_key || step->minds_unknown_keys < 2;
}

/* Do what a dataclass's own `__init__` does. The result is only a sign of success. */
static PyObject *set_members(const ClassStep *step, PyObject *instance, PyObject **members) {
    for (Py_ssize_t place = 0; place < step->count; place++) {
        if (PyObject_GenericSetAttr(instance, step->parts[place].name, members[place]) < 0) {
            return NULL;
        }
    }
    return PyTuple_GET_SIZE(step->instead_of_init)
               ? PyObject_CallMethodNoArgs(instance, PyTuple_GET_ITEM(step->instead_of_init, 0))
               : Py_NewRef(Py_None);
}

/* `args[0]` is free for the instance, and the members follow it. */
static PyObject *construct(Reading *reading, const ClassStep *step, PyObject **args) {
    PyTypeObject *class = step->class;
    PyObject *keywords = PyTuple_GET_SIZE(step->names) ? step->names : NULL;
    size_t positional = (size_t)(step->count - PyTuple_GET_SIZE(step->names));
    if (Py_TYPE(class)->tp_call != PyType_Type.tp_call ||
        class->tp_new != PyBaseObject_Type.tp_new) {
        return PyObject_Vectorcall((PyObject *)class, args + 1, positional, keywords);
    }
    /* This is what calling the class does, without packing the arguments into a tuple. */
    PyObject *nothing = PyTuple_New(0);
    args[0] = nothing ? class->tp_new(class, nothing, NULL) : NULL;
    Py_XDECREF(nothing);
    PyObject *result = !args[0] ? NULL
                       : PyTuple_Check(step->instead_of_init)
                           ? set_members(step, args[0], args + 1)
                           : PyObject_VectorcallMethod(reading->state->name___init__, args,
                                                       positional + 1, keywords);
    if (!result) {
        Py_CLEAR(args[0]);
    }
    Py_XDECREF(result);
    return args[0];
}

/* Hand the constructor's exception to the step's helper, which raises the one to report. */
Py_NO_INLINE static PyObject *reject(const ClassStep *step, const Place *place) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback) {
        PyException_SetTraceback(error, traceback);
    }
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return call_at(step->helper, error, place);
}

static PyObject *read_dataclass(Reading *reading, const ClassStep *step, const Token **values,
                                PyObject **args, const Place *parent) {
    Py_ssize_t done = 0;
    for (; done < step->count; done++) {
        const ClassPart *part = &step->parts[done];
        Place place = {parent, part->key, 0};
        args[done + 1] = values[done]   ? read_step(reading, part->step, values[done], &place)
                         : part->absent ? PyObject_CallNoArgs(part->absent)
                                        : Py_NewRef(Py_None);
        if (!args[done + 1]) {
            break;
        }
    }
    PyObject *instance = NULL;
    if (done == step->count && !(instance = construct(reading, step, args))) {
        instance = reject(step, parent);
    }
    for (; done; done--) {
        Py_DECREF(args[done]);
    }
    return instance;
}

/* A TypedDict keeps unknown keys and the order of the text, so only the declared order is read. */
static bool has_declared_order(const ClassStep *step, const Token *object, const Token **values) {
    const Token *key = object + 1;
    for (Py_ssize_t place = 0; place < step->count; place++) {
        if (values[place] ? values[place] != key + 1 : step->parts[place].absent != NULL) {
            return false;
        }
        key = values[place] ? token_after(key + 1) : key;
    }
    return key == end_of(object);
}

static PyObject *read_typed_dict(Reading *reading, const ClassStep *step, const Token **values,
                                 const Place *parent) {
    PyObject *dict = PyDict_New();
    for (Py_ssize_t number = 0; dict && number < step->count; number++) {
        const ClassPart *part = &step->parts[number];
        Place place = {parent, part->key, 0};
        if (values[number]) {
            PyObject *item = read_step(reading, part->step, values[number], &place);
            if (!item || PyDict_SetItem(dict, part->name, item) < 0) {
                Py_CLEAR(dict);
            }
            Py_XDECREF(item);
        }
    }
    return dict;
}

static PyObject *read_record(Reading *reading, const ClassStep *step, const Token *object,
                             const Place *place) {
    const Token *local_values[MEMBERS_ON_STACK];
    PyObject *local_args[MEMBERS_ON_STACK + 1], *result;
    size_t count = (size_t)step->count;
    bool is_small = count <= MEMBERS_ON_STACK;
    const Token **values = is_small ? local_values : PyMem_Malloc(count * sizeof *values);
    PyObject **args = is_small ? local_args : PyMem_Malloc((count + 1) * sizeof *args);
    if (!values || !args) {
        result = PyErr_NoMemory();
    } else if (!bind_members(reading->document->text, step, object, values) ||
               (step->kind == STEP_TYPED_DICT && !has_declared_order(step, object, values))) {
        result = fall_back(reading, step, object, place);
    } else {
        result = step->kind == STEP_DATACLASS ? read_dataclass(reading, step, values, args, place)
                                              : read_typed_dict(reading, step, values, place);
    }
    if (!is_small) {
        PyMem_Free(values);
        PyMem_Free(args);
    }
    return result;
}

/* Return the step of the case that an object's tag names, or NULL for none or an exception. */
static const ClassStep *tagged_case(Reading *reading, const ClassStep *step, const Token *object) {
    const Token *tag = find_member(reading->document, object, step->parts->key);
    if (!tag || !(is_string(tag) || kind_of(tag) == KIND_INT)) {
        return NULL;
    }
    PyObject *value = build_scalar(reading->document, tag);
    PyObject *found = value ? PyDict_GetItemWithError(step->helper, value) : NULL;
    Py_ssize_t number = found ? PyLong_AsSsize_t(found) : -1;
    Py_XDECREF(value);
    return number >= 0 && number < step->count ? step->parts[number].step : NULL;
}

static PyObject *read_other(Reading *reading, const ClassStep *step, const Token *token,
                            const Place *place) {
    Kind kind = kind_of(token);
    switch (step->kind) {
    case STEP_OPTIONAL:
        return kind == KIND_NULL ? Py_NewRef(Py_None)
                                 : read_step(reading, step->parts->step, token, place);
    case STEP_CHOICE:
        if (!is_container(token)) {
            return read_choice(reading, step, token, place);
        }
        break;
    case STEP_ANY:
        if (kind <= KIND_INT || is_string(token)) {
            return build_scalar(reading->document, token);
        }
        if (step->helper == Py_True) {
            return build_tree(reading->document, token, true);
        }
        break;
    case STEP_TEXT:
        if (is_container(token)) {
            PyObject *parsed =
                PyObject_CallFunction(step->helper, "y#", reading->document->text + token->start,
                                      (Py_ssize_t)text_size(token));
            if (parsed != Py_NotImplemented) {
                return parsed;
            }
            Py_DECREF(parsed);
        }
        break;
    case STEP_DATE:
    case STEP_DATETIME:
    case STEP_UUID:
        if (kind == KIND_ASCII) {
            PyObject *parsed = parse_string(reading, step, token);
            if (parsed != Py_NotImplemented) {
                return parsed;
            }
            Py_DECREF(parsed);
        }
        break;
    case STEP_ARRAY:
    case STEP_TUPLE:
        if (kind == KIND_ARRAY &&
            (step->kind == STEP_ARRAY || member_count(token) == (size_t)step->count)) {
            return read_items(reading, step, token, place);
        }
        break;
    case STEP_MAP:
        if (kind == KIND_OBJECT && !may_repeat_keys(reading->document->text, token)) {
            return read_map(reading, step, token, place);
        }
        break;
    case STEP_DATACLASS:
    case STEP_TYPED_DICT:
        if (kind == KIND_OBJECT) {
            return read_record(reading, step, token, place);
        }
        break;
    case STEP_UNION:
        if (kind == KIND_OBJECT && step->count) {
            const ClassStep *chosen = tagged_case(reading, step, token);
            if (chosen || PyErr_Occurred()) {
                return chosen ? read_step(reading, chosen, token, place) : NULL;
            }
        }
        break;
    default:
        break;
    }
    return fall_back(reading, step, token, place);
}

PyObject *class_plan_read(ClassPlan *self, PyObject *const *args, Py_ssize_t count) {
    if (!expect_arguments(count, 2)) {
        return NULL;
    }
    if (!Py_IS_TYPE(args[0], self->state->document_type)) {
        return PyObject_Vectorcall(self->steps->fallback, args, 2, NULL);
    }
    Reading reading = {self->state, (Document *)args[0]};
    Place root = {NULL, args[1], 0};
    const Token *token = reading.document->tokens;
    return reading.document->depth > MAX_CLASS_DEPTH
               ? fall_back(&reading, self->steps, token, &root)
               : read_step(&reading, self->steps, token, &root);
}
