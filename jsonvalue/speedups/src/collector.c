/* Collector: adds indexed values to inference's statistics, without building them. */
#include "stats.h"

/* The most bytes that one character takes in a JSON string: a pair of \u escapes. */
#define LONGEST_CHARACTER 12
/* It matches _INTEGER_TAG_LIMIT in stats.py. */
#define MAX_TAG_DIGITS 9

/* An object's members as a dict would have them. It is a plain value, so a copy starts again. */
typedef struct {
    const uint8_t *text;
    const Token *key;
    /* NULL unless keys are escaped or may be repeated. */
    const Member *listed;
    size_t left;
} Members;

static inline Member take_member(Members *members) {
    members->left--;
    if (members->listed) {
        return *members->listed++;
    }
    const Token *key = members->key;
    members->key = token_after(key + 1);
    return (Member){key, key + 1, members->text + key->start + 1, size_of(key) - 2};
}

static bool has_escaped_key(const Token *object) {
    for (const Token *key = object + 1; key < end_of(object); key = token_after(key + 1)) {
        if (has_escapes(key)) {
            return true;
        }
    }
    return false;
}

static inline size_t ending_hash(const uint8_t *name, size_t size) {
    return size < 2 ? 0 : (name[size - 2] & 31u) << 5 | (name[size - 1] & 31u);
}

/* Return 0 for a key that is not named like a tag, and less for a hinted one. The first row of the
 * table that matches wins. */
static Py_ssize_t tag_rank(const Collector *self, const Member *member) {
    Py_ssize_t size = (Py_ssize_t)member->name_size;
    for (const TagKey *row = self->tag_keys; row < self->tag_keys + self->tag_count; row++) {
        if ((row->is_ending ? size >= row->size : size == row->size) &&
            !memcmp(member->name + size - row->size, row->name, (size_t)row->size)) {
            return row->rank;
        }
    }
    return 0;
}

typedef struct {
    Member member;
    Py_ssize_t rank;
} Tag;

static bool is_likelier(const Tag *tag, const Tag *other) {
    bool is_text = is_string(tag->member.value);
    if ((tag->rank < 0) == (other->rank < 0) && is_text != is_string(other->member.value)) {
        return is_text;
    }
    if (tag->rank != other->rank) {
        return tag->rank < other->rank;
    }
    size_t size = tag->member.name_size, other_size = other->member.name_size;
    int order = memcmp(tag->member.name, other->member.name, Py_MIN(size, other_size));
    return order ? order < 0 : size < other_size;
}

static bool may_be_tag(const Collector *self, const Token *value) {
    Kind kind = kind_of(value);
    return is_string(value) ||
           ((kind == KIND_INT || kind == KIND_ODD_INT) &&
            size_of(value) - (self->run->text[value->start] == '-') <= MAX_TAG_DIGITS);
}

/* Write a tag as a label holds it, in no more bytes than its token has. */
static uint8_t *write_tag(const uint8_t *text, const Token *value, uint8_t *out) {
    if (is_string(value)) {
        *out = '"';
        return unescape_string(text, value, out + 1);
    }
    /* The only odd integer that is short enough is -0. */
    size_t skipped = kind_of(value) == KIND_ODD_INT, size = size_of(value) - skipped;
    return (uint8_t *)memcpy(out, text + value->start + skipped, size) + size;
}

static size_t count_characters(const uint8_t *at, const uint8_t *end) {
    size_t count = 0;
    for (; at < end; at++) {
        count += (*at & 0xC0) != 0x80;
    }
    return count;
}

/* Add a key and its tag to the label. Return 1, or 0 if the tag is too long; -1 on failure. */
static int add_to_label(Collector *self, const Member *member) {
    Output *label = &self->label;
    size_t longest = (size_t)self->max_tag_length, size = size_of(member->value);
    uint32_t key_size = (uint32_t)member->name_size, tag_size;
    if (size > longest * LONGEST_CHARACTER + 2) {
        return 0;
    }
    if (!output_reserve(label, 2 * sizeof key_size + key_size + size)) {
        return -1;
    }
    uint8_t *tag = label->at + 2 * sizeof key_size + key_size;
    uint8_t *end = write_tag(self->run->text, member->value, tag);
    tag_size = (uint32_t)(end - tag);
    if (tag_size > longest && count_characters(tag + 1, end) > longest) {
        return 0;
    }
    memcpy(label->at, &key_size, sizeof key_size);
    memcpy(label->at + sizeof key_size, member->name, key_size);
    memcpy(tag - sizeof tag_size, &tag_size, sizeof tag_size);
    label->at = end;
    return 1;
}

