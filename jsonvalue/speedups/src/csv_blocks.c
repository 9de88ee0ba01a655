/* The two passes over a block of CSV rows. formats/csv/survey.py and records.py do the same in
 * Python, and are asked about each unusual cell. A pass stops at the first unusual row. */
#include "class_plan.h"
#include "csv_cells.h"

/* The kinds of cell in cells.py, and what a part has in the place of a column in records.py. */
enum { TEXT = 1, EMPTY = 2, JSON = 4, UNAMBIGUOUS = 8, POINT = 16, MAYBE_POINT = 32 };
enum { PART_OPEN = -2, PART_CLOSE = -3 };

typedef struct {
    const uint8_t *start;
    size_t size;
} Cell;

typedef struct {
    /* A zero follows the bytes, and ends any cell. Only rows that end by `stop` are taken. */
    const uint8_t *start, *at, *stop;
    char delimiter;
    int quoting;
    Py_ssize_t width, rows, line_breaks;
    /* The row in hand: its cells with their quotes, its end, and the line breaks inside them. */
    Cell *cells;
    const uint8_t *row_end;
    Py_ssize_t inner_breaks;
    bool ends_plain[256], ends_quoted[256];
    /* A tuple of the texts that may be null, as bytes. */
    PyObject *nulls;
    /* A cell's text without its quotes, what the test of JSON needs, and the pass's result. */
    Output text, scratch, out;
    Index index;
} Block;

static bool open_block(Block *block, PyObject *described) {
    PyObject *data;
    Py_ssize_t start, stop;
    *block = (Block){.index.reallocate = PyMem_Realloc};
    if (!PyArg_ParseTuple(described, "SnncpnO!", &data, &start, &stop, &block->delimiter,
                          &block->quoting, &block->width, &PyTuple_Type, &block->nulls)) {
        return false;
    }
    if (start < 0 || start > stop || stop > PyBytes_GET_SIZE(data) || block->width < 1) {
        PyErr_SetString(PyExc_ValueError, "a block has columns, and lies within its bytes");
        return false;
    }
    block->start = (const uint8_t *)PyBytes_AS_STRING(data);
    block->at = block->start + start;
    block->stop = block->start + stop;
    bool *plain = block->ends_plain, *quoted = block->ends_quoted;
    plain[(uint8_t)block->delimiter] = plain['\n'] = plain['\r'] = plain[0] = true;
    quoted['"'] = quoted['\n'] = quoted['\r'] = quoted[0] = true;
    return (block->cells = PyMem_Calloc((size_t)block->width, sizeof(Cell))) || PyErr_NoMemory();
}

static PyObject *close_block(Block *block) {
    PyObject *result = NULL;
    if (!PyErr_Occurred() && output_reserve(&block->out, 1)) {
        result = Py_BuildValue("nnnN", block->at - block->start, block->rows, block->line_breaks,
                               output_finish(&block->out));
    }
    PyMem_Free(block->cells);
    PyMem_Free(block->index.tokens);
    Py_XDECREF(block->text.bytes);
    Py_XDECREF(block->scratch.bytes);
    Py_XDECREF(block->out.bytes);
    return result;
}

