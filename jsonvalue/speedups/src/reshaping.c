/* New runs from the records of a run: some of them, some of their members, or a row for each
 * element. `ValueRows` in pipeline/reshaping/rows.py does the same without this module. */
#include "native.h"

/* Of a template or a path to explode, which are followed by recursion. */
#define MAX_STEPS 100
/* Past this size, a run could leave the index's range. */
#define MAX_RESULT_SIZE (MAX_TOKEN_SIZE / 4)

static bool expect_run(Document *self) {
    if (!is_container(self->tokens)) {
        PyErr_SetString(PyExc_TypeError, "the document is not a run");
    }
    return is_container(self->tokens);
}

static const Token *find_step(Document *document, const Token *value, PyObject *step) {
    if (PyUnicode_Check(step)) {
        return kind_of(value) == KIND_OBJECT ? find_member(document, value, step) : NULL;
    }
    Py_ssize_t place = PyLong_AsSsize_t(step);
    if ((place == -1 && PyErr_Occurred()) || kind_of(value) != KIND_ARRAY) {
        return NULL;
    }
    return find_element(document, value, (size_t)place + (place < 0 ? member_count(value) : 0));
}

/* Like the searches of lookup.c, it returns NULL also if it has set an exception. */
static const Token *find_path(Document *document, const Token *value, PyObject *steps) {
    if (!PyTuple_Check(steps)) {
        PyErr_SetString(PyExc_TypeError, "a path is a tuple");
        return NULL;
    }
    for (Py_ssize_t level = 0; value && level < PyTuple_GET_SIZE(steps); level++) {
        value = find_step(document, value, PyTuple_GET_ITEM(steps, level));
    }
    return value;
}

/* Within a record, as in the run itself, each member is followed by a comma until the end. */

static bool add_token(RunBuilder *run, size_t size, Kind kind, char bracket) {
    if (!index_reserve(&run->index, 1)) {
        PyErr_NoMemory();
        return false;
    }
    run->index.tokens[run->index.count++] = make_token(output_size(&run->text), size, kind);
    return output_add(&run->text, &bracket, 1);
}

static bool close_object(RunBuilder *run, size_t opener, size_t members) {
    Token *token = run->index.tokens + opener;
    *token = make_token(token->start, run->index.count - opener, KIND_OBJECT);
    run->text.at -= members > 0;
    return add_token(run, members, KIND_END, '}') && output_add(&run->text, ",", 1);
}

/* `text` is one JSON scalar, with a zero byte after it. */
static bool add_scalar(RunBuilder *run, const char *text, size_t size, char ending) {
    const uint8_t *at = (const uint8_t *)text;
    ScanRules rules = {at + size, 0, false, false};
    ScanStatus status = scan_value(&run->index, &rules, &at, output_size(&run->text));
    if (status != SCAN_OK) {
        PyErr_SetString(status == SCAN_NO_MEMORY ? PyExc_MemoryError : PyExc_ValueError,
                        "cannot index a key");
        return false;
    }
    return output_add(&run->text, text, size) && output_add(&run->text, &ending, 1);
}

#define ADD_LITERAL(run, text, ending) add_scalar(run, text, sizeof text - 1, ending)

static PyObject *finish(RunBuilder *run, Document *source, size_t count, bool ok) {
    if (!ok) {
        run_discard(run);
        return NULL;
    }
    run->count = count;
    return run_finish(run, source->scanner);
}

PyObject *document_kinds_at(Document *self, PyObject *steps) {
    const Token *root = self->tokens, *member = root + 1;
    Py_ssize_t count = expect_run(self) ? (Py_ssize_t)member_count(root) : -1;
    PyObject *kinds = count < 0 ? NULL : PyBytes_FromStringAndSize(NULL, count);
    for (Py_ssize_t place = 0; kinds && place < count; place++) {
        const Token *value = find_path(self, member_value(root, member), steps);
        if (!value && PyErr_Occurred()) {
            Py_DECREF(kinds);
            return NULL;
        }
        PyBytes_AS_STRING(kinds)[place] = !value                        ? '-'
                                          : is_container(value)         ? self->text[value->start]
                                          : kind_of(value) == KIND_NULL ? 'n'
                                                                        : 's';
        member = next_member(root, member);
    }
    return kinds;
}

