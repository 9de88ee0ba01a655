/* A block of well-formed CSV rows: counting them, their distinct cells, and the rows as JSON.
 * formats/csv/indexing.py calls these. A block is UTF-8 that ends in a line feed. */
#include "class_plan.h"

typedef struct {
    const uint8_t *start;
    size_t size;
} Cell;

typedef struct {
    const uint8_t *at, *end;
    char delimiter;
    Py_ssize_t width;
    /* The current row's cells, with their quotes. */
    Cell *cells;
    bool ends_cell[256];
    /* A cell's text without its quotes, and what the tests of JSON need. */
    Output text, scratch;
    Index index;
} Block;

static bool open_block(Block *block, PyObject *described) {
    Py_ssize_t size;
    *block = (Block){.index.reallocate = PyMem_Realloc};
    if (!PyArg_Parse(described, "(y#cn)", &block->at, &size, &block->delimiter, &block->width)) {
        return false;
    }
    if (!size || block->at[size - 1] != '\n' || block->width < 1) {
        PyErr_SetString(PyExc_ValueError, "a block has columns, and ends in a line feed");
        return false;
    }
    block->end = block->at + size;
    bool *ends = block->ends_cell;
    ends[(uint8_t)block->delimiter] = ends['\n'] = ends['\r'] = ends['"'] = true;
    return (block->cells = PyMem_Calloc((size_t)block->width, sizeof(Cell))) || PyErr_NoMemory();
}

/* It takes over `result`. NULL with no exception set declines the block. */
static PyObject *close_block(Block *block, PyObject *result) {
    PyMem_Free(block->cells);
    PyMem_Free(block->index.tokens);
    Py_XDECREF(block->text.bytes);
    Py_XDECREF(block->scratch.bytes);
    return result || PyErr_Occurred() ? result : declined();
}

/* Return false unless the row is quoted as RFC 4180 says, and has the block's width. */
static bool split_row(Block *block) {
    const uint8_t *at = block->at;
    for (Py_ssize_t place = 0; place < block->width; place++) {
        const uint8_t *start = at;
        while (*at == '"') {
            if (!(at = memchr(at + 1, '"', (size_t)(block->end - at - 1)))) {
                return false;
            }
            at++;
        }
        while (*start != '"' && !block->ends_cell[*at]) {
            at++;
        }
        block->cells[place] = (Cell){start, (size_t)(at - start)};
        bool is_last = place == block->width - 1;
        at += is_last && *at == '\r';
        if (*at++ != (is_last ? '\n' : (uint8_t)block->delimiter)) {
            return false;
        }
    }
    block->at = at;
    return true;
}

/* Say whether the row has a character that is surely no quote and none of Unicode's spaces. */
static bool has_content(const Block *block) {
    for (const Cell *cell = block->cells; cell < block->cells + block->width; cell++) {
        for (const uint8_t *at = cell->start; at < cell->start + cell->size; at++) {
            if (*at < 0x7F ? *at > ' ' && *at != '"' : *at > 0xC2 && (*at < 0xE1 || *at > 0xE3)) {
                return true;
            }
        }
    }
    return false;
}

PyObject *csv_count_rows(PyObject *Py_UNUSED(module), PyObject *described) {
    Block block;
    size_t count = 0;
    bool ok = open_block(&block, described);
    for (; ok && block.at < block.end; count++) {
        ok = split_row(&block) && has_content(&block);
    }
    return close_block(&block, ok ? PyLong_FromSize_t(count) : NULL);
}

static bool is_quoted(Cell cell) {
    return cell.size && *cell.start == '"';
}

static bool unquote(Block *block, Cell *cell) {
    if (!is_quoted(*cell)) {
        return true;
    }
    Output *text = &block->text;
    text->at = text->start;
    if (!output_reserve(text, cell->size)) {
        return false;
    }
    uint8_t *out = text->at;
    for (const uint8_t *at = cell->start + 1; at < cell->start + cell->size - 1; at++) {
        *out++ = *at;
        at += *at == '"';
    }
    *cell = (Cell){text->start, (size_t)(out - text->start)};
    return true;
}

/* These match `_COMMON_NUMBERS` and the kinds of cell in column_types.py. */
enum { CELL_JSON = 1 << 2, CELL_UNAMBIGUOUS = 1 << 3, CELL_POINT = 1 << 4 };

static size_t count_digits(const uint8_t *at, const uint8_t *end) {
    const uint8_t *start = at;
    while (at < end && is_digit(*at)) {
        at++;
    }
    return (size_t)(at - start);
}