/* Return the end of the cell, or NULL if it is not quoted as RFC 4180 says. */
static const uint8_t *end_of_cell(Block *block, const uint8_t *at) {
    if (*at != '"') {
        while (*at == ' ' && block->delimiter != ' ') {
            at++;
        }
        if (*at == '"') {
            return NULL;
        }
        while (!block->ends_plain[*at]) {
            at++;
        }
        return at;
    }
    for (at++; block->quoting; at += 1 + (*at == '"')) {
        while (!block->ends_quoted[*at]) {
            at++;
        }
        if (!*at || (*at == '"' && at[1] != '"')) {
            return *at ? at + 1 : NULL;
        }
        block->inner_breaks += *at == '\n' || (*at == '\r' && at[1] != '\n');
    }
    return NULL;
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

static bool is_utf8(const uint8_t *text, Py_ssize_t size) {
    uint8_t bits = 0;
    for (Py_ssize_t place = 0; place < size; place++) {
        bits |= text[place];
    }
    if (bits < 0x80) {
        return true;
    }
    PyObject *decoded = PyUnicode_DecodeUTF8((const char *)text, size, NULL);
    if (!decoded && PyErr_ExceptionMatches(PyExc_UnicodeDecodeError)) {
        PyErr_Clear();
    }
    Py_XDECREF(decoded);
    return decoded;
}

/* Return false unless the next row is well formed, has content and has the block's width. */
static bool split_row(Block *block) {
    const uint8_t *at = block->at;
    block->inner_breaks = 0;
    for (Py_ssize_t place = 0; place < block->width; place++) {
        const uint8_t *end = end_of_cell(block, at);
        if (!end || end >= block->stop ||
            (place + 1 < block->width ? *end != block->delimiter : *end != '\n' && *end != '\r')) {
            return false;
        }
        block->cells[place] = (Cell){at, (size_t)(end - at)};
        at = end + 1;
    }
    block->row_end = at + (at[-1] == '\r' && *at == '\n');
    return block->row_end <= block->stop && has_content(block) &&
           is_utf8(block->at, at - block->at);
}

static void pass_row(Block *block) {
    block->at = block->row_end;
    block->line_breaks += block->inner_breaks + 1;
    block->rows++;
}

static bool unquote(Block *block, Cell *cell) {
    if (*cell->start != '"') {
        return true;
    }
    *cell = (Cell){cell->start + 1, cell->size - 2};
    if (!memchr(cell->start, '"', cell->size)) {
        return true;
    }
    block->text.at = block->text.start;
    if (!output_reserve(&block->text, cell->size)) {
        return false;
    }
    uint8_t *out = block->text.at;
    for (const uint8_t *at = cell->start, *end = at + cell->size; at < end; at++) {
        *out++ = *at;
        at += *at == '"';
    }
    *cell = (Cell){block->text.start, (size_t)(out - block->text.start)};
    return true;
}

static bool may_be_null(const Block *block, Cell text) {
    for (Py_ssize_t place = 0; text.size && place < PyTuple_GET_SIZE(block->nulls); place++) {
        PyObject *null = PyTuple_GET_ITEM(block->nulls, place);
        if (may_be_padded(text.start, text.size) ||
            (PyBytes_Check(null) && (size_t)PyBytes_GET_SIZE(null) == text.size &&
             !memcmp(PyBytes_AS_STRING(null), text.start, text.size))) {
            return true;
        }
    }
    return !text.size;
}

/* Return the kind of text that is not empty, or 0 if in doubt. Only valid JSON is a value. */
static int kind_of_text(Block *block, Cell text) {
    const uint8_t *end = text.start + text.size, *at = text.start + (*text.start == '-');
    size_t digits = count_digits(at, end);
    if (digits && text.size <= 64 && (*at != '0' || digits == 1)) {
        if (at + digits == end) {
            return UNAMBIGUOUS;
        }
        size_t decimals = at[digits] == '.' ? count_digits(at + digits + 1, end) : 0;
        if (decimals && at + digits + 1 + decimals == end) {
            return decimals == 3 && digits <= 3 && *at != '0' ? MAYBE_POINT : POINT;
        }
    }
    if ((*text.start == '[' && end[-1] == ']') || (*text.start == '{' && end[-1] == '}')) {
        bool is_json = has_unique_keys(&block->index, &block->scratch, text.start, text.size);
        return is_json && !(block->index.flags & HAS_WHAT_ORJSON_MISREADS) ? JSON : 0;
    }
    if ((text.size == 4 && !memcmp(text.start, "true", 4)) ||
        (text.size == 5 && !memcmp(text.start, "false", 5))) {
        return UNAMBIGUOUS;
    }
    return may_be_padded(text.start, text.size) || may_be_scalar(text.start, text.size) ? 0 : TEXT;
}

/* `known` has the kinds of the column's unquoted cells, and those of its quoted ones. */
static bool tells_nothing_new(Block *block, Cell cell, const uint16_t *known) {
    bool is_quoted = *cell.start == '"';
    /* Two stray quotes may have joined some rows. */
    if (is_quoted && block->inner_breaks &&
        (block->width == 1 || memchr(cell.start, block->delimiter, cell.size))) {
        return false;
    }
    /* No unquoted cell is EMPTY, so that bit says that the column is settled as text. */
    return known[0] & EMPTY || (unquote(block, &cell) &&
                                known[is_quoted] & (cell.size ? kind_of_text(block, cell) : EMPTY));
}

PyObject *csv_survey(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *described, *add_cell;
    Py_buffer known;
    Py_ssize_t line;
    Block block;
    if (!PyArg_ParseTuple(args, "O!y*On", &PyTuple_Type, &described, &known, &add_cell, &line)) {
        return NULL;
    }
    bool ok = open_block(&block, described) && known.len / 4 == block.width;
    for (; ok && split_row(&block); pass_row(&block)) {
        for (Py_ssize_t column = 0; ok && column < block.width; column++) {
            Cell cell = block.cells[column];
            uint16_t kinds[2];
            memcpy(kinds, (char *)known.buf + 4 * column, 4);
            if (cell.size && !tells_nothing_new(&block, cell, kinds)) {
                PyObject *none = PyErr_Occurred()
                                     ? NULL
                                     : PyObject_CallFunction(add_cell, "ns#n", column, cell.start,
                                                             cell.size, line + block.line_breaks);
                ok = none;
                Py_XDECREF(none);
            }
        }
    }
    PyBuffer_Release(&known);
    return close_block(&block);
}

/* A `_Part` of records.py, with its `ColumnType`. */
typedef struct Part {
    const char *text;
    Py_ssize_t text_size, column;
    int values[2], decimal_mark, trims;
    PyObject *read;
    /* For an open object: the one around it, the size of the output, and the values so far. */
    struct Part *outer;
    size_t opened_at, values_before;
} Part;

/* False without an exception leaves the row to Python. */
static bool write_cell(Block *block, const Part *part, Py_ssize_t max_depth) {
    Cell cell = block->cells[part->column], text = cell;
    if (!cell.size) {
        return output_add(&block->out, "null", 4);
    }
    if (!unquote(block, &text)) {
        return false;
    }
    if (!may_be_null(block, text)) {
        int values = part->values[*cell.start == '"'];
        int kind = values || part->trims ? kind_of_text(block, text) : TEXT;
        /* An apostrophe may be the formula guard, and an equals sign may start Excel's ="007". */
        if (kind && !(kind & values) && *text.start != '\'' && *text.start != '=') {
            return spell_utf8(&block->out, text.start, text.size);
        }
        if (kind & values && (kind != MAYBE_POINT || part->decimal_mark == '.') &&
            (kind != JSON || (Py_ssize_t)block->index.depth <= max_depth)) {
            return output_add(&block->out, text.start, text.size);
        }
    }
    PyObject *json =
        PyErr_Occurred() ? NULL : PyObject_CallFunction(part->read, "s#", cell.start, cell.size);
    bool ok = json && PyBytes_Size(json) > 0 &&
              output_add(&block->out, PyBytes_AS_STRING(json), (size_t)PyBytes_GET_SIZE(json));
    Py_XDECREF(json);
    return ok;
}

static bool write_record(Block *block, Part *parts, Py_ssize_t count, Py_ssize_t max_depth) {
    Output *out = &block->out;
    Part *open = NULL;
    size_t values = 0;
    bool ok = !block->rows || output_add(out, ",", 1);
    for (Part *part = parts; ok && part < parts + count; part++) {
        ok = output_add(out, part->text, (size_t)part->text_size);
        size_t size = output_size(out);
        if (ok && part->column >= 0) {
            ok = write_cell(block, part, max_depth);
            values += ok && out->start[size] != 'n';
        } else if (part->column == PART_OPEN) {
            part->outer = open;
            part->opened_at = size;
            part->values_before = values;
            open = part;
        } else if (ok && part->column == PART_CLOSE && open) {
            if (values == open->values_before) {
                out->at = out->start + open->opened_at;
                ok = output_add(out, "null", 4);
            }
            open = open->outer;
        }
    }
    return ok;
}

PyObject *csv_as_json(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *described, *template;
    Py_ssize_t max_depth;
    Block block;
    if (!PyArg_ParseTuple(args, "O!O!n", &PyTuple_Type, &described, &PyTuple_Type, &template,
                          &max_depth)) {
        return NULL;
    }
    Py_ssize_t count = PyTuple_GET_SIZE(template);
    Part *parts = PyMem_Calloc((size_t)count, sizeof *parts);
    bool ok = open_block(&block, described) && (parts || PyErr_NoMemory()) && split_row(&block) &&
              output_reserve(&block.out, 2 * (size_t)(block.stop - block.at));
    for (Part *part = parts; ok && part < parts + count; part++) {
        ok = PyArg_ParseTuple(PyTuple_GET_ITEM(template, part - parts), "y#n(iiCp)O", &part->text,
                              &part->text_size, &part->column, part->values, part->values + 1,
                              &part->decimal_mark, &part->trims, &part->read) &&
             part->column < block.width;
    }
    while (ok) {
        size_t size = output_size(&block.out);
        if (!write_record(&block, parts, count, max_depth)) {
            block.out.at = block.out.start + size;
            break;
        }
        pass_row(&block);
        ok = split_row(&block);
    }
    PyMem_Free(parts);
    return close_block(&block);
}