/* Build the label from the likeliest tags, and return the stats of the objects that have it. */
static ObjectStats *objects_like(Collector *self, PathStats *stats, Members members) {
    Tag tags[MAX_LABEL_SIZE + 1];
    size_t count = 0, most = stats->label_size;
    while (members.left) {
        Tag tag = {take_member(&members), 0};
        if (!self->tag_endings[ending_hash(tag.member.name, tag.member.name_size)] ||
            !may_be_tag(self, tag.member.value) || !(tag.rank = tag_rank(self, &tag.member))) {
            continue;
        }
        self->label.at = self->label.start;
        int fits = size_of(tag.member.value) <= (size_t)self->max_tag_length
                       ? 1
                       : add_to_label(self, &tag.member);
        if (fits < 0) {
            return NULL;
        }
        if (fits) {
            size_t place = count;
            for (; place && is_likelier(&tag, &tags[place - 1]); place--) {
                tags[place] = tags[place - 1];
            }
            tags[place] = tag;
            count += count < most;
        }
    }
    self->label.at = self->label.start;
    for (size_t place = 0; place < count; place++) {
        if (add_to_label(self, &tags[place].member) < 0) {
            return NULL;
        }
    }
    return objects_for_label(stats, self->label.start, output_size(&self->label));
}

static bool collect_array(Collector *self, PathStats *stats, const Token *array);
static bool collect_object(Collector *self, PathStats *stats, const Token *object);

static inline bool collect(Collector *self, PathStats *stats, const Token *value,
                           uint64_t position) {
    stats->count++;
    return !is_container(value)            ? collect_scalar(self, stats, value, position)
           : kind_of(value) == KIND_OBJECT ? collect_object(self, stats, value)
                                           : collect_array(self, stats, value);
}

/* Return the position of a container's first member. Those of nested ones follow its last. */
static uint64_t number_members(Collector *self, size_t count) {
    return (self->counter += count) - count;
}

static bool collect_array(Collector *self, PathStats *stats, const Token *array) {
    size_t count = member_count(array);
    uint64_t position = number_members(self, count);
    int length = count <= (size_t)self->max_tuple_length ? (int)count : VARIABLE_LENGTH;
    if (!note_length(self, stats, length)) {
        return false;
    }
    stats->arrays++;
    stats->flags |= FLAG_ARRAY;
    widen(&stats->array_lengths, (Range){count, count});
    PathStats **element = stats->elements;
    for (const Token *value = array + 1; value < end_of(array); value = token_after(value)) {
        if (!collect(self, *element, value, position++)) {
            return false;
        }
        element += stats->length != VARIABLE_LENGTH;
    }
    return true;
}

static bool collect_members(Collector *self, ObjectStats *objects, Members members) {
    uint64_t position = number_members(self, members.left);
    /* Most objects have their keys in the order in which the first one had them. */
    for (size_t guess = 0; members.left; position++) {
        Member member = take_member(&members);
        NameTable *fields = &objects->fields;
        Entry *field = table_find(fields, member.name, member.name_size, guess);
        if (!field && !objects->pooled &&
            !((field = table_add(fields, member.name, member.name_size)) &&
              (field->item = new_stats(position)) && limit_keys(self, objects))) {
            return false;
        }
        guess = objects->pooled ? 0 : (size_t)(field - fields->entries) + 1;
        if (!collect(self, guess ? field->item : objects->pooled, member.value, position)) {
            return false;
        }
    }
    objects->count++;
    return true;
}

static bool collect_object(Collector *self, PathStats *stats, const Token *object) {
    Members members = {self->run->text, object + 1, NULL, member_count(object)};
    Member *listed = NULL;
    if (has_escaped_key(object) || may_repeat_keys(members.text, object)) {
        members.listed = listed = list_members(members.text, object, false, true, &members.left);
        if (!listed) {
            return PyErr_NoMemory();
        }
    }
    stats->flags |= FLAG_OBJECT;
    widen(&stats->object_lengths, (Range){members.left, members.left});
    ObjectStats *objects = objects_like(self, stats, members);
    bool ok = objects && collect_members(self, objects, members) && limit_labels(self, stats);
    free(listed);
    return ok;
}