/* Return CELL_UNAMBIGUOUS, CELL_POINT, or 0. `thousands` also takes 1.234 for a fraction. */
static int number_kind(Cell cell, bool thousands) {
    const uint8_t *end = cell.start + cell.size, *at = cell.start + (*cell.start == '-');
    size_t digits = count_digits(at, end);
    if (!digits || digits > 18 || (*at == '0' && digits > 1)) {
        return 0;
    }
    if (at + digits == end) {
        return *at == '0' && at != cell.start ? 0 : CELL_UNAMBIGUOUS;
    }
    size_t decimals = at[digits] == '.' ? count_digits(at + digits + 1, end) : 0;
    bool is_common = decimals && decimals <= 24 && (thousands || decimals != 3);
    return is_common && at + digits + 1 + decimals == end ? CELL_POINT : 0;
}

static bool is_json_container(Block *block, Cell cell) {
    return unquote(block, &cell) && cell.size && (*cell.start == '[' || *cell.start == '{') &&
           has_unique_keys(&block->index, &block->scratch, cell.start, cell.size) &&
           !(block->index.flags & HAS_WHAT_ORJSON_MISREADS);
}

typedef struct {
    Cell cell;
    Py_ssize_t column;
} Seen;

static bool is_new(Seen *seen, size_t mask, Py_ssize_t column, Cell cell) {
    uint64_t hash = (uint64_t)column;
    for (size_t at = 0; at < cell.size; at += 16) {
        hash = hash * 31 + hash_key(cell.start + at, Py_MIN(cell.size - at, 16));
    }
    size_t slot = (size_t)(hash >> 32) + (size_t)column * 97;
    for (; seen[slot &= mask].cell.size; slot++) {
        if (seen[slot].column == column && seen[slot].cell.size == cell.size &&
            !memcmp(seen[slot].cell.start, cell.start, cell.size)) {
            return false;
        }
    }
    seen[slot] = (Seen){cell, column};
    return true;
}

static bool append_cell(PyObject *list, Cell cell) {
    PyObject *text = PyUnicode_DecodeUTF8((const char *)cell.start, (Py_ssize_t)cell.size, NULL);
    bool ok = text && PyList_Append(list, text) == 0;
    Py_XDECREF(text);
    return ok;
}

PyObject *csv_new_cells(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *described, *lists;
    const uint8_t *known;
    Py_ssize_t width;
    Block block;
    if (!PyArg_ParseTuple(args, "Oy#O!", &described, &known, &width, &PyTuple_Type, &lists)) {
        return NULL;
    }
    bool ok =
        open_block(&block, described) && width == block.width && PyTuple_GET_SIZE(lists) == width;
    /* A cell that is not empty takes two bytes with its delimiter, so half the slots stay free. */
    size_t slots = 2;
    while (ok && slots < (size_t)(block.end - block.at)) {
        slots *= 2;
    }
    Seen *seen = PyMem_Calloc(slots, sizeof *seen);
    size_t *numbers = PyMem_Calloc((size_t)width, sizeof *numbers);
    ok = ok && ((seen && numbers) || PyErr_NoMemory());
    while (ok && block.at < block.end && (ok = split_row(&block))) {
        for (Py_ssize_t column = 0; ok && column < width; column++) {
            Cell cell = block.cells[column];
            PyObject *list = PyTuple_GET_ITEM(lists, column);
            if (list == Py_None || !cell.size ||
                (known[column] & CELL_JSON && is_quoted(cell) && is_json_container(&block, cell))) {
                continue;
            }
            if ((ok = !PyErr_Occurred()) && is_new(seen, slots - 1, column, cell)) {
                bool is_known = known[column] & number_kind(cell, false);
                numbers[column] += is_known;
                ok = is_known || append_cell(list, cell);
            }
        }
    }
    PyObject *counts = ok ? PyTuple_New(width) : NULL;
    for (Py_ssize_t column = 0; counts && column < width; column++) {
        PyObject *count = PyLong_FromSize_t(numbers[column]);
        PyTuple_SET_ITEM(counts, column, count);
        if (!count) {
            Py_CLEAR(counts);
        }
    }
    PyMem_Free(seen);
    PyMem_Free(numbers);
    return close_block(&block, counts);
}

/* These match `_Kind` in indexing.py. */
typedef enum { MEMBER_TEXT, MEMBER_VALUE, MEMBER_OTHER, MEMBER_OBJECT, MEMBER_NULLABLE } MemberKind;