PyObject *document_take(Document *self, PyObject *args) {
    PyObject *places;
    if (!PyArg_ParseTuple(args, "O!", &PyTuple_Type, &places) || !expect_run(self)) {
        return NULL;
    }
    const Token *root = self->tokens, *member = root + 1;
    Py_ssize_t taken = 0, count = PyTuple_GET_SIZE(places);
    RunBuilder run;
    bool ok = run_start(&run, KIND_ARRAY, self->size);
    for (Py_ssize_t place = 0; ok && taken < count && member < end_of(root); place++) {
        Py_ssize_t wanted = PyLong_AsSsize_t(PyTuple_GET_ITEM(places, taken));
        ok = wanted == place ? run_add(&run, self, member_value(root, member)) : !PyErr_Occurred();
        taken += wanted == place;
        member = next_member(root, member);
    }
    return finish(&run, self, (size_t)taken, ok);
}

typedef struct {
    RunBuilder run;
    Document *source;
    const Token *record;
    int fills_absent;
} Projection;

/* Add the object that a template describes. Return the number of its members, or -1. */
static Py_ssize_t add_projected(Projection *projection, PyObject *template, unsigned depth) {
    RunBuilder *run = &projection->run;
    if (!PyTuple_Check(template) || depth > MAX_STEPS) {
        PyErr_SetString(PyExc_ValueError, "the template is malformed or too deep");
        return -1;
    }
    run->index.depth = Py_MAX(run->index.depth, depth);
    size_t opener = run->index.count, members = 0;
    bool ok = add_token(run, 0, KIND_OBJECT, '{');
    for (Py_ssize_t place = 0; ok && place < PyTuple_GET_SIZE(template); place++) {
        /* Its items are the key, the key's text, the path of the value, and an inner template. */
        PyObject *slot = PyTuple_GET_ITEM(template, place);
        if (!PyTuple_Check(slot) || PyTuple_GET_SIZE(slot) != 4 ||
            !PyBytes_Check(PyTuple_GET_ITEM(slot, 1))) {
            PyErr_SetString(PyExc_ValueError, "the template is malformed");
            return -1;
        }
        PyObject *key = PyTuple_GET_ITEM(slot, 1), *steps = PyTuple_GET_ITEM(slot, 2);
        size_t token_count = run->index.count, size = output_size(&run->text);
        if (size > MAX_RESULT_SIZE) {
            break;
        }
        if (!add_scalar(run, PyBytes_AS_STRING(key), (size_t)PyBytes_GET_SIZE(key), ':')) {
            return -1;
        }
        bool is_present;
        if (steps == Py_None) {
            Py_ssize_t inner = add_projected(projection, PyTuple_GET_ITEM(slot, 3), depth + 1);
            ok = inner >= 0, is_present = inner > 0;
        } else {
            const Token *value = find_path(projection->source, projection->record, steps);
            is_present = value || projection->fills_absent;
            ok = value ? run_add(run, projection->source, value)
                       : !PyErr_Occurred() && ADD_LITERAL(run, "null", ',');
        }
        members += is_present;
        if (ok && !is_present) {
            run->index.count = token_count;
            run->text.at = run->text.start + size;
        }
    }
    return ok && close_object(run, opener, members) ? (Py_ssize_t)members : -1;
}

PyObject *document_project(Document *self, PyObject *args) {
    Projection projection = {.source = self};
    PyObject *template;
    if (!PyArg_ParseTuple(args, "Op", &template, &projection.fills_absent) || !expect_run(self)) {
        return NULL;
    }
    /* A record that becomes a member is one level deeper. */
    if (self->depth > MAX_DEPTH + 1) {
        return declined();
    }
    const Token *root = self->tokens;
    RunBuilder *run = &projection.run;
    bool ok = run_start(run, KIND_ARRAY, self->size / 4);
    for (const Token *at = root + 1; ok && at < end_of(root); at = next_member(root, at)) {
        projection.record = member_value(root, at);
        ok = add_projected(&projection, template, 1) >= 0;
        if (ok && output_size(&run->text) > MAX_RESULT_SIZE) {
            run_discard(run);
            return declined();
        }
    }
    return finish(run, self, member_count(root), ok);
}

typedef struct {
    RunBuilder run;
    Document *source;
    /* For each row: its record's place, and its element's place or None. */
    PyObject *places, *elements;
    /* The container that is being exploded, and what stands in for it. NULL stands for null. */
    const Token *container, *key, *value;
} Explosion;

static bool add_element(Explosion *explosion) {
    RunBuilder *run = &explosion->run;
    if (!explosion->key) {
        return explosion->value ? run_add(run, explosion->source, explosion->value)
                                : ADD_LITERAL(run, "null", ',');
    }
    size_t opener = run->index.count;
    return add_token(run, 0, KIND_OBJECT, '{') && ADD_LITERAL(run, "\"key\"", ':') &&
           run_add(run, explosion->source, explosion->key) && ADD_LITERAL(run, "\"value\"", ':') &&
           run_add(run, explosion->source, explosion->value) && close_object(run, opener, 2);
}

