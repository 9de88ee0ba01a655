/* What the files of the Python module share. `_native.pyi` describes its types.
 *
 * A function that returns a PyObject * gives a new reference, or NULL with an exception set. One
 * that declines gives NotImplemented. A "trail" is a value's place, as path.py defines it. */
#ifndef JSONVALUE_NATIVE_H
#define JSONVALUE_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "index.h"

#define STATE_TYPES(X)                                                                             \
    X(scanner)                                                                                     \
    X(document)                                                                                    \
    X(collector)                                                                                   \
    X(class_plan)                                                                                  \
    X(plan)                                                                                        \
    X(value)                                                                                       \
    X(record) X(array) X(children) X(reader) X(fields) X(field) X(copier) X(pieces) X(encoder)
#define STATE_NAMES(X)                                                                             \
    X(_item_reader) X(_no_attribute) X(int) X(is_safe) X(__init__) X(_value_) X(tzinfo)

typedef struct {
#define DECLARE_TYPE(name) PyTypeObject *name##_type;
#define DECLARE_NAME(name) PyObject *name_##name;
    STATE_TYPES(DECLARE_TYPE)
    STATE_NAMES(DECLARE_NAME)
} State;

#define DECLARE_SPEC(name) extern const PyType_Spec name##_spec;
STATE_TYPES(DECLARE_SPEC)

#define SEALED_TYPE (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE)
#define MADE_ONLY_IN_C (SEALED_TYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION)
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* Define the collector's slots of a type, given a macro that lists its references. The objects do
 * not change once made, so as with tuples some other member of a cycle breaks it. */
#define VISIT_MEMBER(name) Py_VISIT(self->name);
#define RELEASE_MEMBER(name) Py_XDECREF(self->name);
#define DEFINE_TRAVERSE(prefix, Type, REFERENCES)                                                  \
    static int prefix##_traverse(Type *self, visitproc visit, void *arg) {                         \
        Py_VISIT(Py_TYPE(self));                                                                   \
        REFERENCES(VISIT_MEMBER)                                                                   \
        return 0;                                                                                  \
    }
#define DEFINE_GC(prefix, Type, REFERENCES)                                                        \
    DEFINE_TRAVERSE(prefix, Type, REFERENCES)                                                      \
    static void prefix##_dealloc(Type *self) {                                                     \
        PyObject_GC_UnTrack(self);                                                                 \
        REFERENCES(RELEASE_MEMBER)                                                                 \
        free_instance((PyObject *)self);                                                           \
    }

static inline void free_instance(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    type->tp_free(self);
    Py_DECREF(type);
}

/* A list with empty slots, which gc.get_objects() must not find while Python code may run. Fill
 * it, and then pass it to `show_list`. */
static inline PyObject *new_hidden_list(size_t size) {
    PyObject *list = PyList_New((Py_ssize_t)size);
    if (list) {
        PyObject_GC_UnTrack(list);
    }
    return list;
}

static inline PyObject *show_list(PyObject *list) {
    if (list) {
        PyObject_GC_Track(list);
    }
    return list;
}

static inline PyObject *declined(void) {
    return Py_NewRef(Py_NotImplemented);
}

/* Return NULL for None, which is how an argument says that it is absent. */
static inline PyObject *unless_none(PyObject *argument) {
    return argument == Py_None ? NULL : Py_XNewRef(argument);
}

/* module.c */

State *state_of(PyTypeObject *type);
bool expect_arguments(Py_ssize_t given, Py_ssize_t expected);
/* Read a count, of which one too large to hold is as good as the largest that can be held. */
bool read_count(PyObject *number, size_t *count);

/* output.c: a bytes object that grows. Start with all its members zero. */

typedef struct {
    PyObject *bytes;
    uint8_t *start, *at, *end;
} Output;

bool output_grow(Output *out, size_t more);
PyObject *output_finish(Output *out);

static inline size_t output_size(const Output *out) {
    return out->bytes ? (size_t)(out->at - out->start) : 0;
}

static inline bool output_reserve(Output *out, size_t more) {
    return (out->bytes && (size_t)(out->end - out->at) >= more) || output_grow(out, more);
}

static inline bool output_add(Output *out, const void *text, size_t size) {
    if (!output_reserve(out, size)) {
        return false;
    }
    memcpy(out->at, text, size);
    out->at += size;
    return true;
}

/* loading.c */

typedef struct {
    PyObject_HEAD
    State *state;
    PyObject *loads;
    PyObject *decimal;
    PyObject *read_number;
    PyObject *non_finite;
    size_t max_depth;
    bool allow_nan;
    bool unique_keys;
    bool exact_fractions;
} Scanner;

/* document.c */

typedef struct {
    PyObject_HEAD
    Scanner *scanner;
    /* The bytes or ASCII str that holds `text`, or NULL if the text follows the tokens. */
    PyObject *owner;
    /* A zero byte follows it. */
    const uint8_t *text;
    size_t size;
    Token *tokens;
    unsigned flags;
    unsigned depth;
    /* The trail of the first token, or NULL for None. */
    PyObject *trail;
    /* lookup.c's tables of large containers, and how many keys it has compared without them. */
    PyObject *tables;
    size_t keys_compared;
} Document;

/* It takes over the index's tokens and the reference to `owner`, even if it fails. */
Document *new_document(Scanner *scanner, Index *index, PyObject *owner, const uint8_t *text,
                       size_t size);
