/* The stats of a path: making, merging and exporting them. They nest no deeper than an index. */
#include "stats.h"

#define FOR_ENTRIES(entry, table)                                                                  \
    for (Entry *entry = (table).entries; entry && entry < (table).entries + (table).count; entry++)

static void *allocate(size_t count, size_t size) {
    void *block = PyMem_Calloc(count, size);
    return block ? block : PyErr_NoMemory();
}

PathStats *new_stats(uint64_t first_seen) {
    PathStats *stats = allocate(1, sizeof *stats);
    if (stats) {
        stats->first_seen = first_seen;
        stats->label_size = MAX_LABEL_SIZE;
        stats->array_lengths.least = stats->object_lengths.least = PY_SSIZE_T_MAX;
    }
    return stats;
}

static void free_objects(ObjectStats *objects) {
    if (objects) {
        FOR_ENTRIES(field, objects->fields) {
            free_stats(field->item);
        }
        table_clear(&objects->fields);
        free_stats(objects->pooled);
        PyMem_Free(objects);
    }
}

void free_stats(PathStats *stats) {
    if (!stats) {
        return;
    }
    for (int place = 0; place < element_count(stats); place++) {
        free_stats(stats->elements[place]);
    }
    FOR_ENTRIES(label, stats->labels) {
        free_objects(label->item);
    }
    table_clear(&stats->labels);
    Py_XDECREF(stats->example);
    Py_XDECREF(stats->untested);
    PyMem_Free(stats->elements);
    PyMem_Free(stats);
}

/* Each merge empties its source as it goes, and frees what is left even if it fails. */
static bool merge_stats(Collector *self, PathStats *into, PathStats *from);

static void *take(Entry *entry) {
    void *item = entry->item;
    entry->item = NULL;
    return item;
}

static bool merge_element(Collector *self, PathStats *into, PathStats *holder, int place) {
    PathStats *element = holder->elements[place];
    holder->elements[place] = NULL;
    return merge_stats(self, into, element);
}

bool note_length(Collector *self, PathStats *stats, int length) {
    bool ok = true;
    if (!stats->elements) {
        /* Never empty, so that there is room for the element of a variable length. */
        if (!(stats->elements = allocate((size_t)Py_MAX(length, 1), sizeof *stats->elements))) {
            return false;
        }
        stats->length = length;
        for (int place = 0; ok && place < element_count(stats); place++) {
            ok = (stats->elements[place] = new_stats(0));
        }
    } else if (stats->length != length && stats->length != VARIABLE_LENGTH) {
        ok = stats->length || (stats->elements[0] = new_stats(0));
        for (int place = 1; ok && place < stats->length; place++) {
            ok = merge_element(self, stats->elements[0], stats, place);
        }
        stats->length = ok ? VARIABLE_LENGTH : stats->length;
    }
    return ok;
}

static PyObject *build_name(const uint8_t *name, size_t size) {
    return PyUnicode_DecodeUTF8((const char *)name, (Py_ssize_t)size, "surrogatepass");
}

static bool pool_keys(Collector *self, ObjectStats *objects) {
    bool ok = objects->pooled || (objects->pooled = new_stats(0));
    FOR_ENTRIES(field, objects->fields) {
        ok = ok && merge_stats(self, objects->pooled, take(field));
    }
    if (ok) {
        table_clear(&objects->fields);
    }
    return ok;
}

bool limit_keys(Collector *self, ObjectStats *objects) {
    size_t count = objects->fields.count, most_data_keys = (size_t)self->max_data_keys;
    /* Testing keys is slow, so start only once there are enough to pass the limit. */
    while (count > most_data_keys && objects->keys_tested < count) {
        const Entry *field = objects->fields.entries + objects->keys_tested++;
        PyObject *key = build_name(field->name, field->size);
        PyObject *match = key ? PyObject_CallOneArg(self->is_data_key, key) : NULL;
        Py_XDECREF(key);
        if (!match) {
            return false;
        }
        objects->data_keys += match != Py_None;
        Py_DECREF(match);
    }
    bool fits = count <= (size_t)self->max_keys && objects->data_keys <= most_data_keys;
    return fits || pool_keys(self, objects);
}

