/* The scan of a stream: takes the whole, clean members that lie ahead in the buffer, as a run.
 *
 * `Scanner.scan` in scan.py does the same without this module, and explains the arguments. */
#include "native.h"

#define RECORD_SEPARATOR 0x1E
/* A run's text and tokens stay far within the index's range, commas and all. */
#define MAX_RUN_SIZE (MAX_TOKEN_SIZE / 4)
#define USUAL_RUN_SIZE 65536

bool run_start(RunBuilder *run, Kind kind, size_t expected_size) {
    *run = (RunBuilder){.index = {.reallocate = PyMem_Realloc}};
    if (!index_reserve(&run->index, expected_size / 4 + 16)) {
        PyErr_NoMemory();
        return false;
    }
    run->index.tokens[run->index.count++] = make_token(0, 0, kind);
    return output_reserve(&run->text, expected_size + 2) &&
           output_add(&run->text, kind == KIND_OBJECT ? "{" : "[", 1);
}

void run_discard(RunBuilder *run) {
    PyMem_Free(run->index.tokens);
    Py_XDECREF(run->text.bytes);
}

/* The last member's comma is later replaced by the closing bracket. */
static inline bool add_text(RunBuilder *run, const uint8_t *text, size_t size, uint8_t ending) {
    if (!output_reserve(&run->text, size + 1)) {
        return false;
    }
    memcpy(run->text.at, text, size);
    run->text.at[size] = ending;
    run->text.at += size + 1;
    return true;
}

bool run_add(RunBuilder *run, const Document *source, const Token *value) {
    size_t count = (size_t)(token_after(value) - value);
    if (!index_reserve(&run->index, count)) {
        PyErr_NoMemory();
        return false;
    }
    uint32_t shift = (uint32_t)output_size(&run->text) - value->start;
    Token *copy = run->index.tokens + run->index.count;
    for (size_t place = 0; place < count; place++) {
        copy[place] = (Token){value[place].start + shift, value[place].size_and_kind};
    }
    run->index.count += count;
    run->index.flags |= source->flags;
    run->index.depth = Py_MAX(run->index.depth, source->depth);
    run->count++;
    return add_text(run, source->text + value->start, text_size(value), ',');
}

/* A run that stopped early, as before a bad line, must not keep the room that a full one needs. */
static void shrink_index(Index *index) {
    size_t size = index->count * sizeof(Token);
    Token *tokens = index->count < index->capacity / 8 ? PyMem_Malloc(size) : NULL;
    if (tokens) {
        memcpy(tokens, index->tokens, size);
        PyMem_Free(index->tokens);
        index->tokens = tokens;
    }
}

PyObject *run_finish(RunBuilder *run, Scanner *scanner) {
    Index *index = &run->index;
    Kind kind = kind_of(index->tokens);
    run->text.at -= run->count > 0;
    size_t closer = output_size(&run->text);
    bool has_room = index_reserve(index, 1) || PyErr_NoMemory();
    PyObject *text = has_room && output_add(&run->text, kind == KIND_OBJECT ? "}" : "]", 1)
                         ? output_finish(&run->text)
                         : NULL;
    if (!text) {
        run_discard(run);
        return NULL;
    }
    index->tokens[0] = make_token(0, index->count, kind);
    index->tokens[index->count++] = make_token(closer, run->count, KIND_END);
    index->depth++;
    shrink_index(index);
    return (PyObject *)new_document(scanner, index, text, (uint8_t *)PyBytes_AS_STRING(text),
                                    closer + 1);
}

typedef struct {
    RunBuilder run;
    ScanRules rules;
    Framing framing;
    size_t max_size;
    size_t max_count;
    bool unique_keys;
    PyObject *seen_keys;
    PyObject *stop_key;
    /* The end of what has been taken. */
    const uint8_t *stop;
} Scan;

static const uint8_t *skip_blanks(const uint8_t *at) {
    while (*at == ' ' || *at == '\t' || *at == '\r') {
        at++;
    }
    return at;
}

