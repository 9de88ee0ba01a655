/* Finding a member by its place or key, and the trail of a token.
 *
 * Values are made anew at each access, so the tables of large containers belong to the document:
 * `doc.rows[i]` in a loop takes constant time. */
#include "native.h"

#define SHORT_ARRAY 16
#define SMALL_OBJECT 64

typedef enum { TABLE_OF_PLACES, TABLE_OF_KEYS } TableKind;
typedef PyObject *(*TableBuilder)(Document *, const Token *);

static PyObject *cached_table(Document *document, const Token *container, TableKind kind,
                              TableBuilder build) {
    if (!document->tables) {
        PyObject *tables = PyDict_New();
        if (!tables) {
            return NULL;
        }
        /* Allocating can run the collector, and with it another thread. */
        if (document->tables) {
            Py_DECREF(tables);
        } else {
            document->tables = tables;
        }
    }
    PyObject *name = PyLong_FromSize_t((size_t)(container - document->tokens) * 2 + kind);
    if (!name) {
        return NULL;
    }
    PyObject *table = Py_XNewRef(PyDict_GetItemWithError(document->tables, name));
    if (!table && !PyErr_Occurred() && (table = build(document, container))) {
        /* The first table stays, since another thread may be using it. */
        Py_SETREF(table, Py_XNewRef(PyDict_SetDefault(document->tables, name, table)));
    }
    Py_DECREF(name);
    return table;
}

/* Bytes that hold, for each member, how many tokens from the container its value is. */
static PyObject *build_places(Document *Py_UNUSED(document), const Token *container) {
    size_t count = member_count(container);
    PyObject *table = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(uint32_t)));
    const Token *member = container + 1;
    for (size_t place = 0; table && place < count; place++) {
        uint32_t distance = (uint32_t)(member_value(container, member) - container);
        memcpy(PyBytes_AS_STRING(table) + place * sizeof distance, &distance, sizeof distance);
        member = next_member(container, member);
    }
    return table;
}

static const Token *listed_value(PyObject *places, const Token *container, size_t place) {
    uint32_t distance;
    memcpy(&distance, PyBytes_AS_STRING(places) + place * sizeof distance, sizeof distance);
    return container + distance;
}

const Token *find_element(Document *document, const Token *container, size_t place) {
    size_t count = member_count(container);
    if (place >= count) {
        return NULL;
    }
    if (size_of(container) == count + 1) {
        return container + 1 + place; /* An array of scalars. */
    }
    if (place < SHORT_ARRAY) {
        const Token *member = container + 1;
        while (place--) {
            member = next_member(container, member);
        }
        return member_value(container, member);
    }
    PyObject *places = cached_table(document, container, TABLE_OF_PLACES, build_places);
    const Token *value = places ? listed_value(places, container, place) : NULL;
    Py_XDECREF(places);
    return value;
}

/* A dict from each key to how many tokens from the object its last value is. */
static PyObject *build_keys(Document *document, const Token *object) {
    PyObject *keys = PyDict_New();
    for (const Token *key = object + 1; keys && key < end_of(object); key = token_after(key + 1)) {
        PyObject *name = build_string(document->text, key);
        PyObject *distance = name ? PyLong_FromSsize_t(key + 1 - object) : NULL;
        if (!distance || PyDict_SetItem(keys, name, distance) < 0) {
            Py_CLEAR(keys);
        }
        Py_XDECREF(name);
        Py_XDECREF(distance);
    }
    return keys;
}

PyObject *key_table(Document *document, const Token *object) {
    return member_count(object) <= SMALL_OBJECT
               ? build_keys(document, object)
               : cached_table(document, object, TABLE_OF_KEYS, build_keys);
}

int key_equals(const uint8_t *text, const Token *key, PyObject *name) {
    if (kind_of(key) == KIND_ASCII) {
        size_t size = size_of(key) - 2;
        return (size_t)PyUnicode_GET_LENGTH(name) == size && PyUnicode_IS_ASCII(name) &&
               !memcmp(PyUnicode_DATA(name), text + key->start + 1, size);
    }
    if (kind_of(key) == KIND_UTF8 && PyUnicode_IS_ASCII(name)) {
        return 0;
    }
    PyObject *found = build_string(text, key);
    if (!found) {
        return -1;
    }
    int is_equal = PyUnicode_Compare(found, name) == 0;
    Py_DECREF(found);
    return is_equal;
}

const Token *find_member(Document *document, const Token *object, PyObject *name) {
    size_t count = member_count(object);
    /* A table costs more than a few searches, so it waits until they have cost as much as the
     * scan of the document did. */
    if (count > SMALL_OBJECT && document->keys_compared > size_of(document->tokens)) {
        PyObject *keys = key_table(document, object);
        PyObject *distance = keys ? PyDict_GetItemWithError(keys, name) : NULL;
        const Token *value = distance ? object + PyLong_AsSsize_t(distance) : NULL;
        Py_XDECREF(keys);
        return value;
    }
    document->keys_compared += count > SMALL_OBJECT ? count : 0;
    const Token *last = NULL;
    for (const Token *key = object + 1; key < end_of(object); key = token_after(key + 1)) {
        int is_equal = key_equals(document->text, key, name);
        if (is_equal < 0) {
            return NULL;
        }
        last = is_equal ? key + 1 : last;
    }
    return last;
}

/* Find the member that is `token` or holds it. Return its value, and its place in `*place`. */
static const Token *find_holder(Document *document, const Token *container, const Token *token,
                                size_t *place) {
    size_t low = 0, high = member_count(container);
    if (high <= SHORT_ARRAY) {
        const Token *member = container + 1;
        for (*place = 0; next_member(container, member) <= token; ++*place) {
            member = next_member(container, member);
        }
        return member_value(container, member);
    }
    PyObject *places = cached_table(document, container, TABLE_OF_PLACES, build_places);
    if (!places) {
        return NULL;
    }
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(listed_value(places, container, middle) <= token ? &low : &high) = middle;
    }
    const Token *value = listed_value(places, container, *place = low);
    Py_DECREF(places);
    return value;
}

PyObject *extend_trail(PyObject *trail, PyObject *key) {
    PyObject *longer = key ? PyTuple_Pack(2, trail, key) : NULL;
    Py_XDECREF(key);
    return longer;
}

PyObject *trail_of(Document *document, const Token *token) {
    PyObject *trail = Py_NewRef(document->trail ? document->trail : Py_None);
    for (const Token *container = document->tokens; trail && container != token;) {
        size_t place;
        const Token *value = find_holder(document, container, token, &place);
        PyObject *key = !value ? NULL
                        : kind_of(container) == KIND_OBJECT
                            ? build_string(document->text, value - 1)
                            : PyLong_FromSize_t(place);
        Py_SETREF(trail, extend_trail(trail, key));
        container = value;
    }
    return trail;
}