static bool merge_field(Collector *self, ObjectStats *into, Entry *field) {
    if (into->pooled) {
        return merge_stats(self, into->pooled, take(field));
    }
    Entry *known = table_search(&into->fields, field->name, field->size);
    if (known) {
        return merge_stats(self, known->item, take(field));
    }
    if (!(known = table_add(&into->fields, field->name, field->size))) {
        return false;
    }
    known->item = take(field);
    return limit_keys(self, into);
}

/* `into` may be the NULL of a failed call. */
static bool merge_objects(Collector *self, ObjectStats *into, ObjectStats *from) {
    bool ok = into && (!from->pooled || pool_keys(self, into));
    if (ok && from->pooled) {
        ok = merge_stats(self, into->pooled, from->pooled);
        from->pooled = NULL;
    }
    FOR_ENTRIES(field, from->fields) {
        ok = ok && merge_field(self, into, field);
    }
    if (ok) {
        into->count += from->count;
    }
    free_objects(from);
    return ok;
}

/* Return the size of the part at `*cursor` in a label, and move to its text. */
static size_t read_part_size(const uint8_t **cursor) {
    uint32_t size;
    memcpy(&size, *cursor, sizeof size);
    *cursor += sizeof size;
    return size;
}

ObjectStats *objects_for_label(PathStats *stats, const uint8_t *label, size_t size) {
    const uint8_t *end = label;
    for (size_t part = 0; part < 2 * stats->label_size && end < label + size; part++) {
        size_t part_size = read_part_size(&end);
        end += part_size;
    }
    Entry *entry = table_find(&stats->labels, label, (size_t)(end - label), 0);
    if (!entry && (entry = table_add(&stats->labels, label, (size_t)(end - label)))) {
        entry->item = allocate(1, sizeof(ObjectStats));
    }
    return entry ? entry->item : NULL;
}

static bool merge_labels(Collector *self, PathStats *into, NameTable *labels) {
    bool ok = true;
    FOR_ENTRIES(label, *labels) {
        ObjectStats *known = ok ? objects_for_label(into, label->name, label->size) : NULL;
        ok = merge_objects(self, known, label->item);
    }
    table_clear(labels);
    return ok;
}

static bool shorten_labels(Collector *self, PathStats *stats, size_t label_size) {
    NameTable labels = stats->labels;
    stats->labels = (NameTable){0};
    stats->label_size = label_size;
    return merge_labels(self, stats, &labels);
}

bool limit_labels(Collector *self, PathStats *stats) {
    bool ok = true;
    while (ok && stats->labels.count > (size_t)self->max_labels && stats->label_size) {
        ok = shorten_labels(self, stats, stats->label_size - 1);
    }
    return ok;
}

static bool merge_stats(Collector *self, PathStats *into, PathStats *from) {
    bool ok = test_untested(self, from) && note_variety(into, from->example);
    into->varies |= from->varies;
    into->count += from->count;
    into->flags |= from->flags;
    into->arrays += from->arrays;
    into->first_seen = Py_MIN(into->first_seen, from->first_seen);
    widen(&into->array_lengths, from->array_lengths);
    widen(&into->object_lengths, from->object_lengths);
    if (from->example && (!into->example || from->example_at < into->example_at)) {
        Py_XSETREF(into->example, Py_NewRef(from->example));
        into->example_at = from->example_at;
    }
    ok = ok && (!from->arrays || note_length(self, into, from->length));
    for (int place = 0; ok && place < element_count(from); place++) {
        PathStats *target = into->elements[into->length == VARIABLE_LENGTH ? 0 : place];
        ok = merge_element(self, target, from, place);
    }
    if (ok && from->label_size < into->label_size) {
        ok = shorten_labels(self, into, from->label_size);
    }
    ok = ok && merge_labels(self, into, &from->labels) && limit_labels(self, into);
    free_stats(from);
    return ok;
}