/* Index bytes or a str that hold one value, or decline. */
PyObject *index_text(Scanner *scanner, PyObject *data);

/* building.c */

PyObject *build_string(const uint8_t *text, const Token *string);
PyObject *build_float(const uint8_t *text, const Token *number);
PyObject *build_scalar(Document *document, const Token *token);
/* With `plain`, NaN and the infinities are ordinary floats. */
PyObject *build_tree(Document *document, const Token *token, bool plain);

/* lookup.c. A search returns NULL if nothing is there, and also if it has set an exception. */

const Token *find_element(Document *document, const Token *array, size_t place);
const Token *find_member(Document *document, const Token *object, PyObject *key);
/* Return 1 if a key's token spells `name`, or else 0; -1 with an exception set. */
int key_equals(const uint8_t *text, const Token *key, PyObject *name);
/* A dict of the object's keys in their order, which must not be changed. */
PyObject *key_table(Document *document, const Token *object);
PyObject *trail_of(Document *document, const Token *token);
/* It takes over the reference to `key`, which may be the NULL of a failed call. */
PyObject *extend_trail(PyObject *trail, PyObject *key);

/* runs.c: a run is a document whose root holds values that were gathered one by one. */

typedef struct {
    Index index;
    Output text;
    size_t count;
} RunBuilder;

bool run_start(RunBuilder *run, Kind kind, size_t expected_size);
bool run_add(RunBuilder *run, const Document *source, const Token *value);
/* It frees the builder, as run_discard does. */
PyObject *run_finish(RunBuilder *run, Scanner *scanner);
void run_discard(RunBuilder *run);
PyObject *scanner_scan(Scanner *self, PyObject *args, PyObject *keywords);

/* selection.c */

PyObject *document_select(Document *self, PyObject *args);

/* reshaping.c */

PyObject *document_kinds_at(Document *self, PyObject *steps);
PyObject *document_take(Document *self, PyObject *args);
PyObject *document_project(Document *self, PyObject *args);
PyObject *document_explode(Document *self, PyObject *args);

/* value.c */

typedef struct {
    PyObject_HEAD
    /* Either a document and a token, or a tree and a trail. An indexed value keeps its tree too,
     * once that has been asked for. */
    Document *document;
    const Token *token;
    PyObject *tree;
    PyObject *trail;
    /* A dict or list whose members are trees or nodes. An edited value has it in place of a tree,
     * and an indexed one keeps it once it has been opened. */
    PyObject *parts;
    /* What an edited value keeps alive, or NULL. */
    PyObject *original;
} Value;

#define VALUE_REFERENCES(X) X(document) X(tree) X(trail) X(parts) X(original)

/* Return a borrowed reference to the tree or the parts of a value that has no document. */
PyObject *held_tree(Value *self);
/* Read `member`, which that tree or those parts have at `key`. */
PyObject *read_member(PyObject *reader, Value *self, PyObject *member, PyObject *key);

static inline PyObject *held_trail(Value *self) {
    return self->trail ? self->trail : Py_None;
}

/* reader.c. `reader` is a Reader, or any function of a tree and its trail. */

PyObject *read_token(PyObject *reader, Document *document, const Token *token);
/* The tree's trail is `trail`, with `key` added unless that is NULL. */
PyObject *read_tree(PyObject *reader, PyObject *tree, PyObject *trail, PyObject *key);
PyObject *read_edited(PyObject *reader, Value *edited);

/* formats.c: the usual spellings of dates and UUIDs. */

bool is_usual_date(const uint8_t *text, size_t size);
bool is_usual_datetime(const uint8_t *text, size_t size);
PyObject *build_uuid(State *state, PyObject *model, const uint8_t *text, size_t size);

/* copier.c */

typedef enum { NON_FINITE_DECLINE, NON_FINITE_NULL, NON_FINITE_LITERAL } NonFinite;

typedef struct {
    PyObject_HEAD
    State *state;
    /* One level of indentation as bytes, or NULL for compact text. */
    PyObject *indent;
    PyObject *newline;
    /* It takes the text of an array of numbers, and gives it as the writer spells them. If it is
     * NULL, numbers and repeated keys stay as they are. */
    PyObject *respell_numbers;
    NonFinite non_finite;
    bool sort_keys;
    bool omit_null;
} Copier;

/* `depth` is the number of containers around the value, for its indentation. */
PyObject *copy_value(Copier *copier, Document *document, const Token *token, size_t depth,
                     size_t depth_left);

/* cell_json.c. Each indexes a copy of the text, which it makes in `scratch`. */

/* Say whether the text is one JSON value in which no object repeats a key. */
bool has_unique_keys(Index *index, Output *scratch, const uint8_t *text, size_t size);
/* Say whether it is also spelled just as the writer would spell it. */
bool is_written_form(Index *index, Output *scratch, const uint8_t *text, size_t size);

/* arrow_text.c and csv_blocks.c */

PyObject *arrow_as_json(PyObject *module, PyObject *args);
PyObject *csv_survey(PyObject *module, PyObject *args);
PyObject *csv_as_json(PyObject *module, PyObject *args);

/* estimate.c */

PyObject *count_fitting(PyObject *module, PyObject *const *args, Py_ssize_t count);

#endif