/* A record's members in the order of its text. An object's own members follow it. */
typedef struct {
    int kind;
    const char *label;
    Py_ssize_t label_size;
    /* A cell's column, or how many members an object has. */
    Py_ssize_t number;
    /* It gives the JSON text of any cell. */
    PyObject *convert;
} RowMember;

static bool write_converted(Output *out, PyObject *convert, Cell cell) {
    PyObject *text = PyObject_CallFunction(convert, "s#", cell.start, (Py_ssize_t)cell.size);
    char *bytes;
    Py_ssize_t size;
    bool ok = text && PyBytes_AsStringAndSize(text, &bytes, &size) == 0 &&
              output_add(out, bytes, (size_t)size);
    Py_XDECREF(text);
    return ok;
}

static bool write_cell(Block *block, Output *out, const RowMember *member) {
    Cell cell = block->cells[member->number], text = cell;
    if (member->kind != MEMBER_OTHER && !cell.size) {
        return output_add(out, "null", 4);
    }
    if (!unquote(block, &text)) {
        return false;
    }
    /* An apostrophe may be the formula guard. */
    if (member->kind == MEMBER_TEXT && text.size && *text.start != '\'') {
        return spell_utf8(out, text.start, text.size);
    }
    bool is_plain = member->kind == MEMBER_VALUE && text.size &&
                    (number_kind(text, true) ||
                     (*text.start != '"' && *text.start != 'n' &&
                      is_written_form(&block->index, &block->scratch, text.start, text.size)));
    return is_plain ? output_add(out, text.start, text.size)
                    : !PyErr_Occurred() && write_converted(out, member->convert, cell);
}

/* Return the member after the value, or NULL. */
static const RowMember *write_member(Block *block, Output *out, const RowMember *member) {
    if (member->kind < MEMBER_OBJECT) {
        return write_cell(block, out, member) ? member + 1 : NULL;
    }
    size_t opener = output_size(out);
    bool is_null = member->kind == MEMBER_NULLABLE;
    const RowMember *next = output_add(out, "{", 1) ? member + 1 : NULL;
    for (Py_ssize_t left = member->number; next && left; left--) {
        size_t start = output_size(out) + (size_t)next->label_size;
        next = output_add(out, next->label, (size_t)next->label_size)
                   ? write_member(block, out, next)
                   : NULL;
        is_null = is_null && next && out->start[start] == 'n';
        next = next && (left == 1 || output_add(out, ",", 1)) ? next : NULL;
    }
    if (next && is_null) {
        out->at = out->start + opener;
    }
    return next && (is_null ? output_add(out, "null", 4) : output_add(out, "}", 1)) ? next : NULL;
}

static bool read_members(RowMember *members, PyObject *plan, Py_ssize_t width) {
    Py_ssize_t awaited = 1, count = PyTuple_GET_SIZE(plan), objects = 0;
    for (RowMember *member = members; member < members + count; member++) {
        if (!PyArg_Parse(PyTuple_GET_ITEM(plan, member - members), "(iy#nO)", &member->kind,
                         &member->label, &member->label_size, &member->number, &member->convert)) {
            return false;
        }
        bool is_object = member->kind >= MEMBER_OBJECT;
        if (!awaited || member->number < 0 || member->number >= (is_object ? count : width)) {
            return false;
        }
        awaited += (is_object ? member->number : 0) - 1;
        objects += is_object;
    }
    /* That also bounds the recursion. */
    return !awaited && objects <= MAX_DEPTH;
}

PyObject *csv_as_json(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *described, *plan;
    Block block;
    if (!PyArg_ParseTuple(args, "OO!", &described, &PyTuple_Type, &plan)) {
        return NULL;
    }
    Output out = {0};
    RowMember *members = PyMem_Calloc((size_t)PyTuple_GET_SIZE(plan), sizeof *members);
    bool ok = open_block(&block, described) && (members || PyErr_NoMemory()) &&
              read_members(members, plan, block.width) &&
              output_reserve(&out, 2 * (size_t)(block.end - block.at));
    while (ok && block.at < block.end) {
        ok = output_add(&out, output_size(&out) ? "," : "[", 1) && split_row(&block) &&
             write_member(&block, &out, members);
    }
    PyMem_Free(members);
    if (!(ok && output_add(&out, "]", 1))) {
        Py_CLEAR(out.bytes);
    }
    return close_block(&block, out.bytes ? output_finish(&out) : NULL);
}