/* Return where the next member starts, or NULL if something else comes first. */
static const uint8_t *find_next(Scan *scan) {
    const uint8_t *at = scan->stop;
    if (scan->framing == LINES) {
        while (*(at = skip_blanks(at)) == '\n' && (size_t)(at - scan->stop) <= scan->max_size) {
            scan->stop = ++at;
        }
        return *at == RECORD_SEPARATOR ? at + 1 : at;
    }
    at = skip_spaces(at);
    if (scan->framing >= VALUES) {
        while (*at == RECORD_SEPARATOR) {
            at = skip_spaces(at + 1);
        }
        return at;
    }
    return !scan->run.count ? at : *at == ',' ? skip_spaces(at + 1) : NULL;
}

/* Return where a value's member ends, or NULL unless what follows shows that it is whole. */
static const uint8_t *find_end(const Scan *scan, const Token *value, const uint8_t *at) {
    if (scan->framing == LINES) {
        at = skip_blanks(at);
        return *at == '\n' && (size_t)(at - scan->stop) <= scan->max_size ? at + 1 : NULL;
    }
    if (is_container(value)) {
        return at;
    }
    if (scan->framing == ONE_LINE_VALUES) {
        return *skip_blanks(at) == '\n' ? at : NULL;
    }
    bool is_delimited = scan->framing != VALUES && (*at == ',' || (*at | 32) == '}');
    return is_string(value) || is_delimited || skip_spaces(at) != at ? at : NULL;
}

/* SCAN_NO_MEMORY stands here for any exception. `*name` is the key, if it had to be built. */
static ScanStatus take_key(Scan *scan, const uint8_t **cursor, PyObject **name) {
    RunBuilder *run = &scan->run;
    const uint8_t *start = *cursor;
    if (*start != '"') {
        return SCAN_DECLINED;
    }
    ScanStatus status = scan_value(&run->index, &scan->rules, cursor, output_size(&run->text));
    if (status != SCAN_OK) {
        return status;
    }
    if (!add_text(run, start, (size_t)(*cursor - start), ':')) {
        return SCAN_NO_MEMORY;
    }
    const uint8_t *colon = skip_spaces(*cursor);
    if (*colon != ':') {
        return colon == scan->rules.end ? SCAN_INCOMPLETE : SCAN_DECLINED;
    }
    *cursor = skip_spaces(colon + 1);
    const Token *key = run->index.tokens + run->index.count - 1;
    int stops = scan->stop_key ? key_equals(run->text.start, key, scan->stop_key) : 0;
    if (!stops && scan->seen_keys) {
        *name = build_string(run->text.start, key);
        stops = *name ? PySet_Contains(scan->seen_keys, *name) : -1;
    }
    return stops < 0 ? SCAN_NO_MEMORY : stops ? SCAN_DECLINED : SCAN_OK;
}

static ScanStatus take_value(Scan *scan, const uint8_t *start) {
    RunBuilder *run = &scan->run;
    const uint8_t *at = start;
    size_t first = run->index.count, offset = output_size(&run->text);
    ScanStatus status = scan_value(&run->index, &scan->rules, &at, offset);
    if (status != SCAN_OK) {
        return status;
    }
    const Token *value = run->index.tokens + first;
    size_t size = (size_t)(at - start);
    const uint8_t *end = find_end(scan, value, at);
    if (!end || size > scan->max_size || offset + size > MAX_RUN_SIZE) {
        return SCAN_DECLINED;
    }
    if (!add_text(run, start, size, ',')) {
        return SCAN_NO_MEMORY;
    }
    int repeats = scan->unique_keys ? repeats_keys(run->text.start, value) : 0;
    if (repeats) {
        return repeats < 0 ? SCAN_NO_MEMORY : SCAN_DECLINED;
    }
    scan->stop = end;
    return SCAN_OK;
}