/* Python runs during a call, and so could make another. */
static bool begin_call(Collector *self) {
    if (self->is_unusable) {
        PyErr_SetString(PyExc_RuntimeError, "the collector is in use, or has failed");
        return false;
    }
    return self->is_unusable = true;
}

static PyObject *collector_add(Collector *self, PyObject *args) {
    Document *run;
    unsigned long long counter;
    if (!PyArg_ParseTuple(args, "O!K", self->state->document_type, &run, &counter) ||
        PyObject_Length((PyObject *)run) < 0 || !begin_call(self)) {
        return NULL;
    }
    self->run = run;
    self->counter = counter;
    const Token *root = run->tokens;
    bool ok = true;
    for (const Token *member = root + 1; ok && member < end_of(root);
         member = next_member(root, member)) {
        ok = collect(self, self->root, member_value(root, member), number_members(self, 1));
    }
    self->is_unusable = !ok;
    return ok ? PyLong_FromUnsignedLongLong(self->counter) : NULL;
}

static PyObject *collector_export(Collector *self, PyObject *const *args, Py_ssize_t count) {
    if (!expect_arguments(count, 2) || !begin_call(self)) {
        return NULL;
    }
    PyObject *stats = export_stats(self, self->root, args[0], args[1]);
    self->is_unusable = !stats;
    return stats;
}

static bool read_tag_table(Collector *self) {
    size_t count = (size_t)PyTuple_GET_SIZE(self->tag_table);
    if (!(self->tag_keys = PyMem_Calloc(count, sizeof(TagKey)))) {
        return PyErr_NoMemory();
    }
    for (TagKey *row = self->tag_keys; self->tag_count < count; row++) {
        if (!PyArg_Parse(PyTuple_GET_ITEM(self->tag_table, self->tag_count++), "(y#pn)", &row->name,
                         &row->size, &row->is_ending, &row->rank)) {
            return false;
        }
        self->tag_endings[ending_hash(row->name, (size_t)row->size)] = true;
    }
    return true;
}

static PyObject *collector_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    char *names[] = {"tag_table",        "is_data_key",    "flags_of",       "string_checks",
                     "number_checks",    "max_labels",     "max_keys",       "max_data_keys",
                     "max_tuple_length", "max_tag_length", "example_length", NULL};
    PyObject *tag_table, *is_data_key, *flags_of;
    Collector *self = (Collector *)type->tp_alloc(type, 0);
    if (!self || !PyArg_ParseTupleAndKeywords(
                     args, keywords, "O!OOKKnnnnnn", names, &PyTuple_Type, &tag_table, &is_data_key,
                     &flags_of, &self->string_checks, &self->number_checks, &self->max_labels,
                     &self->max_keys, &self->max_data_keys, &self->max_tuple_length,
                     &self->max_tag_length, &self->example_length)) {
        Py_XDECREF(self);
        return NULL;
    }
    self->state = state_of(type);
    self->tag_table = Py_NewRef(tag_table);
    self->is_data_key = Py_NewRef(is_data_key);
    self->flags_of = Py_NewRef(flags_of);
    if (!read_tag_table(self) || !output_reserve(&self->label, 1) || !(self->root = new_stats(0))) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

#define COLLECTOR_REFERENCES(X) X(tag_table) X(is_data_key) X(flags_of) X(label.bytes)
DEFINE_TRAVERSE(collector, Collector, COLLECTOR_REFERENCES)

static void collector_dealloc(Collector *self) {
    PyObject_GC_UnTrack(self);
    COLLECTOR_REFERENCES(RELEASE_MEMBER)
    free_stats(self->root);
    PyMem_Free(self->tag_keys);
    free_instance((PyObject *)self);
}

static const PyMethodDef methods[] = {
    {"add", METHOD(collector_add), METH_VARARGS, NULL},
    {"export", METHOD(collector_export), METH_FASTCALL, NULL},
    {0},
};

static const PyType_Slot slots[] = {
    {Py_tp_new, collector_new},
    {Py_tp_dealloc, collector_dealloc},
    {Py_tp_traverse, collector_traverse},
    {Py_tp_methods, (void *)methods},
    {0},
};

const PyType_Spec collector_spec = {"jsonvalue.speedups._native.Collector", sizeof(Collector), 0,
                                    SEALED_TYPE | Py_TPFLAGS_HAVE_GC, (PyType_Slot *)slots};