/* It takes over both references, of which either may be the NULL of a failed call. */
static void put(PyObject **dict, PyObject *key, PyObject *value) {
    if (!key || !value || PyDict_SetItem(*dict, key, value) < 0) {
        Py_CLEAR(*dict);
    }
    Py_XDECREF(key);
    Py_XDECREF(value);
}

static PyObject *build_tag(const uint8_t *tag, size_t size) {
    bool is_text = *tag == '"';
    PyObject *value = build_name(tag + is_text, size - is_text);
    if (value && !is_text) {
        Py_SETREF(value, PyLong_FromUnicodeObject(value, 10));
    }
    return value;
}

static PyObject *export_label(const Entry *label) {
    PyObject *pairs = PyTuple_New(0);
    for (const uint8_t *at = label->name; pairs && at < label->name + label->size;) {
        size_t key_size = read_part_size(&at);
        PyObject *key = build_name(at, key_size);
        at += key_size;
        size_t tag_size = read_part_size(&at);
        PyObject *pair = Py_BuildValue("((NN))", key, key ? build_tag(at, tag_size) : NULL);
        at += tag_size;
        Py_SETREF(pairs, pair ? PySequence_Concat(pairs, pair) : NULL);
        Py_XDECREF(pair);
    }
    return pairs;
}

static PyObject *export_objects(Collector *self, ObjectStats *objects, PyObject *make_stats,
                                PyObject *make_objects) {
    PyObject *fields = PyDict_New();
    for (size_t place = 0; fields && place < objects->fields.count; place++) {
        const Entry *field = objects->fields.entries + place;
        PyObject *key = build_name(field->name, field->size);
        put(&fields, key, key ? export_stats(self, field->item, make_stats, make_objects) : NULL);
    }
    PyObject *pooled = fields && objects->pooled
                           ? export_stats(self, objects->pooled, make_stats, make_objects)
                           : Py_NewRef(Py_None);
    return PyObject_CallFunction(make_objects, "KnNN", (unsigned long long)objects->count,
                                 (Py_ssize_t)objects->data_keys, fields, pooled);
}

static PyObject *export_range(Range range) {
    return range.least > range.most
               ? Py_NewRef(Py_None)
               : Py_BuildValue("nn", (Py_ssize_t)range.least, (Py_ssize_t)range.most);
}

PyObject *export_stats(Collector *self, PathStats *stats, PyObject *make_stats,
                       PyObject *make_objects) {
    PyObject *elements = test_untested(self, stats) ? PyTuple_New(element_count(stats)) : NULL;
    for (int place = 0; elements && place < element_count(stats); place++) {
        PyObject *element = export_stats(self, stats->elements[place], make_stats, make_objects);
        if (!element) {
            Py_DECREF(elements);
            return NULL;
        }
        PyTuple_SET_ITEM(elements, place, element);
    }
    PyObject *by_label = !elements ? NULL : stats->labels.count ? PyDict_New() : Py_NewRef(Py_None);
    for (size_t place = 0; by_label && place < stats->labels.count; place++) {
        const Entry *entry = stats->labels.entries + place;
        PyObject *label = export_label(entry);
        put(&by_label, label,
            label ? export_objects(self, entry->item, make_stats, make_objects) : NULL);
    }
    if (!by_label) {
        Py_XDECREF(elements);
        return NULL;
    }
    typedef unsigned long long Count;
    return PyObject_CallFunction(
        make_stats, "KKKOOKinNNNN", (Count)stats->first_seen, (Count)stats->count,
        (Count)stats->flags, stats->example ? stats->example : Py_None,
        stats->varies ? Py_True : Py_False, (Count)stats->arrays, stats->length,
        (Py_ssize_t)stats->label_size, export_range(stats->array_lengths),
        export_range(stats->object_lengths), elements, by_label);
}