static ScanStatus take_members(Scan *scan) {
    RunBuilder *run = &scan->run;
    while (run->count < scan->max_count) {
        const uint8_t *at = find_next(scan);
        if (!at || at == scan->rules.end) {
            break;
        }
        size_t token_count = run->index.count, size = output_size(&run->text);
        unsigned flags = run->index.flags;
        PyObject *name = NULL;
        ScanStatus status = scan->framing == MEMBERS ? take_key(scan, &at, &name) : SCAN_OK;
        status = status == SCAN_OK ? take_value(scan, at) : status;
        if (status == SCAN_OK && name && PySet_Add(scan->seen_keys, name) < 0) {
            status = SCAN_NO_MEMORY;
        }
        Py_XDECREF(name);
        if (status == SCAN_NO_MEMORY) {
            return status;
        }
        if (status != SCAN_OK) {
            run->index.count = token_count;
            run->index.flags = flags;
            run->text.at = run->text.start + size;
            return status;
        }
        run->count++;
    }
    return SCAN_DECLINED;
}

static PyObject *scan_buffer(Scanner *self, Scan *scan, const uint8_t *text, size_t start) {
    size_t size = (size_t)(scan->rules.end - text) - start;
    scan->stop = text + start;
    if (size > MAX_TEXT_SIZE - MAX_RUN_SIZE) {
        return Py_BuildValue("OnO", Py_None, (Py_ssize_t)start, Py_False);
    }
    Kind kind = scan->framing == MEMBERS ? KIND_OBJECT : KIND_ARRAY;
    ScanStatus status = run_start(&scan->run, kind, Py_MIN(size, USUAL_RUN_SIZE))
                            ? take_members(scan)
                            : SCAN_NO_MEMORY;
    if (status == SCAN_NO_MEMORY || !scan->run.count) {
        run_discard(&scan->run);
    }
    if (status == SCAN_NO_MEMORY) {
        return PyErr_Occurred() ? NULL : PyErr_NoMemory();
    }
    PyObject *run = scan->run.count ? run_finish(&scan->run, self) : Py_NewRef(Py_None);
    return Py_BuildValue("NnO", run, (Py_ssize_t)(scan->stop - text),
                         status == SCAN_INCOMPLETE ? Py_True : Py_False);
}

PyObject *scanner_scan(Scanner *self, PyObject *args, PyObject *keywords) {
    char *names[] = {"data",      "start",       "framing",   "depth", "max_size",
                     "allow_nan", "unique_keys", "seen_keys", "stop",  NULL};
    PyObject *data, *max_size, *seen_keys = Py_None, *stop = Py_None;
    Py_ssize_t start, depth;
    int framing, allow_nan = true, unique_keys = false;
    Scan scan = {.max_count = SIZE_MAX};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "YninO|ppOO", names, &data, &start, &framing,
                                     &depth, &max_size, &allow_nan, &unique_keys, &seen_keys,
                                     &stop) ||
        !read_count(max_size, &scan.max_size) ||
        (PyLong_Check(stop) && !read_count(stop, &scan.max_count))) {
        return NULL;
    }
    /* While it is borrowed, the bytearray cannot be resized. Like bytes, it ends in a zero. */
    Py_buffer buffer;
    if (PyObject_GetBuffer(data, &buffer, PyBUF_SIMPLE) < 0) {
        return NULL;
    }
    PyObject *result = NULL;
    if (start < 0 || start > buffer.len || depth < 0 || framing < ELEMENTS || framing > LINES ||
        (seen_keys != Py_None && !PySet_Check(seen_keys))) {
        PyErr_SetString(PyExc_ValueError, "an argument of scan is out of range");
    } else {
        size_t depth_left = self->max_depth - Py_MIN((size_t)depth, self->max_depth);
        scan.framing = (Framing)framing;
        scan.rules = (ScanRules){(const uint8_t *)buffer.buf + buffer.len,
                                 (unsigned)Py_MIN(depth_left, MAX_DEPTH),
                                 self->allow_nan && allow_nan, framing >= ONE_LINE_VALUES};
        scan.unique_keys = self->unique_keys || unique_keys;
        scan.seen_keys = seen_keys == Py_None ? NULL : seen_keys;
        scan.stop_key = PyUnicode_Check(stop) ? stop : NULL;
        result = scan_buffer(self, &scan, buffer.buf, (size_t)start);
    }
    PyBuffer_Release(&buffer);
    return result;
}
