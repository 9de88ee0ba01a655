/* ClassPlan: the user's classes, read from an index and written to text by a table of steps.
 *
 * classes/plans.py compiles the table, and explains each kind of step. */
#ifndef JSONVALUE_CLASS_PLAN_H
#define JSONVALUE_CLASS_PLAN_H

#include "native.h"

/* Anything deeper is left to the generated code, whose recursion Python bounds. */
#define MAX_CLASS_DEPTH 100

#define CLASS_STEP_KINDS(X)                                                                        \
    X(OTHER)                                                                                       \
    X(SCALAR)                                                                                      \
    X(CHOICE)                                                                                      \
    X(ENUM)                                                                                        \
    X(ANY)                                                                                         \
    X(TEXT)                                                                                        \
    X(NODE)                                                                                        \
    X(DATE)                                                                                        \
    X(DATETIME) X(UUID) X(OPTIONAL) X(UNION) X(ARRAY) X(TUPLE) X(MAP) X(DATACLASS) X(TYPED_DICT)
#define STEP_ENUMERATOR(name) STEP_##name,

typedef enum { CLASS_STEP_KINDS(STEP_ENUMERATOR) STEP_KINDS } ClassStepKind;

/* These two borrow their objects from the plan's table, which is made of tuples. */
typedef struct ClassStep ClassStep;

typedef struct {
    const ClassStep *step;
    PyObject *name;
    PyObject *key;
    const char *text;
    Py_ssize_t text_size;
    /* NULL if there is none. */
    PyObject *absent;
    int may_be_left_out;
} ClassPart;

struct ClassStep {
    ClassStepKind kind;
    PyObject *fallback;
    PyTypeObject *class;
    PyObject *helper;
    PyObject *names;
    int minds_unknown_keys;
    PyObject *instead_of_init;
    ClassPart *parts;
    Py_ssize_t count;
};

typedef struct {
    PyObject_HEAD
    State *state;
    PyObject *table;
    /* Encoder.encode, for what is not spelled here. */
    PyObject *encode;
    size_t max_depth;
    ClassStep *steps;
    Py_ssize_t count;
} ClassPlan;

/* class_reading.c */

PyObject *class_plan_read(ClassPlan *self, PyObject *const *args, Py_ssize_t count);

/* class_writing.c. With `is_list`, `value` is a list or a tuple of the plan's type. It declines a
 * text that grows past `max_size`. */

PyObject *write_by_plan(ClassPlan *plan, PyObject *value, bool is_list, size_t depth_left,
                        size_t max_size);

/* spelling.c: scalars as orjson spells them. */

/* Room for any integer, or for any float that spell_short_float takes. */
#define NUMBER_ROOM 32

uint8_t *spell_integer(long long number, uint8_t *out);
/* Return NULL for a float with more than 15 digits, an exponent, or no finite value. */
uint8_t *spell_short_float(double number, uint8_t *out);
bool spell_utf8(Output *out, const uint8_t *text, size_t size);

#endif