/* Copy a value, with the current element in place of the container. Only objects lead to that. */
static bool add_substituted(Explosion *explosion, const Token *value) {
    RunBuilder *run = &explosion->run;
    const Token *container = explosion->container;
    if (value == container) {
        return add_element(explosion);
    }
    if (!container || container < value || container >= token_after(value)) {
        return run_add(run, explosion->source, value);
    }
    size_t opener = run->index.count;
    bool ok = add_token(run, 0, KIND_OBJECT, '{');
    for (const Token *key = value + 1; ok && key < end_of(value); key = token_after(key + 1)) {
        if ((ok = run_add(run, explosion->source, key))) {
            run->text.at[-1] = ':';
            ok = add_substituted(explosion, key + 1);
        }
    }
    return ok && close_object(run, opener, member_count(value));
}

static bool append_new(PyObject *list, PyObject *item) {
    bool ok = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return ok;
}

/* Add a record's rows from row `*next` on, until the run has `size` bytes. Leave in `*next` the
 * first row that was not added, or 0 if all were. */
static bool add_rows(Explosion *explosion, const Token *record, size_t place, size_t *next,
                     size_t size) {
    Document *source = explosion->source;
    const Token *container = explosion->container;
    size_t count = container ? member_count(container) : 0;
    Member *members = NULL;
    if (count && kind_of(container) == KIND_OBJECT &&
        !(members = list_members(source->text, container, false, true, &count))) {
        PyErr_NoMemory();
        return false;
    }
    const Token *value = members || !count ? NULL : find_element(source, container, *next);
    bool ok = !PyErr_Occurred();
    do {
        bool exists = *next < count;
        explosion->key = members && exists ? members[*next].key : NULL;
        explosion->value = !exists ? NULL : members ? members[*next].value : value;
        ok =
            ok && add_substituted(explosion, record) &&
            append_new(explosion->places, PyLong_FromSize_t(place)) &&
            append_new(explosion->elements, exists ? PyLong_FromSize_t(*next) : Py_NewRef(Py_None));
        value = value ? token_after(value) : NULL;
        *next = *next + 1 < count ? *next + 1 : 0;
    } while (ok && *next && output_size(&explosion->run.text) < size);
    free(members);
    return ok;
}

PyObject *document_explode(Document *self, PyObject *args) {
    PyObject *keys;
    int objects_too;
    Py_ssize_t first, first_row, size;
    if (!PyArg_ParseTuple(args, "O!p(nn)n", &PyTuple_Type, &keys, &objects_too, &first, &first_row,
                          &size) ||
        !expect_run(self)) {
        return NULL;
    }
    bool are_keys = PyTuple_GET_SIZE(keys) <= MAX_STEPS;
    for (Py_ssize_t level = 0; level < PyTuple_GET_SIZE(keys); level++) {
        are_keys = are_keys && PyUnicode_Check(PyTuple_GET_ITEM(keys, level));
    }
    if (!are_keys || first < 0 || first_row < 0 || size < 0 || (size_t)size > MAX_RESULT_SIZE) {
        PyErr_SetString(PyExc_ValueError, "an argument of explode is out of range");
        return NULL;
    }
    Explosion explosion = {.source = self};
    bool ok = run_start(&explosion.run, KIND_ARRAY, self->size) &&
              (explosion.places = PyList_New(0)) && (explosion.elements = PyList_New(0));
    explosion.run.index.depth = self->depth;
    size_t place = (size_t)first, row = (size_t)first_row;
    while (ok && place < member_count(self->tokens) &&
           output_size(&explosion.run.text) < (size_t)size) {
        const Token *record = find_element(self, self->tokens, place);
        const Token *found = record ? find_path(self, record, keys) : NULL;
        Kind kind = found ? kind_of(found) : KIND_NULL;
        bool explodes = kind == KIND_ARRAY || (kind == KIND_OBJECT && objects_too);
        explosion.container = explodes ? found : NULL;
        ok = !PyErr_Occurred() && add_rows(&explosion, record, place, &row, (size_t)size);
        place += !row;
    }
    PyObject *run =
        finish(&explosion.run, self, ok ? (size_t)PyList_GET_SIZE(explosion.places) : 0, ok);
    PyObject *result = run ? Py_BuildValue("NOO(nn)", run, explosion.places, explosion.elements,
                                           (Py_ssize_t)place, (Py_ssize_t)row)
                           : NULL;
    Py_XDECREF(explosion.places);
    Py_XDECREF(explosion.elements);
    return result;
}
